"""Making several boards match their definitions, in one transaction."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from app.operators.boards import BoardInfo, _put, lock_boards
from boards import exact_json, teams
from boards.access import ApiKey
from boards.definition import Definition, check_board_name
from boards.errors import Conflict, Invalid
from boards.times import Clock
from engine.interface import Engine
from record.database import Database
from record.store import boards

MAX_BOARDS = 500
_READ_ONLY = set(BoardInfo.__struct_fields__) - set(Definition.__struct_fields__)
_FIELDS = exact_json.decoder_for(dict[str, Any])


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
    fields = {field: value for field, value in given.items() if field not in _READ_ONLY}
    if board:
        fields = _completed(fields, before)
    source_name = before.teams_of or fields.get("teams_of")
    if isinstance(source_name, str) and (
        source := boards.named(sql, check_board_name(source_name, "teams_of"))
    ):
        # A board of teams shows its source's fields too, and these may come back as they are.
        shown = _as_json(teams.merged(before, source.definition))
        inherited = [item for item in shown.items() if item[0] not in teams.OWN_FIELDS]
        fields = {field: value for field, value in fields.items() if (field, value) not in inherited}
    _put(sql, name, fields, clock, True, True, key, None)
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
    if current.starts_at and current.reset:
        defaults["starts_at"] = current.reset.starts_at
    if current.webhook and isinstance(fields.get("webhook"), dict):
        fields = fields | {"webhook": {"secret": current.webhook.secret} | fields["webhook"]}
    return defaults | fields


def _differences(before: Definition, after: Definition) -> list[Change]:
    old, new = _as_json(before), _as_json(after)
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


def _as_json(definition: Definition) -> dict[str, Any]:
    return _FIELDS.decode(exact_json.encode(definition))
