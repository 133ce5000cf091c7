"""Turns rows into updates, refusing beforehand what the board's rules would refuse."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from app.cli.importing.files import ScoreFile
from app.cli.importing.layout import Row, Values
from app.cli.importing.notation import Numbers, Times, Unclear, duration
from app.cli.importing.segments import Segments
from app.cli.options import OPERATORS
from app.cli.output import say
from app.cli.remote import decode_json
from app.cli.spreadsheet import is_damaged
from app.games.updates import MAX_ID_LENGTH, MAX_SEGMENTS_AN_UPDATE
from boards import exact_json, teams
from boards.board import Board, check_segment
from boards.errors import Conflict, Invalid
from boards.players import parse_player
from boards.scores import format_score, parse_score
from boards.times import MAX_AHEAD, SECOND, system_clock, to_datetime, to_micros

Update = dict[str, Any]

_MAX_PROBLEMS_SHOWN = 10
_ROUNDING = Context(prec=60, rounding=ROUND_HALF_UP)
_BLANK = (None, "")
_SAFE_DIGITS = 19
_POWERS: list[int] = [10**decimals for decimals in range(10)]


@dataclass
class RowChecker:
    board: Board
    numbers: Numbers
    times: Times
    segments: Segments
    file: ScoreFile | None
    operator: str | None
    segment: str | None
    rounds: bool
    segment_only: bool
    skips: bool
    has_ids: bool
    bad_rows: int = 0
    # Whether any row said when it happened, and whether any did not.
    saw_time: bool = False
    lacked_time: bool = False

    def __post_init__(self) -> None:
        check_segment(self.segment, "--segment")
        definition = self.board.definition
        # Seats and attempts go to whoever comes first.
        is_ordered = definition.groups or definition.max_attempts
        self.any_order_will_do = (self.operator or definition.operator) == "best" and not is_ordered
        self._names = [column.name for column in self.board.definition.score_columns]
        now = system_clock()
        still_open = self.board.calendar.at(now - self.board.definition.grace_seconds * SECOND)
        self._earliest = datetime.fromtimestamp(self.board.first_in_window(still_open).start, UTC)
        self._latest = to_datetime(now + MAX_AHEAD)
        self._has_ended = now >= self.board.ends_at
        self._check_board(now)

    def _check_board(self, now: int) -> None:
        board, definition = self.board, self.board.definition
        if definition.teams_of:
            raise teams.is_summed(board.name)
        if now < board.starts_at:
            raise Conflict(f'board "{board.name}" takes scores from {definition.starts_at}', "not_started")
        if self.segment and definition.groups:
            raise Invalid("--segment: a board with groups has none; leave it out")
        if self.segment_only and definition.max_attempts:
            raise Invalid("--segment-only: it would get round this board's max_attempts; leave it out")

    def updates(self, rows: Iterable[Row]) -> Iterator[Update | None]:
        """None stands for a row that is skipped. Otherwise it raises for one, after listing the next few."""
        problems: list[str] = []
        may_skip, checked = self.file is not None, 0
        for place, values in rows:
            checked += 1
            try:
                if isinstance(values, Invalid):
                    raise values
                yield self._update(values)
            except Invalid as error:
                problem = f"{f'line {place}' if isinstance(place, int) else place}: {error.detail}"
                may_skip &= not isinstance(error, Unclear)
                if self.skips and may_skip:
                    say(f"Skipped {problem}", err=True)
                    self.bad_rows += 1
                    yield None
                elif not self.skips or isinstance(error, Unclear):
                    problems.append(problem)
                    if len(problems) == _MAX_PROBLEMS_SHOWN:
                        break
        if problems:
            for problem in problems[1:]:
                say(problem, err=True)
            advice = "; --skip-bad-rows imports the other rows" if may_skip else ""
            raise Invalid(f"{problems[0]}. Nothing was imported{advice}")
        if 0 < self.bad_rows == checked:
            raise Invalid("every row is bad. Nothing was imported")

    def _update(self, values: Values) -> Update:
        player, *cells, at, segment, operator, metadata, update_id = values
        if type(player) is not str or not player:
            player = _text(player, "player")
        update = {"board": self.board.name, "player": parse_player(player), "score": self._score(cells)}
        if at not in _BLANK:
            update["at"] = self._moment(at)
        elif self._has_ended:
            raise Unclear(f"at: the board ended at {self.board.definition.ends_at}; give an earlier time")
        if (segment := self.segment or segment) not in _BLANK:
            update["segment"] = self._segments(segment)
            if update["segment"] and self.board.groups:
                raise Unclear("segment: a board with groups has none; give --ignore segment")
        if self.segment_only:
            if type(update.get("segment")) is not str:
                raise Invalid("segment: --segment-only needs one in each row; give --segment")
            update["segment_only"] = True
        if (operator := self.operator or operator) not in _BLANK:
            operator = str(operator).strip().lower()
            if operator not in OPERATORS:
                raise Invalid(
                    "operator: expected best, set or increment; if it is not ours, --ignore operator"
                )
            if operator != self.board.definition.operator:
                update["operator"] = operator
                self.any_order_will_do &= operator == "best"
        if metadata not in _BLANK:
            update["metadata"] = self._metadata(metadata)
        if self.has_ids:
            update["id"] = _update_id(update_id)
        if "at" in update:
            self.saw_time = True
        else:
            self.lacked_time = True
        return update

    def _score(self, cells: list[Any]) -> Any:
        board = self.board
        if len(cells) == 1:
            scaled = [self._scaled(cells[0], board.decimals[0], self._names[0], board.is_time[0])]
        else:
            scaled = list(map(self._scaled, cells, board.decimals, self._names, board.is_time))
        if board.lowest is not None and scaled[0] < board.lowest:
            raise Invalid(f"score: {cells[0]} is below the board's min_score of {board.definition.min_score}")
        if board.highest is not None and scaled[0] > board.highest:
            raise Invalid(f"score: {cells[0]} is above the board's max_score of {board.definition.max_score}")
        return scaled[0] if board.plain else board.show(scaled)

    def _scaled(self, cell: Any, decimals: int, field: str, is_time: bool) -> int:
        # Plain digits that cannot overflow are scaled here, several times faster than as a Decimal.
        if type(cell) is str and len(cell) + decimals < _SAFE_DIGITS:
            if cell.isdecimal():
                return int(cell) * _POWERS[decimals]
            whole, _, fraction = cell.partition(mark) if (mark := self.numbers.mark) else ("", "", "")
            if whole.isdecimal() and fraction.isdecimal() and len(fraction) <= decimals:
                return int(whole + fraction) * _POWERS[decimals - len(fraction)]
        if type(cell) is not int:
            cell = self._number(cell, decimals, field, is_time)
            if self.rounds:
                cell = _rounded(cell, decimals)
        return parse_score(cell, decimals, field)

    def _number(self, cell: Any, decimals: int, field: str, is_time: bool) -> Decimal | str:
        if type(cell) is Decimal:
            return cell
        if (seconds := duration(cell, field)) is None:
            delimiter = self.file.delimiter if self.file else None
            return self.numbers.plain(_text(cell, field), field, decimals, delimiter)
        if not is_time:
            where = f"its column {field}" if self.board.definition.columns else "it"
            raise Unclear(
                f'{field}: {str(cell)[:40]} is a time, and board "{self.board.name}" takes those only '
                f'if {where} has "display": "time" (plates boards update --display time)'
            )
        return seconds

    def _moment(self, value: object) -> datetime:
        moment = self.times.moment(value)
        if moment > self._latest:
            raise Unclear(f"at: {moment.isoformat()} is in the future; check --timezone")
        if moment < self._earliest:
            raise Unclear(
                f"at: {moment.isoformat()} is before the board's open period; "
                "--no-times imports into the current one"
            )
        if not self.board.starts_at <= to_micros(moment) < self.board.ends_at:
            raise Unclear(f"at: {moment.isoformat()} is not between the board's starts_at and ends_at")
        return moment.astimezone(UTC)

    def _segments(self, cell: Any) -> str | list[str] | None:
        if type(cell) is not list:
            name = str(cell) if type(cell) is Decimal else _text(cell, "segment").strip()
            return self.segments.checked(name) if name else None
        if len(cell) > MAX_SEGMENTS_AN_UPDATE:
            raise Invalid(f"segment: a row may have up to {MAX_SEGMENTS_AN_UPDATE}")
        return [self.segments.checked(_text(name, "segment").strip()) for name in cell]

    def _metadata(self, value: Any) -> Any:
        if type(value) is str and self.file and not self.file.is_json:
            try:
                value = decode_json(value)
            except (ValueError, ArithmeticError, RecursionError):
                raise Invalid(
                    'metadata: expected JSON, such as {"map": "dust"}; or --ignore metadata'
                ) from None
        if not isinstance(value, dict | list | str | int | Decimal | None):
            raise Invalid("metadata: expected JSON text; or --ignore metadata")
        exact_json.encode_document(value, exact_json.MAX_METADATA_BYTES, "metadata")
        return value


def _text(cell: Any, field: str) -> str:
    if cell in _BLANK:
        raise Invalid(f"{field}: it is empty")
    if type(cell) is float:
        raise Unclear(f"{field}: the spreadsheet has rounded {cell:.0f}; format the column as text")
    if type(cell) not in (str, int):
        # A spreadsheet's error cell keeps what it shows, such as #DIV/0!, in `value`.
        raise Invalid(
            f"{field}: expected text or a plain number, not {str(getattr(cell, 'value', cell))[:40]}"
        )
    return str(cell)


def _update_id(cell: Any) -> str:
    text = _text(cell, "id").strip()
    if is_damaged(text):
        raise Unclear(f"id: a spreadsheet has replaced it by {text}; format the column as text")
    if not 1 <= len(text) <= MAX_ID_LENGTH:
        raise Invalid(f"id: expected 1 to {MAX_ID_LENGTH} characters")
    return text


def _rounded(cell: Any, decimals: int) -> Any:
    """What cannot be rounded comes back for the score parser to refuse."""
    try:
        return Decimal(cell).quantize(Decimal(format_score(1, decimals)), context=_ROUNDING)
    except ArithmeticError:
        return cell
