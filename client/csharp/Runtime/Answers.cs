using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using Newtonsoft.Json.Linq;

namespace Plates
{
    /// <summary>A typed view of an answer. It uses no reflection, so code stripping cannot break it.</summary>
    public abstract class Answer
    {
        /// <summary>All that the service sent. Scores are strings here.</summary>
        public JObject Json { get; internal set; }

        internal static T Of<T>(JToken json, T answer) where T : Answer
        {
            answer.Json = json as JObject;
            return answer.Json == null ? null : answer;
        }

        internal static IReadOnlyList<T> ListOf<T>(JToken json, Func<T> blank) where T : Answer =>
            (json as JArray ?? new JArray()).Select(item => Of(item, blank())).ToList();

        internal IReadOnlyList<decimal> Columns(string name) =>
            Wire.Columns(Json[name]).Select(text => decimal.Parse(text, CultureInfo.InvariantCulture)).ToList();

        internal decimal? First(string name) => Columns(name).Select(value => (decimal?)value).FirstOrDefault();

        internal bool Flag(string name) => (bool?)Json[name] ?? false;

        internal DateTimeOffset? Time(string name) => (string)Json[name] == null
            ? (DateTimeOffset?)null
            : DateTimeOffset.Parse((string)Json[name], CultureInfo.InvariantCulture);
    }

    /// <summary>What became of an update.</summary>
    public sealed class Result : Answer
    {
        /// <summary>On a board with columns, the first; Scores has them all.</summary>
        public decimal? Score => First("score");
        public IReadOnlyList<decimal> Scores => Columns("score");
        public long? Rank => (long?)Json["rank"];
        public long? Total => (long?)Json["total"];
        public double? Percentile => (double?)Json["percentile"];
        public string Period => (string)Json["period"];
        public string Tier => (string)Json["tier"];
        public bool Changed => Flag("changed");
        /// <summary>An earlier update with this id has counted.</summary>
        public bool Duplicate => Flag("duplicate");
        /// <summary>On a set board: the entry is from a later time than this update's, and stays.</summary>
        public bool Stale => Flag("stale");
        /// <summary>Its source had sent this offset or a higher one.</summary>
        public bool Skipped => Flag("skipped");
        /// <summary>Stored but not applied yet, so there is no score. Do not send it anew.</summary>
        public bool Pending => Flag("accepted");
        public Refusal Error => Of(Json["error"], new Refusal());
        public long? AttemptsLeft => (long?)Json["attempts_left"];
        public decimal? PreviousScore => First("previous_score");
        public IReadOnlyList<decimal> PreviousScores => Columns("previous_score");
        public long? PreviousRank => (long?)Json["previous_rank"];
        public string Division => (string)Json["division"];
        public long? Group => (long?)Json["group"];
        public IReadOnlyDictionary<string, SegmentRank> Segments => (Json["segments"] as JObject ?? new JObject())
            .Properties().ToDictionary(segment => segment.Name, segment => Of(segment.Value, new SegmentRank()));

        /// <summary>A 202 has none, and stands for each.</summary>
        internal static IReadOnlyList<Result> AllOf(JObject answer, int count) => answer["results"] == null
            ? Enumerable.Repeat(Of(answer, new Result()), count).ToList()
            : ListOf(answer["results"], () => new Result());
    }

    public sealed class Refusal : Answer
    {
        public string Code => (string)Json["code"];
        public string Detail => (string)Json["detail"];
    }

    public sealed class SegmentRank : Answer
    {
        public long Rank => (long)Json["rank"];
        public long Total => (long)Json["total"];
    }

    public abstract class Ranked : Answer
    {
        public long Rank => (long)Json["rank"];
        /// <summary>On a board with columns, the first; Scores has them all.</summary>
        public decimal Score => Scores[0];
        public IReadOnlyList<decimal> Scores => Columns("score");
    }

    public sealed class BoardRank : Ranked
    {
        public string Board => (string)Json["board"];
        public string Period => (string)Json["period"];
        public long Total => (long)Json["total"];
    }

    public class Entry : Ranked
    {
        public string Player => (string)Json["player"];
        public DateTimeOffset ReachedAt => Time("reached_at").Value;
        public string Tier => (string)Json["tier"];
        public JObject Profile => Json["profile"] as JObject;
        public JToken Metadata => Json["metadata"];
        /// <summary>Among the players of a lookup.</summary>
        public int? Place => (int?)Json["place"];
        /// <summary>In a league: "promotion" or "relegation".</summary>
        public string Zone => (string)Json["zone"];
        public string Division => (string)Json["division"];
        public long? Group => (long?)Json["group"];
    }

    public sealed class Standing : Entry
    {
        public string Period => (string)Json["period"];
        public long Total => (long)Json["total"];
        public double Percentile => (double)Json["percentile"];
        public double TopPercent => (double)Json["top_percent"];
        public IReadOnlyList<Entry> Around => ListOf(Json["around"], () => new Entry());
    }

    public class EntryList : Answer
    {
        IReadOnlyList<Entry> entries;

        public IReadOnlyList<Entry> Entries => entries ?? (entries = ListOf(Json["entries"], () => new Entry()));
        public long Total => (long)Json["total"];
        public string Division => (string)Json["division"];
        public long? Group => (long?)Json["group"];
    }

    public sealed class Page : EntryList
    {
        public string Period => (string)Json["period"];
        public string State => (string)Json["state"];
        public string Next => (string)Json["next"];
        public string Previous => (string)Json["previous"];
        public IReadOnlyList<string> Missing => Wire.Columns(Json["missing"]).ToList();
    }

    public sealed class GroupList : Answer
    {
        public string Period => (string)Json["period"];
        public string State => (string)Json["state"];
        public IReadOnlyList<EntryList> Groups => ListOf(Json["groups"], () => new EntryList());
        public long? Next => (long?)Json["next"];
    }

    public sealed class BoardInfo : Answer
    {
        public string Period => (string)Json["period"];
        public long? Total => (long?)Json["total"];
        public DateTimeOffset? PeriodStartsAt => Time("period_starts_at");
        public DateTimeOffset? PeriodEndsAt => Time("period_ends_at");
        public JToken Info => Json["info"];
    }

    public sealed class PeriodInfo : Answer
    {
        public string Period => (string)Json["period"];
        public DateTimeOffset? StartsAt => Time("starts_at");
        public DateTimeOffset? EndsAt => Time("ends_at");
        public string State => (string)Json["state"];
        public bool Archived => Flag("archived");
    }

    public sealed class WebhookEvent : Answer
    {
        public string Id => (string)Json["id"];
        public string Type => (string)Json["type"];
        public string Board => (string)Json["board"];
        public string Period => (string)Json["period"];
        public DateTimeOffset? StartsAt => Time("starts_at");
        public DateTimeOffset? EndsAt => Time("ends_at");
    }
}
