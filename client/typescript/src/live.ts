import { decode } from "./exact.js";
import { Attempt, type Query, Retries, type Transport } from "./transport.js";

// Three missed heartbeats.
const SILENCE = 45_000;

/** Server-sent events, across as many connections as it takes. */
export async function* events<T>(http: Transport, where: string, query: Query): AsyncGenerator<[string, T]> {
  let retries = new Retries(Infinity);
  for (;;) {
    const attempt = new Attempt(query.signal);
    let reader: ReadableStreamDefaultReader<string> | undefined;
    let failure: unknown = new Error("the feed ended");
    try {
      const response = await attempt.within(http.timeout, http.open("GET", where, query, attempt));
      reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = ""; reader; ) {
        const { done, value } = await attempt.within(SILENCE, reader.read());
        if (done) break;
        retries = new Retries(Infinity);
        const frames = (rest + value).split("\n\n");
        rest = frames.pop() ?? "";
        for (const frame of frames) {
          const [, name, data] = /^event: (\w+)\ndata: (.*)/s.exec(frame) ?? [];
          if (name && data) yield [name, decode(data)];
        }
      }
    } catch (error) {
      failure = error;
    } finally {
      attempt.end();
      // It rejects only if the connection is gone already.
      reader?.cancel().catch(() => {});
    }
    await retries.after(failure, query.signal);
  }
}
