"""The gate: how often it promotes another recipe, and a replay of the longwall with bad nights."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.common import FIREDAMP, scratch, series_site, table_site
from benchmarks.mines import Nights, faces
from firedamp.evaluation.bootstrap import time_blocks
from firedamp.evaluation.evidence import Evidence
from firedamp.schemas.site import Retrain

NIGHT = 720
FAULTS = {7: "corrupt", 9: "missing", 11: "scrambled"}


def nights_to_promotion(
    rows: int, memory: float, scale: float, seed: int, nights: int = 100
) -> float:
    """Errors are half common to both models and, with `memory`, persist from step to step."""
    noise = np.random.default_rng(seed).normal(size=(3, nights * rows))
    common, ours, theirs = lfilter([((1 - memory**2) / 2) ** 0.5], [1, -memory], noise)
    errors = np.array([scale * (common + ours), common + theirs]).reshape(2, nights, rows)
    blocks, evidence = time_blocks(np.arange(rows), 6) if memory else np.arange(rows), Evidence()
    for night in range(nights):
        evidence = evidence.plus(*map(pd.Series, errors[:, night]), blocks)
        if evidence.is_clear:
            return night + 1
    return np.inf


def main(data: Path | None) -> None:
    for rows, memory in ((2, 0), (25, 0), (NIGHT, 0.9)):
        equal, better = (
            np.array([nights_to_promotion(rows, memory, scale, seed) for seed in range(500)])
            for scale in (1, 0.5)
        )
        print(
            f"{rows} rows a night, autocorrelation {memory}: an equal recipe is promoted in "
            f"{np.isfinite(equal).mean():.1%} of runs, and one with half the error in "
            f"{np.isfinite(better).mean():.1%}, typically on night {np.median(better):.0f}",
            flush=True,
        )
    promoted = [_two_real_recipes(seed) for seed in range(3)]
    print(f"lasso against a ridge champion, 100 nights: promoted in {sum(promoted)} of 3 runs")
    if data:
        _replay(pd.read_csv(data / "longwall-methane.csv"))


def _two_real_recipes(seed: int) -> bool:
    table, nights = faces(400, seed), Nights(table_site(recipe="ridge"))
    nights.run(table[:200])
    nights.site = table_site(recipe="lasso").replace(retrain=Retrain(promotion="auto"))
    for rows in range(202, 401, 2):
        nights.run(table[:rows])
    return "promoted" in nights.outcomes


def _replay(log: pd.DataFrame) -> None:
    """Each faulty export is sent again, mended, with the next night's."""
    with scratch() as folder:
        site = series_site(folder, "replay", "night-*.csv", "MM116")
        for night in range(2, len(log) // NIGHT + 1):
            for number in range(night):
                log[number * NIGHT : (number + 1) * NIGHT].to_csv(
                    path := folder / f"night-{number:02}.csv", index=False
                )
            if (fault := FAULTS.get(night, "")) == "corrupt":
                path.write_bytes(path.read_bytes()[:9000] + np.random.default_rng(0).bytes(9000))
            elif fault == "missing":
                path.unlink()
            elif fault == "scrambled":
                rows = pd.read_csv(path)
                rows.assign(MM116=np.random.default_rng(0).permutation(rows["MM116"])).to_csv(
                    path, index=False
                )
            done = subprocess.run(
                [FIREDAMP, "retrain", site, "--json"], capture_output=True, text=True
            )
            said = (
                json.loads(done.stdout)
                if done.stdout
                else {"outcome": f"exit {done.returncode}", "reason": done.stderr.splitlines()[-1]}
            )
            print(f"night {night} {fault}: {said['outcome']}. {said['reason'][:150]}", flush=True)
