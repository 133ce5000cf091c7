"""The Lua scripts, and the values of their `constants`."""

from dataclasses import dataclass
from typing import NamedTuple

from boards import commands, facts, history, leagues, outcomes, players, ranking_names, teams
from router.linker import Library, link
from router.wire import wire_module

REDIS_FORMAT = "4"
BUCKET_LOAD = 48
COMMANDS_A_BATCH = 250
WINDOW, FIND, COUNT, DISTINCT, PROFILES = 1, 2, 3, 4, 5


@dataclass(frozen=True)
class Sizes:
    """128 members is the most that Redis keeps listpack-encoded by default."""

    plate: int = 128
    band: int = 1024
    bucket: int = BUCKET_LOAD
    segments: int = outcomes.MAX_SEGMENTS
    # In commands, changed entries and opened rankings: two full batches, or about 15 ms.
    work: int = 4 * COMMANDS_A_BATCH + 100
    # How many updates of one entry may race with one step of an undo; with more, it tries again.
    raced_steps: int = 5000

    @property
    def filled_plate(self) -> int:
        """How full merges and rebuilds make a plate: the room left keeps it from splitting at once."""
        return self.plate * 7 // 8


class Script(NamedTuple):
    function: bytes
    library: Library


class Scripts:
    def __init__(self, sizes: Sizes) -> None:
        constants: dict[str, int | str] = {
            **{f"KIND_{kind.__name__.upper()}": kind.KIND for kind in commands.KINDS},
            **{
                f"{codes.__name__.upper()}_{code.name}": code.value
                for codes in (commands.Operation, commands.Detail, outcomes.Outcome)
                for code in codes
            },
            "FIRST_REFUSAL": outcomes.FIRST_REFUSAL,
            "BATCH_FORMAT": commands.BATCH_FORMAT,
            "HEADER_BYTES": commands.HEADER_BYTES,
            "RANKING_NAME": ranking_names.GRAMMAR,
            "ROUTES": players.ROUTES,
            "TEAM_SHARES": teams.SHARE_TAG.hex(),
            "TEAM_SUMS": ranking_names.segment_bytes(teams.SUMS).hex(),
            "RACED_FACT": history.RACED,
            "RACED_STEPS": sizes.raced_steps,
            "IDS_A_DIVISION": leagues.IDS_A_DIVISION,
            "DIVISIONS_PERIOD": leagues.DIVISIONS_PERIOD,
            "SEATS_FACT": leagues.SEATS,
            "SOURCE_FACT": facts.SOURCE,
            "RESTORED_FACT": facts.RESTORED.decode(),
            "BOARD_UIDS": ranking_names.BOARD_UIDS,
            "DROPPED_BOARDS_A_FACT": facts.DROPPED_BOARDS_A_FACT,
            "REDIS_FORMAT": REDIS_FORMAT,
            "MAX_SEGMENTS": sizes.segments,
            "MAX_SEGMENTS_A_PLAYER": outcomes.MAX_SEGMENTS_A_PLAYER,
            "WORK_A_SCRIPT": sizes.work,
            "PARK_LIMIT": 256,
            "PLATE_LIMIT": sizes.plate,
            "MERGE_LIMIT": sizes.filled_plate,
            "BAND_LIMIT": sizes.band,
            # Lua's `unpack` fails at 8,000 values.
            "VALUES_AT_ONCE": sizes.band * 4,
            "BUCKET_LOAD": sizes.bucket,
            "WINDOW": WINDOW,
            "FIND": FIND,
            "COUNT": COUNT,
            "DISTINCT": DISTINCT,
            "PROFILES": PROFILES,
        }
        names = ("apply", "read", "inspect", "upkeep", "reset", "load", "memory", "probe")
        library = link(names, constants, {"wire": wire_module()})
        self.apply, self.read, self.inspect, self.upkeep, self.reset, self.load, self.memory, self.probe = (
            Script(f"{library.name}_{name}".encode(), library) for name in names
        )
