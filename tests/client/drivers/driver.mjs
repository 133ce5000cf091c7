// Makes the scenario's calls with the TypeScript client: driver.mjs URL KEY
import { createInterface } from "node:readline";
import { Client, PlatesError, Unavailable, verifyWebhook } from "plates-client";

const [url, key] = process.argv.slice(2);
const clients = {
  server: new Client(url, { key }),
  stranger: new Client(url),
  impatient: new Client(url, { key, retryFor: 200 }),
};
const [unsettled, sealed] = [[], []];
let feed;

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

async function start(client, call, args, given) {
  const options = Object.fromEntries(Object.entries(given).map(([name, value]) => [camel(name), value]));
  switch (call) {
    case "submit":
      return client.submit(...args, given.at ? { ...given, at: new Date(given.at) } : given);
    case "settle":
      return client.submitMany(unsettled);
    case "entries": {
      const entries = [];
      for await (const entry of client.entries(...args, options)) entries.push(entry);
      return entries;
    }
    case "live":
      feed = client.live(...args, { ...options, onSealed: (period) => sealed.push(period) });
      return null;
    case "next":
      return (await feed.next()).value;
    case "sealed":
      return sealed;
    case "verify_webhook":
      return verifyWebhook(args[0], args[1], Buffer.from(args[2]));
    default:
      return client[camel(call)](...args, options);
  }
}

async function make(step) {
  try {
    return { answer: (await start(clients[step.client], step.call, step.args, step.with)) ?? null };
  } catch (error) {
    if (!(error instanceof PlatesError)) throw error;
    unsettled.push(...(error.updates ?? []));
    const { status, code, detail } = error;
    return { error: { status, code, detail, unavailable: error instanceof Unavailable } };
  }
}

/** Numbers as a game would hold them: long ones as bigints, and decimals as strings. */
function parse(line) {
  const marked = line.replace(/"(?:[^"\\]|\\.)*"|(-?\d+\.\d+)|(-?\d{16,})/g, (text, decimal, long) =>
    decimal ? `"${decimal}"` : long ? `{"bigint":"${long}"}` : text,
  );
  return JSON.parse(marked, (_, value) => (value?.bigint ? BigInt(value.bigint) : value));
}

for await (const line of createInterface({ input: process.stdin })) {
  const outcomes = await Promise.all(parse(line).map(make));
  const text = JSON.stringify(outcomes, (_, value) => (typeof value === "bigint" ? `bigint ${value}` : value));
  console.log(text.replace(/"bigint (-?\d+)"/g, "$1"));
}
