ARENA = "/v1/boards/arena"


def ok(answer):
    assert answer.status in (200, 201), answer.json
    return answer.json


def create(service, path=ARENA, **definition):
    return ok(service.call("PUT", path, definition))


def post(service, player, score, path=ARENA, **fields):
    """One update, a second after the last."""
    service.clock.advance(seconds=1)
    return service.call("POST", f"{path}/scores", {"player": player, "score": score, **fields})


def top(service, path=ARENA, query=""):
    return [(it["player"], it["score"]) for it in ok(service.call("GET", f"{path}/top?{query}"))["entries"]]


def history(service, player, path=ARENA):
    return ok(service.call("GET", f"{path}/players/{player}/history"))["updates"]


def undo_one(service, player, value, path=ARENA):
    (when,) = [it["received_at"] for it in history(service, player, path) if it["value"] == value]
    return service.call("POST", f"{path}/undo", {"player": player, "from": when, "to": when})
