"""`plates import`."""

import dataclasses
import hashlib
import tempfile
import time
from contextlib import closing
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from app.cli import options
from app.cli.importing.checks import RowChecker
from app.cli.importing.files import FORMATS, ScoreFile, format_of, rereadable
from app.cli.importing.layout import AT, SCORES, Layout
from app.cli.importing.notation import Numbers, Times
from app.cli.importing.segments import Segments
from app.cli.importing.spool import Spool, Tally, in_sequence
from app.cli.importing.zset import ZsetCopy
from app.cli.output import Advance, counted, printed_as_json, progress, say
from app.cli.remote import Remote, board_path, talks_to_service
from app.cli.spreadsheet import score_headings
from boards.board import Board
from boards.errors import Conflict, Invalid, Unavailable

# Long enough for a game that still writes to the old set to be caught doing so.
_STILLNESS_SECONDS = 1.0
_RESUME = "run the same command again to finish; nothing will count twice"


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter("expected an IANA name, such as Europe/Paris") from None


@click.command("import")
@click.argument("board_name", metavar="BOARD")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option(
    "--from-redis", metavar="URL", envvar="PLATES_IMPORT_REDIS_URL", help="Read a sorted set instead."
)
@click.option("--key", help="The sorted set's key.")
@click.option(
    "--operator", type=click.Choice(options.OPERATORS), help="Instead of the file's or the board's."
)
@click.option("--segment", help="Count every row on this segment's ranking too.")
@click.option("--segment-only", is_flag=True, help="Count rows on their segment, and not on the whole board.")
@click.option("--exact-segments", is_flag=True, help="Allow segments that look alike, such as eu and EU.")
@click.option("--name", help="Names this import. Rows count once per name.  [default: from the content]")
@click.option("--dry-run", is_flag=True, help="Check everything, and write nothing.")
@click.option("--skip-bad-rows", is_flag=True, help="Import the other rows, and list each bad one.")
@click.option("--player-column", metavar="NAME", help="[default: player]")
@click.option("--score-column", "score_columns", metavar="NAME", multiple=True, help="One per board column.")
@click.option("--at-column", metavar="NAME", help="[default: at or reached_at, if there is one]")
@click.option("--segment-column", metavar="NAME", help="[default: segment, if there is one]")
@click.option(
    "--id-column", metavar="NAME", help="Count each row once by this id, in whatever file it comes."
)
@click.option("--no-times", is_flag=True, help="Ignore the file's times: ties keep its order.")
@click.option("--ignore", metavar="NAME", multiple=True, help="Do not read this column. Repeatable.")
@click.option("--header", metavar="NAME,NAME", help="The columns of a file that has no header row.")
@click.option("--format", "file_format", type=click.Choice(FORMATS), help="[default: by the file's name]")
@click.option("--encoding", default="utf-8-sig", help="Such as cp1252 or utf-16.  [default: UTF-8]")
@click.option("--sheet", help="Which sheet of a workbook.")
@click.option("--decimal-mark", type=click.Choice([".", ","]), help="Settles what 1,234 and 1.234 mean.")
@click.option("--round", "rounds", is_flag=True, help="Round to the board's decimals, halves away from 0.")
@click.option("--time-format", metavar="FORMAT", help="As for strptime: '%d/%m/%Y %H:%M'.")
@click.option(
    "--timezone", type=_zone, default="UTC", metavar="ZONE", help="For times without one.  [default: UTC]"
)
@talks_to_service
def import_scores(remote: Remote, board_name: str, file: str | None, **given: Any) -> None:
    """Load scores from a CSV, TSV, JSON, JSON Lines or xlsx FILE, or from a Redis sorted set.

    Every row is checked before any is written. Running the same import again,
    or after an interruption, counts nothing twice.
    """
    _check_options(file, given)
    board = Board(0, board_name, remote.definition(board_name))
    period = remote.call("GET", board_path(board_name))["period"]
    # A file that grows under one --name must number its rows alike, whichever of them are bad today.
    keeps_gaps = bool(given["name"] and given["skip_bad_rows"])
    with tempfile.TemporaryFile() as scratch:
        spool = Spool(scratch)
        with progress("Checking") as advance:
            if file:
                with rereadable(file) as path:
                    scores = _score_file(path, given["file_format"] or format_of(file), board, given)
                    checker = _checker(board, scores, given)
                    updates = checker.updates(scores.rows())
                    spool.fill(in_sequence(updates if keeps_gaps else filter(None, updates)), advance)
                identity = [spool.digest]
            else:
                checker = _checker(board, None, given)
                identity = _read_zset(given["from_redis"], given["key"], checker, spool, advance)
        if given["dry_run"]:
            if not printed_as_json({"dry_run": True, "rows": spool.rows, "bad_rows": checker.bad_rows}):
                say(f"Checked {counted(spool.rows, 'row')}: all can be imported. Nothing was written.")
                _report_bad_rows(checker.bad_rows)
            return
        # Rows without a time belong to the period they are sent in, so next week they are new.
        # A window still holds yesterday's.
        identity += [] if checker.saw_time or board.definition.window > 1 else [period]
        kind = "file" if file else "zset"
        source = (
            None if checker.has_ids else _source_name(kind, [given["name"]] if given["name"] else identity)
        )
        in_lanes = checker.any_order_will_do and not checker.has_ids and not keeps_gaps
        try:
            with progress("Importing") as advance:
                tally = spool.send(remote, source, advance, in_lanes, checker.has_ids and checker.lacked_time)
        except (Unavailable, KeyboardInterrupt):
            say(f"The import is incomplete: {_RESUME}.", err=True)
            raise
    tally.bad_rows = checker.bad_rows
    _report(board_name, tally, checker.has_ids)


def _check_options(file: str | None, given: dict[str, Any]) -> None:
    if not ((given["from_redis"] and given["key"]) if file is None else given["key"] is None):
        raise click.UsageError("give either a FILE, or --from-redis URL with --key KEY")
    for option in ("skip_bad_rows", "segment_column", "id_column"):
        if given[option] and file is None:
            raise click.UsageError(f"--{option.replace('_', '-')} goes with a FILE")
    if given["segment"] and given["segment_column"]:
        raise click.UsageError("give either --segment, for all rows, or --segment-column")
    if given["name"] and given["id_column"]:
        raise click.UsageError("with --id-column each row counts once by its id; leave out --name")


def _score_file(path: str, file_format: str, board: Board, given: dict[str, Any]) -> ScoreFile:
    headings = score_headings(board.definition)
    if len(given["score_columns"]) not in (0, len(headings)):
        raise click.UsageError(f"give --score-column once for each of: {', '.join(headings)}")
    layout = Layout(
        given["player_column"],
        given["score_columns"] or headings,
        None if given["no_times"] else given["at_column"],
        given["segment_column"],
        given["id_column"],
        [*given["ignore"], *(["at", "reached_at"] if given["no_times"] else [])],
    )
    header = given["header"].split(",") if given["header"] else ()
    return ScoreFile(path, layout, file_format, given["encoding"], given["sheet"], header)


def _checker(board: Board, file: ScoreFile | None, given: dict[str, Any]) -> RowChecker:
    # Each reads the file a second time, if a value needs the others to be understood.
    scores = (cell for values in file.values() for cell in values[SCORES]) if file else ()
    times = (values[AT] for values in file.values()) if file else ()
    return RowChecker(
        board,
        Numbers(given["decimal_mark"], scores),
        Times(given["timezone"], given["time_format"], times),
        Segments(given["exact_segments"]),
        file,
        given["operator"],
        given["segment"],
        given["rounds"],
        given["segment_only"],
        given["skip_bad_rows"],
        bool(given["id_column"]),
    )


def _read_zset(url: str, key: str, checker: RowChecker, spool: Spool, advance: Advance) -> list[str]:
    """Fills the spool, and returns what makes this import the same as an earlier one."""
    from router.foreign_zset import scan_zset  # redis is slow to import, and files do not need it.

    if len(checker.board.decimals) > 1:
        raise Invalid("a sorted set has one score for each member, but this board has several columns")
    adds = (checker.operator or checker.board.definition.operator) == "increment"
    with closing(ZsetCopy(scan_zset(url, key))) as copy:
        if adds:
            time.sleep(_STILLNESS_SECONDS)
            with closing(ZsetCopy(scan_zset(url, key))) as later:
                if not copy.same_as(later):
                    raise Conflict(
                        f"{key} is still being written to, and later points would be lost; "
                        "switch the game's writes to Plates first, then import"
                    )
        spool.fill(copy.requests(filter(None, checker.updates(copy.rows()))), advance)
    # Totals may be added only once, even if the set has changed. Other operators can take newer scores.
    return [key, checker.segment or ""] if adds else [spool.digest]


def _source_name(kind: str, identity: list[str]) -> str:
    return f"import:{kind}:{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}"


def _report_bad_rows(count: int) -> None:
    if count:
        say(f"Bad rows, which are left out: {count:,}.")


def _report(board: str, tally: Tally, has_ids: bool) -> None:
    if not printed_as_json({"board": board} | dataclasses.asdict(tally)):
        say(f"Imported {tally.imported:,} of {counted(tally.rows, 'row')} into {board}.")
        _report_bad_rows(tally.bad_rows)
        if tally.duplicates:
            say(f"Already counted: {tally.duplicates:,}.")
        if tally.skipped:
            say(f"Skipped, as they were sent before: {tally.skipped:,}. Any refused then are still not in.")
            say("A new --name sends every row again, also those that counted.")
        if tally.stale:
            say(f"Stale, as the board has a later update for the player: {tally.stale:,}.")
        if tally.pending:
            say(f"Stored, and shown once Redis has caught up: {tally.pending:,}.")
        for refusal in tally.refusals:
            say(f"{refusal['player']}: {refusal['detail']}", err=True)
    if tally.refused:
        retry = "run the same command" if has_ids else "import them alone"
        raise Conflict(f"the board refused {counted(tally.refused, 'row')}; to retry, {retry}")
