import sys
import tarfile

import pytest

from support import ROOT


@pytest.fixture
def old_home(user):
    """The home that release 0.2.0 wrote: `faces` has three versions, and was rolled back."""
    with tarfile.open(ROOT / "tests/stored/home-0.2.0.tar.xz") as archive:
        archive.extractall(user.folder, filter="data")


@pytest.fixture
def collect_garbage(user):
    """Run the real `mlflow gc` on the user's home."""

    def run():
        uri = f"sqlite:///{user.home / 'mlflow.db'}"
        words = ("-m", "mlflow", "gc", "--backend-store-uri", uri, "--tracking-uri", uri)
        return user.run(*words, program=sys.executable).stdout

    return run
