import numpy as np
import pandas as pd
import pytest

from firedamp.inputs import sites
from firedamp.inputs.reader import from_frame
from firedamp.pipeline import ingestion
from firedamp.schemas.errors import InputError
from firedamp.series.examples import labels
from firedamp.series.filling import brown, fill_short_gaps
from support import cleaned, log, series_site

LONG = {"long": {"sensor": "code", "value": "value", "status": "state"}}


def long_log(**changes):
    rows = log(60).melt("time", var_name="code").assign(state="正常")
    for row, (value, state) in changes.items():
        rows.loc[int(row[1:]), ["value", "state"]] = [value, state]
    return rows


def test_browns_forecast_is_exact_for_a_parabola():
    t = np.arange(200.0)
    assert brown((2 + 0.5 * t + 0.01 * t**2)[None], np.array([3]))[0] == pytest.approx(511.04)


def test_a_fill_neither_runs_away_nor_falls_below_recent_readings():
    rising = fill_short_gaps(np.array([0.4, 0.5, 0.7, 0.9, *[np.nan] * 10]), 3, -0.2, 1.0)
    assert np.isnan(rising).sum() == 7 and np.nanmax(rising) <= 1.0
    falling = fill_short_gaps(np.array([*np.linspace(2, 0.5, 20), np.nan]), 3, -0.2, 100)
    assert falling[-1] == 0.5


def test_an_impossible_value_takes_its_neighbours_mean_in_the_record_only():
    frame = log(60).assign(heat=np.linspace(20, 30, 60) ** 2 / 30)
    frame.loc[30, "heat"] = 3000
    clean = cleaned(series_site(columns={"heat": {"kind": "temperature"}}), frame)
    assert clean.record["heat"][30] == frame["heat"][[29, 31]].mean()
    assert clean.ledger["raw"].dropna().tolist() == [3000]
    frame.loc[31, "heat"] = 99
    again = cleaned(clean.site, frame)
    assert again.series.channels["heat"].signal[30] == clean.series.channels["heat"].signal[30]


def test_short_gaps_are_filled_long_ones_stay_and_neither_is_a_label():
    clean = cleaned(series_site(), log(100).drop(index=[20, 21, *range(50, 60)]))
    assert np.flatnonzero(clean.record["face"].isna()).tolist() == list(range(50, 60))
    assert np.isnan(labels(clean.series.channels["face"], 1)[[19, 20]]).all()
    assert len(clean.ledger.query("column == 'face'")) == 3


@pytest.mark.parametrize("columns", [{}, {"face": {"kind": "methane", "max": 4}}])
@pytest.mark.parametrize("step", ["30s", "5min"])
def test_a_lone_surge_is_never_cleaned_away(columns, step):
    frame = log(600)
    frame.loc[303, ["face", "corner"]] = 38.0
    record = cleaned(series_site({"step": step}, columns=columns), frame).record
    assert record["face"].max() == record.filter(like="corner").max().max() == 38.0


def test_a_row_holds_nothing_recorded_after_its_time():
    frame = log(600)
    record = cleaned(series_site({"step": "2min"}), frame).record
    expected = frame.set_index("time").resample("2min", closed="right", label="right")
    np.testing.assert_allclose(record["face"], expected["face"].max())
    np.testing.assert_allclose(record["air"], expected["air"].mean())


def test_shuffled_overlapping_files_give_the_same_record():
    site, frame = series_site(), log(200)
    parts = [frame[120:].sample(frac=1, random_state=0), frame[:150][::-1]]
    assert ingestion.clean(site, [from_frame(p, site) for p in parts]).record.equals(
        cleaned(site, frame).record
    )


def test_jitter_is_no_gap():
    frame = log(600)
    frame["time"] += pd.to_timedelta(np.random.default_rng(0).integers(-2, 3, 600), unit="s")
    clean = cleaned(series_site(), frame)
    assert clean.series.plan.step == 30 * 10**9
    assert clean.series.channels["face"].real.mean() > 0.99


def test_silence_is_a_gap_unless_the_site_says_that_values_hold():
    frame = log(100).drop(index=range(40, 70))
    assert cleaned(series_site(), frame).record["face"].isna().sum() == 30
    record = cleaned(series_site({"hold": "10min"}), frame).record
    assert (record["face"][40:60] == frame["face"][39]).all()
    assert record["face"].isna().sum() == 10


def test_statuses_mask_calibrations_and_keep_alarms():
    clean = cleaned(
        series_site(LONG), long_log(r10=(2.0, "调校"), r20=(1.62, "断电"), r30=(0, "断线"))
    )
    assert clean.record["face"][20] == 1.62
    assert clean.ledger.dropna(subset="raw")["reason"].tolist() == ["calibration", "fault"]
    assert clean.record["face"][30] > 0 and clean.record["face"][10] < 2


def test_an_unknown_status_is_not_guessed():
    with pytest.raises(InputError, match=r'line 11, column state: .*data.status.* "7"'):
        cleaned(series_site(LONG), long_log(r10=(2.0, "7")))


def test_a_replaced_sensor_continues_its_position():
    rows = long_log()
    rows.loc[:59, "code"] = ["001040"] * 40 + ["001077"] * 20
    site = series_site(LONG, columns={"face": {"codes": ["001040", "001077"]}})
    assert cleaned(site, rows).record["face"].tolist() == log(60)["face"].tolist()


def test_the_repeated_hour_needs_a_time_zone():
    frame = log(480)
    zoned = pd.date_range("2026-10-25 00:30", periods=480, freq="30s", tz="Europe/Warsaw")
    frame["time"] = zoned.strftime("%Y-%m-%d %H:%M:%S")
    with pytest.raises(InputError, match=r"data\.timezone"):
        cleaned(series_site(), frame)
    record = cleaned(series_site({"timezone": "Europe/Warsaw"}), frame).record
    assert record["time"].tolist() == zoned.tolist()
    assert record["face"].tolist() == frame["face"].tolist()


def test_a_mistyped_year_is_refused_at_once():
    frame = log(100)
    frame.loc[40, "time"] = pd.Timestamp("1926-03-02")
    with pytest.raises(InputError, match=r"1926-03-02.*line 41"):
        cleaned(series_site(), frame)


@pytest.mark.parametrize("row", [40, 99])
def test_a_row_dated_in_the_future_is_set_aside_and_named(row):
    frame = log(100)
    frame.loc[row, "time"] = pd.Timestamp("2126-03-02")
    job = cleaned(series_site(), frame)
    assert len(job.record) <= 100 and any(f"line {row + 1}: 2126" in note for note in job.notes)


def test_the_first_reading_after_an_outage_is_no_stray():
    frame = log(100)
    frame.loc[99, "time"] += pd.Timedelta(hours=5)
    assert cleaned(series_site(), frame).record["time"].iloc[-1] == frame["time"][99]
    by_sensor = series_site({"long": {"sensor": "variable", "value": "value"}})
    assert cleaned(by_sensor, frame.melt("time")).record["time"].iloc[-1] == frame["time"][99]


def test_the_bundled_log_says_that_it_is_simulated():
    site = sites.load("drainage")
    clean = ingestion.clean(site, ingestion.read(site))
    assert "SIMULATED" in clean.notes[0]
    assert len(clean.series.channels) == 10
    assert {"calibration", "impossible", "means no reading"} <= set(clean.ledger["reason"])
