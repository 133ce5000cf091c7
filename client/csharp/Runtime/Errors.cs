using System;
using System.Collections.Generic;

namespace Plates
{
    /// <summary>The service refused the request. Code is stable; Detail is for people.</summary>
    public class PlatesException : Exception
    {
        public PlatesException(int? status, string code, string detail) : base($"{code}: {detail}")
        {
            Status = status;
            Code = code;
            Detail = detail;
        }

        public int? Status { get; }
        public string Code { get; }
        public string Detail { get; }
    }

    /// <summary>
    /// Retrying did not help in time. A write may have counted: SubmitManyAsync(error.Updates) settles it safely.
    /// </summary>
    public sealed class UnavailableException : PlatesException
    {
        public UnavailableException(int? status, string code, string detail) : base(status, code, detail) { }

        public IReadOnlyList<Update> Updates { get; internal set; } = Array.Empty<Update>();
        public TimeSpan RetryAfter { get; internal set; }
    }
}
