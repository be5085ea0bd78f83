import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xgboost import XGBRegressor

from firedamp.evaluation.metrics import rmse
from firedamp.modelling.bins import binned, cuts
from firedamp.modelling.regressors import Residuals, trees

NUMBERS = st.integers(-30, 30) | st.integers(-(10**9), 10**9)


@settings(derandomize=True, deadline=None)
@given(st.lists(NUMBERS, min_size=1, max_size=200), st.integers(1, 40))
def test_every_cut_that_can_be_made_separates_values(numbers, most):
    values = np.unique(numbers)
    found = cuts(np.array(numbers, dtype=float), most)
    assert len(found) == min(most, len(values) - 1)
    assert set(found) <= set((values[1:] + values[:-1]) / 2)
    assert (np.diff(found) >= 0).all()


@pytest.mark.parametrize("crowd", [[1e9], [0.0] * 5000])
def test_an_outlier_or_a_common_value_takes_one_cut(crowd):
    found = cuts(np.concatenate([np.linspace(1, 2, 1000), crowd]), 20)
    inside = found[(found > 1) & (found < 2)]
    assert len(inside) == 19
    np.testing.assert_allclose(np.diff(inside), 1 / 19, atol=0.002)


def test_xgboost_splits_at_those_cuts():
    rng = np.random.default_rng(0)
    z = np.column_stack([rng.lognormal(size=500), rng.integers(3, size=500), np.zeros(500)])
    starts, edges = binned(z, 16).get_quantile_cut()
    for column, theirs in zip(z.T, np.split(edges, starts[1:-1]), strict=True):
        np.testing.assert_allclose(theirs[1:-1], cuts(column, 15), rtol=1e-6)


@pytest.mark.parametrize("rows", [400, 5000])
def test_the_highest_values_are_fitted_as_well_as_by_exact_splits(rows):
    z = np.random.default_rng(0).exponential(size=(rows, 3))
    y, params = z[:, 0] ** 2, {"n_estimators": 60, "learning_rate": 0.2, "max_depth": 3}
    highest = np.argsort(y)[-rows // 100 :]
    ours = trees(Residuals(z, y, None, np.zeros(3), 0), params)(z[highest])
    exact = XGBRegressor(**params, tree_method="exact", n_jobs=1).fit(z, y).predict(z[highest])
    assert rmse(y[highest] - ours) < rmse(y[highest] - exact) + 0.03 * y[highest].mean()
