import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from plates_client import AsyncClient, Client, PlatesError, Unavailable

from testbed import Proxy


class Awaiting:
    """Lets one test drive the asyncio client as it does the blocking one."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **options: self.runner.run(getattr(self.client, name)(*args, **options))


@pytest.fixture
def proxy(plates):
    with Proxy(plates.port) as proxy:
        yield proxy


@pytest.fixture(params=["blocking", "asyncio"])
def client(request, plates, proxy, board_name):
    address = (f"http://127.0.0.1:{proxy.port}", plates.admin_key)
    with asyncio.Runner() as runner:
        is_blocking = request.param == "blocking"
        client = Client(*address) if is_blocking else Awaiting(AsyncClient(*address), runner)
        client.put_board(board_name, decimals=1)
        yield client
        client.close()


def test_a_cheat_is_found_in_the_history_and_undone(client, board_name):
    for score in (700, 999_999, 105):
        client.submit(board_name, "ann", score)
    newest = client.history(board_name, "ann", limit=2)
    assert [(update.value, update.score) for update in newest.updates] == [(105, 999_999), (999_999, 999_999)]
    older = client.history(board_name, "ann", before=newest.before)
    assert ([update.value for update in older.updates], older.before) == ([700], None)

    cheat = {"player": "ann", "start": newest.updates[1].received_at, "end": newest.updates[1].received_at}
    preview = client.undo(board_name, **cheat, dry_run=True)
    assert (preview.updates, preview.players, preview.done) == (1, 1, False)
    assert client.standing(board_name, "ann").score == 999_999
    assert client.undo(board_name, **cheat).done
    assert client.standing(board_name, "ann").score == 700
    assert [update.undone for update in client.history(board_name, "ann").updates] == [False, True, False]


def test_a_correction_reaches_the_segments(client, board_name):
    client.submit(board_name, "ann", 900, segment="de")
    assert str(client.correct(board_name, "ann", "70.5").score) == "70.5"
    assert str(client.standing(board_name, "ann", segment="de").score) == "70.5"


def test_a_player_is_found_by_name_banned_and_erased(client, plates, board_name):
    player, until = board_name, datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    client.submit(board_name, player, 5)
    client.set_profile(player, {"name": f"Zoë {board_name}"})
    assert [found.player for found in client.find_players(f"ZOË {board_name}").players] == [player]
    assert client.ban(player, reason="aimbot", until=until)
    [ban] = [ban for ban in plates.call("GET", "/v1/bans?limit=1000").json["bans"] if ban["player"] == player]
    assert (ban["reason"], datetime.fromisoformat(ban["until"])) == ("aimbot", until)
    assert client.unban(player)
    assert client.standing(board_name, player).score == 5
    assert client.erase(player)
    assert client.standing(board_name, player) is None


def test_a_dropped_board_is_restored_unless_it_went_forever(client, board_name):
    client.submit(board_name, "ann", 5)
    client.drop_board(board_name)
    assert client.restore(board_name)
    assert client.standing(board_name, "ann").score == 5
    newest = client.audit(limit=1)
    older = client.audit(limit=1, before=newest.next)
    assert [(page.events[0].action, page.events[0].board) for page in (newest, older)] == [
        ("restore_board", board_name),
        ("drop_board", board_name),
    ]
    client.drop_board(board_name, forever=True)
    with pytest.raises(PlatesError) as raised:
        client.restore(board_name)
    assert raised.value.status == 404


def test_a_change_made_from_a_stale_copy_is_refused(client, board_name):
    board, etag = client.board_with_etag(board_name)
    assert client.put_board(board_name, if_match=etag, keep=board["keep"] + 1)["keep"] == 5
    for change in (client.put_board, client.drop_board):
        with pytest.raises(PlatesError) as raised:
            change(board_name, if_match=etag)
        assert raised.value.status == 412


def test_a_change_whose_repeat_would_answer_wrongly_is_sent_once(client, proxy, board_name):
    proxy.drop_every, before = 1, proxy.requests
    with pytest.raises(Unavailable, match="no_answer"):
        client.drop_board(board_name)
    assert proxy.requests == before + 1
