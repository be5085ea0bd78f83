"""Have Arrow parse the rows under a CSV file's header."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from firedamp.inputs.reader.cells import Cells

LINE_END = r"\r\n|\r|\n"
PART_BYTES = 2**25
_BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Body:
    """The part of a UTF-8 file that lies under the header."""

    content: Path | bytes
    size: int  # bytes from the start of the file to the end of its last whole line
    first_line: int
    separator: str
    width: int

    def read_text(self, ragged: Callable[[Any], str]) -> pa.Table:
        """Every cell as text. `ragged` is given each row that has too few or too many."""
        with self._open() as file:
            return self._parse(file, 0, self.size, (), ragged)

    def read_typed(self, floats: Sequence[int], **convert: Any) -> tuple[int, list[Cells]] | None:
        """The count of rows and the columns, or None unless each row is one regular line.

        The file is parsed in parts, so that a big log is never in memory twice.
        """
        numbers = {place: np.empty(0) for place in floats}
        texts: dict[int, list[pa.Array]] = {p: [] for p in range(self.width) if p not in numbers}
        count = 0
        with self._open() as file, ThreadPoolExecutor(1) as ahead:
            parse = partial(self._parse, file, floats=floats, ragged=None, **convert)
            spans = list(self._parts(file))
            coming = ahead.submit(parse, *spans[0])
            for number, (_, end) in enumerate(spans, 1):
                try:
                    part = coming.result()
                except pa.ArrowInvalid:
                    return None
                # The next part is parsed while this one is copied.
                if number < len(spans):
                    coming = ahead.submit(parse, *spans[number])
                for place, chunks in texts.items():
                    if line_ends(part[place]) is not None:
                        return None
                    chunks += part[place].chunks
                total = count + part.num_rows
                for place, values in numbers.items():
                    if total > len(values):
                        # Room to spare costs nothing until it is written to.
                        numbers[place] = np.empty(total + 2 * total * (self.size - end) // end)
                        numbers[place][:count] = values[:count]
                    if chunks := [c.to_numpy(zero_copy_only=False) for c in part[place].chunks]:
                        np.concatenate(chunks, out=numbers[place][count:total])
                count = total
        return count, [
            Cells(numbers=numbers[place][:count])
            if place in numbers
            else Cells.of_text(pa.chunked_array(texts.pop(place), pa.string()))
            for place in range(self.width)
        ]

    def _open(self) -> pa.NativeFile:
        content = self.content
        return pa.OSFile(str(content)) if isinstance(content, Path) else pa.BufferReader(content)

    def _parts(self, file: pa.NativeFile) -> Iterator[tuple[int, int]]:
        start = 0
        while (near := start + PART_BYTES) < self.size:
            length = file.read_at(min(2**16, self.size - near - 1), near).find(b"\n") + 1
            if not length:
                break
            yield start, near + length
            start = near + length
        yield start, self.size

    def _parse(
        self, file: Any, start: int, end: int, floats: Sequence[int], ragged: Any, **convert: Any
    ) -> pa.Table:
        names = [str(place) for place in range(self.width)]
        types = {name: pa.float64() if int(name) in floats else pa.string() for name in names}
        return arrow_csv.read_csv(
            file.get_stream(start, end - start),
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=0 if start else self.first_line - 1,
                block_size=_BLOCK_BYTES,
                use_threads=ragged is None,  # with threads, Arrow cannot number a ragged row
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                ignore_empty_lines=False,
                newlines_in_values=ragged is not None,
                invalid_row_handler=ragged,
            ),
            arrow_csv.ConvertOptions(column_types=types, **convert),
        )


def line_ends(column: pa.ChunkedArray) -> Any:
    """How many line ends each quoted cell holds, or None where the column has none at all."""
    stored = (chunk.buffers()[2] for chunk in column.chunks)
    if not any(b"\n" in (raw := data.to_pybytes()) or b"\r" in raw for data in stored if data):
        return None
    return pc.count_substring_regex(column, LINE_END).to_numpy()
