"""Times every page of the console on a large installation: python -m bench.console

It fails if a page takes longer than 300 ms.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from time import monotonic

import msgspec

from bench.compare import make_small_boards
from bench.population import IDS, Population, expect, load, load_through_api, settle
from boards.names import of_profile
from boards.players import pack_player, player_hash
from record.bulk import upsert
from record.database import Database
from record.store import tables
from testbed import Plates
from testbed.console_pages import time_pages

LIMIT_MS = 300
SIZES = {
    "players": 10**7,
    "profiles": 10**6,
    "boards": 10_000,
    "updates": 10**6,
    "league": 10**6,
    "bans": 10_000,
    "dropped": 100,
}


def write_profiles(service, count):
    """Straight to the record, for the next rebuild to load. One goes through the API, to announce them."""

    def row(player):
        profile = {"name": IDS["text"](int(player)), "avatar": f"https://example.com/avatars/{player}.png"}
        document = msgspec.json.encode(profile)
        return player.encode(), player_hash(pack_player(player)), document.decode(), of_profile(document)

    expect(service.call("PUT", "/v1/players/first", {"name": "Ann"}))
    settle(service)
    with closing(Database(f"sqlite:///{service.data / 'record.db'}")) as database:
        for rows in Population(count).chunks(50_000):
            made = [row(player) for player, _ in rows]
            with database.writing() as sql:
                upsert(sql, tables.profiles, made)


def call_each(service, method, paths, body=None):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda path: expect(service.call(method, path, body), 200, 202), paths))


def set_up(service, sizes):
    """Returns the boards to time, by the heading of their column."""
    write_profiles(service, sizes.profiles)
    load(service, "league", Population(sizes.league), groups={"size": 30})
    load(service, "large", Population(sizes.players))
    # What is written straight to the record has no history.
    load_through_api(service, "large", Population(sizes.updates))
    # Their few players are on every one of them, which is the worst case for a player's page.
    small = make_small_boards(service, Population(10), sizes.boards + sizes.dropped)
    call_each(service, "DELETE", (f"/v1/boards/{name}" for name in small[: sizes.dropped]))
    banned = (IDS["numeric"](sizes.players - 1 - number) for number in range(sizes.bans))
    call_each(service, "PUT", (f"/v1/bans/{player}" for player in banned), {"reason": "a speed hack"})
    settle(service)
    return {"large board": "large", "league": "league", "player on every board": small[-1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes, started = parser.parse_args(), monotonic()
    with Plates() as service:
        boards = set_up(service, sizes)
        described = ", ".join(f"{name} {count:,}" for name, count in vars(sizes).items())
        print(f"{described}; set up in {monotonic() - started:,.0f} s", flush=True)
        columns = [time_pages(service, board) for board in boards.values()]
    print(f"{'Milliseconds':20}" + "".join(f"{heading:>24}" for heading in boards))
    for page in dict.fromkeys(page for column in columns for page in column):
        print(f"{page:20}" + "".join(f"{column.get(page, '–'):>24}" for column in columns))
    if slow := {page for column in columns for page, ms in column.items() if ms > LIMIT_MS}:
        raise SystemExit(f"over {LIMIT_MS} ms: {', '.join(sorted(slow))}")


if __name__ == "__main__":
    main()
