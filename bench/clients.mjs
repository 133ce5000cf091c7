// The Node side of bench/clients.py: clients.mjs URL KEY BOARD PLAYERS TASKS SECONDS
import { Client } from "plates-client";

const [url, key, board, ...numbers] = process.argv.slice(2);
const [players, tasks, seconds] = numbers.map(Number);
const plates = new Client(url, { key });
const [started, cpuBefore] = [performance.now(), process.cpuUsage()];
let updates = 0;

async function play() {
  while (performance.now() - started < seconds * 1000) {
    await plates.submit(board, 10_000_000 + Math.floor(Math.random() * players), 1);
    updates++;
  }
}

await Promise.all(Array.from({ length: tasks }, play));
const { user, system } = process.cpuUsage(cpuBefore);
console.log(JSON.stringify([updates, (performance.now() - started) / 1000, (user + system) / 1e6]));
