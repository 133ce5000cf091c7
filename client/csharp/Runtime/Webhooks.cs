using System;
using System.Globalization;
using System.Linq;
using System.Security.Cryptography;
using System.Text;

namespace Plates
{
    public static class Webhooks
    {
        const int MaxAgeSeconds = 300;

        /// <summary>
        /// The event in a request's raw body, given its Plates-Timestamp and Plates-Signature headers.
        /// Throws invalid_signature if it is forged or over 5 minutes old.
        /// </summary>
        public static WebhookEvent Verify(string secret, string timestamp, string signature, byte[] body)
        {
            if (string.IsNullOrEmpty(secret))
                throw new ArgumentException("give the one that the board's webhook has", nameof(secret));
            if (!AreEqual(Sign(secret, timestamp, body), signature ?? ""))
                throw new PlatesException(
                    null, "invalid_signature", "it does not match; check the secret, and pass the raw body");
            var age = DateTimeOffset.UtcNow.ToUnixTimeSeconds() - long.Parse(timestamp, CultureInfo.InvariantCulture);
            if (Math.Abs(age) > MaxAgeSeconds)
                throw new PlatesException(null, "invalid_signature", "its time is over 5 minutes from this machine's");
            return Answer.Of(Wire.Decode(Encoding.UTF8.GetString(body)), new WebhookEvent());
        }

        static string Sign(string secret, string timestamp, byte[] body)
        {
            using (var hmac = new HMACSHA256(Encoding.UTF8.GetBytes(secret)))
            {
                var digest = hmac.ComputeHash(Encoding.UTF8.GetBytes(timestamp + ".").Concat(body).ToArray());
                return "sha256=" + BitConverter.ToString(digest).Replace("-", "").ToLowerInvariant();
            }
        }

        /// <summary>Takes the same time wherever they differ.</summary>
        static bool AreEqual(string expected, string given) =>
            expected.Length == given.Length && expected.Zip(given, (a, b) => a ^ b).Aggregate((a, b) => a | b) == 0;
    }
}
