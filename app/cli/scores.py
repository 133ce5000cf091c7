"""`plates submit`, `top`, `group` and `rank`."""

from decimal import Decimal
from typing import Any

import click

from app.cli import options
from app.cli.output import counted, print_table, printed_as_json, say, spell
from app.cli.remote import Remote, board_path, segment_of_path, talks_to_service
from boards.board import Board
from boards.errors import PlatesError


@click.command(context_settings=options.TAKES_NEGATIVE_NUMBERS)
@click.argument("board")
@click.argument("player")
@click.argument("score", nargs=-1, required=True, type=options.score)
@click.option("--operator", type=click.Choice(options.OPERATORS), help="Instead of the board's own.")
@click.option("--id", help="A match id, say: a repeat with the same id counts once.")
@click.option("--at", metavar="TIME", help="When it happened, in RFC 3339.")
@click.option("--segment", multiple=True, help="Count it on this segment's ranking too. Repeatable.")
@click.option("--team", help="The team that it is earned for.")
@click.option("--metadata", type=options.json_value, metavar="JSON", help="Kept with the score.")
@talks_to_service
def submit(remote: Remote, board: str, score: tuple[Decimal | str, ...], **fields: Any) -> None:
    """Post one score. On a board with columns, give a number for each."""
    update = {name: value for name, value in fields.items() if value not in (None, ())}
    if len(update.get("segment", ())) == 1:
        (update["segment"],) = update["segment"]
    answer = _post(remote, board, update, score)
    if printed_as_json(answer):
        return
    if answer.get("accepted"):
        say("Stored. It will show once Redis has caught up.")
    elif answer.get("rank") is None:
        say(f"{update['player']}: not in the ranking{_note(answer)}")
    else:
        say(_standing(_spelled(remote, board, [answer])[0]) + _note(answer))
        for segment, place in answer.get("segments", {}).items():
            say(f"In {segment}: rank {place['rank']:,} of {place['total']:,}")
        if "attempts_left" in answer:
            say(f"{counted(answer['attempts_left'], 'attempt')} left.")


def _spelled(remote: Remote, name: str, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    board = Board(0, name, remote.definition(name))
    return [entry | {"score": board.spell(entry["score"])} for entry in entries]


def _note(answer: dict[str, Any]) -> str:
    if answer.get("duplicate"):
        return " (already counted)"
    if answer.get("stale"):
        return " (unchanged: the board has a later update)"
    return "" if answer.get("changed") else " (unchanged)"


def _post(remote: Remote, board: str, update: dict[str, Any], score: tuple[Decimal | str, ...]) -> Any:
    path = board_path(board, "/scores")
    if len(score) == 1:
        try:
            return remote.call("POST", path, update | {"score": score[0]})
        except PlatesError as error:
            # A board with one column wants a list. Asking first would need Redis, which a write does not.
            if error.status != 400 or not remote.definition(board).columns:
                raise
    return remote.call("POST", path, update | {"score": score})


@click.command()
@click.argument("board")
@click.option("--limit", "-n", type=int, default=10, show_default=True, help="At most 1,000.")
@click.option("--offset", type=int, help="Players to pass over first.")
@options.period
@options.segment
@options.team
@click.option("--group", type=int, help="In a league, the group to show.")
@talks_to_service
def top(remote: Remote, board: str, **query: Any) -> None:
    """Show the best players."""
    _print_list(remote, board, remote.call("GET", board_path(board, "/top"), **query))


@click.command()
@click.argument("board")
@click.argument("player")
@options.period
@talks_to_service
def group(remote: Remote, board: str, player: str, **query: Any) -> None:
    """Show a player's group in a league."""
    path = board_path(board, f"/players/{segment_of_path(player)}/group")
    _print_list(remote, board, remote.call("GET", path, **query), highlight=player)


def _print_list(remote: Remote, board: str, answer: dict[str, Any], highlight: str | None = None) -> None:
    if not printed_as_json(answer):
        period = f"period {answer['period']} ({answer['state']})"
        say(f"{board}, {period}: {counted(answer['total'], 'player')}{_in_group(answer)}")
        _print_entries(_spelled(remote, board, answer["entries"]), highlight)


def _in_group(answer: dict[str, Any]) -> str:
    division = f" ({answer['division']})" if "division" in answer else ""
    return f" in group {answer['group']}{division}" if "group" in answer else ""


@click.command()
@click.argument("board")
@click.argument("player")
@click.option("--around", type=int, metavar="N", help="Also show N neighbours on either side.")
@click.option("--explain", is_flag=True, help="Show the band, plate and counts that make up the rank.")
@options.period
@options.segment
@options.team
@talks_to_service
def rank(remote: Remote, board: str, player: str, explain: bool, **query: Any) -> None:
    """Show where a player stands."""
    path = board_path(board, f"/players/{segment_of_path(player)}")
    answer = remote.call("GET", path, explain="true" if explain else None, **query)
    if printed_as_json(answer):
        return
    own, *around = _spelled(remote, board, [answer, *answer.get("around", ())])
    say(_standing(own))
    _print_entries(around, highlight=player)
    if answer.get("explain"):
        print_table(("Part", "Value"), answer["explain"].items())


def _standing(entry: dict[str, Any]) -> str:
    tier = f", tier {entry['tier']}" if entry.get("tier") else ""
    place = f"rank {entry['rank']:,} of {entry['total']:,}{_in_group(entry)}"
    return f"{entry['player']}: {place}, score {spell(entry['score'])}{tier}"


def _print_entries(entries: list[dict[str, Any]], highlight: str | None = None) -> None:
    if not entries:
        return
    headings = {
        "rank": ">Rank",
        "player": "Player",
        "score": ">Score",
        "tier": "Tier",
        "zone": "Zone",
        "reached_at": "Reached",
    }
    fields = [field for field in headings if any(entry.get(field) is not None for entry in entries)]
    print_table(
        [headings[field] for field in fields],
        ([entry.get(field) for field in fields] for entry in entries),
        next((row for row, entry in enumerate(entries) if entry["player"] == highlight), None),
    )
