import { PlatesError, Unavailable } from "./errors.js";
import { decode } from "./exact.js";
import type { CallOptions, Player } from "./types.js";

const FIRST_PAUSE = 20;
const LONGEST_PAUSE = 2000;

export interface ClientOptions {
  /** Reading a public board needs none. Keep keys on your servers. */
  key?: string;
  /** Milliseconds for each attempt: 5,000. */
  timeout?: number;
  /** Milliseconds for which a call tries again: 30,000. Keep it below the service's id window. */
  retryFor?: number;
}

export type Query = CallOptions & Record<string, unknown>;

export function path(...segments: Player[]): string {
  // fetch takes "." and ".." for steps in the path, even when encoded. The service drops this %FF.
  const quoted = segments.map((name) =>
    name === "." || name === ".." ? `%FF${name}` : encodeURIComponent(`${name}`),
  );
  return `/v1/${quoted.join("/")}`;
}

export class Retries {
  #pause = FIRST_PAUSE;
  #deadline: number;

  constructor(milliseconds: number) {
    this.#deadline = performance.now() + milliseconds;
  }

  /** Waits until the next attempt is due, or throws if there is to be none. */
  async after(cause: unknown, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const error = cause instanceof PlatesError ? cause : noAnswer(cause);
    if (!(error instanceof Unavailable)) throw error;
    // Jitter keeps a fleet of game servers from returning all at once.
    const wait = error.retryAfter + (this.#pause * (1 + Math.random())) / 2;
    if (performance.now() + wait > this.#deadline) throw error;
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE);
    const attempt = new Attempt(signal);
    await attempt.within(wait, new Promise((wake) => attempt.signal.addEventListener("abort", wake)));
    attempt.end();
    signal?.throwIfAborted();
  }
}

/** A signal that fires with the caller's, or when a wait takes too long. */
export class Attempt {
  #controller = new AbortController();
  #abort = () => this.#controller.abort();
  readonly signal = this.#controller.signal;

  constructor(private readonly caller?: AbortSignal) {
    caller?.throwIfAborted();
    caller?.addEventListener("abort", this.#abort);
  }

  within<T>(milliseconds: number, work: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.#controller.abort(new Error("timed out")), milliseconds);
    return work.finally(() => clearTimeout(timer));
  }

  end(): void {
    this.caller?.removeEventListener("abort", this.#abort);
  }
}

export class Transport {
  readonly timeout: number;
  readonly retryFor: number;
  #url: string;
  #headers: Record<string, string>;

  constructor(url: string, { key, timeout = 5000, retryFor = 30_000 }: ClientOptions) {
    if (!/^https?:\/\/[^@?#]+$/i.test(url)) throw new TypeError("url: write it like http://127.0.0.1:8080");
    if (key && /[^ -~]/.test(key)) {
      throw new TypeError("key: it holds a line break or another character that no key has");
    }
    this.#url = new URL(url).href.replace(/\/+$/, "");
    this.#headers = key ? { Authorization: `Bearer ${key}` } : {};
    this.timeout = timeout;
    this.retryFor = retryFor;
  }

  /** Callers send only requests that are safe to repeat. */
  async call<T>(
    method: string,
    where: string,
    query: Query,
    body?: string,
    retryFor = this.retryFor,
  ): Promise<T> {
    const retries = new Retries(retryFor);
    for (;;) {
      const attempt = new Attempt(query.signal);
      const read = this.open(method, where, query, attempt, body).then((response) => response.text());
      const text = await attempt
        .within(this.timeout, read)
        .finally(() => attempt.end())
        .catch((error) => retries.after(error, query.signal));
      if (text !== undefined) return decode(text);
    }
  }

  async open(
    method: string,
    where: string,
    query: Query,
    { signal }: Attempt,
    body?: string,
  ): Promise<Response> {
    const given = Object.entries(query).filter(([name, value]) => name !== "signal" && value != null);
    const search = new URLSearchParams(given.map(([name, value]) => [name, `${value}`]));
    const headers = body ? { ...this.#headers, "Content-Type": "application/json" } : this.#headers;
    const response = await fetch(`${this.#url}${where}?${search}`, {
      method,
      headers,
      body,
      signal,
      redirect: "manual",
    });
    if (!response.ok) throw await refusal(response);
    return response;
  }
}

function noAnswer(error: unknown): Unavailable {
  const { message, cause } = error as Error;
  return new Unavailable(null, "no_answer", cause ? `${message} (${cause})` : message);
}

async function refusal(response: Response): Promise<PlatesError> {
  const { status, headers } = response;
  // A proxy's own error page has neither.
  const { code = "http_error", detail = `HTTP ${status}` } = (await response.json().catch(() => null)) ?? {};
  if (status < 500 && status !== 408 && status !== 429) return new PlatesError(status, code, detail);
  const error = new Unavailable(status, code, detail);
  const told = headers.get("Retry-After") ?? "0";
  error.retryAfter = Math.max(
    /^\d+$/.test(told) ? Number(told) * 1000 : Date.parse(told) - Date.now() || 0,
    0,
  );
  return error;
}
