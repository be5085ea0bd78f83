"""Firedamp's model for tables as a scikit-learn estimator, with no servers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from firedamp import learning
from firedamp.provenance import Provenance
from firedamp.schemas.site import SamplerName, Site
from firedamp.stored import Floats
from firedamp.tables.examples import table_examples
from firedamp.tables.model import TableModel


class EmissionRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Select factors with LASSO, tune with WOA and fit, as `firedamp train` does.

    Gaps are allowed, and a DataFrame may have text columns. The parameters are the keys of a site
    file's `[training]` section, with `random_state` for `seed`; `n_jobs` limits the cores used
    and never changes the result. `columns` is a site file's `[columns]` section, such as
    `{"depth": {"force": True, "direction": "increasing"}}`.

    After `fit`: `features_` (those selected), `best_params_`, `cv_rmse_` and `trials_`.

    >>> x = [[depth, depth % 7] for depth in range(400, 640, 10)]
    >>> model = EmissionRegressor(trials=10).fit(x, [row[0] / 100 for row in x])
    >>> model.predict([[700, 3]]).round(1)
    array([7.])
    >>> model.predict_interval([[500, 3], [700, 3]])["status"].tolist()
    ['ok', 'extrapolating']
    """

    def __init__(
        self,
        *,
        recipe: str = "default",
        sampler: SamplerName = "woa",
        trials: int | None = None,
        coverage: float = 0.9,
        columns: dict[str, dict[str, Any]] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.sampler = sampler
        self.trials = trials
        self.coverage = coverage
        self.columns = columns
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of one of the `groups` share a fold. Without them, near-twins do."""
        target = validate_data(self, y=y, y_numeric=True)
        x = self._frame(X, reset=True)
        if len(x) != len(target):
            raise ValueError(f"X has {len(x)} rows and y has {len(target)}.")
        if len(x) < 4:
            raise ValueError(f"Cross-validation needs 4 rows, but n_samples = {len(x)}.")
        if unknown := set(self.columns or ()) - set(x):
            raise ValueError(f"columns names {sorted(unknown)}, which X lacks.")
        training = {
            name: getattr(self, name) for name in ("recipe", "sampler", "trials", "coverage")
        }
        site = Site.model_validate(
            {
                "name": "estimator",
                "data": {"path": "", "target": ""},
                "columns": self.columns or {},
                "training": training | {"seed": self.random_state or 0},
            }
        )
        members = None if groups is None else pd.Series(np.asarray(groups))
        examples = table_examples(site, x, pd.Series(target, dtype=float), members)
        cores = self.n_jobs if (self.n_jobs or 0) > 0 else None
        selection = learning.select(examples, site.training, cores)
        tuning = learning.tune(selection)
        fit = learning.fit(selection, tuning)
        self.model_ = TableModel.calibrated(site, fit, Provenance())
        self.features_ = selection.final.selected
        self.best_params_, self.cv_rmse_, self.trials_ = (
            dict(tuning.params),
            tuning.cv_rmse,
            tuning.trials,
        )
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """A number for every row. `predict_interval` also says which of them not to trust."""
        check_is_fitted(self)
        return self.model_.best_guess(self._frame(X, reset=False))

    def predict_interval(self, X: ArrayLike, *, explain: bool = False) -> pd.DataFrame:
        """The columns of `firedamp predict`: `prediction`, `lower`, `upper` and `status`."""
        check_is_fitted(self)
        answers = self.model_.predict(self._frame(X, reset=False), explain=explain)
        return answers.set_axis(X.index) if isinstance(X, pd.DataFrame) else answers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        is_frame = isinstance(X, pd.DataFrame)
        if reset:
            kinds = X.infer_objects().dtypes if is_frame else []
            self._texts = [k for k, kind in enumerate(kinds) if kind.kind not in "biuf"]
        texts = {}
        if is_frame and self._texts:
            validate_data(self, X, reset=reset, skip_check_array=True)
            texts = {k: X.iloc[:, k].astype("str").array for k in self._texts}
            X = X.copy()
            for k in texts:
                X.isetitem(k, 0.0)
        values = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")
        frame = pd.DataFrame(values, copy=False)
        for k, text in texts.items():
            frame[k] = text
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in frame])
        return frame.set_axis(list(names), axis=1)
