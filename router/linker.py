"""Makes one Redis Functions library of the scripts in `lua/scripts` and the modules in `lua`.

A script's whole text runs at each call, with KEYS and ARGV. A module's runs once, so it keeps nothing
that it read from Redis past `shard.on_each_call`. Each file follows a label with its name and keeps
its line breaks, so the text is its own line map.
"""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha1
from importlib.resources import files
from typing import NamedTuple

_REQUIRE = re.compile(r'require\("(\w+)"\)')
_CONSTANT = re.compile(r"constants\.([A-Z_]+)")
_COMMENT_LINE = re.compile(r"^ *--.*$", re.MULTILINE)
_FILE_LABEL = "-- file: "
_LIBRARY_LINE = re.compile(r"@?user_function:(\d+)")
# Redis offers no globals while it loads a library, so the first call sets the modules up.
_BODY = """
local scripts, begin
local function set_up()
{modules}
scripts, begin = {{
{scripts}
}}, shard_module.begin
end
local function register(library, name, flags)
  local function run(keys, args)
    if not scripts then set_up() end
    begin(keys[1])
    return scripts[name](keys, args)
  end
  redis.register_function({{ function_name = library .. "_" .. name, flags = flags, callback = run }})
end
"""


class Library(NamedTuple):
    """Its name holds a digest of its text, so that two releases can share a server."""

    name: str
    source: bytes


def link(scripts: Iterable[str], constants: Mapping[str, int | str], generated: Mapping[str, str]) -> Library:
    """`generated` holds modules as text, by the name that `require` finds them under."""
    modules: dict[str, str] = {}

    def resolved(name: str) -> str:
        text = generated.get(name) or (files("router") / "lua" / f"{name}.lua").read_text()
        source = _COMMENT_LINE.sub("", text)
        for module in _REQUIRE.findall(source):
            if module not in modules:
                modules[module] = resolved(module)
        return _CONSTANT.sub(lambda used: repr(constants[used[1]]), _REQUIRE.sub(r"\1_module", source))

    texts = {script: resolved(f"scripts/{script}").partition("\n") for script in scripts}
    body = _BODY.format(
        modules="\n".join(
            f"local {module}_module = (function()\n{_FILE_LABEL}{module}\n{code}\nend)()"
            for module, code in modules.items()
        ),
        scripts="\n".join(
            f"{script} = function(KEYS, ARGV)\n{_FILE_LABEL}scripts/{script}\n\n{code}\nend,"
            for script, (_, _, code) in texts.items()
        ),
    )
    for script, (shebang, _, _) in texts.items():
        flags = f'"{shebang.partition("flags=")[2]}"' if "flags=" in shebang else ""
        body += f'register(LIBRARY, "{script}", {{ {flags} }})\n'
    name = f"plates_{sha1(body.encode(), usedforsecurity=False).hexdigest()[:16]}"
    return Library(name, f'#!lua name={name}\nlocal LIBRARY = "{name}"{body}'.encode())


def with_file_names(error: str, linked: str) -> str:
    """Turns each `user_function:566` in an error of this library into, say, `plates.lua:31`."""
    lines = linked.split("\n")

    def place(mention: re.Match[str]) -> str:
        for distance, line in enumerate(reversed(lines[: int(mention[1])])):
            if line.startswith(_FILE_LABEL):
                return f"{line.removeprefix(_FILE_LABEL)}.lua:{distance}"
        return mention[0]

    return _LIBRARY_LINE.sub(place, error)
