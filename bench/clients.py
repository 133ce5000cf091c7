"""Times concurrent and lone submits through the clients: python -m bench.clients

It needs Node, and `make node` first.
"""

import argparse
import asyncio
import http.client
import json
import random
import secrets
import shutil
import statistics
import time
from pathlib import Path

from plates_client import AsyncClient, Client

from testbed import Plates
from tests.client.toolchains import install_typescript, node, run


def player(options):
    return 10_000_000 + random.randrange(options.players)


def from_node(service, board, options):
    folder = service.folder / "node"
    folder.mkdir()
    install_typescript(folder)
    script = shutil.copy(Path(__file__).with_suffix(".mjs"), folder)
    numbers = (options.players, options.tasks, options.seconds)
    return json.loads(run(node(), script, service.url, service.admin_key, board, *numbers))


def from_asyncio(service, board, options):
    async def play(client):
        updates = 0
        while time.perf_counter() - started < options.seconds:
            await client.submit(board, player(options), 1)
            updates += 1
        return updates

    async def play_all():
        async with AsyncClient(service.url, service.admin_key) as client:
            return sum(await asyncio.gather(*(play(client) for _ in range(options.tasks))))

    started, cpu_before = time.perf_counter(), time.process_time()
    return asyncio.run(play_all()), time.perf_counter() - started, time.process_time() - cpu_before


def time_concurrent(service, client, options):
    for board, drive in (("node", from_node), ("asyncio", from_asyncio)):
        client.put_board(board, operator="increment")
        updates, seconds, cpu = drive(service, board, options)
        if (points := sum(entry.score for entry in client.entries(board))) != updates:
            raise SystemExit(f"{board} sent {updates} points, but its board has {points}")
        rate, each = updates / seconds, cpu / updates * 1e6
        print(f"{board:24}{rate:8,.0f} updates/s, {each:5.0f} µs of the client's CPU each", flush=True)


def time_lone(service, client, options):
    """Turn about, so that both meet the same noise."""
    client.put_board("lone", operator="increment")
    connection = http.client.HTTPConnection("127.0.0.1", service.port)
    headers = {"Authorization": f"Bearer {service.admin_key}", "Content-Type": "application/json"}

    def bare():
        body = b'{"player":%d,"score":1,"id":"%s"}' % (player(options), secrets.token_hex(8).encode())
        connection.request("POST", "/v1/boards/lone/scores", body, headers)
        if b'"rank"' not in (answer := connection.getresponse().read()):
            raise SystemExit(answer)

    calls = {"bare http.client": bare, "lone submit": lambda: client.submit("lone", player(options), 1)}
    times, end = {title: [] for title in calls}, time.perf_counter() + options.seconds
    while time.perf_counter() < end:
        for title, call in calls.items():
            wall, cpu = time.perf_counter(), time.process_time()
            call()
            times[title].append((time.perf_counter() - wall, time.process_time() - cpu))
    medians = {title: list(map(statistics.median, zip(*its, strict=True))) for title, its in times.items()}
    medians["the client adds"] = [ours - base for base, ours in zip(*medians.values(), strict=True)]
    for title, (wall, cpu) in medians.items():
        print(f"{title:24}{wall * 1000:8.3f} ms,        {cpu * 1e6:5.0f} µs of the client's CPU (medians)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--players", type=int, default=100_000)
    parser.add_argument("--tasks", type=int, default=2000, help="each awaits one submit after another")
    parser.add_argument("--seconds", type=float, default=8, help="for each of three measurements")
    options = parser.parse_args()
    with Plates() as service, Client(service.url, service.admin_key) as client:
        time_lone(service, client, options)
        time_concurrent(service, client, options)


if __name__ == "__main__":
    main()
