"""How some facts are stored, in Redis and in the record alike: see `router/lua/facts.lua`."""

# Before a source's name, in its board's scope.
SOURCE = "origin:"
# In the scope of a board that has come back from the trash, once it is whole.
RESTORED = b"restored"
DROPPED_BOARDS_A_FACT = 1024
# In these, a fact's name is a player, who may be called anything.
PLAYER_SCOPES = ("bans", "erasures")


class DroppedBoards:
    """Holds tokens. `letters` are the facts of the scope "dropped", by name."""

    def __init__(self, letters: dict[bytes, bytes]) -> None:
        self.letters = letters

    def __contains__(self, token: str) -> bool:
        name, place = divmod(int(token[:-2]), DROPPED_BOARDS_A_FACT)
        return self.letters.get(b"%d" % name, b"")[place : place + 1] == b"x"

    def add(self, token: str) -> None:
        name, place = divmod(int(token[:-2]), DROPPED_BOARDS_A_FACT)
        old = self.letters.get(b"%d" % name, b"." * DROPPED_BOARDS_A_FACT)
        self.letters[b"%d" % name] = old[:place] + b"x" + old[place + 1 :]
