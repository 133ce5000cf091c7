// Scores travel as strings, since JSON.parse would round them.

const HOLDERS = ["results", "entries", "around", "groups"];

function exact(score: unknown): unknown {
  if (Array.isArray(score)) return score.map(exact);
  if (typeof score !== "string" || score.includes(".")) return score;
  return Number.isSafeInteger(Number(score)) ? Number(score) : BigInt(score);
}

/** Goes only where the service puts scores, so that profiles and metadata stay as they are. */
function restoreScores(answer: Record<string, unknown>): void {
  if (answer.score) answer.score = exact(answer.score);
  if (answer.previous_score) answer.previous_score = exact(answer.previous_score);
  for (const name of HOLDERS) {
    const held = answer[name];
    if (Array.isArray(held)) held.forEach(restoreScores);
  }
}

export function decode<T>(text: string): T {
  const answer = JSON.parse(text);
  restoreScores(answer);
  return answer;
}

export function encode(body: unknown): string {
  return JSON.stringify(body, (_, value) => (typeof value === "bigint" ? String(value) : value));
}

export function checkNotRounded(value: unknown, field: string): void {
  if (Array.isArray(value)) for (const column of value) checkNotRounded(column, field);
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw new RangeError(`${field}: a number past 2^53 is already rounded; give a bigint or a string`);
  }
}
