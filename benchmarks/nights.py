"""The gate: its error rates in simulation, and a replay of the longwall in six-hour nights."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.common import FIREDAMP, scratch, series_site
from firedamp.evaluation.bootstrap import time_blocks
from firedamp.evaluation.gate import judge

NIGHT = 720
FAULTS = {7: "corrupt", 9: "missing", 11: "scrambled"}


def share_promoted(rows: int, memory: float, scale: float, repeats: int) -> float:
    """Errors are half common to both models and, with `memory`, persist from step to step."""
    rng, wins = np.random.default_rng(0), 0
    blocks = time_blocks(np.arange(rows), 6) if memory else np.arange(rows)
    for _ in range(repeats):
        common, ours, theirs = lfilter(
            [((1 - memory**2) / 2) ** 0.5], [1, -memory], rng.normal(size=(3, rows))
        )
        wins += (
            judge(answers(scale * (common + ours)), answers(common + theirs), blocks, 0.9).result
            == "better"
        )
    return wins / repeats


def answers(error: np.ndarray, half: float = 1.645) -> pd.DataFrame:
    bounds = {"lower": error - half, "upper": error + half}
    return pd.DataFrame({"horizon": "", "actual": 0.0, "prediction": error, **bounds})


def main(data: Path | None) -> None:
    for rows, memory in ((10, 0), (25, 0), (50, 0), (NIGHT, 0.9)):
        equal, better = (share_promoted(rows, memory, scale, 2000) for scale in (1, 0.5))
        print(
            f"{rows} rows, autocorrelation {memory}: equal promoted {equal:.1%}, "
            f"half the error {better:.1%}",
            flush=True,
        )
    if data:
        _replay(pd.read_csv(data / "longwall-methane.csv"))


def _replay(log: pd.DataFrame) -> None:
    """Each faulty export is sent again, mended, with the next night's."""
    with scratch() as folder:
        site = series_site(
            folder, "replay", "night-*.csv", "MM116", more='[retrain]\npromotion = "auto"\n'
        )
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
