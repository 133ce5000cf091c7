"""One ranking, as one caller may see it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from boards import leagues, teams
from boards.access import ApiKey, allows, require
from boards.board import Board, check_segment
from boards.commands import RankingName
from boards.errors import Invalid
from boards.periods import Period


class ScoreStyle(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    scores: Literal["number", "string"] = "number"


class Selection(ScoreStyle, frozen=True, kw_only=True):
    period: str = "current"
    segment: str | None = None
    team: str | None = None
    group: leagues.GroupId | None = None


class View(Struct, frozen=True, gc=False):
    # With the rules that its period was played under.
    board: Board
    period: Period
    segment: str | None
    now: int
    has_key: bool
    as_text: bool
    team: str | None = None
    group: int | None = None

    @property
    def stored_segment(self) -> str | None:
        return teams.SUMS if self.board.source else teams.shares_of(self.team) if self.team else self.segment

    @property
    def name(self) -> RankingName:
        return self.board.ranking(
            self.period.start, teams.shares_of(self.team) if self.team else self.segment
        )

    def of_period(self, period: Period) -> "View":
        return replace(self, board=self.board.as_of(period), period=period)

    def in_a_group(self) -> "View":
        """Of a league, the first group unless it names one."""
        return replace(self, group=self.group or 1) if self.board.groups else self


def authorise(board: Board, key: ApiKey | None, selection: Selection, now: int) -> View:
    if board.definition.private:
        require(key, "read", board.name)
    period, segment = board.period_named(selection.period, now), check_segment(selection.segment)
    if segment and board.source:
        raise Invalid("segment: a board of teams has none")
    if segment and board.groups:
        raise leagues.no_segments()
    if selection.group:
        leagues.check_group(board.name, board.groups, selection.group)
    if selection.team is not None:
        check_team(board, selection.team)
        if segment:
            raise Invalid("team: give either a team or a segment")
    return View(
        board.as_of(period),
        period,
        segment,
        now,
        allows(key, "read", board.name),
        selection.scores == "string",
        selection.team,
        selection.group,
    )


def check_team(board: Board, team: object) -> str:
    if not board.team_board:
        name = board.name
        raise Invalid(
            f'team: board "{name}" has no teams; create a board with {{"teams_of": "{name}"}} first'
        )
    return teams.parse_team(team)
