"""Makes the scenario's calls with the Python client: driver.py URL KEY blocking|asyncio"""

import asyncio
import inspect
import sys
from datetime import datetime
from decimal import Decimal

import msgspec
import plates_client
from plates_client import PlatesError, Source, Unavailable, Update, verify_webhook

url, key, kind = sys.argv[1:]
Client = plates_client.AsyncClient if kind == "asyncio" else plates_client.Client
clients = {"server": Client(url, key), "stranger": Client(url), "impatient": Client(url, key, retry_for=0.2)}
unsettled, sealed, feeds = [], [], []


def start(client, call, args, options):
    if "at" in options:
        options["at"] = datetime.fromisoformat(options["at"])
    if "source" in options:
        options["source"] = Source(**options["source"])
    match call:
        case "submit_many":
            return client.submit_many([Update(**update) for update in args[0]], **options)
        case "settle":
            return client.submit_many(unsettled)
        case "put_board":
            return client.put_board(args[0], **args[1])
        case "live":
            return feeds.append(client.live(*args, on_sealed=sealed.append, **options))
        case "next":
            return anext(feeds[-1]) if kind == "asyncio" else next(feeds[-1])
        case "sealed":
            return sealed
        case "verify_webhook":
            return verify_webhook(args[0], args[1], args[2].encode())
    return getattr(client, call)(*args, **options)


async def make(step):
    try:
        answer = start(clients[step["client"]], step["call"], step["args"], step["with"])
        if inspect.isasyncgen(answer):
            return {"answer": [item async for item in answer]}
        if inspect.isgenerator(answer):
            return {"answer": list(answer)}
        return {"answer": await answer if inspect.isawaitable(answer) else answer}
    except PlatesError as error:
        is_passing = isinstance(error, Unavailable)
        unsettled.extend(error.updates if is_passing else ())
        fields = {"status": error.status, "code": error.code, "detail": error.detail}
        return {"error": fields | {"unavailable": is_passing}}


async def main():
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        steps = msgspec.json.Decoder(float_hook=Decimal).decode(line)
        print(msgspec.json.encode(await asyncio.gather(*map(make, steps))).decode(), flush=True)


asyncio.run(main())
