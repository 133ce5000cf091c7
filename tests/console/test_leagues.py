import pytest

from tests.api.support import Board


@pytest.mark.parametrize("page", ["", "/top", "/top?group=2", "/periods", "/definition", "/player?player=c"])
def test_a_league_has_every_page(direct, visitor, page):
    board = Board.create(direct, groups={"size": 2}, reset={"every": "day"}).fill({"a": 1, "b": 2, "c": 3})
    assert visitor.get(f"/console/boards/{board.name}{page}").status == 200
