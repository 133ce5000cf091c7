"""One player on one board, with what it takes to mend their score. Two pages show this."""

from dataclasses import dataclass
from typing import Any

from app.console.bridge import bridge, run
from app.console.context import convert, page_start
from app.console.forms import Field
from app.games.shapes import PlayerStanding
from app.operators import history
from boards.board import Board
from boards.views import View

_UPDATES = 10


@dataclass(frozen=True)
class Case:
    view: View
    player: str
    standing: PlayerStanding | None
    history: history.PlayerHistory
    # Empty if this score cannot be corrected.
    score_fields: list[Field]


def case_of(view: View, player: str, standing: PlayerStanding | None) -> Case:
    asked = {"limit": _UPDATES, "before": page_start()}
    past = run(history.as_recorded(bridge.database, view.board, player, convert(asked, history.HistoryQuery)))
    is_whole_board = not (view.segment or view.team)
    can_correct = standing and is_whole_board and view.period.start > view.board.archived_through
    return Case(view, player, standing, past, score_fields(view.board) if can_correct else [])


def score_fields(board: Board) -> list[Field]:
    if columns := board.definition.columns:
        return [Field(f"score[{n}]", f"Correct {column.name}", "score") for n, column in enumerate(columns)]
    return [Field("score", "Correct score", "score")]


def typed_score(board: Board) -> Any:
    values = [field.read(field.typed()) or "" for field in score_fields(board)]
    return values if board.definition.columns else values[0]
