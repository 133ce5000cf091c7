"""Makes one text of a script in `lua/scripts` and the modules in `lua` that it requires.

Redis runs that whole text at every call, so constants are written in and unused functions left out.
"""

import re
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files

_REQUIRE = re.compile(r'require\("(\w+)"\)')
_CONSTANT = re.compile(r"constants\.([A-Z_]+)")
_COMMENT_LINE = re.compile(r"^ *--.*$", re.MULTILINE)
# Only indented lines may come before the `end`, so that a match never runs on into the next function.
_FUNCTION = re.compile(r"^(?:local )?function ([\w.]+)\(.*\n(?:(?: .*)?\n)*end$", re.MULTILINE)
_NAME = re.compile(r"\w+(?:\.\w+)?")


def link(script: str, constants: Mapping[str, int | str]) -> str:
    modules: dict[str, str] = {}

    def resolved(name: str) -> str:
        source = _COMMENT_LINE.sub("", (files("router") / "lua" / f"{name}.lua").read_text())
        for module in _REQUIRE.findall(source):
            if module not in modules:
                modules[module] = resolved(module)
        return _CONSTANT.sub(lambda used: repr(constants[used[1]]), _REQUIRE.sub(r"\1_module", source))

    shebang, body = resolved(f"scripts/{script}").split("\n", 1)
    wrapped = (f"local {module}_module = (function()\n{code}\nend)()" for module, code in modules.items())
    return "\n".join((shebang, _without_unused("\n".join(wrapped), body), body))


def _without_unused(modules: str, body: str) -> str:
    """This relies on each module going by its own name wherever it is required."""
    mentions = Counter(_NAME.findall(modules + body))
    kept = _FUNCTION.sub(lambda function: function[0] if mentions[function[1]] > 1 else "", modules)
    return kept if kept == modules else _without_unused(kept, body)
