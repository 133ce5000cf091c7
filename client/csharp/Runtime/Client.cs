using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Plates
{
    /// <summary>
    /// Make one and share it between threads: it gives each update an id, retries, and gathers concurrent submits.
    /// </summary>
    public sealed class Client : IDisposable
    {
        readonly Transport http;
        readonly Gatherer gatherer;

        /// <summary>Reading a public board needs no key. Keep keys on your servers, and out of game builds.</summary>
        public Client(string url, string key = null, ClientOptions options = null)
        {
            http = new Transport(url, key, options ?? new ClientOptions());
            gatherer = new Gatherer(http);
        }

        /// <summary>Ends the calls that are under way, so await your submits first.</summary>
        public void Dispose() => http.Dispose();

        /// <summary>Post one score, and get the player's rank. A refusal by the board's rules throws.</summary>
        public Task<Result> SubmitAsync(
            string board, string player, Score score, CancellationToken cancellation = default) =>
            SubmitAsync(new Update(board, player, score), false, cancellation);

        /// <summary>
        /// The same, with more to say. An update that is cancelled once it has been sent still counts.
        /// </summary>
        public Task<Result> SubmitAsync(
            Update update, bool previous = false, CancellationToken cancellation = default) =>
            gatherer.SubmitAsync(update, previous, cancellation);

        /// <summary>
        /// Post up to 1,000 updates, for any boards. A refusal by a board's rules is that result's Error.
        /// </summary>
        public async Task<IReadOnlyList<Result>> SubmitManyAsync(
            IEnumerable<Update> updates, bool ranks = false, bool previous = false, Source source = null,
            CancellationToken cancellation = default)
        {
            var sent = updates.ToList();
            if (sent.Count == 0) return Array.Empty<Result>();
            var body = new JObject { ["updates"] = new JArray(sent.Select(update => update.ToJson())) };
            if (source != null) body["source"] = new JObject { ["name"] = source.Name, ["offset"] = source.Offset };
            var target = Target.Of("scores").Exact().With("ranks", ranks).With("previous", previous);
            try
            {
                return await Call(HttpMethod.Post, target, body, json => Result.AllOf(json, sent.Count), cancellation)
                    .ConfigureAwait(false);
            }
            catch (UnavailableException error)
            {
                error.Updates = sent;
                throw;
            }
        }

        /// <summary>For the next page, pass this one's Next as the cursor.</summary>
        public Task<Page> TopAsync(
            string board, int limit = 10, long? offset = null, string cursor = null, Selection selection = null,
            CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "top")
                .With("limit", limit).With("offset", offset).With("cursor", cursor);
            return Get(target.Exact(selection), new Page(), cancellation);
        }

        /// <summary>Hands over every entry, or those within a range of scores, best first, a page at a time.</summary>
        public async Task EntriesAsync(
            string board, Action<Entry> onEntry, Score minScore = null, Score maxScore = null, int pageSize = 1000,
            Selection selection = null, CancellationToken cancellation = default)
        {
            var first = Target.Of("boards", board, (minScore ?? maxScore) == null ? "top" : "range")
                .With("min", minScore).With("max", maxScore).With("limit", pageSize);
            var page = await Get(first.Exact(selection), new Page(), cancellation);
            // By name, since "current" may come to mean another period on the way.
            var rest = first.Exact(new Selection
            {
                Period = page.Period, Segment = selection?.Segment, Team = selection?.Team, Group = selection?.Group,
            });
            while (true)
            {
                foreach (var entry in page.Entries) onEntry(entry);
                if (page.Next == null) return;
                page = await Get(rest.With("cursor", page.Next), new Page(), cancellation);
            }
        }

        /// <summary>
        /// Hands over the top, now and at each change, in the caller's context: in Unity, on the main thread.
        /// It reconnects until it is refused or cancelled.
        /// </summary>
        public async Task LiveAsync(
            string board, Action<Page> onTop, int limit = 10, Action<string> onSealed = null,
            Selection selection = null, CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "live").Exact(selection).With("limit", limit);
            using (var feed = new LiveFeed(http, target, cancellation))
            {
                while (true)
                {
                    var next = await feed.NextAsync();
                    if (next.Item1 == "top") onTop(Answer.Of(next.Item2, new Page()));
                    if (next.Item1 == "sealed") onSealed?.Invoke((string)next.Item2["period"]);
                }
            }
        }

        /// <summary>Null if the player is not on the board. A board that does not exist throws.</summary>
        public Task<Standing> StandingAsync(
            string board, string player, int? around = null, Selection selection = null,
            CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "players", player).Exact(selection).With("around", around);
            return IfRanked(Get(target, new Standing(), cancellation));
        }

        /// <summary>Up to 1,000 friends in rank order. Those who are not on the board are in Missing.</summary>
        public Task<Page> LookupAsync(
            string board, IEnumerable<string> players, Selection selection = null,
            CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "lookup").Exact(selection);
            var body = new JObject { ["players"] = new JArray(players) };
            return Call(HttpMethod.Post, target, body, json => Answer.Of(json, new Page()), cancellation);
        }

        /// <summary>The rank that this score would take now.</summary>
        public Task<long> RankOfScoreAsync(
            string board, Score score, Selection selection = null, CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "rank").Exact(selection).With("score", score);
            return Call(HttpMethod.Get, target, null, json => (long)json["rank"], cancellation);
        }

        /// <summary>
        /// The player's rank on up to 1,000 boards, by board. Those that lack the player are left out.
        /// </summary>
        public Task<Dictionary<string, BoardRank>> RanksAsync(
            string player, IEnumerable<string> boards, CancellationToken cancellation = default)
        {
            var body = new JObject { ["boards"] = new JArray(boards.Distinct()) };
            return Call(
                HttpMethod.Post, Target.Of("players", player, "ranks").Exact(), body,
                json => Answer.ListOf(json["entries"], () => new BoardRank()).ToDictionary(rank => rank.Board),
                cancellation);
        }

        /// <summary>The player's whole group in a league. Null if the player has no score in the period.</summary>
        public Task<Page> GroupAsync(
            string board, string player, string period = null, CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "players", player, "group").Exact().With("period", period);
            return IfRanked(Get(target, new Page(), cancellation));
        }

        /// <summary>A page of a league's groups, with their entries. Pass its Next as after.</summary>
        public Task<GroupList> GroupsAsync(
            string board, string division = null, int? limit = null, long? after = null, string period = null,
            CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "groups").Exact()
                .With("division", division).With("limit", limit).With("after", after).With("period", period);
            return Get(target, new GroupList(), cancellation);
        }

        /// <summary>The board's definition, with its info, total and current period.</summary>
        public Task<BoardInfo> BoardAsync(string board, CancellationToken cancellation = default) =>
            Get(Target.Of("boards", board).Exact(), new BoardInfo(), cancellation);

        /// <summary>Newest first.</summary>
        public Task<IReadOnlyList<PeriodInfo>> PeriodsAsync(
            string board, int? limit = null, string before = null, CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "periods").With("limit", limit).With("before", before);
            return Call(
                HttpMethod.Get, target, null, json => Answer.ListOf(json["periods"], () => new PeriodInfo()),
                cancellation);
        }

        /// <summary>An unranked player is no error: an attempt whose reply was lost may have removed them.</summary>
        public Task RemoveAsync(
            string board, string player, Selection selection = null, CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "players", player).Exact(selection);
            return IfRanked(http.CallAsync(HttpMethod.Delete, target, null, cancellation));
        }

        public Task SetProfileAsync(string player, JObject profile, CancellationToken cancellation = default) =>
            http.CallAsync(HttpMethod.Put, Target.Of("players", player), Wire.Encode(profile), cancellation);

        /// <summary>Create a board, or change it. Needs an admin key.</summary>
        public Task<BoardInfo> PutBoardAsync(
            string board, JObject definition = null, CancellationToken cancellation = default)
        {
            var body = definition ?? new JObject();
            var target = Target.Of("boards", board);
            return Call(HttpMethod.Put, target, body, json => Answer.Of(json, new BoardInfo()), cancellation);
        }

        /// <summary>End the named period now. False if its seal is still under way. Needs an admin key.</summary>
        public Task<bool> SealAsync(string board, string period, CancellationToken cancellation = default)
        {
            var target = Target.Of("boards", board, "seal").With("period", period);
            return Call(HttpMethod.Post, target, null, json => json["accepted"] == null, cancellation);
        }

        Task<T> Get<T>(Target target, T blank, CancellationToken cancellation) where T : Answer =>
            Call(HttpMethod.Get, target, null, json => Answer.Of(json, blank), cancellation);

        async Task<T> Call<T>(
            HttpMethod method, Target target, JObject body, Func<JObject, T> read, CancellationToken cancellation)
        {
            var bytes = body == null ? null : Wire.Encode(body);
            return read(await http.CallAsync(method, target, bytes, cancellation).ConfigureAwait(false));
        }

        static async Task<T> IfRanked<T>(Task<T> call) where T : class
        {
            try { return await call.ConfigureAwait(false); }
            catch (PlatesException error) when (error.Code == "player_unranked") { return null; }
        }
    }
}
