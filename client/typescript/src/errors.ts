import type { Update } from "./types.js";

/** The service refused the request. `code` is stable; `detail` is for people. */
export class PlatesError extends Error {
  override name = "PlatesError";

  constructor(
    readonly status: number | null,
    readonly code: string,
    readonly detail: string,
  ) {
    super(`${code}: ${detail}`);
  }
}

/** Retrying did not help in time. A write may have counted: `submitMany(error.updates)` settles it safely. */
export class Unavailable extends PlatesError {
  override name = "Unavailable";
  updates: Update[] = [];
  retryAfter = 0;
}
