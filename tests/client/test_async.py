"""What only the asyncio client can meet. The rest is in the scenario."""

import asyncio

import pytest
from plates_client import AsyncClient, PlatesError, Unavailable, gathering


@pytest.fixture
def play(plates, board_name):
    """Runs a game on an increment board, closes its client, and returns the scores."""
    plates.call("PUT", f"/v1/boards/{board_name}", {"operator": "increment"})

    async def with_client(game):
        async with AsyncClient(plates.url, plates.admin_key) as client:
            await game(lambda score, **options: asyncio.ensure_future(submit(client, score, options)))

    def submit(client, score, options):
        return client.submit(board_name, "ann", score, **options)

    def run(game):
        asyncio.run(with_client(game))
        return plates.call("GET", f"/v1/boards/{board_name}/players/ann").json["score"]

    return run


def test_closing_sends_the_submits_that_nobody_awaits(play):
    async def game(submit):
        for _ in range(50):
            submit(1)

    assert play(game) == 50


def test_a_submit_that_is_cancelled_while_it_waits_is_not_sent(play):
    async def game(submit):
        first, cancelled, last = submit(1), submit(10), submit(100)
        await asyncio.sleep(0)
        cancelled.cancel()
        assert [(await first).score, (await last).score] == [1, 101]

    assert play(game) == 101


def test_a_submit_that_cannot_be_sent_fails_alone(play):
    async def game(submit):
        submits = [
            submit(1),
            submit(10, metadata=object()),
            submit(10, metadata="x" * 1_200_000),
            submit(100),
        ]
        outcomes = await asyncio.gather(*submits, return_exceptions=True)
        assert [type(outcome) for outcome in outcomes[1:3]] == [TypeError, PlatesError]

    assert play(game) == 101


def test_a_full_queue_refuses_and_hands_the_update_back(play, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_WAITING", 2)

    async def game(submit):
        *_, refused = submit(1), submit(10), submit(100)
        with pytest.raises(Unavailable, match="overloaded") as raised:
            await refused
        assert [update.score for update in raised.value.updates] == [100]

    assert play(game) == 11
