import pytest

from firedamp.flows.running import connected


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    """One home and one embedded Prefect server for a whole module."""
    home = tmp_path_factory.mktemp("flows") / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIREDAMP_HOME", str(home))
        with connected():
            yield home


@pytest.fixture(autouse=True)
def in_that_home(own_home):
    pass
