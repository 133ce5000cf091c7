"""The console's pages, and how long they take to load."""

from statistics import median
from time import perf_counter
from urllib.parse import urlencode

from testbed.visitor import Visitor

_LOADS = 7


def addresses(board, player, rank=1, is_league=False):
    """Of every page, by its name."""
    home, who = f"/console/boards/{board}", urlencode({"player": player})
    return {
        "boards": "/console",
        "boards search": f"/console?q={board[1:]}",
        "new board": "/console/new-board",
        "bands": home,
        "top list": f"{home}/top",
        "jump to a rank": f"{home}/top?rank={rank}",
        "standing": f"{home}/player?{who}",
        "periods": f"{home}/periods",
        "event": f"{home}/event",
        "undo": f"{home}/undo",
        "undo dry run": f"{home}/undo?{who}",
        "definition": f"{home}/definition",
        "players search": f"/console/players?{urlencode({'q': player[:-1]})}",
        "name search": "/console/players?q=sha",
        "player": f"/console/player?{who}",
        "bans": "/console/bans",
        "bans search": "/console/bans?q=nobody",
        "keys": "/console/keys",
        "trash": "/console/trash",
        "audit": "/console/audit",
        "audit of a player": f"/console/audit?{who}&refused=on",
        "health": "/console/health",
    } | ({"groups": f"{home}/groups"} if is_league else {})


def time_pages(service, board) -> dict[str, float]:
    """The median milliseconds for each page. `service` is a running `testbed.Plates`."""
    visitor = Visitor(service).sign_in()
    info = service.call("GET", f"/v1/boards/{board}").json
    is_league = bool(info["groups"])
    where = "group=1" if is_league else f"offset={info['total'] // 2}"
    (middle,) = service.call("GET", f"/v1/boards/{board}/top?limit=1&{where}").json["entries"]
    pin = middle["score"][0] if isinstance(middle["score"], list) else middle["score"]
    pages = addresses(board, middle["player"], middle["rank"], is_league)
    loads = {name: lambda path=path: visitor.open(path) for name, path in pages.items()}
    if not is_league:
        loads["plan preview"] = lambda: visitor.post(f"{pages['bands']}/preview", pin=pin, even_out="on")
    return {name: round(median(_time(name, load) for _ in range(_LOADS)), 1) for name, load in loads.items()}


def _time(name, load):
    started = perf_counter()
    if (status := load().status) != 200:
        raise RuntimeError(f"the console's {name} page answered {status}")
    return (perf_counter() - started) * 1000
