"""Decode a text file and find its separator."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Sequence

from firedamp.inputs.reader.cells import Grid
from firedamp.inputs.reader.headers import Request
from firedamp.schemas.errors import InputError

# In the order of preference: a comma is also a decimal mark, and a space is part of a time.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("gb18030", "cp1252", "cp1250", "cp1251", "cp1254"),
]
# A cell of aligned text ends at two spaces, at any space, or at one that is not within a time.
_ALIGNED_CELLS = (
    re.compile(r'"[^"]*"|[^ ]+(?: [^ ]+)*'),
    re.compile(r'"[^"]*"|[^ ]+'),
    re.compile(r'"[^"]*"|[^ ]+(?: \d\d?:\d\d[^ ]*)?'),
)


def find_encoding(grid: Grid, sample: bytes, request: Request) -> str:
    if stated := request.data.encoding:
        try:
            "".encode(stated)
            return codecs.lookup(stated).name
        except (LookupError, ValueError):
            raise InputError(
                f'data.encoding: "{stated}" is not an encoding such as "utf-8" or "gb18030".'
            ) from None
    from charset_normalizer import from_bytes  # a registered model reads no files

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    if (best := matches.best()) is None:
        raise InputError(
            f"{grid.source} is not CSV, Excel or Parquet. If it is text, set data.encoding."
        )
    encoding = codecs.lookup("utf-8" if best.encoding == "ascii" else best.encoding).name
    if not encoding.startswith("utf"):
        # A few letters fit several code pages.
        fitting = [name for match in matches for name in match.could_be_from_charset]
        if (hint := request.hints.get("encoding", "")) in fitting:
            encoding = hint
        grid.settled["encoding"] = encoding
    grid.notes.append(f"The encoding is {encoding} (data.encoding).")
    return encoding


def find_separator(grid: Grid, lines: Sequence[str], request: Request) -> str:
    if stated := request.data.separator:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(stated, stated)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise InputError('data.separator must be one character, such as ";", or "tab".')
        return separator
    # The sniffer wants rows that are alike, so it is shown typical rows, not titles or footers.
    bare = [" ".join(filter(None, re.sub(r'"[^"]*"|["\']', "0", li).split(" "))) for li in lines]
    rich = [len(re.findall(r"\b\d+|[\t;|,]", line)) for line in bare]
    rows = [line for line, n in zip(bare, rich, strict=True) if line and 2 * n >= max(rich)]
    rows.sort(key=lambda line: len(re.findall(r"[\t;|,]", line)))
    names = "|".join(re.escape(name.strip()) for name in request.roles)
    headers = "".join(li for li in lines if re.search(rf"(?<!\w)({names})(?!\w)", li, re.I))
    sniffer = csv.Sniffer()
    sniffer.preferred = [mark for mark in SEPARATORS if mark in headers or not headers]
    try:
        typical = rows[len(rows) // 2 :][:1]
        separator = sniffer.sniff("".join(typical), "".join(sniffer.preferred)).delimiter
    except csv.Error:
        grid.notes.append("No separator was found: there is one column (data.separator).")
        return "\t"
    grid.notes.append(f"Cells are separated by {SEPARATORS[separator]} (data.separator).")
    return separator


def aligned_to_tabs(lines: Sequence[str]) -> str:
    """Text in columns as tab-separated text, cut so that the most lines have as many cells."""

    def agreement(cell: re.Pattern[str]) -> int:
        widths = Counter(len(cell.findall(line)) for line in lines[:200])
        return max((count for width, count in widths.items() if width > 1), default=0)

    cell = max(_ALIGNED_CELLS, key=agreement)
    return "\n".join("\t".join(cell.findall(line)) for line in lines)
