"""A file's segments. One that is spelled in two ways would split a ranking without a word."""

import unicodedata

from app.cli.importing.notation import Unclear
from boards.board import check_segment

# As many as a board's period may have on one shard. Any more are not compared.
_MAX_COMPARED = 100_000


class Segments:
    def __init__(self, may_look_alike: bool) -> None:
        self._may_look_alike = may_look_alike
        self._spellings: dict[str, str] = {}

    def checked(self, segment: str) -> str:
        if self._may_look_alike:
            check_segment(segment)
            return segment
        # Some programs save é as e and an accent, which nobody could type to read the ranking.
        check_segment(segment := unicodedata.normalize("NFC", segment))
        look = unicodedata.normalize("NFKC", segment).casefold().rstrip(".")
        if len(self._spellings) < _MAX_COMPARED:
            self._spellings.setdefault(look, segment)
        if (earlier := self._spellings.get(look, segment)) != segment:
            raise Unclear(
                f"segment: {segment!a} would be another ranking than {earlier!a}; "
                "spell them alike or, if they are two, give --exact-segments"
            )
        return segment
