"""Any table in any supported form reads back equal, and any bytes give a table or an error."""

import contextlib
import random

import numpy as np
import pandas as pd
import pytest
import xlwt

from firedamp.core.csv import write_csv
from firedamp.inputs.reader import read_table
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site

FORMS = ["csv", "csv", "csv", "csv", "own", "xlsx", "xls", "parquet"]
STAMPS = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%Y年%m月%d日 %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"]


def site(**data):
    data = {"path": "f", "target": "瓦斯浓度", "ignore": "测点编号", **data}
    return Site.model_validate({"name": "s", "data": data})


def save_random_table(seed, path):
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    rows = pick.randint(1, 90)
    frame = pd.DataFrame(
        {
            "时间": pd.date_range("2026-03-21 11:59", periods=rows, freq="37s", unit="ns"),
            "瓦斯浓度": rng.uniform(0.1, 0.9, rows).round(2),
            "工作面风量": np.where(np.arange(rows) % 7 == 3, np.nan, rng.normal(0, 2000, rows)),
            "测点编号": rng.choice(["001040", 'a "b", c;d', "回风巷"], rows),
        }
    ).round({"工作面风量": 3})
    saved = frame[pick.sample(list(frame), 4)]
    form = FORMS[seed % len(FORMS)]
    if form == "csv":
        text = pick.choice(["", "Daily report, 2026\n\n"]) + saved.to_csv(
            index=False,
            sep=pick.choice(",;\t"),
            decimal=pick.choice(".,"),
            na_rep=pick.choice(["", "NA", "-", "#N/A"]),
            date_format=pick.choice(STAMPS),
        )
        text = text.replace("\n", pick.choice(["\n", "\r\n", "\r"]))
        path.write_bytes(text.encode(pick.choice(["utf-8", "utf-8-sig", "utf-16", "gb18030"])))
    elif form == "own":
        write_csv(saved, path)
    elif form == "parquet":
        saved.to_parquet(path)
    elif form == "xlsx":
        saved.to_excel(path, index=False, engine="openpyxl", startrow=pick.randint(0, 2))
    else:
        book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm:ss")
        sheet = book.add_sheet("log")
        for place, (name, column) in enumerate(saved.items()):
            sheet.write(0, place, name)
            for row, cell in column.dropna().items():
                sheet.write(row + 1, place, cell, *[dated] * (name == "时间"))
        book.save(path)
    return frame


@pytest.mark.parametrize("seed", range(96))
def test_a_table_reads_back_equal(seed, tmp_path):
    path = tmp_path / "log.xlsx"
    frame = save_random_table(seed, path)
    table = read_table(path, site(time="时间"))
    found = table.frame.assign(时间=table.time).reset_index(drop=True)
    pd.testing.assert_frame_equal(found, frame, check_like=True, check_exact=True)
    assert not table.faults


@pytest.mark.parametrize("seed", range(16))
def test_any_bytes_give_a_table_or_a_clear_error(seed, tmp_path):
    path, pick = tmp_path / "log.xlsx", random.Random(seed)
    save_random_table(seed, path)
    whole = path.read_bytes()
    pieces = [b'"', b"\n", b"\r", b",", b";", b"\t", b" ", b"\0", b"9" * 30, b"-", b":", b""]
    for _ in range(20):
        content = bytearray(whole[: pick.choice([None, None, pick.randrange(len(whole))])])
        for _ in range(pick.randint(1, 4)):
            at = pick.randint(0, len(content))
            content[at : at + pick.randint(0, 3)] = pick.choice([*pieces, pick.randbytes(2)])
        path.write_bytes(content if pick.random() < 0.9 else pick.randbytes(pick.randrange(99)))
        with contextlib.suppress(InputError):
            table = read_table(path, pick.choice([site(), site(time="时间")]))
            assert table.frame.index.is_unique
