// Makes the scenario's calls with the C# client: Driver.exe URL KEY
using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading.Tasks;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;
using Plates;

static class Driver
{
    static readonly Dictionary<string, Client> Clients = new Dictionary<string, Client>();
    static readonly ConcurrentQueue<Update> Unsettled = new ConcurrentQueue<Update>();
    static readonly ConcurrentQueue<string> Sealed = new ConcurrentQueue<string>();
    static BlockingCollection<Page> pages;
    static Task feed;

    static void Main(string[] words)
    {
        // It writes 0.10 as 0,10.
        CultureInfo.DefaultThreadCurrentCulture = CultureInfo.CurrentCulture = new CultureInfo("de-DE");
        Clients["server"] = new Client(words[0], words[1]);
        Clients["stranger"] = new Client(words[0]);
        Clients["impatient"] = new Client(words[0], words[1], new ClientOptions { RetryFor = TimeSpan.FromSeconds(0.2) });
        var input = new StreamReader(Console.OpenStandardInput());
        var output = new StreamWriter(Console.OpenStandardOutput()) { AutoFlush = true };
        for (string line; (line = input.ReadLine()) != null;)
        {
            var steps = JArray.Load(new JsonTextReader(new StringReader(line))
            {
                DateParseHandling = DateParseHandling.None, FloatParseHandling = FloatParseHandling.Decimal,
            });
            output.WriteLine(new JArray(Task.WhenAll(steps.Select(Make)).Result).ToString(Formatting.None));
        }
    }

    static async Task<JObject> Make(JToken step)
    {
        try
        {
            var answer = await Start(Clients[(string)step["client"]], (string)step["call"], step["args"], step["with"]);
            return new JObject { ["answer"] = Show(answer) };
        }
        catch (PlatesException error)
        {
            var passing = error as UnavailableException;
            foreach (var update in passing?.Updates ?? new Update[0]) Unsettled.Enqueue(update);
            var fields = new { status = error.Status, code = error.Code, detail = error.Detail, unavailable = passing != null };
            return new JObject { ["error"] = JObject.FromObject(fields) };
        }
    }

    static async Task<object> Start(Client client, string call, JToken args, JToken with)
    {
        var name = (args.First as JValue)?.ToString();
        var period = (string)with["period"];
        var previous = (bool?)with["previous"] ?? false;
        var selection = call == "submit" ? null : with.ToObject<Selection>();
        switch (call)
        {
            case "submit": return await client.SubmitAsync(UpdateOf(args[0], args[1], args[2], with), previous);
            case "submit_many":
                var updates = args[0].Select(it => UpdateOf(it["board"], it["player"], it["score"], it));
                var source = with["source"]?.ToObject<Source>();
                return await client.SubmitManyAsync(updates, (bool?)with["ranks"] ?? false, previous, source);
            case "settle": return await client.SubmitManyAsync(Unsettled);
            case "top": return await client.TopAsync(name, (int)args[1], (long?)with["offset"], null, selection);
            case "entries":
                var entries = new List<Entry>();
                await client.EntriesAsync(
                    name, entries.Add, ScoreOf(with["min_score"]), ScoreOf(with["max_score"]), (int)with["page_size"], selection);
                return entries;
            case "standing": return await client.StandingAsync(name, (string)args[1], (int?)with["around"], selection);
            case "lookup": return await client.LookupAsync(name, args[1].Values<string>(), selection);
            case "rank_of_score": return await client.RankOfScoreAsync(name, ScoreOf(args[1]), selection);
            case "ranks": return await client.RanksAsync(name, args[1].Values<string>());
            case "group": return await client.GroupAsync(name, (string)args[1], period);
            case "groups":
                return await client.GroupsAsync(name, (string)with["division"], (int?)with["limit"], (long?)with["after"], period);
            case "board": return await client.BoardAsync(name);
            case "periods": return await client.PeriodsAsync(name, (int?)with["limit"]);
            case "remove": await client.RemoveAsync(name, (string)args[1], selection); return null;
            case "set_profile": await client.SetProfileAsync(name, (JObject)args[1]); return null;
            case "put_board": return await client.PutBoardAsync(name, (JObject)args[1]);
            case "seal": return await client.SealAsync(name, (string)args[1]);
            case "live":
                pages = new BlockingCollection<Page>();
                feed = client.LiveAsync(name, pages.Add, (int)args[1], Sealed.Enqueue, selection);
                return null;
            case "next":
                Page page;
                while (!pages.TryTake(out page, 20)) if (feed.IsCompleted) await feed;
                return page;
            case "sealed": return Sealed;
            case "verify_webhook":
                var body = Encoding.UTF8.GetBytes((string)args[2]);
                return Webhooks.Verify(name, (string)args[1]["Plates-Timestamp"], (string)args[1]["Plates-Signature"], body);
            default: throw new ArgumentException(call);
        }
    }

    static Update UpdateOf(JToken board, JToken player, JToken score, JToken with) =>
        new Update((string)board, (string)player, ScoreOf(score))
        {
            Id = (string)with["id"],
            Operator = with["operator"]?.ToObject<Operator>(),
            At = with["at"] == null ? (DateTimeOffset?)null : DateTimeOffset.Parse((string)with["at"]),
            Segments = with["segment"]?.ToObject<string[]>(),
            SegmentOnly = (bool?)with["segment_only"] ?? false,
            Team = (string)with["team"],
            Metadata = with["metadata"],
        };

    static Score ScoreOf(JToken score)
    {
        switch (score?.Type)
        {
            case JTokenType.Integer: return (long)score;
            case JTokenType.Float: return (decimal)score;
            case JTokenType.String: return (string)score;
            case JTokenType.Array: return score.ToObject<decimal[]>();
            default: return null;
        }
    }

    /// <summary>What the typed properties give, under the scenario's names.</summary>
    static JToken Show(object value)
    {
        if (value is JToken json) return json;
        if (value is decimal number) return new JRaw(number.ToString(CultureInfo.InvariantCulture));
        if (value is DateTimeOffset time) return time.UtcDateTime.ToString("s") + "Z";
        if (value is string text) return text;
        if (value is IDictionary map)
            return new JObject(map.Keys.Cast<string>().Select(key => new JProperty(key, Show(map[key]))));
        if (value is IEnumerable items) return new JArray(items.Cast<object>().Select(Show));
        if (!(value is Answer)) return new JValue(value);
        var shown = new JObject();
        foreach (var property in value.GetType().GetProperties().Where(it => it.Name != "Json"))
            shown[Regex.Replace(property.Name, "(?<=.)[A-Z]", "_$0").ToLower()] = Show(property.GetValue(value));
        if (shown["scores"]?.Count() > 1) shown["score"] = shown["scores"];
        return shown;
    }
}
