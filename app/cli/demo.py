"""`plates demo`: a sample board of generated players."""

import random
import tempfile
from collections.abc import Iterator
from typing import Any

import click

from app.cli.importing.spool import Spool, in_sequence
from app.cli.output import counted, printed_as_json, progress, say
from app.cli.remote import Remote, board_path, talks_to_service
from boards.errors import Conflict, PlatesError

_BOARD = "demo"
_DEFINITION = {
    "tiers": [
        {"name": "champion", "top_rank": 3},
        {"name": "gold", "top_percent": 5},
        {"name": "silver", "top_percent": 25},
    ]
}
_MOODS = ("Swift", "Lucky", "Silent", "Neon", "Rusty", "Cosmic", "Frosty", "Brave", "Sly", "Turbo", "Mellow")
_BEASTS = (
    "Otter",
    "Falcon",
    "Badger",
    "Lynx",
    "Moth",
    "Gecko",
    "Walrus",
    "Heron",
    "Yak",
    "Squid",
    "Newt",
    "Koi",
)


@click.command()
@click.option("--players", type=click.IntRange(1, 10_000_000), default=10_000, show_default=True)
@talks_to_service
def demo(remote: Remote, players: int) -> None:
    """Fill the board `demo` with generated players, to have something to look at."""
    _refuse_a_real_board(remote)
    remote.call("PUT", board_path(_BOARD), _DEFINITION)
    with tempfile.TemporaryFile() as scratch, progress("Filling") as advance:
        spool = Spool(scratch)
        spool.fill(in_sequence(_generated(players)), advance)
        spool.send(remote, "demo", advance, in_lanes=True)
    remote.call("POST", board_path(_BOARD, "/rebalance"))
    top = remote.call("GET", board_path(_BOARD, "/top"))
    if printed_as_json(top):
        return
    say(f"The board {_BOARD} has {counted(top['total'], 'generated player')}. Try:")
    say()
    for suggestion in (
        f"plates top {_BOARD}",
        f"plates submit {_BOARD} you 2500",
        f"plates rank {_BOARD} you --around 3",
        f"plates bands {_BOARD}",
        f"curl {remote.url}/v1/boards/{_BOARD}/top",
    ):
        say(f"  {suggestion}")
    say()
    say(f"The console is at {remote.url}/console. `plates boards drop {_BOARD}` removes the board.")


def _refuse_a_real_board(remote: Remote) -> None:
    try:
        board = remote.call("GET", board_path(_BOARD))
    except PlatesError as error:
        if error.code != "board_not_found":
            raise
    else:
        if board["total"] and board["tiers"] != _DEFINITION["tiers"]:
            raise Conflict(f"a board of yours is named {_BOARD}; made-up players would be mixed into it")


def _generated(players: int) -> Iterator[dict[str, Any]]:
    # Seeded, so that a second run with more players only adds to the first.
    chance = random.Random(0)
    for number in range(1, players + 1):
        handle = f"{chance.choice(_MOODS)}{chance.choice(_BEASTS)}{number}"
        yield {"board": _BOARD, "player": handle, "score": int(chance.lognormvariate(7, 0.6))}
