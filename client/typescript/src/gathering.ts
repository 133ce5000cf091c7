// Sends concurrent submits together, and gives each its own answer.
//
// A player always takes the same lane, and a lane has one request under way, so a player's submits keep
// their order through retries. Whatever arrives during one request goes in the next.

import { PlatesError, Unavailable } from "./errors.js";
import { encode } from "./exact.js";
import type { Transport } from "./transport.js";
import type { Result, Update } from "./types.js";

const LANES = 4;
const MAX_UPDATES = 1000;
// UTF-8 takes up to three bytes for each, and a request holds 4 MiB.
const MAX_CHARACTERS = 1_000_000;
const MAX_WAITING = 200_000;

interface Submit {
  update: Update;
  json: string;
  previous: boolean;
  deadline: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

export class Gatherer {
  // Only those that have something to send.
  #lanes = new Map<number, Submit[]>();
  #waiting = 0;

  constructor(private readonly http: Transport) {}

  submit(update: Update, previous: boolean): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#waiting >= MAX_WAITING) {
        const detail = `${MAX_WAITING} submits are waiting; this one was not sent`;
        throw about(new Unavailable(null, "overloaded", detail), update);
      }
      const deadline = performance.now() + this.http.retryFor;
      const submit = { update, json: encode(update), previous, deadline, resolve, reject };
      const lane = laneOf(`${update.player}`);
      const line = this.#lanes.get(lane);
      this.#waiting++;
      if (line) line.push(submit);
      else this.#empty(lane, [submit]);
    });
  }

  async #empty(lane: number, line: Submit[]): Promise<void> {
    this.#lanes.set(lane, line);
    // Lets the rest of this turn's submits join.
    await null;
    while (line.length) {
      let size = 0;
      const end = line.findIndex(({ json }, index) => {
        size += json.length;
        return index === MAX_UPDATES || (index > 0 && size > MAX_CHARACTERS);
      });
      const batch = line.splice(0, end < 0 ? line.length : end);
      this.#waiting -= batch.length;
      await this.#settle(batch);
    }
    this.#lanes.delete(lane);
  }

  async #settle(batch: Submit[]): Promise<void> {
    const query = { ranks: true, previous: batch.some(({ previous }) => previous), scores: "string" };
    const body = `{"updates":[${batch.map(({ json }) => json).join()}]}`;
    const retryFor = (batch.at(-1)?.deadline ?? 0) - performance.now();
    try {
      const { results } = await this.http.call<{ results?: Result[] }>(
        "POST",
        "/v1/scores",
        query,
        body,
        retryFor,
      );
      batch.forEach((submit, index) => {
        answer(submit, results?.[index] ?? { pending: true });
      });
    } catch (error) {
      const parts = partsOf(batch, error);
      if (parts.length > 1) for (const part of parts) await this.#settle(part);
      else for (const { reject, update } of batch) reject(about(error, update));
    }
  }
}

function laneOf(player: string): number {
  let hash = 0;
  for (let index = 0; index < player.length; index++) hash = (hash * 31 + player.charCodeAt(index)) % 65_521;
  return hash % LANES;
}

function answer({ previous, resolve, reject }: Submit, result: Result): void {
  if (!previous && "previous_rank" in result) {
    delete result.previous_score;
    delete result.previous_rank;
  }
  const { error } = result;
  if (error) reject(new PlatesError(error.code === "board_not_found" ? 404 : 409, error.code, error.detail));
  else resolve(result);
}

/** One bad update fails its whole request, of which nothing is applied. Smaller ones find it. */
function partsOf(batch: Submit[], error: unknown): Submit[][] {
  const status = error instanceof PlatesError && error.status;
  const half = batch.length >> 1;
  if (half && (status === 400 || status === 413)) return [batch.slice(0, half), batch.slice(half)];
  if (status !== 403 && status !== 404) return [batch];
  const boards = new Set(batch.map(({ update }) => update.board));
  return [...boards].map((board) => batch.filter(({ update }) => update.board === board));
}

/** A copy of the error for the caller who sent this update. */
function about(error: unknown, update: Update): unknown {
  if (!(error instanceof PlatesError)) return error;
  const fields = [error.status, error.code, error.detail.replace(/^updates\[0\]\./, "")] as const;
  if (!(error instanceof Unavailable)) return new PlatesError(...fields);
  return Object.assign(new Unavailable(...fields), { updates: [update] });
}
