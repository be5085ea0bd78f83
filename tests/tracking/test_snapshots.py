import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import pandas as pd
import psutil
import pytest

import firedamp
from firedamp.inputs.reader import from_frame
from firedamp.schemas.errors import InputError
from firedamp.tracking import packaging, promotion, registry, runs, store, training
from support import cleaned, eventually, log, model_of, series_site


def test_the_rows_of_a_version_of_0_2_0_last_as_long_as_its_run(user, old_home, collect_garbage):
    given = pd.read_csv(user.home / "faces.csv")
    assert firedamp.load_data("faces", 3)["Y"].tolist() == given["Y"].tolist()
    assert "reason" in firedamp.load_data("log", ledger=True)
    store.client().delete_run(registry.details("faces", 3).run_id)
    collect_garbage()
    with pytest.raises(InputError, match="went with its run"):
        firedamp.load_data("faces", 3)


@pytest.mark.services
def test_through_a_server_that_keeps_the_artifacts(user, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address := f"http://127.0.0.1:{port}")
    user.extra["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    words = f"-m mlflow server --backend-store-uri sqlite:///server.db --workers 1 --port {port}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = user.start(*words.split(), program=sys.executable, **quiet)

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"{address}/health").is_success

    try:
        eventually(is_up)
        whole, site = log(), series_site()
        model = model_of(site, whole)
        for rows in (1000, 1500):
            run, job = runs.start(runs.experiment("log", ""), "", {}), cleaned(site, whole[:rows])
            training.log_data(run, job, "0" * 64)
            model_id = packaging.log_model(run, model, [from_frame(whole, site)], {}, {})
            promotion.enter("log", registry.register("log", "", run.id, model_id, {}))
        promotion.promote("log", 2, "Checked.")
        assert [change.version for change in promotion.history("log")] == [1, 2]
        pd.testing.assert_frame_equal(firedamp.load_data("log"), job.record)
        assert len(firedamp.load_data("log", 1)) == 1000
        stored = user.folder.glob("mlartifacts/*/snapshots/*.parquet")
        assert sorted(len(pd.read_parquet(part)) for part in stored) == [0, 500, 1000]
    finally:
        for process in (*psutil.Process(server.pid).children(recursive=True), server):
            process.kill()
        server.wait()
