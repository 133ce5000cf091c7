using System;
using System.IO;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Plates
{
    /// <summary>Server-sent events, across as many connections as it takes.</summary>
    sealed class LiveFeed : IDisposable
    {
        // Three missed heartbeats.
        static readonly TimeSpan Silence = TimeSpan.FromSeconds(45);

        readonly Transport http;
        readonly Target target;
        readonly CancellationToken cancellation;
        CancellationTokenSource attempt;
        StreamReader reader;

        public LiveFeed(Transport http, Target target, CancellationToken cancellation)
        {
            this.http = http;
            this.target = target;
            this.cancellation = cancellation;
        }

        public void Dispose()
        {
            attempt?.Cancel();
            attempt?.Dispose();
            attempt = null;
        }

        public async Task<Tuple<string, JObject>> NextAsync()
        {
            var retries = new Retries(TimeSpan.MaxValue);
            while (true)
            {
                try
                {
                    cancellation.ThrowIfCancellationRequested();
                    if (attempt == null) await ConnectAsync().ConfigureAwait(false);
                    return await ReadEventAsync().ConfigureAwait(false);
                }
                catch (Exception error) when (http.IsPassing(error))
                {
                    Dispose();
                    await retries.AfterAsync(error, cancellation).ConfigureAwait(false);
                }
            }
        }

        async Task ConnectAsync()
        {
            attempt = http.NewAttempt(cancellation);
            var response = await http.OpenAsync(HttpMethod.Get, target, null, true, attempt).ConfigureAwait(false);
            // ReadLineAsync takes no token, so only closing the connection ends its wait.
            attempt.Token.Register(response.Dispose);
            reader = new StreamReader(await response.Content.ReadAsStreamAsync().ConfigureAwait(false));
        }

        async Task<Tuple<string, JObject>> ReadEventAsync()
        {
            string name = null, data = null;
            while (true)
            {
                attempt.CancelAfter(Silence);
                var line = await reader.ReadLineAsync().ConfigureAwait(false);
                if (line == null) throw new EndOfStreamException();
                if (line.StartsWith("event: ", StringComparison.Ordinal)) name = line.Substring("event: ".Length);
                if (line.StartsWith("data: ", StringComparison.Ordinal)) data = line.Substring("data: ".Length);
                if (line.Length == 0 && data != null) return Tuple.Create(name, Wire.Decode(data));
            }
        }
    }
}
