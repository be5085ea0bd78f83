"""Firedamp and its models, away from the checkout."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pandas as pd
import psutil
import pytest

from support import ROOT, User, eventually, faces, log, write_site

pytestmark = pytest.mark.services
UV = Path(sys.executable).with_name("uv")


def environment(folder, *requirements):
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, folder], check=True)
    install = [
        UV,
        "pip",
        "install",
        "-q",
        "--python",
        folder / "bin/python",
        "-c",
        ROOT / "requirements.txt",
    ]
    subprocess.run([*install, *requirements], check=True)
    return folder / "bin"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("elsewhere"))
    curved = faces(120).assign(seam=["a", "b"] * 60, Y=lambda t: t["Y"] + 3 * (t["dip"] > 12))
    user.run("train", write_site(user.folder, "table", curved))
    user.run("train", write_site(user.folder, "log", log(), "[forecast]\nlimit = 1.0"))
    user.extra["MLFLOW_TRACKING_URI"] = f"sqlite:///{user.home / 'mlflow.db'}"
    return user


def ours(user, site, *options):
    return pd.read_csv(io.StringIO(user.run("predict", site, f"{site}.csv", *options).stdout))


def test_a_model_needs_only_its_stated_requirements(trained, tmp_path):
    stored = Path(urlsplit(trained.mlflow().get_model_version_download_uri("table", "1")).path)
    python = environment(tmp_path / "env", "-r", stored / "requirements.txt") / "python"
    code = (
        "import importlib.util, sys, mlflow, pandas; "
        "assert not importlib.util.find_spec('firedamp');"
        "model = mlflow.pyfunc.load_model(f'models:/{sys.argv[1]}@champion');"
        "print(model.predict(pandas.read_csv(sys.argv[1] + '.csv')).to_csv(index=False))"
    )
    for site in ("table", "log"):
        theirs = pd.read_csv(io.StringIO(trained.run("-c", code, site, program=python).stdout))
        pd.testing.assert_frame_equal(theirs, ours(trained, site))


@pytest.mark.parametrize("site", ["table", "log"])
def test_mlflow_serves_the_champion(trained, site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    bin_folder = Path(sys.executable).parent
    trained.extra["PATH"] = f"{bin_folder}:/usr/bin:/bin"
    words = (
        "models",
        "serve",
        "-m",
        f"models:/{site}@champion",
        "--env-manager",
        "local",
        "-p",
        port,
    )
    server = trained.start(
        *words, program=bin_folder / "mlflow", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )

    def ask(frame, **params):
        body = {"dataframe_records": json.loads(frame.to_json(orient="records")), "params": params}
        answer = httpx.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=120)
        assert answer.is_success, answer.text
        return pd.DataFrame(answer.json()["predictions"])

    try:
        eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        frame = pd.read_csv(trained.folder / f"{site}.csv")
        if site == "table":
            pd.testing.assert_frame_equal(ask(frame), ours(trained, site))
            assert set(ask(frame.assign(recovery=95))["status"]) == {"unknown"}
        else:
            expected = ours(trained, site, "--latest").drop(columns="time")
            pd.testing.assert_frame_equal(ask(frame, latest=True).drop(columns="time"), expected)
            assert set(ask(frame.assign(face=None), latest=True)["status"]) == {"unknown"}
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.wait()


def test_the_wheel_holds_the_tree_and_trains_from_any_folder(user, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in ("src", "flows", "tasks", "schemas", "conf"):
        # As in a checkout without symlinks.
        leave = shutil.ignore_patterns(
            "__pycache__", "*.egg-info", "flows", "tasks", "schemas", "conf"
        )
        shutil.copytree(ROOT / name, source / name, ignore=leave)
    subprocess.run([UV, "build", "-q", "--wheel", source, "-o", tmp_path], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name}
    tree = [
        Path(folder, name)
        for folder, _, names in os.walk(ROOT / "src/firedamp", followlinks=True)
        for name in names
    ]
    assert packed == {str(path.relative_to(ROOT / "src")) for path in tree if path.suffix != ".pyc"}

    scripts = environment(tmp_path / "env", wheel)
    assert (
        "Version 1 of qianjiaying"
        in user.run("train", "--trials", 3, program=scripts / "firedamp").stdout
    )
    subprocess.run(
        [
            UV,
            "pip",
            "install",
            "-q",
            "--python",
            scripts / "python",
            "--reinstall-package",
            "firedamp",
            f"git+{ROOT.as_uri()}",
        ],
        check=True,
    )
    assert (
        "Version 2 of qianjiaying"
        in user.run("train", "--trials", 3, program=scripts / "firedamp").stdout
    )
