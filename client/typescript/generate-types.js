// Reads /openapi.json on standard input, and prints the shapes that games send and get.
import { json } from "node:stream/consumers";
import generate, { astToString } from "openapi-typescript";

const GAME_SCOPES = ["public", "read", "write"];
const { openapi, info, paths, components } = await json(process.stdin);
const used = new Set(["Definition"]);

function collect(node) {
  for (const [, name] of JSON.stringify(node).matchAll(/#\/components\/schemas\/(\w+)/g)) used.add(name);
}

collect(
  Object.values(paths)
    .flatMap(Object.values)
    .filter(({ tags }) => GAME_SCOPES.includes(tags[0])),
);
// A set's loop also visits what is added on the way.
for (const name of used) collect(components.schemas[name]);

// Titles and defaults would only become comments.
const isNoise = (key, value) => key === "default" || (key === "title" && typeof value === "string");
const schemas = JSON.parse(
  JSON.stringify(Object.fromEntries([...used].sort().map((name) => [name, components.schemas[name]]))),
  (key, value) => (isNoise(key, value) ? undefined : value),
);
const types = await generate({ openapi, info, components: { schemas } });
process.stdout.write(`// Made from /openapi.json by \`make types\`. Do not edit.\n${astToString(types)}`);
