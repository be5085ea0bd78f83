"""The ways in which a date and a time of day are written."""

import re
from datetime import date
from functools import lru_cache

ORDERS = ("day-first", "month-first", "year-first")
FIRST_YEAR, LAST_YEAR = 1900, 2199

# Splits a stamp where its time of day begins. In RE2's syntax, as Arrow runs it.
DATE_AND_CLOCK = (
    r"^(?P<date>\d{8}|.{5,}?[\d日号.,])(?:[\s\p{Z}T_,]*(?P<clock>(?:[上下]午|凌晨|晚上)\s*\d.*)"
    r"|(?:[\s\p{Z},]+(?:at )?|[T_])"
    r"(?P<plain>\d{1,2}(?:[:：.h时点-]\d.*|时|点|\s*[AaPp][Mm])|\d{6}\S*))?$"
)

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?|(?:星期|周).")
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,年 ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/.,月 ]+(\d{1,4})[日号.,]?|(\d{4})(\d\d)(\d\d)"
)
_CLOCK = re.compile(
    r"(?P<before>上午|下午|凌晨|晚上)? ?(?P<hour>\d{1,2})"
    r"(?:[:：.h时点-]?(?P<minute>\d\d|(?<=[:时点])\d)"
    r"(?:[:：.分-]?(?P<second>\d\d|(?<=[:分])\d)(?:[.,:](?P<fraction>\d{1,9}))?)?)?[时点分秒]?"
    r" ?(?P<after>[ap])?(?(after)\.?m\.?)"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?"
)


@lru_cache(maxsize=2**14)
def read_date(text: str) -> tuple[int | None, ...]:
    """The days since 1970 that the text means in each of `ORDERS`; None where it is no date."""
    found = _DATE.fullmatch(_WEEKDAY.sub("", text.lower()).strip())
    if not found:
        return (None,) * len(ORDERS)
    a, b, c = filter(None, found.groups())
    if (len(a) == 4 and a.isdigit()) or "年" in text:
        return (_days(a, b, c),) * len(ORDERS)
    if a.isalpha():
        return (_days(c, a, b),) * len(ORDERS)
    if b.isalpha():
        return (_days(c, b, a),) * len(ORDERS)
    return _days(c, b, a), _days(c, a, b), _days(a, b, c)


def _days(year: str, month: str, day: str) -> int | None:
    try:
        named = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(month)]
        century = 0 if len(year) != 2 else 2000 if int(year) < 69 else 1900
        when = date(century + int(year), named[0] if named else int(month), int(day))
    except ValueError:
        return None
    return (when - date(1970, 1, 1)).days if FIRST_YEAR <= when.year <= LAST_YEAR else None


@lru_cache(maxsize=2**17)  # every second of a day, which each daily file repeats
def read_clock(text: str) -> tuple[int | None, int | None]:
    """Nanoseconds since midnight, or None, and the seconds ahead of UTC if they are stated."""
    if not text:
        return 0, None
    if not (found := _CLOCK.fullmatch(" ".join(text.lower().split()))):
        return None, None
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if half := found["before"] or found["after"]:
        evening = half in ("p", "下午", "晚上")
        if hour > 12 and not evening:
            return None, None
        hour = hour if hour > 12 else hour % 12 + 12 * evening
    seconds = 3600 * hour + 60 * minute + second
    if minute > 59 or second > 59 or seconds > 86400:  # 24:00 ends a day
        return None, None
    offset = 0 if found["utc"] else None
    if found["sign"]:
        offset = 3600 * int(found["hours"]) + 60 * int(found["minutes"] or 0)
        offset = -offset if found["sign"] == "-" else offset
    return seconds * 10**9 + int((found["fraction"] or "").ljust(9, "0")), offset
