import os
import signal
import time

import httpx
import psutil
import pytest

from support import SECRET, eventually, faces, log, write_site

pytestmark = pytest.mark.services


def flow_runs(addresses, flow):
    query = {"flows": {"name": {"any_": [flow]}}}
    return httpx.post(f"{addresses['prefect_api']}/flow_runs/filter", json=query).json()


def finished(addresses, flow):
    return [
        run for run in flow_runs(addresses, flow) if run["state_type"] in ("COMPLETED", "FAILED")
    ]


def test_a_schedule_fires_and_one_sites_failure_stops_no_other(user, messages):
    every_minute = '[retrain]\ncron = "* * * * *"\ntimezone = "Asia/Shanghai"'
    good = write_site(user.folder, "good", faces(), every_minute)
    bad = write_site(user.folder, "bad", faces().assign(Y=1.0), every_minute)
    with user.up(good, bad) as (process, addresses):
        eventually(
            lambda: (
                {"Promoted", "Failed"} <= {r["state_name"] for r in finished(addresses, "nightly")}
            )
        )
        assert user.json("status", "good")["champion"] == 1
        assert [(m["site"], m["kind"]) for m in messages] == [("bad", "retrain failed")]
        process.send_signal(signal.SIGINT)
        assert process.wait(90) == 0
    assert eventually(lambda: not user.processes(), 30)
    stored = [path for path in user.folder.rglob("*") if path.is_file() and "ui" not in path.parts]
    assert not [path for path in stored if SECRET.encode() in path.read_bytes()]


def test_the_servers_are_small_local_and_deaf_to_other_sites(user):
    with user.up() as (process, addresses):
        everyone = user.processes()
        assert sum(p.memory_info().rss for p in everyone) < 1.2e9
        listening = [
            c for p in everyone for c in p.net_connections() if c.status == psutil.CONN_LISTEN
        ]
        assert {c.laddr.ip for c in listening} == {"127.0.0.1"}
        for server, path in (
            ("prefect", "/api/flows/"),
            ("mlflow", "/api/2.0/mlflow/experiments/create"),
        ):
            for headers, allowed in (
                ({"origin": "http://127.0.0.1:1"}, False),
                ({"origin": "null"}, False),
                ({"host": "rebound.example", "origin": "http://rebound.example"}, False),
                ({"origin": addresses[server]}, True),
            ):
                answer = httpx.post(
                    addresses[server] + path, json={"name": "probe"}, headers=headers
                )
                assert answer.is_success == allowed

        assert "already running" in user.run("up", status=2).stderr
        user.run("train", "--trials", 2)
        assert len(finished(addresses, "train")) == 1
        process.kill()
        assert eventually(lambda: not user.processes(), 30)
    assert user.json("train", "--trials", 2)["version"] == 2


def test_after_downtime_it_runs_once(user):
    site = write_site(user.folder, "east", faces(), '[retrain]\ncron = "0 2 1 1 *"')
    with user.up(site) as (process, addresses):
        api = addresses["prefect_api"]
        nightly = httpx.get(f"{api}/deployments/name/nightly/east").json()["id"]
        eventually((user.home / "served/east").exists)
        assert not finished(addresses, "nightly")
        # Three runs fall due while the machine is down.
        process.send_signal(signal.SIGSTOP)
        for day in "123":
            state = {
                "type": "SCHEDULED",
                "state_details": {"scheduled_time": f"2026-01-0{day}T02:00:00Z"},
            }
            httpx.post(
                f"{api}/deployments/{nightly}/create_flow_run", json={"state": state}
            ).raise_for_status()
        process.kill()
    os.utime(user.home / "served/east", (time.time() - 3 * 366 * 86400,) * 2)
    with user.up() as (_, addresses):
        eventually(lambda: finished(addresses, "nightly"))
        started = [run for run in flow_runs(addresses, "nightly") if run["start_time"]]
        assert [run["state_name"] for run in started] == ["Promoted"]


def test_a_series_is_scored_on_schedule(user, messages):
    site = write_site(user.folder, "old", log(), '[forecast]\nhorizons = ["3min"]\nevery = "20s"')
    user.run("train", site)
    with user.up() as (_, addresses):
        eventually(lambda: len(finished(addresses, "score")) >= 2)
    assert [message["kind"] for message in messages] == ["no forecast"]
    assert user.json("why", "old")["answers"][0]["status"] == "unknown"
