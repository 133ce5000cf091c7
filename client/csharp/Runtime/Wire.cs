using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Plates
{
    /// <summary>JSON, whatever the culture and whatever a string looks like.</summary>
    static class Wire
    {
        // Strict, or a player id that holds half a surrogate pair would become another id.
        static readonly Encoding Utf8 = new UTF8Encoding(false, true);

        public static string Text(object value) =>
            value is bool ? ((bool)value ? "true" : "false") : Convert.ToString(value, CultureInfo.InvariantCulture);

        public static IEnumerable<string> Columns(JToken json) =>
            (json as JArray ?? new JArray(json)).Select(value => (string)value).Where(text => text != null);

        public static byte[] Encode(JToken json) => Utf8.GetBytes(json.ToString(Formatting.None));

        public static JObject Decode(string text)
        {
            using (var reader = new JsonTextReader(new StringReader(text)))
            {
                reader.DateParseHandling = DateParseHandling.None;
                return JObject.Load(reader);
            }
        }
    }

    /// <summary>A path with its query.</summary>
    sealed class Target
    {
        readonly string text;

        Target(string text) { this.text = text; }

        // Uri takes "." and ".." for steps in the path, even when encoded. The service drops this %FF.
        public static Target Of(params string[] segments) => new Target("/v1/" + string.Join(
            "/", segments.Select(name => name == "." || name == ".." ? "%FF" + name : Uri.EscapeDataString(name))));

        public Target With(string name, object value) => value == null
            ? this
            : new Target($"{text}{(text.Contains("?") ? "&" : "?")}{name}={Uri.EscapeDataString(Wire.Text(value))}");

        /// <summary>With scores as strings, which no JSON reader rounds.</summary>
        public Target Exact(Selection selection = null) => With("scores", "string")
            .With("period", selection?.Period).With("segment", selection?.Segment)
            .With("team", selection?.Team).With("group", selection?.Group);

        public override string ToString() => text;
    }
}
