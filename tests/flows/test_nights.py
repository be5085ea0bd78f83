import os
import socket
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from prefect import flow

from firedamp import flows
from firedamp.schemas.errors import InputError
from firedamp.tasks.step import retried
from firedamp.tracking import promotion, registry, store
from firedamp.watch import record
from firedamp.watch.alerts import alert
from firedamp.watch.status import status_of
from support import SECRET, faces, log, write_site

AUTO = '[retrain]\npromotion = "auto"\n'


def improvable(folder, name, more):
    """A site with a poor champion, and new rows on which the default recipe clearly wins."""
    flows.train(write_site(folder, name, faces(200)[:60], more), recipe="pca-svm")
    return write_site(folder, name, faces(200)[:140], more)


def test_by_default_a_person_promotes(tmp_path):
    site = improvable(tmp_path, "manual", "")
    result = flows.retrain(site)
    assert (result.outcome, result.version) == ("challenger", 2)
    status = status_of("manual")
    assert (status.champion, status.challenger, status.verdict) == (1, 2, "better")
    assert flows.retrain("manual").outcome == "skipped"
    promotion.promote("manual", 2, "Checked.")
    assert registry.aliases("manual") == {"champion": 2}


def test_a_rollback_is_not_undone_by_the_next_night(tmp_path):
    site = improvable(tmp_path, "auto", AUTO)
    assert flows.retrain(site).outcome == "promoted"
    assert promotion.rollback("auto", "Doubts.").version == 1
    with pytest.raises(InputError, match="no earlier champion"):
        promotion.rollback("auto", "")

    result = flows.retrain(write_site(tmp_path, "auto", faces(200), AUTO))
    assert result.outcome == "challenger" and "waits for a person" in result.reason
    store.client().set_registered_model_alias("auto", "champion", "3")
    assert [
        (c.action, c.version, c.who == "someone in MLflow") for c in promotion.history("auto")
    ] == [
        ("promoted", 1, False),
        ("promoted", 2, False),
        ("rolled back", 1, False),
        ("promoted", 3, True),
    ]
    assert not status_of("auto").promotion_on_hold
    assert "changed during the run" in promotion.promote_if_still("auto", 2, 1, "")

    store.client().delete_model_version("auto", "3")
    with pytest.raises(InputError, match="no champion"):
        registry.load("auto")
    assert promotion.rollback("auto", "").version == 1


def test_stale_data_is_reported_once(tmp_path, messages):
    site = write_site(tmp_path, "old", faces(), '[retrain]\nmax_age = "2d"')
    assert not flows.retrain(site).stale
    os.utime(tmp_path / "old.csv", (1.7e9, 1.7e9))
    assert [(r.outcome, r.stale) for r in (flows.retrain(site), flows.retrain(site))] == [
        ("skipped", True)
    ] * 2
    assert [message["kind"] for message in messages] == ["stale data"]


def test_bad_nights_promote_nothing_and_are_each_reported(tmp_path, messages):
    start = datetime.now() - timedelta(hours=30)
    whole = log(3600, start=start.replace(microsecond=0))
    nights = [whole[k : k + 720] for k in range(0, 3600, 720)]
    more = AUTO + 'max_age = "15h"\n[forecast]\nhorizons = ["3min"]\nlimit = 1.0'
    site = write_site(tmp_path, "replay", pd.concat(nights[:2]), more)
    assert flows.retrain(site).outcome == "promoted"
    assert flows.retrain(site).outcome == "skipped"

    (tmp_path / "replay-3.csv").write_bytes(np.random.default_rng(0).bytes(9000))
    with pytest.raises(InputError, match=r"replay-3\.csv"):
        flows.retrain(site)
    scrambled = nights[2].assign(face=np.random.default_rng(0).permutation(nights[2]["face"]))
    scrambled.to_csv(tmp_path / "replay-3.csv", index=False)
    assert flows.retrain(site).outcome == "rejected"
    assert registry.aliases("replay")["champion"] == 1
    assert [message["kind"] for message in messages] == ["stale data", "retrain failed", "rejected"]


def test_scoring_warns_once_an_episode_and_keeps_what_it_said(tmp_path, messages):
    def save(minutes_ago, last):
        frame = log(
            start=(datetime.now() - timedelta(minutes=minutes_ago + 749.5)).replace(microsecond=0)
        )
        frame.loc[1499, "face"] = last
        return write_site(tmp_path, "live", frame, '[forecast]\nhorizons = ["3min"]\nlimit = 2.0')

    flows.train(site := save(0, 2.1))
    assert flows.score(site)["warning"].all() and flows.score(site)["warning"].all()
    then = datetime.now(UTC)
    late = flows.score(save(30, 0.5))
    assert late["status"].tolist() == ["unknown"] and late["prediction"].isna().all()
    assert [message["kind"] for message in messages] == ["warning", "no forecast"]
    assert all(word in messages[0]["text"] for word in ("face", "3min", "limit of 2", "old"))

    kept = record.standing_at("live", then)
    assert (kept.version, kept.inputs["face"].iloc[-1]) == (1, 2.1)
    assert kept.answers["warning"].all() and "contribution_corner" in kept.answers


def test_an_undelivered_message_is_sent_again_and_its_address_is_never_logged(
    messages, monkeypatch, caplog
):
    with monkeypatch.context() as patch, socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        patch.setenv("FIREDAMP_WEBHOOK", f"http://127.0.0.1:{unused.getsockname()[1]}/{SECRET}")
        assert not alert("site", "kind", "text")
    assert alert("site", "kind", "text") and alert("site", "kind", "text")
    assert len(messages) == 1
    assert "could not be reached" in caplog.text and SECRET not in caplog.text


@pytest.mark.parametrize(("error", "attempts"), [(OSError, 2), (InputError, 1)])
def test_passing_faults_are_retried_and_bad_data_is_not(error, attempts):
    calls = []

    @retried
    def flaky():
        calls.append(None)
        if len(calls) == 1:
            raise error("once")

    assert flow(lambda: flaky(), name="flaky")(return_state=True).is_completed() == (
        error is OSError
    )
    assert len(calls) == attempts
