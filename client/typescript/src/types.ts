import type { components } from "./schema.js";

type Schemas = components["schemas"];
type With<Shape, Fields> = Omit<Shape, keyof Fields> & Fields;

/** A whole score is a `number`, or a `bigint` past 2^53. One with decimals is a string, such as "0.10". */
export type Value = number | bigint | string;
/** An array on a board with columns. */
export type Score = Value | Value[];
export type Player = string | number | bigint;

export type Update = With<
  Schemas["BoardUpdate"],
  { player: Player; score: Score; at?: Date | string; team?: Player }
>;
export type SubmitOptions = Omit<Update, "board" | "player" | "score"> & { previous?: boolean };
export type Source = Schemas["Source"];
export type Definition = { [Field in keyof Schemas["Definition"]]?: Schemas["Definition"][Field] | bigint };

/** If it is `pending`, the update is stored but not applied yet, and there is no score. */
export type Result = With<
  Partial<Schemas["Result"]>,
  { score?: Score | null; previous_score?: Score | null; pending?: boolean; error?: Schemas["Problem"] }
>;
export type Entry = With<Schemas["Entry"], { score: Score; profile?: Record<string, unknown> }>;
export type Standing = With<Schemas["PlayerStanding"], Entry & { around?: Entry[] }>;
export type Page = With<Schemas["RankingPage"], { entries: Entry[] }>;
export type Lookup = With<Schemas["Lookup"], { entries: Entry[] }>;
export type Group = With<Schemas["PlayerGroup"], { entries: Entry[] }>;
export type GroupList = With<
  Schemas["GroupList"],
  { groups: With<Schemas["ListedGroup"], { entries: Entry[] }>[] }
>;
export type BoardRank = With<Schemas["BoardRank"], { score: Score }>;
export type Board = Schemas["BoardInfo"];
export type Period = Schemas["PeriodInfo"];

export interface WebhookEvent {
  id: string;
  type: string;
  board: string;
  period: string;
  starts_at: string | null;
  ends_at: string | null;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** Which of a board's rankings is meant. */
export interface Selection extends CallOptions {
  period?: string;
  segment?: string;
  team?: Player;
  group?: number;
}
