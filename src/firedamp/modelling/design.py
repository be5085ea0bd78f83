"""All that is fitted once per fold and not per trial: scaling, LASSO, PCA and the anchor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from firedamp.core.stored import Flags, Floats
from firedamp.modelling import lasso, linear
from firedamp.modelling.encoding import Encoder
from firedamp.modelling.examples import Examples, Split
from firedamp.modelling.linear import Sample
from firedamp.modelling.parts import Line, Reduction
from firedamp.modelling.predictor import Predictor
from firedamp.modelling.recipes import Recipe
from firedamp.modelling.regressors import Params, Residuals
from firedamp.schemas.site import Training

PRINCIPAL_COMPONENTS = 3
FEWEST_ROWS_FOR_NONLINEAR = 60
"""With fewer, a search for U-shaped effects finds mostly noise."""


@dataclass(frozen=True)
class Design:
    """A predictor that lacks only its corrector, and the data to fit one on."""

    recipe: Recipe
    anchored: Predictor
    residuals: Residuals
    path: lasso.LassoPath | None

    @property
    def selected(self) -> list[str]:
        encoder = self.anchored.encoder
        chosen = {encoder.factors[column] for column in self.anchored.reduction.columns}
        return [name for name in encoder.given if name in chosen]

    def fit(self, params: Params) -> Predictor:
        corrector = self.recipe.fit(self.residuals, params)
        return self.anchored.replace(corrector=corrector)


@dataclass(frozen=True)
class Fold:
    """A design, and the rows that it has not seen, with the anchor's errors there as their `y`."""

    design: Design
    test: Sample

    @classmethod
    def of(cls, examples: Examples, recipe: Recipe, training: Training, split: Split) -> Self:
        fitted = design(examples.take(split.train), recipe, training)
        test = examples.take(split.test)
        anchored = fitted.anchored
        z = anchored.reduction(anchored.encoder(test.x))
        return cls(fitted, Sample(z, test.y - anchored(test.x, test.base), test.weight))

    def errors(self, params: Params) -> Floats:
        """Actual minus predicted."""
        corrector = self.design.recipe.fit(self.design.residuals, params)
        return self.test.y - (
            self.design.anchored.unit * corrector(self.test.z) if corrector else 0
        )

    def weighted_errors(self, params: Params) -> Floats:
        return self.errors(params) * self.test.root_weight

    def thinned(self, stride: int) -> Self:
        rows = slice(None, None, stride)
        thin = replace(self.design, residuals=self.design.residuals.take(rows))
        return type(self)(thin, self.test.take(rows))


def design(examples: Examples, recipe: Recipe, training: Training) -> Design:
    """Encode the factors, select among them, and fit the anchor that the regressor corrects."""
    uses_base, x = recipe.anchor in ("ridge", "persistence"), examples.x
    if uses_base and examples.base_column:
        x = x.drop(columns=examples.base_column)
    encoder = Encoder.fit(x, training.scaling, sort_columns=recipe.sort_columns)
    z, y = encoder(x), examples.y - examples.base if uses_base else examples.y
    sample, folds = Sample(z, y, examples.weight), examples.penalty_folds(training.seed)
    signs = np.array([examples.directions.get(name, 0.0) for name in encoder.factors])

    path, keep = None, np.ones(z.shape[1], dtype=bool)
    if recipe.selection.startswith("lasso"):
        path = lasso.cross_validated(sample, folds, training.solver)
        keep = (path.coefficients != 0) | np.isin(encoder.factors, list(examples.forced))
        if recipe.selection == "lasso+nonlinear" and len(y) >= FEWEST_ROWS_FOR_NONLINEAR:
            keep |= _u_shaped(replace(sample, y=y - z @ path.coefficients), folds, training.solver)

    if recipe.anchor == "ridge":
        anchor = linear.ridge(sample, folds, signs, examples.overlap)
    elif recipe.anchor == "lasso" and path is not None:
        anchor, keep = _lasso_or_least_squares(sample, path, keep)
    else:
        levels = {"mean": np.average(y, weights=sample.weight), "persistence": 0.0}
        level = levels[recipe.anchor] if isinstance(recipe.anchor, str) else recipe.anchor
        anchor = Line(weights=np.zeros(z.shape[1]), intercept=level)

    if not keep.any():
        keep = np.isfinite(encoder.scale) | ~np.isfinite(encoder.scale).any()
    axes = linear.principal_axes(z, PRINCIPAL_COMPONENTS) if recipe.selection == "pca" else None
    reduction = Reduction(columns=tuple(np.flatnonzero(keep).tolist()), axes=axes)
    residuals = y - anchor(z)
    unit = (float(residuals.std()) or 1.0) if recipe.scale_target else 1.0
    anchored = Predictor(
        encoder=encoder, uses_base=uses_base, anchor=anchor, reduction=reduction, unit=unit
    )
    weight = None if sample.weight is None else sample.weight / sample.weight.mean()
    data = Residuals(reduction(z), residuals / unit, weight, signs[keep], training.seed)
    return Design(recipe, anchored, data, path)


def _u_shaped(residuals: Sample, folds: list[Split], solver: str) -> Flags:
    """Columns whose effect is a U or an arch: a line sees nothing there, but trees do."""
    distances = abs(residuals.z) - abs(residuals.z).mean(axis=0)
    deviation = distances.std(axis=0)
    distances /= np.where(deviation > 1e-9, deviation, np.inf)
    path = lasso.cross_validated(replace(residuals, z=distances), folds, solver)
    return np.asarray(path.coefficients != 0)


def _lasso_or_least_squares(
    sample: Sample, path: lasso.LassoPath, keep: Flags
) -> tuple[Line, Flags]:
    """The third paper's model, and the columns in it: LASSO only if the factors are collinear."""
    if not linear.collinearity(sample.z).present:
        return linear.least_squares(sample), np.ones_like(keep)
    if (keep != (path.coefficients != 0)).any():
        # LASSO would shrink a forced factor back to nothing.
        return linear.least_squares(replace(sample, z=sample.z * keep)), keep
    return sample.line(path.coefficients), keep
