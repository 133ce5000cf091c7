"""The lines of a text file, within a limit."""

import functools
from collections.abc import Iterator
from typing import TextIO

from boards.errors import Invalid

MAX_LINE = 1 << 20


def bounded_lines(text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(functools.partial(text.readline, MAX_LINE), ""), start=1):
        if len(line) == MAX_LINE:
            raise Invalid(f"line {number}: it is over the limit of {MAX_LINE:,} characters")
        yield line
