import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import mlflow
import numpy as np
import pandas as pd
import pytest
from prefect import get_client

from firedamp import flows, models
from firedamp.report.text import markdown
from firedamp.schemas.errors import InputError
from firedamp.tracking import registry, store
from support import eventually, faces, log, write_site


def artifacts(run_id):
    return Path(urlsplit(store.client().get_run(run_id).info.artifact_uri).path)


def pyfunc(site, version):
    source = store.client().get_model_version_download_uri(site, str(version))
    return mlflow.pyfunc.load_model(source)


@pytest.fixture(scope="module")
def trained(own_home):
    return flows.train(trials=40)


def test_the_run_holds_everything(trained):
    run, folder = store.client().get_run(trained.run_id), artifacts(trained.run_id)
    assert run.info.status == "FINISHED"
    assert run.inputs.dataset_inputs[0].dataset.digest == run.data.params["data_sha256"][:32]
    assert run.data.metrics["rmse"] == trained.metrics["rmse"] < run.data.metrics["cv_rmse"]
    assert {"mae", "r2", "mape", "bias", "coverage", "baseline_rmse"} < set(run.data.metrics)
    assert json.loads((folder / "site.json").read_text())["training"]["trials"] == 40
    assert len(pd.read_parquet(folder / "data/snapshot.parquet")) == 30
    assert (
        pd.read_csv(folder / "lasso.csv").query("selected")["factor"].tolist() == trained.features
    )

    trials = pd.read_csv(folder / "trials.csv")
    assert len(trials) == trained.trials == 40
    assert (trials["cv_rmse"].isna() == (trials["state"] == "cut short")).all()
    curve = store.client().get_metric_history(trained.run_id, "trial_rmse")
    assert (
        sorted(point.step for point in curve) == trials.dropna(subset="cv_rmse")["trial"].tolist()
    )
    children = store.client().search_runs([run.info.experiment_id], "tags.kind = 'trial'")
    assert min(child.data.metrics["cv_rmse"] for child in children) == pytest.approx(
        trials["cv_rmse"].min()
    )


def test_each_step_shows_in_prefect(trained):
    steps = {
        "ingest",
        "validate",
        "clean",
        "select",
        "tune",
        "train",
        "evaluate",
        "register",
        "gate",
    }
    with get_client(sync_client=True) as prefect:

        def done():
            return {
                t.name.rpartition("-")[0]
                for t in prefect.read_task_runs()
                if t.state.is_completed()
            }

        assert eventually(lambda: steps <= done(), 30)


def test_the_first_version_is_champion_and_the_next_challenges(trained):
    second = flows.train(recipe="ridge")
    assert (trained.alias, second.verdict) == ("champion", "cannot tell")
    assert registry.aliases("qianjiaying") == {"champion": 1, "challenger": 2}
    assert registry.details("qianjiaying", 2).tags["gate"] == "cannot tell"


def test_the_pyfunc_takes_the_users_own_file_and_holds_no_pickle(trained):
    frame = pd.read_csv(Path(flows.__file__).parents[1] / "conf/qianjiaying.csv")
    loaded, (model, _) = pyfunc("qianjiaying", 1), registry.load("qianjiaying", 1)
    expected = models.predict(model, models.read(model, frame))
    pd.testing.assert_frame_equal(loaded.predict(frame), expected)
    assert loaded.predict(frame.assign(depth=np.nan))["status"].eq("degraded").all()
    assert len(loaded.predict(loaded.input_example)) == 30
    assert not [
        p for p in store.artifact_root().rglob("*") if p.suffix in (".pkl", ".pickle", ".joblib")
    ]


def test_a_series_goes_through_the_same_flow(tmp_path):
    trained = flows.train(write_site(tmp_path, "log", log(), "[forecast]\nlimit = 1.0"))
    assert list(trained.horizons) == ["3min", "10min"]
    assert {"auc", "crossings_caught", "false_warnings_per_day"} < set(trained.metrics)
    newest = pyfunc("log", 1).predict(pd.read_csv(tmp_path / "log.csv"), params={"latest": True})
    assert newest["time"].tolist() == [log()["time"].iloc[-1]] * 2
    assert "Which sensors matter" in Path(trained.report).read_text()


def test_users_names_stay_text(tmp_path):
    names = {"depth": "埋深[m]", "gas": "<script>alert(1)</script>", "dip": "=倾角(°),%"}
    trained = flows.train(write_site(tmp_path, "回采 1", faces().rename(columns=names)))
    page = Path(trained.report).read_text()
    assert "埋深[m]" in page and "&lt;script&gt;" in page and "<script" not in page
    assert "<script" not in store.client().get_run(trained.run_id).data.tags["mlflow.note.content"]
    assert "'=倾角" in (artifacts(trained.run_id) / "lasso.csv").read_text(encoding="utf-8-sig")
    assert markdown("[a](b) *c*") == r"\[a\](b) \*c\*"


def test_bad_data_is_not_retried_and_registers_nothing(tmp_path):
    with pytest.raises(InputError, match="constant"):
        flows.train(write_site(tmp_path, "flat", faces().assign(Y=1.0)))
    assert registry.aliases("flat") == {}
    experiment = store.client().get_experiment_by_name("flat").experiment_id
    assert [run.info.status for run in store.client().search_runs([experiment])] == ["FAILED"]


def test_a_deleted_experiment_comes_back(tmp_path):
    site = write_site(tmp_path, "gone", faces())
    flows.train(site)
    store.client().delete_experiment(store.client().get_experiment_by_name("gone").experiment_id)
    assert flows.train(site).version == 2


def test_a_copied_home_loads_its_models_and_writes_only_to_itself(
    trained, own_home, tmp_path, monkeypatch
):
    shutil.copytree(own_home, copy := tmp_path / "restored copy")
    before = sorted((own_home / "artifacts").rglob("*"))
    monkeypatch.setenv("FIREDAMP_HOME", str(copy))
    assert (
        store.client().get_model_version_download_uri("qianjiaying", "1").startswith(copy.as_uri())
    )
    assert flows.train(recipe="ridge").champion == registry.load("qianjiaying")[1] == 1
    assert sorted((own_home / "artifacts").rglob("*")) == before


def test_a_store_of_another_mlflow_release_is_copied_before_it_is_migrated(
    trained, own_home, tmp_path, monkeypatch
):
    shutil.copytree(own_home, copy := tmp_path / "older")
    (copy / "mlflow.version").write_text("3.1")
    monkeypatch.setenv("FIREDAMP_HOME", str(copy))
    assert registry.load("qianjiaying")[1] == 1
    assert (copy / "mlflow.3.1.backup").read_bytes() == (own_home / "mlflow.db").read_bytes()
