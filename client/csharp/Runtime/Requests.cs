using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Http;
using Newtonsoft.Json.Linq;

namespace Plates
{
    public sealed class ClientOptions
    {
        /// <summary>For each attempt.</summary>
        public TimeSpan Timeout { get; set; } = TimeSpan.FromSeconds(5);
        /// <summary>How long a call tries again. Keep it below the service's id window.</summary>
        public TimeSpan RetryFor { get; set; } = TimeSpan.FromSeconds(30);
        /// <summary>Takes the place of the platform's own HTTP. It stays yours to dispose.</summary>
        public HttpMessageHandler Handler { get; set; }
    }

    /// <summary>A long, a decimal, a string such as "1:23.456", or a decimal for each column.</summary>
    public sealed class Score
    {
        Score(JToken json) { Json = json; }

        internal JToken Json { get; }

        public static implicit operator Score(long value) => new Score(Wire.Text(value));
        public static implicit operator Score(decimal value) => new Score(Wire.Text(value));
        public static implicit operator Score(string value) => new Score(value);
        public static implicit operator Score(decimal[] columns) =>
            new Score(new JArray(columns.Select(value => Wire.Text(value))));

        public override string ToString() => string.Join(",", Wire.Columns(Json));
    }

    public enum Operator { Best, Set, Increment }

    /// <summary>It has an id from the start, so however often one Update is sent, it counts once.</summary>
    public sealed class Update
    {
        string id = Guid.NewGuid().ToString("N");

        public Update(string board, string player, Score score)
        {
            Board = board ?? throw new ArgumentNullException(nameof(board));
            Player = player ?? throw new ArgumentNullException(nameof(player));
            Score = score ?? throw new ArgumentNullException(nameof(score));
        }

        public string Board { get; }
        public string Player { get; }
        public Score Score { get; }
        /// <summary>Null keeps the one that it has.</summary>
        public string Id { get { return id; } set { if (value != null) id = value; } }
        public Operator? Operator { get; set; }
        public DateTimeOffset? At { get; set; }
        public IReadOnlyList<string> Segments { get; set; }
        public bool SegmentOnly { get; set; }
        public string Team { get; set; }
        public JToken Metadata { get; set; }

        internal JObject ToJson()
        {
            var json = new JObject { ["board"] = Board, ["player"] = Player, ["score"] = Score.Json, ["id"] = Id };
            if (Operator != null) json["operator"] = Operator.ToString().ToLowerInvariant();
            if (At != null) json["at"] = At.Value.ToString("o");
            if (Segments != null) json["segment"] = new JArray(Segments);
            if (SegmentOnly) json["segment_only"] = true;
            if (Team != null) json["team"] = Team;
            if (Metadata != null) json["metadata"] = Metadata;
            return json;
        }
    }

    /// <summary>Numbers a request's updates from Offset. Each number counts once on a board, for good.</summary>
    public sealed class Source
    {
        public Source(string name, long offset)
        {
            Name = name;
            Offset = offset;
        }

        public string Name { get; }
        public long Offset { get; }
    }

    /// <summary>Which of a board's rankings is meant.</summary>
    public sealed class Selection
    {
        public string Period { get; set; }
        public string Segment { get; set; }
        public string Team { get; set; }
        public long? Group { get; set; }
    }
}
