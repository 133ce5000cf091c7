"""The one library that the Lua files become."""

import re
from importlib.resources import files

from router.linker import with_file_names
from router.scripts import Scripts, Sizes

LIBRARY = Scripts(Sizes()).apply.library
SOURCE = LIBRARY.source.decode()


def test_every_function_that_is_mentioned_exists_and_every_one_that_exists_is_used():
    modules = "|".join(re.findall(r"^local (\w+)_module =", SOURCE, re.MULTILINE))
    defined = set(re.findall(rf"^function ((?:{modules})\.\w+)", SOURCE, re.MULTILINE))
    assigned = set(re.findall(rf"\b((?:{modules})\.\w+) = ", SOURCE))
    elsewhere = re.sub(r"^function \w+\.\w+", "", SOURCE, flags=re.MULTILINE).replace("_module.", ".")
    assert set(re.findall(rf"(?<![\w.])((?:{modules})\.\w+)\(", elsewhere)) <= defined | assigned
    assert defined <= set(re.findall(r"\w+\.\w+", elsewhere))


def test_every_function_is_traced_to_its_own_file_and_line():
    lines = enumerate(SOURCE.split("\n"), 1)
    starts = [(number, found[0]) for number, line in lines if (found := re.match(r"function [\w.]+\(", line))]
    assert len(starts) > 100
    for number, start in starts:
        file, line = with_file_names(f"@user_function:{number}", SOURCE).split(":")
        if file != "wire.lua":
            assert (files("router") / "lua" / file).read_text().split("\n")[int(line) - 1].startswith(start)


def test_libraries_that_differ_have_different_names():
    assert Scripts(Sizes()).read.library.name == LIBRARY.name != Scripts(Sizes(plate=8)).read.library.name
