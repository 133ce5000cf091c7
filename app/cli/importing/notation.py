"""Numbers and times as people and spreadsheets write them. What could be read two ways is refused."""

import functools
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal

from boards.errors import Invalid
from boards.scores import clock_seconds
from boards.times import SECOND, to_datetime

_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS_OR_FRACTION = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# By decimal mark: digits, which may be in groups of three (or the Indian two), and a fraction.
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{2,3}})*[{other}'’\s]\d{{3}}))"
        rf"(?:[{mark}](\d*))?([eE][+-]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_GROUPING = re.compile(r"[.,'’\s]")
_DURATION = re.compile(r"\s*[-−]?\d+:\d")
_CLOCK_WITH_FRACTION = re.compile(r"[\d:]+:\d\d([.,])\d+")

_DAY_NUMBER = re.compile(r"[345]\d{4}([.,]\d+)?")
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d+)?|\d{13}")
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)")
# With dots and a whole year, the day always comes first.
_SHORT_DATE = re.compile(r"\d\d?([/-])\d\d?\1\d{4}(?!\d)|\d\d?([/.-])\d\d?\2\d\d(?!\d)")
_ORDERS = ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d")
_FORM = "give the form, as in --time-format '%d/%m/%Y %H:%M'"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %z", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATES = ("%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")


class Unclear(Invalid):
    """The row may be fine, and what is missing is an option or a setting. So it is never skipped."""


class Numbers:
    """Reads one file's numbers, which must all use the same decimal mark."""

    def __init__(self, decimal_mark: str | None, whole_file: Iterable[object]) -> None:
        self.mark = decimal_mark
        # Read only if a number leaves the mark in doubt, and only once.
        self._unseen = iter(whole_file)

    def plain(self, text: str, field: str, decimals: int, delimiter: str | None) -> str:
        """The number as JSON would spell it. Other text comes back, for the score parser to refuse."""
        text = _tidy(text)
        if not self.mark and _THOUSANDS_OR_FRACTION.fullmatch(text) and not self._find_mark():
            # Read the English way only where the board's decimals and the file's delimiter both agree.
            agreed = decimals >= 3 and delimiter != ";" if "." in text else decimals < 3 and delimiter == ","
            if not agreed:
                raise Unclear(
                    f"{field}: {text} could be thousands or a fraction; give --decimal-mark '.' or ','"
                )
        if (number := self._read(text)) is not None:
            return number
        if self.mark and _NUMBERS[_OTHER_MARK[self.mark]].fullmatch(text):
            raise Unclear(f"{field}: {text} does not fit this file's decimal mark, which is {self.mark!r}")
        return text

    def _read(self, text: str) -> str | None:
        for mark in self.mark or ".,":
            if found := _NUMBERS[mark].fullmatch(text):
                whole, fraction, exponent = found.groups("")
                if fraction or _OTHER_MARK[mark] in whole:
                    self.mark = mark
                if not whole.isdecimal():
                    whole = _GROUPING.sub("", whole)
                return whole + (f".{fraction}" if fraction else "") + exponent
        return None

    def _find_mark(self) -> bool:
        for cell in self._unseen:
            if type(cell) is str and not _THOUSANDS_OR_FRACTION.fullmatch(text := _tidy(cell)):
                if clock := _CLOCK_WITH_FRACTION.fullmatch(text):
                    self.mark = clock[1]
                else:
                    self._read(text)
                if self.mark:
                    return True
        return False


def _tidy(number: str) -> str:
    return number.strip().replace("−", "-")


def duration(cell: object, field: str) -> Decimal | None:
    """The seconds in 1:23.456, or in a spreadsheet's cell of time. None for anything else."""
    if type(cell) is str:
        return clock_seconds(_tidy(cell).replace(",", "."), field) if _DURATION.match(cell) else None
    if type(cell) is time:
        cell = datetime.combine(date.min, cell) - datetime.min
    if type(cell) is timedelta:
        return Decimal(cell // timedelta(microseconds=1)) / SECOND
    if isinstance(cell, date):
        raise Unclear(f"{field}: the cell holds a date; format a time of 24 hours or more as [h]:mm:ss")
    return None


class Times:
    def __init__(self, zone: tzinfo, time_format: str | None, whole_file: Iterable[object]) -> None:
        self._zone = zone
        self._given_format = time_format
        self._formats = [day + clock for day in _DATES for clock in _CLOCKS]
        # Read only if a date leaves its order in doubt, and only until one settles it.
        self._unseen = iter(whole_file)
        self._orders = set(_ORDERS)
        self._settled_by = ""

    def moment(self, value: object) -> datetime:
        if isinstance(value, (str, int, Decimal)):
            value = self._parse(str(value).strip())
        if not isinstance(value, date):
            raise Invalid(f"at: expected a date and time, not {str(value)[:40]}")
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def _parse(self, text: str) -> datetime:
        if self._given_format:
            try:
                return datetime.strptime(text, self._given_format)
            except (ValueError, re.error):
                raise Invalid(
                    f"at: {text[:40]!r} does not match --time-format {self._given_format!r}"
                ) from None
        if _UNIX_TIME.fullmatch(text):
            number = Decimal(text)
            return to_datetime(int(number * (SECOND if number < 10**10 else 1000)))
        spelled = text
        if (short := _SHORT_DATE.match(text)) and _readings(short[0]):
            spelled = f"{self._day(short[0])}{text[short.end() :]}"
        try:
            return datetime.fromisoformat(spelled.upper())
        except ValueError:
            return self._in_other_form(spelled, text)

    def _in_other_form(self, spelled: str, text: str) -> datetime:
        in_utc = spelled.endswith(("UTC", "GMT"))
        spelled = _YEAR_FIRST.sub(r"\1-\2-\3", spelled[:-3] if in_utc else spelled).replace(",", "").strip()
        for index, form in enumerate(self._formats):
            with suppress(ValueError):
                moment = datetime.strptime(spelled, form)
                self._formats.insert(0, self._formats.pop(index))  # The next row is likely the same.
                return moment.replace(tzinfo=UTC) if in_utc else moment
        if _DAY_NUMBER.fullmatch(text):
            raise Unclear(
                f"at: {text[:40]} looks like a spreadsheet's day number; format the column as dates"
            )
        raise Invalid(
            f"at: {text[:40]!r} is not a known form of time; write 2027-01-31T18:30:00Z, or {_FORM}"
        )

    def _day(self, text: str) -> date:
        """Reads 01/02/2027 in the one order that the file's dates allow."""
        readings = _readings(text)
        self._narrow(text)
        while len(days := {readings[order] for order in self._orders & readings.keys()}) > 1:
            if (cell := next(self._unseen, self)) is self:
                raise Unclear(f"at: in {text} and all other dates, day and month could be swapped; {_FORM}")
            if type(cell) is str and (other := _SHORT_DATE.match(cell.strip())):
                self._narrow(other[0])
        if not days:
            raise Unclear(
                f"at: {text} and {self._settled_by} have day and month in different orders; fix one"
            )
        return days.pop()

    def _narrow(self, text: str) -> None:
        left = self._orders & _readings(text).keys()
        if left and left != self._orders:
            self._orders, self._settled_by = left, text


@functools.lru_cache(maxsize=4096)
def _readings(text: str) -> dict[str, date]:
    """The day that this is in each order that makes one, up to next year."""
    readings = {}
    for order in _ORDERS:
        form = order if text[-4:].isdecimal() else order.lower()
        with suppress(ValueError):
            day = datetime.strptime(re.sub("[.-]", "/", text), form).date()
            if day.year <= date.today().year + 1:
                readings[order] = day
    return readings
