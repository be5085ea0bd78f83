import os

import pytest
from hypothesis import settings

from support import User, webhook

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "FIREDAMP_WEBHOOK", "FIREDAMP_DASK"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("FIREDAMP_HOME", str(tmp_path / "home"))


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.fixture
def messages(monkeypatch, user):
    """What Firedamp has sent to its webhook, from this process or from the user's."""
    with webhook() as (address, received):
        monkeypatch.setenv("FIREDAMP_WEBHOOK", address)
        user.extra["FIREDAMP_WEBHOOK"] = address
        yield received
