"""Asks a service for all that it holds, and compares two services' answers."""

from urllib.parse import quote, urlencode

from testbed import wait_until

# How these are spelled or laid out may change.
_CURSORS = ("next", "previous")


def ok(service, method, path, body=None, **options):
    answer = service.call(method, path, body, **options)
    assert answer.status < 300, (method, path, answer.body)
    return answer.json


def status(service):
    return ok(service, "GET", "/v1/status")


def wait_until_idle(service):
    def is_idle():
        now = status(service)
        lags = (shard["follower_lag"] + shard["persister_lag"] for shard in now["shards"])
        return now["ready"] and not now["jobs"] and not any(lags)

    wait_until(is_idle, "the jobs and the record to catch up")


def read(service, path):
    answer = service.call("GET", path)
    assert answer.status in (200, 404), (path, answer.body)
    if answer.status == 404:
        return {"code": answer.json["code"]}
    body = answer.json
    if path.endswith("/bands"):
        return {"pins": body["pins"], "auto": body["auto"]}
    if path.endswith("/entries"):
        body["entries"].sort(key=lambda entry: (entry["board"], entry["period"], entry["segment"] or ""))
    return body


def read_everything(service, players, segments):
    """Answers by path. Pages are followed by cursor, so asking again also tries this service's cursors."""
    answers = {}

    def ask(path, **query):
        given = urlencode({name: value for name, value in query.items() if value})
        path += f"?{given}" if given else ""
        answers[path] = read(service, path)
        return answers[path]

    players = [quote(player, safe="") for player in players]
    ask("/v1/keys")
    ask("/v1/bans")
    for player in players:
        ask(f"/v1/players/{player}")
        ask(f"/v1/players/{player}/entries")
    for board in ask("/v1/boards")["boards"]:
        path = f"/v1/boards/{board['board']}"
        ask(f"{path}/bands")
        for period in ask(f"{path}/periods", limit=8)["periods"]:
            for segment in (None, *segments):
                ranking = {"period": period["period"], "segment": segment}
                page = ask(f"{path}/top", limit=150, **ranking)
                if page["total"]:
                    ask(f"{path}/stats", **ranking)
                    for player in players:
                        ask(f"{path}/players/{player}", around=1, **ranking)
                while page["next"]:
                    page = ask(f"{path}/top", limit=150, cursor=page["next"], **ranking)
    return answers


def differences(old, new, where=""):
    """Fields that only `new` has are no difference, nor is a webhook's secret, which it keeps to itself."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name not in new:
                if (where[-8:], name) != (" webhook", "secret"):
                    yield f"{where} {name}: it was {value!r}, and is gone"
            elif name in _CURSORS:
                yield from differences(bool(value), bool(new[name]), f"{where} {name}")
            else:
                yield from differences(value, new[name], f"{where} {name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif old != new:
        yield f"{where}: it was {old!r}, and is {new!r}"
