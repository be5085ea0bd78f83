"""Failing sensors and gaps on the longwall, and bounds on skewed tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.mines import Nights
from firedamp import EmissionRegressor
from firedamp.evaluation.metrics import rmse
from firedamp.schemas.site import Site

HORIZONS = {"3min": 6, "10min": 20}


def main(data: Path | None) -> None:
    for rows in (60, 300):
        _skewed(rows)
    if data:
        _longwall(pd.read_csv(data / "longwall-methane.csv"))


def skewed(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Emission with a lognormal error, so that its scatter grows with its level."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(0, 1, (rows, 4)), columns=list("abcd"))
    return x, np.exp(1 + 1.5 * x["a"] + x["b"] + 0.25 * rng.normal(size=rows))


def _skewed(rows: int) -> None:
    found = []
    for seed in range(5):
        x, y = skewed(4000, 100 + seed)
        model = EmissionRegressor(n_jobs=-1).fit(*skewed(rows, seed))
        answers, gassiest = model.predict_interval(x), (1.5 * x["a"] + x["b"]).rank(pct=True) > 0.8
        covered, above = y.between(answers["lower"], answers["upper"]), y > answers["upper"]
        found.append([covered.mean(), covered[gassiest].mean(), above[gassiest].mean()])
    text = "covered {:.1%}; of the gassiest fifth {:.1%}, with {:.1%} above upper"
    print(f"skewed tables of {rows} rows:", text.format(*np.mean(found, axis=0)), flush=True)


def _longwall(log: pd.DataFrame) -> None:
    cut, reading = int(0.7 * len(log)), log["MM116"]
    site = {"name": "bench", "data": {"path": "", "target": "MM116", "time": "time"}}
    kinds = {"MM116": "methane", "MM31": "methane", "AS038": "air_speed"}
    site |= {"forecast": {"limit": 1.0}, "columns": {n: {"kind": k} for n, k in kinds.items()}}
    (nights := Nights(Site.model_validate(site))).run(log[:cut])

    def answers(frame: pd.DataFrame, horizon: str, of: Nights = nights) -> pd.DataFrame:
        return of.answers(frame).query("horizon == @horizon").reset_index(drop=True)

    gaps = np.arange(cut + 100, len(log) - 50, 150)
    holed = log.drop(index=(gaps[:, None] - np.arange(1, 11)).ravel())
    after = (gaps[:, None] + np.arange(10)).ravel()
    for horizon, steps in HORIZONS.items():
        actual, whole, cut_off = (
            reading.rolling(steps).max().shift(-steps),
            answers(log, horizon),
            answers(holed, horizon),
        )
        covered = [actual.between(each["lower"], each["upper"]) for each in (whole, cut_off)]
        widths = (cut_off["upper"] - cut_off["lower"]) / (whole["upper"] - whole["lower"])
        print(
            f"{horizon}: RMSE {rmse((actual - whole['prediction'])[cut:-steps]):.4f}, covered "
            f"{covered[0][cut:-steps].mean():.1%}, not ok {(whole['status'] != 'ok').mean():.1%}. "
            f"In the five minutes after a gap: covered {covered[1][after].mean():.1%}, with bounds "
            f"typically {widths[after].median():.1f} times as wide, and "
            f"{widths[after].min():.2f} at least",
            flush=True,
        )

    rows, noise = np.arange(len(log)), np.random.default_rng(0).choice([0, 0.1], len(log))
    faults = {
        "stuck at 0.5": np.full(len(log), 0.5),
        "stuck, with a flicker every 20 minutes": np.where(rows % 40, 0.5, 0.6),
        "covered, reading a quarter of the gas": (reading / 4).round(1),
        "covered, and noisy": 0.2 + noise,
    }
    spell = log.assign(MM116=reading.mask((rows >= 3000) & (rows < 5000), 0.5))
    (retrained := Nights(nights.site)).run(spell[:cut])
    cases = [(name, values, nights) for name, values in faults.items()]
    cases.append(("stuck, after training on 17 stuck hours", faults["stuck at 0.5"], retrained))
    starts = [s for s in range(cut, len(log) - 300, 100) if log["PD"][s : s + 180].mean() > 0.5]
    for name, values, model in cases:
        minutes = []
        for start in starts:
            frame = log.assign(MM116=np.where(rows < start, reading, values))[
                start - 600 : start + 300
            ]
            doubted = np.append((answers(frame, "3min", model)["status"] != "ok")[600:], True)
            minutes.append(doubted.argmax() / 2)
        print(
            f"{name}, from {len(starts)} moments of production: typically doubted after "
            f"{np.median(minutes):.0f} min, and at worst {max(minutes):.0f}"
        )
