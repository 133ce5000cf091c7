"""Turns a method that describes a request into one that makes it, blocking or awaited."""

import functools
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from plates_client.exchange import Request

if TYPE_CHECKING:
    from plates_client.async_client import AsyncClient
    from plates_client.client import Client

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Call(Protocol[P, T_co]):
    @overload
    def __get__(self, client: "Client", owner: Any) -> Callable[P, T_co]: ...

    @overload
    def __get__(self, client: "AsyncClient", owner: Any) -> Callable[P, Coroutine[Any, Any, T_co]]: ...


def call(describe: Callable[Concatenate[Any, P], Request[T]]) -> Call[P, T]:
    @functools.wraps(describe)
    def method(client: Any, /, *args: P.args, **options: P.kwargs) -> Any:
        return client._run(describe(client, *args, **options))

    return cast(Call[P, T], method)
