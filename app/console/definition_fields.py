"""The form of a board's definition. A new field of `Definition` needs one line here."""

from typing import get_args

from app.console.forms import Field
from boards import teams
from boards.board import Board
from boards.definition import Definition
from boards.periods import Weekday

_ORDERS = {"desc": "Highest first", "asc": "Lowest first"}
_DISPLAYS = {"": "Numbers", "time": "Times, as 1:23.456"}
_OPERATORS = {"best": "Keep the best score", "set": "Keep the latest score", "increment": "Add scores up"}
_RANKS = {"ordinal": "Ordinal: 1 2 3 4", "competition": "Competition: 1 2 2 4", "dense": "Dense: 1 2 2 3"}
_EVERY = {"": "None of these", "day": "Daily", "week": "Weekly", "month": "Monthly"}
_WEEKDAYS = {"": "Monday"} | {day: day.title() for day in get_args(Weekday)[1:]}
_COLUMN = (
    Field("name", "Column", is_fixed=True),
    Field("order", "Its order", "choice", options=_ORDERS, is_fixed=True),
    Field("decimals", "Its decimals", "whole", is_fixed=True),
    Field("display", "Shown as", "choice", options=_DISPLAYS),
)
_TIER = (
    Field("name", "Tier"),
    Field("score", "From score", "score"),
    Field("top_rank", "Down to rank", "whole"),
    Field("top_percent", "Top percent", "number"),
)
_INFO = (
    Field("name", "Item"),
    Field("value", "Value"),
    Field("kind", "Kind", "choice", options={"text": "Text", "number": "Number", "flag": "true or false"}),
)

NAME = Field("board", "Name", hint="Letters, digits and _ . : -")
SECTIONS = {
    "Scores": (
        Field("order", "Order", "choice", options=_ORDERS, is_fixed=True),
        Field("decimals", "Decimals", "whole", "0 to 9.", is_fixed=True),
        Field("display", "Show scores as", "choice", options=_DISPLAYS),
        Field("operator", "Operator", "choice", options=_OPERATORS),
        Field("ranks", "Ranks", "choice", "A board cannot change to or from dense.", _RANKS),
        Field("min_score", "Lowest score allowed", "score"),
        Field("max_score", "Highest score allowed", "score"),
        Field("min_total", "Lowest total", "score", "Where scores are added up, a total stops here."),
        Field("max_total", "Highest total", "score"),
        Field("columns", "Columns", "rows", "For a score of several numbers, up to 5.", cells=_COLUMN),
    ),
    "Resets": (
        Field("reset.every", "Reset", "choice", "Choose this, a number of days, or cron.", _EVERY, True),
        Field("reset.week_start", "Weeks start on", "choice", options=_WEEKDAYS, is_fixed=True),
        Field("reset.window", "Rolling window", "whole", "Rank the last so many periods.", is_fixed=True),
        Field("reset.timezone", "Time zone", hint="Such as Asia/Tokyo. Blank is UTC.", is_fixed=True),
        Field("reset.days", "Every so many days", "whole", is_fixed=True),
        Field("reset.starts_at", "Counted from", "time", is_fixed=True),
        Field("reset.cron", "Cron", hint="0 6 * * MON is each Monday at 6:00.", is_fixed=True),
        Field("grace_seconds", "Grace in seconds", "whole", "How long an ended period takes late scores."),
        Field("keep", "Past periods in Redis", "whole", "Older ones go to the archive."),
    ),
    "Event": (
        Field("starts_at", "Starts at", "time"),
        Field("ends_at", "Ends at", "time"),
        Field("max_attempts", "Attempts", "whole", "For each player and period. Blank is no limit."),
    ),
    "Tiers": (Field("tiers", "Tiers", "rows", "Best first, each with one of the three rules.", cells=_TIER),),
    "Leagues": (
        Field("groups.size", "Group size", "whole", "Blank for a board without groups.", is_fixed=True),
        Field("groups.divisions", "Divisions", "names", "Lowest first, with commas between.", is_fixed=True),
        Field("groups.promote", "Promoted from each group", "whole", is_fixed=True),
        Field("groups.relegate", "Relegated from each group", "whole", is_fixed=True),
    ),
    "Teams": (Field("teams_of", "Teams of", hint="The board whose teams this one ranks.", is_fixed=True),),
    "Webhook": (
        Field("webhook.url", "Webhook address", hint="Told of each seal. Empty it to remove the webhook."),
        Field("webhook.secret", "Webhook secret", "secret", "Never shown. Blank keeps the present one."),
    ),
    "What is shown and kept": (
        Field("private", "Private: reading needs a key", "switch"),
        Field("public_metadata", "Show metadata to everyone", "switch"),
        Field("profiles", "Show profiles with scores", "switch"),
        Field("history", "Keep each player's history", "switch"),
        Field(
            "public_profile", "Profile fields for everyone", "names", "With commas between, or * for each."
        ),
        Field("cache_seconds", "Seconds that reads may be cached", "whole"),
        Field("shards", "Shards", "whole", is_fixed=True),
        Field("info", "Info", "rows", "Sent with the board. Dots nest items: prizes.0.gold", cells=_INFO),
    ),
}


def sections_of(board: Board | None, of_teams: bool) -> dict[str, list[Field]]:
    """A board of teams has a few fields of its own, and takes the others from its source."""
    names = set(teams.OWN_FIELDS if of_teams else Definition.__struct_fields__)
    if board and not board.definition.columns:
        names.discard("columns")
    kept = {
        title: [field for field in fields if field.name.partition(".")[0] in names]
        for title, fields in SECTIONS.items()
    }
    return {title: fields for title, fields in kept.items() if fields}
