import doctest
import subprocess
import sys

import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from firedamp import EmissionRegressor, estimator
from support import faces


@parametrize_with_checks([EmissionRegressor(trials=2, n_jobs=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_its_example():
    results = doctest.testmod(estimator)
    assert results.attempted and not results.failed


def test_gaps_and_text_are_ordinary():
    table = faces(80).assign(seam=["upper", "lower"] * 40).set_axis(range(100, 180))
    y = table.pop("Y") + 3 * (table["seam"] == "lower")
    table.loc[105, "gas"] = np.nan
    model = EmissionRegressor(trials=3).fit(table, y)
    assert model.score(table, y) > 0.98
    assert model.predict_interval(table).loc[105, "status"] == "degraded"


def test_the_sampler_and_the_estimator_load_no_servers():
    code = (
        "import sys; from firedamp import WOASampler; assert 'xgboost' not in sys.modules;"
        "from firedamp import EmissionRegressor; assert not {'mlflow', "
        "'prefect'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
