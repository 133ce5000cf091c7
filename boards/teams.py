"""Boards of teams. Their data lies in their source, under segments that no UTF-8 text can name.

One segment for each team holds what its members have earned for it. One more holds the sums, with
the teams as its players; `router/lua/entries.lua` keeps it in step.
"""

from typing import Any

from msgspec.structs import replace

from boards.definition import Definition
from boards.errors import Conflict, Invalid
from boards.players import pack_player, parse_player, unpack_player
from boards.ranking_names import segment_bytes, segment_text

MAX_TEAM_BYTES = 63
SHARE_TAG = b"\xff"
SUMS = segment_text(b"\xfe")
# All else is the source's.
OWN_FIELDS = ("teams_of", "ranks", "tiers", "info", "display", "cache_seconds")


def parse_team(value: object) -> str:
    team = value if type(value) is str else parse_player(value, "team")
    if not 1 <= len(team.encode()) <= MAX_TEAM_BYTES:
        raise Invalid(f"team: a team's id is 1 to {MAX_TEAM_BYTES} bytes of UTF-8")
    return team


def shares_of(team: str) -> str:
    """The segment that ranks a team's members."""
    return segment_text(SHARE_TAG + pack_player(team))


def team_of(segment: str) -> str | None:
    name = segment_bytes(segment)
    return unpack_player(name[1:]) if name.startswith(SHARE_TAG) else None


def merged(own: Definition, source: Definition) -> Definition:
    """A team board's definition as readers see it."""
    of_players = ("webhook", "max_attempts", "min_score", "max_score", "min_total", "max_total")
    fields = dict.fromkeys(of_players) | {name: getattr(own, name) for name in OWN_FIELDS}
    return replace(source, profiles=False, **fields)


def check_fields(changes: dict[str, Any]) -> None:
    if inherited := sorted(changes.keys() - set(OWN_FIELDS)):
        field = inherited[0][:64]
        raise Invalid(f"{field}: a board of teams takes only {', '.join(OWN_FIELDS)}; set it on the source")
    if changes.get("ranks") == "dense":
        raise Invalid('ranks: a board of teams has no dense ranks; use "competition"')


def check_source(name: str, source: Definition) -> None:
    if source.operator != "increment" or source.order != "desc" or source.columns or source.teams_of:
        raise Invalid(f'teams_of: "{name}" must be a descending, one-column "increment" board of players')
    if source.groups:
        raise Invalid(f'teams_of: "{name}" has groups; post the teams\' points to a board without them')
    if source.shards > 1:
        raise Invalid(f'teams_of: teams need a board on one shard; narrow "{name}" with `plates reshard`')


def has_teams(name: str) -> Conflict:
    return Conflict(f'board "{name}" is the source of a board of teams; drop that first', "board_has_teams")


def is_summed(name: str) -> Conflict:
    return Conflict(f'board "{name}" sums its members\' scores; change its source instead', "team_board")
