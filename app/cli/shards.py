"""`plates status`, `rebuild`, `reshard` and `skip`: the health of shards, and their repair."""

import time
from collections.abc import Callable
from typing import Any

import click

from app.cli import options
from app.cli.output import print_table, printed_as_json, progress, say
from app.cli.remote import LONG_WORK_PATIENCE_SECONDS, Remote, decode_json, talks_to_service
from boards.errors import Conflict, Unavailable

Status = dict[str, Any]
_POLL_SECONDS = 0.25

_no_wait = click.option("--no-wait", is_flag=True, help="Start it, and return.")


@click.command()
@talks_to_service
def status(remote: Remote) -> None:
    """Show the health of every shard. Exits with 5 unless the service is ready."""
    answer = remote.call("GET", "/v1/status")
    if not printed_as_json(answer):
        _print_status(remote, answer)
    if not answer["ready"]:
        raise Unavailable("the service is not ready")


def _print_status(remote: Remote, answer: Status) -> None:
    state = "resharding" if answer["resharding"] else "ready" if answer["ready"] else "not ready"
    say(f"Plates {answer['version']} at {remote.url}: {state}")
    for notice in answer["problems"] + answer["warnings"]:
        say(f"- {notice['detail']}")
    memory = "away"
    if redis := answer["redis"]:
        limit = f" of {redis['max_memory'] / 2**20:,.0f} MiB" if redis["max_memory"] else ", no limit"
        memory = f"{redis['used_memory'] / 2**20:,.1f} MiB{limit}"
    say(f"Log: {answer['log']}. Redis: {memory}. Unfinished jobs: {answer['jobs']}.")
    if (history := answer.get("history")) and history["oldest"]:
        whole = f"whole since {history['whole_since']}" if history["whole_since"] else "nothing lost"
        say(f"History: {history['bytes'] / 10**6:,.1f} MB, back to {history['oldest']}, {whole}.")
    fields = ("shard", "state", "epoch", "head", "follower_lag", "persister_lag")
    print_table(
        (">Shard", "State", ">Epoch", ">Head", ">Follower lag", ">Persister lag", ""),
        ([*(shard.get(field) for field in fields), _remark(shard)] for shard in answer["shards"]),
    )


def _remark(shard: Status) -> str | None:
    loading = shard.get("rebuild")
    return f"{loading['loaded']:,} of {loading['total']:,} loaded" if loading else shard.get("detail")


@click.command()
@options.shard
@_no_wait
@talks_to_service
def rebuild(remote: Remote, shard: int | None, no_wait: bool) -> None:
    """Load Redis again from the record.

    Meanwhile writes are stored and reads answer 503. The service does the work,
    so interrupting this command stops only the watching.
    """
    epochs = {
        each["shard"]: each["epoch"]
        for each in remote.call("GET", "/v1/status")["shards"]
        if shard in (None, each["shard"])
    }
    remote.call("POST", "/v1/rebuild", shard=shard)

    def rebuilt(now: Status) -> bool:
        watched = (each for each in now["shards"] if each["shard"] in epochs)
        return all(
            each["state"] == "ready" and each["epoch"] > (epochs[each["shard"]] or 0) for each in watched
        )

    _watch(remote, "Rebuilding", None if no_wait else rebuilt)


@click.command()
@click.argument("shards", type=click.IntRange(1))
@click.option("--board", help="Spread this board over SHARDS shards, instead of changing the service's.")
@_no_wait
@talks_to_service
def reshard(remote: Remote, shards: int, board: str | None, no_wait: bool) -> None:
    """Change the number of shards, or a board's spread.

    Writes pause meanwhile. The service does the work, so interrupting this
    command stops only the watching.
    """
    with progress("Resharding"):
        remote.call("POST", "/v1/reshard", {"shards": shards} | ({"board": board} if board else {}))
    _watch(remote, "Resharding", None if no_wait else lambda now: now["ready"] and not now["resharding"])


def _watch(remote: Remote, title: str, is_done: Callable[[Status], bool] | None) -> None:
    with progress(title) as advance:
        while True:
            now = decode_json(remote.send("GET", "/v1/status", patience=LONG_WORK_PATIENCE_SECONDS).data)
            if is_done is None or is_done(now):
                break
            for shard in now["shards"]:
                if shard["state"] == "halted":
                    raise Conflict(f"shard {shard['shard']} is halted: {shard['detail']}")
            if loading := [shard["rebuild"] for shard in now["shards"] if shard.get("rebuild")]:
                advance(sum(each["loaded"] for each in loading), sum(each["total"] for each in loading))
            time.sleep(_POLL_SECONDS)
    if not printed_as_json(now | {"url": remote.url}):
        say(f"{title} {remote.url}: {'done' if is_done else 'started; `plates status` shows the progress'}.")


@click.command()
@click.argument("shard", type=click.IntRange(0))
@click.argument("position", type=click.IntRange(0))
@click.option("--yes", is_flag=True, help="Do not ask.")
@talks_to_service
def skip(remote: Remote, shard: int, position: int, yes: bool) -> None:
    """Let a halted shard pass over the command that fails in the batch at POSITION.

    `plates status` names it. It is never applied, though it may have been acknowledged.
    """
    if not yes:
        question = f"Give up what fails in batch {position} of shard {shard} at {remote.url}?"
        click.confirm(question, abort=True, err=True)
    answer = remote.call("POST", f"/v1/shards/{shard}/skip", {"position": position})
    if not printed_as_json(answer | {"url": remote.url}):
        say(f"Shard {shard} at {remote.url} will pass over what fails in batch {position}.")
