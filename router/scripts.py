"""Builds each script in `lua/scripts` together with the modules in `lua` that it requires."""

import re
from dataclasses import dataclass
from hashlib import sha1
from importlib.resources import files

from boards import commands

REDIS_FORMAT = "1"
MAX_SEGMENTS = 500
BUCKET_LOAD = 48
COMMANDS_A_BATCH = 200
WINDOW, FIND, COUNT, DISTINCT, PROFILES = 1, 2, 3, 4, 5

_REQUIRE = re.compile(r'require\("(\w+)"\)')
_COMMANDS = ("SCORE", "REMOVE", "SEAL", "ARCHIVE", "DROP", "PIN", "BAN", "MATCH_BAN", "PROFILE", "FENCE")


@dataclass(frozen=True)
class Sizes:
    """128 members is the most that Redis keeps listpack-encoded by default."""

    plate: int = 128
    band: int = 1024
    bucket: int = BUCKET_LOAD

    @property
    def filled_plate(self) -> int:
        """How full merges and rebuilds make a plate: the room left keeps it from splitting at once."""
        return self.plate * 7 // 8


@dataclass(frozen=True)
class Script:
    source: bytes
    sha: bytes


class Scripts:
    def __init__(self, sizes: Sizes) -> None:
        constants = {name: getattr(commands, name) for name in _COMMANDS} | {
            "BATCH_FORMAT": commands.BATCH_FORMAT,
            "HEADER_BYTES": 1 + commands.BATCH_ID_BYTES,
            "BEST": commands.OPERATORS["best"],
            "SET": commands.OPERATORS["set"],
            "TOO_LATE": commands.TOO_LATE,
            "TIES": int(commands.Detail.TIES),
            "REDIS_FORMAT": REDIS_FORMAT,
            "MAX_SEGMENTS": MAX_SEGMENTS,
            # A batch counts as its commands plus one, and a full one still takes on one parked behind it.
            "COMMANDS_A_SCRIPT": COMMANDS_A_BATCH + 2,
            "PARK_LIMIT": 256,
            "PLATE_LIMIT": sizes.plate,
            "MERGE_LIMIT": sizes.filled_plate,
            "BAND_LIMIT": sizes.band,
            "BUCKET_LOAD": sizes.bucket,
            "WINDOW": WINDOW,
            "FIND": FIND,
            "COUNT": COUNT,
            "DISTINCT": DISTINCT,
            "PROFILES": PROFILES,
        }
        self._constants = "return {" + ", ".join(f"{k} = {v!r}" for k, v in constants.items()) + "}"
        self.apply = self._build("apply")
        self.read = self._build("read")
        self.inspect = self._build("inspect")
        self.upkeep = self._build("upkeep")
        self.reset = self._build("reset")
        self.load = self._build("load")

    def _build(self, name: str) -> Script:
        shebang, body = _source(f"scripts/{name}").split("\n", 1)
        modules: dict[str, str] = {}

        def link(source: str) -> str:
            for module in _REQUIRE.findall(source):
                if module not in modules:
                    modules[module] = link(self._constants if module == "constants" else _source(module))
            return _REQUIRE.sub(r"\1_module", source)

        body = link(body)
        wrapped = (f"local {module}_module = (function()\n{code}\nend)()" for module, code in modules.items())
        source = "\n".join((shebang, *wrapped, body)).encode()
        return Script(source, sha1(source, usedforsecurity=False).hexdigest().encode())


def _source(name: str) -> str:
    return (files("router") / "lua" / f"{name}.lua").read_text()
