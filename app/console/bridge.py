"""Lets the console's views, which run in threads, call use cases on the event loop."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from flask import current_app
from werkzeug.local import LocalProxy

from engine.interface import Engine
from record.database import Database

T = TypeVar("T")


@dataclass(frozen=True)
class Bridge:
    engine: Engine
    database: Database
    loop: asyncio.AbstractEventLoop

    async def catch_up(self) -> None:
        """Returns when this worker's boards show every change that is committed by now."""
        await self.engine.catalog.settled()
        await self.engine.catalog.renew()


bridge = cast(Bridge, LocalProxy(lambda: current_app.extensions["plates"]))


def run(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, bridge.loop).result()
