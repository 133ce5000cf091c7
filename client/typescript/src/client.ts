import { PlatesError, Unavailable } from "./errors.js";
import { checkNotRounded, encode } from "./exact.js";
import { Gatherer } from "./gathering.js";
import { events } from "./live.js";
import { type ClientOptions, path, type Query, Transport } from "./transport.js";
import type * as t from "./types.js";

type TopOptions = t.Selection & { limit?: number; offset?: number; cursor?: string | null };
type LiveOptions = t.Selection & { limit?: number; onSealed?: (period: string) => void };

/** Make one and keep it: it gives each update an id, retries, and gathers concurrent submits. */
export class Client {
  #http: Transport;
  #gatherer: Gatherer;

  constructor(url: string, options: ClientOptions = {}) {
    this.#http = new Transport(url, options);
    this.#gatherer = new Gatherer(this.#http);
  }

  /** Post one score, and get the player's rank. A refusal by the board's rules rejects. */
  async submit(
    board: string,
    player: t.Player,
    score: t.Score,
    options: t.SubmitOptions = {},
  ): Promise<t.Result> {
    const { previous = false, ...fields } = options;
    return this.#gatherer.submit(withId({ board, player, score, ...fields }), previous);
  }

  /** Post up to 1,000 updates, for any boards. A refusal by a board's rules is that result's `error`. */
  async submitMany(
    updates: Iterable<t.Update>,
    { source, ...query }: t.CallOptions & { ranks?: boolean; previous?: boolean; source?: t.Source } = {},
  ): Promise<t.Result[]> {
    const sent = Array.from(updates, (update) => withId({ ...update }));
    if (!sent.length) return [];
    try {
      const { results } = await this.#exact<{ results?: t.Result[] }>("POST", "/v1/scores", query, {
        updates: sent,
        source,
      });
      return results ?? sent.map(() => ({ pending: true }));
    } catch (error) {
      if (error instanceof Unavailable) error.updates = sent;
      throw error;
    }
  }

  top(board: string, limit?: number | TopOptions, options?: TopOptions): Promise<t.Page> {
    return this.#exact("GET", path("boards", board, "top"), withLimit(limit, options));
  }

  /** Every entry, or those within a range of scores, best first. Pages are fetched as needed. */
  async *entries(
    board: string,
    options: t.Selection & { minScore?: t.Value; maxScore?: t.Value; pageSize?: number } = {},
  ): AsyncGenerator<t.Entry> {
    const { minScore: min, maxScore: max, pageSize: limit = 1000, ...selection } = options;
    const where = path("boards", board, (min ?? max) == null ? "top" : "range");
    for (let query: Query = { min, max, limit, ...selection }; ; ) {
      const page = await this.#exact<t.Page>("GET", where, query);
      yield* page.entries;
      if (!page.next) return;
      // By name, since "current" may come to mean another period on the way.
      query = { ...query, cursor: page.next, period: page.period };
    }
  }

  /** The top, now and at each change. It reconnects until it is refused, aborted or left. */
  async *live(board: string, limit?: number | LiveOptions, options?: LiveOptions): AsyncGenerator<t.Page> {
    const { onSealed, ...query } = withLimit(limit, options);
    const feed = events<t.Page>(this.#http, path("boards", board, "live"), { ...query, scores: "string" });
    for await (const [name, data] of feed) {
      if (name === "top") yield data;
      if (name === "sealed") onSealed?.(data.period);
    }
  }

  /** Null if the player is not on the board. A board that does not exist rejects. */
  standing(
    board: string,
    player: t.Player,
    options: t.Selection & { around?: number } = {},
  ): Promise<t.Standing | null> {
    return ifRanked(this.#exact("GET", path("boards", board, "players", player), options));
  }

  /** Up to 1,000 friends in rank order. Those who are not on the board are in `missing`. */
  lookup(board: string, players: Iterable<t.Player>, options: t.Selection = {}): Promise<t.Lookup> {
    return this.#exact("POST", path("boards", board, "lookup"), options, { players: [...players] });
  }

  /** The rank that this score would take now. */
  async rankOfScore(board: string, score: t.Score, options: t.Selection = {}): Promise<number> {
    return (await this.#exact<{ rank: number }>("GET", path("boards", board, "rank"), { score, ...options }))
      .rank;
  }

  /** The player's rank on up to 1,000 boards, by board. Those that lack the player are left out. */
  async ranks(
    player: t.Player,
    boards: Iterable<string>,
    options: t.CallOptions = {},
  ): Promise<Record<string, t.BoardRank>> {
    const where = path("players", player, "ranks");
    const { entries } = await this.#exact<{ entries: t.BoardRank[] }>("POST", where, options, {
      boards: [...boards],
    });
    return Object.fromEntries(entries.map((entry) => [entry.board, entry]));
  }

  /** The player's whole group in a league. Null if the player has no score in the period. */
  group(
    board: string,
    player: t.Player,
    options: t.CallOptions & { period?: string } = {},
  ): Promise<t.Group | null> {
    return ifRanked(this.#exact("GET", path("boards", board, "players", player, "group"), options));
  }

  /** A page of a league's groups, with their entries. Pass its `next` as `after`. */
  groups(
    board: string,
    options: t.CallOptions & {
      division?: string;
      limit?: number;
      after?: number | null;
      period?: string;
    } = {},
  ): Promise<t.GroupList> {
    return this.#exact("GET", path("boards", board, "groups"), options);
  }

  /** The board's definition, with its `info`, `total` and current period. */
  board(board: string, options: t.CallOptions = {}): Promise<t.Board> {
    return this.#http.call("GET", path("boards", board), { ...options });
  }

  /** Newest first. */
  async periods(
    board: string,
    options: t.CallOptions & { limit?: number; before?: string } = {},
  ): Promise<t.Period[]> {
    return (
      await this.#http.call<{ periods: t.Period[] }>("GET", path("boards", board, "periods"), { ...options })
    ).periods;
  }

  /** An unranked player is no error: an attempt whose reply was lost may have removed them. */
  async remove(board: string, player: t.Player, options: t.Selection = {}): Promise<void> {
    await ifRanked(this.#http.call("DELETE", path("boards", board, "players", player), { ...options }));
  }

  async setProfile(player: t.Player, profile: object): Promise<void> {
    await this.#http.call("PUT", path("players", player), {}, encode(profile));
  }

  /** Create a board, or change it. Needs an admin key. */
  putBoard(board: string, definition: t.Definition = {}): Promise<t.Board> {
    return this.#http.call("PUT", path("boards", board), {}, encode(definition));
  }

  /** End the named period now. False if its seal is still under way. Needs an admin key. */
  async seal(board: string, period: string): Promise<boolean> {
    return !(
      "accepted" in (await this.#http.call<object>("POST", path("boards", board, "seal"), { period }))
    );
  }

  #exact<T>(method: string, where: string, query: object, body?: object): Promise<T> {
    return this.#http.call(method, where, { ...query, scores: "string" }, body && encode(body));
  }
}

function withId(update: t.Update): t.Update {
  checkNotRounded(update.score, "score");
  checkNotRounded(update.player, "player");
  update.id ??= crypto.randomUUID();
  return update;
}

function withLimit<Options extends { limit?: number }>(limit?: number | Options, options?: Options): Options {
  return (typeof limit === "object" ? limit : { limit, ...options }) as Options;
}

async function ifRanked<T>(call: Promise<T>): Promise<T | null> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof PlatesError && error.code === "player_unranked") return null;
    throw error;
  }
}
