"""Writes the audit trail. A flood of erasures shares transactions, so that a ban does not queue behind it."""

from engine.core import Core
from record.store import audit
from record.store.audit import Attempt, Ending
from router.cohorts import Cohorts

_beginnings: Cohorts[Attempt, int] = Cohorts()
_endings: Cohorts[Ending, int] = Cohorts()


async def begin(core: Core, attempt: Attempt) -> int:
    return await _beginnings.join(id(core), attempt, lambda some: core.database.write(audit.begin, some))


async def end(core: Core, ending: Ending) -> None:
    await _endings.join(id(core), ending, lambda some: core.database.write(audit.end, some))
