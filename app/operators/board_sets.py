"""Making several boards match their definitions, in one transaction."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from app.operators.boards import as_json, lock_boards, save
from boards import exact_json, teams
from boards.access import ApiKey
from boards.definition import Definition, check_board_name
from boards.errors import Conflict, Invalid
from boards.times import Clock
from engine.interface import Engine
from record.database import Database
from record.store import boards

MAX_BOARDS = 500


class BoardSet(Struct, forbid_unknown_fields=True):
    boards: Annotated[dict[str, dict[str, Any]], Meta(max_length=MAX_BOARDS)]


class ApplyQuery(Struct, forbid_unknown_fields=True, frozen=True):
    dry_run: bool = False


class Change(Struct):
    field: str
    before: Any
    after: Any


class BoardChanges(Struct):
    board: str
    action: Literal["create", "change", "none"]
    changes: list[Change]


class Applied(Struct):
    dry_run: bool
    boards: list[BoardChanges]


class _Rehearsed(Exception):
    """Rolls a dry run back, so that it meets every check that the real one does."""


async def apply(
    engine: Engine, database: Database, wanted: BoardSet, dry_run: bool, key: ApiKey | None
) -> Applied:
    for name in wanted.boards:
        check_board_name(name, f'board "{name[:64]}"')
    sources_first = sorted(wanted.boards.items(), key=lambda item: item[1].get("teams_of") is not None)

    def commit(sql: Any) -> list[BoardChanges]:
        lock_boards(sql)
        done = []
        for name, fields in sources_first:
            try:
                done.append(_match(sql, name, fields, engine.clock, key))
            except (Invalid, Conflict) as error:
                advice = ", or give the present value" if error.code == "definition_fixed" else ""
                detail = f'board "{name}": {error.detail}{advice}. No board was changed'
                raise type(error)(detail, error.code) from None
        if dry_run:
            raise _Rehearsed(done)
        return done

    try:
        done = await database.write(commit)
    except _Rehearsed as rehearsal:
        return Applied(True, rehearsal.args[0])
    if any(board.action != "none" for board in done):
        await engine.catalog.settled()
    return Applied(False, done)


def _match(sql: Any, name: str, given: dict[str, Any], clock: Clock, key: ApiKey | None) -> BoardChanges:
    board = boards.named(sql, name)
    before = board.definition if board else Definition()
    save(sql, name, _completed(given, before) if board else given, clock, key=key)
    stored = boards.named(sql, name)
    assert stored
    changes = _differences(before, stored.definition)
    return BoardChanges(name, "create" if not board else "change" if changes else "none", changes)


def _completed(fields: dict[str, Any], current: Definition) -> dict[str, Any]:
    """With the defaults for what is left out, since a PUT would keep the present values."""
    defaults = asdict(Definition())
    if current.teams_of:
        return {field: defaults[field] for field in teams.OWN_FIELDS} | fields
    if current.private and "private" not in fields:
        raise Invalid("private: leaving it out would open the board to everyone; give true or false")
    defaults["shards"] = current.shards
    if current.groups:
        defaults["grace_seconds"] = 0
    if current.starts_at and current.reset:
        defaults["starts_at"] = current.reset.starts_at
    return defaults | fields


def _differences(before: Definition, after: Definition) -> list[Change]:
    old, new = as_json(before), as_json(after)
    secrets = [(side["webhook"] or {}).pop("secret", None) for side in (old, new)]
    changes = [
        Change(field, old[field], value)
        for field, value in new.items()
        if exact_json.encode(old[field]) != exact_json.encode(value)
        # The same `reset` may be written with or without its defaults.
        and not (
            isinstance(getattr(after, field), Struct) and getattr(after, field) == getattr(before, field)
        )
    ]
    if all(secrets) and secrets[0] != secrets[1]:
        changes.append(Change("webhook.secret", "the old one", "a new one"))
    return changes
