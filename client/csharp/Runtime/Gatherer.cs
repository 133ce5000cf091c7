using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net.Http;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;

namespace Plates
{
    /// <summary>
    /// Sends concurrent submits together, and gives each its own answer.
    /// A player always takes the same lane, and a lane has one request under way, so a player's submits keep
    /// their order through retries. Whatever arrives during one request goes in the next.
    /// </summary>
    sealed class Gatherer
    {
        const int Lanes = 4, MaxUpdates = 1000, MaxBytes = 1000000, MaxWaiting = 200000;

        readonly Transport http;
        readonly Stopwatch clock = Stopwatch.StartNew();
        // Only those that have something to send. It is also the lock.
        readonly Dictionary<int, Queue<Submit>> lanes = new Dictionary<int, Queue<Submit>>();
        int waiting;

        public Gatherer(Transport http) { this.http = http; }

        sealed class Submit
        {
            public readonly TaskCompletionSource<Result> Answer =
                new TaskCompletionSource<Result>(TaskCreationOptions.RunContinuationsAsynchronously);
            public Update Update;
            public byte[] Json;
            public bool Previous;
            public TimeSpan MadeAt;
        }

        public async Task<Result> SubmitAsync(Update update, bool previous, CancellationToken cancellation)
        {
            cancellation.ThrowIfCancellationRequested();
            var json = Wire.Encode(update.ToJson());
            var submit = new Submit { Update = update, Json = json, Previous = previous, MadeAt = clock.Elapsed };
            Add(update.Player.GetHashCode() & (Lanes - 1), submit);
            using (cancellation.Register(() => submit.Answer.TrySetCanceled(cancellation)))
                return await submit.Answer.Task.ConfigureAwait(false);
        }

        void Add(int lane, Submit submit)
        {
            lock (lanes)
            {
                if (waiting >= MaxWaiting)
                {
                    var detail = $"{MaxWaiting} submits are waiting; this one was not sent";
                    throw About(new UnavailableException(null, "overloaded", detail), submit.Update);
                }
                if (!lanes.ContainsKey(lane))
                {
                    lanes[lane] = new Queue<Submit>();
                    Task.Run(() => EmptyAsync(lane));
                }
                lanes[lane].Enqueue(submit);
                waiting++;
            }
        }

        async Task EmptyAsync(int lane)
        {
            for (var batch = Take(lane); batch.Count > 0; batch = Take(lane))
                await SettleAsync(batch).ConfigureAwait(false);
        }

        List<Submit> Take(int lane)
        {
            lock (lanes)
            {
                var line = lanes[lane];
                var batch = new List<Submit>();
                var size = 0;
                while (line.Count > 0 && batch.Count < MaxUpdates)
                {
                    if (size > 0 && size + line.Peek().Json.Length > MaxBytes) break;
                    var submit = line.Dequeue();
                    waiting--;
                    if (submit.Answer.Task.IsCanceled) continue;
                    batch.Add(submit);
                    size += submit.Json.Length;
                }
                if (batch.Count == 0) lanes.Remove(lane);
                return batch;
            }
        }

        async Task SettleAsync(List<Submit> batch)
        {
            var previous = batch.Any(submit => submit.Previous);
            var target = Target.Of("scores").Exact().With("ranks", true).With("previous", previous);
            var retryFor = http.RetryFor - (clock.Elapsed - batch[batch.Count - 1].MadeAt);
            try
            {
                var answer = await http.CallAsync(HttpMethod.Post, target, BodyOf(batch), default, retryFor)
                    .ConfigureAwait(false);
                var results = Result.AllOf(answer, batch.Count);
                for (var index = 0; index < batch.Count; index++) Finish(batch[index], results[index]);
            }
            catch (Exception error)
            {
                var parts = PartsOf(batch, (error as PlatesException)?.Status);
                if (parts.Count == 1)
                    foreach (var submit in batch) submit.Answer.TrySetException(About(error, submit.Update));
                else
                    foreach (var part in parts) await SettleAsync(part).ConfigureAwait(false);
            }
        }

        static byte[] BodyOf(List<Submit> batch)
        {
            var body = new List<byte>(Encoding.ASCII.GetBytes("{\"updates\":["));
            foreach (var submit in batch)
            {
                body.AddRange(submit.Json);
                body.Add((byte)',');
            }
            body[body.Count - 1] = (byte)']';
            body.Add((byte)'}');
            return body.ToArray();
        }

        static void Finish(Submit submit, Result result)
        {
            if (!submit.Previous)
            {
                result.Json.Remove("previous_score");
                result.Json.Remove("previous_rank");
            }
            var error = result.Error;
            var status = error?.Code == "board_not_found" ? 404 : 409;
            if (error == null) submit.Answer.TrySetResult(result);
            else submit.Answer.TrySetException(new PlatesException(status, error.Code, error.Detail));
        }

        /// <summary>
        /// One bad update fails its whole request, of which nothing is applied. Smaller ones find it.
        /// </summary>
        static List<List<Submit>> PartsOf(List<Submit> batch, int? status)
        {
            var half = batch.Count / 2;
            if (half > 0 && (status == 400 || status == 413))
                return new List<List<Submit>> { batch.GetRange(0, half), batch.GetRange(half, batch.Count - half) };
            var isAboutABoard = status == 403 || status == 404;
            return batch.GroupBy(submit => isAboutABoard ? submit.Update.Board : "")
                .Select(part => part.ToList()).ToList();
        }

        /// <summary>A copy of the error for the caller who sent this update.</summary>
        static Exception About(Exception error, Update update)
        {
            var known = error as PlatesException;
            if (known == null) return error;
            var detail = Regex.Replace(known.Detail, @"^updates\[0\]\.", "");
            return known is UnavailableException
                ? new UnavailableException(known.Status, known.Code, detail) { Updates = new[] { update } }
                : new PlatesException(known.Status, known.Code, detail);
        }
    }
}
