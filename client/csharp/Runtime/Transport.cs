using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Plates
{
    /// <summary>HTTP with retries. Callers send only requests that are safe to repeat.</summary>
    sealed class Transport : IDisposable
    {
        const int Connections = 64;
        static readonly string[] Schemes = { "http", "https" };

        readonly string url;
        readonly HttpClient http;
        readonly CancellationTokenSource closing = new CancellationTokenSource();

        public Transport(string url, string key, ClientOptions options)
        {
            if (!Uri.TryCreate(url, UriKind.Absolute, out var address) || !Schemes.Contains(address.Scheme))
                throw new ArgumentException("write it like http://127.0.0.1:8080", nameof(url));
            if (key != null && key.Any(character => character < ' ' || character > '~'))
                throw new ArgumentException("it holds a line break or another character that no key has", nameof(key));
            this.url = address.GetLeftPart(UriPartial.Path).TrimEnd('/');
            Timeout = options.Timeout;
            RetryFor = options.RetryFor;
            // Mono allows a host two connections otherwise, and two live feeds would hold them.
            var handler = options.Handler
                ?? new HttpClientHandler { AllowAutoRedirect = false, MaxConnectionsPerServer = Connections };
            http = new HttpClient(handler, options.Handler == null);
            http.Timeout = System.Threading.Timeout.InfiniteTimeSpan;
            http.DefaultRequestHeaders.ExpectContinue = false;
            if (!string.IsNullOrEmpty(key))
                http.DefaultRequestHeaders.Authorization = new AuthenticationHeaderValue("Bearer", key);
        }

        public TimeSpan Timeout { get; }
        public TimeSpan RetryFor { get; }

        public void Dispose()
        {
            closing.Cancel();
            http.Dispose();
        }

        public async Task<JObject> CallAsync(
            HttpMethod method, Target target, byte[] body, CancellationToken cancellation, TimeSpan? retryFor = null)
        {
            var retries = new Retries(retryFor ?? RetryFor);
            while (true)
            {
                try
                {
                    using (var attempt = NewAttempt(cancellation))
                    using (var response = await OpenAsync(method, target, body, false, attempt).ConfigureAwait(false))
                        return Wire.Decode(await response.Content.ReadAsStringAsync().ConfigureAwait(false));
                }
                catch (Exception error) when (IsPassing(error))
                {
                    await retries.AfterAsync(error, cancellation).ConfigureAwait(false);
                }
            }
        }

        public CancellationTokenSource NewAttempt(CancellationToken cancellation)
        {
            if (closing.IsCancellationRequested) throw new ObjectDisposedException(nameof(Client));
            return CancellationTokenSource.CreateLinkedTokenSource(cancellation, closing.Token);
        }

        public async Task<HttpResponseMessage> OpenAsync(
            HttpMethod method, Target target, byte[] body, bool isFeed, CancellationTokenSource attempt)
        {
            var request = new HttpRequestMessage(method, url + target);
            if (body != null)
                request.Content = new ByteArrayContent(body) { Headers = { { "Content-Type", "application/json" } } };
            attempt.CancelAfter(Timeout);
            var until = isFeed ? HttpCompletionOption.ResponseHeadersRead : HttpCompletionOption.ResponseContentRead;
            var response = await http.SendAsync(request, until, attempt.Token).ConfigureAwait(false);
            if (response.IsSuccessStatusCode) return response;
            using (response)
                throw RefusalOf(response, await response.Content.ReadAsStringAsync().ConfigureAwait(false));
        }

        /// <summary>The runtimes differ in what they throw for a connection that broke or timed out.</summary>
        public bool IsPassing(Exception error) =>
            error is UnavailableException || error is HttpRequestException || error is IOException
            || error is WebException || error is SocketException || error is OperationCanceledException
            || (error is ObjectDisposedException && !closing.IsCancellationRequested);

        static PlatesException RefusalOf(HttpResponseMessage response, string body)
        {
            var status = (int)response.StatusCode;
            JObject problem;
            try { problem = Wire.Decode(body); }
            catch (JsonException) { problem = new JObject(); } // A proxy's own error page.
            var code = problem["code"]?.ToString() ?? "http_error";
            var detail = problem["detail"]?.ToString() ?? $"HTTP {status}";
            if (status < 500 && status != 408 && status != 429) return new PlatesException(status, code, detail);
            var told = response.Headers.RetryAfter;
            var wait = told?.Delta ?? told?.Date - DateTimeOffset.UtcNow ?? TimeSpan.Zero;
            if (wait < TimeSpan.Zero) wait = TimeSpan.Zero;
            return new UnavailableException(status, code, detail) { RetryAfter = wait };
        }
    }

    sealed class Retries
    {
        const double FirstPause = 0.02, LongestPause = 2;

        readonly Stopwatch clock = Stopwatch.StartNew();
        readonly TimeSpan limit;
        double pause = FirstPause;

        public Retries(TimeSpan limit) { this.limit = limit; }

        /// <summary>Waits until the next attempt is due, or throws if there is to be none.</summary>
        public Task AfterAsync(Exception cause, CancellationToken cancellation)
        {
            cancellation.ThrowIfCancellationRequested();
            var error = cause as UnavailableException
                ?? new UnavailableException(null, "no_answer", cause.GetBaseException().Message);
            // Jitter keeps a fleet of game servers from returning all at once.
            var jitter = new Random(Guid.NewGuid().GetHashCode()).NextDouble();
            var wait = error.RetryAfter + TimeSpan.FromSeconds(pause * (1 + jitter) / 2);
            if (clock.Elapsed + wait > limit) throw error;
            pause = Math.Min(pause * 2, LongestPause);
            return Task.Delay(wait, cancellation);
        }
    }
}
