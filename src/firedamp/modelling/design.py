"""All that is fitted once per fold and not per trial: scaling, LASSO, PCA and the anchor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from firedamp.modelling import lasso, linear
from firedamp.modelling.encoding import Encoder
from firedamp.modelling.examples import Examples, Split
from firedamp.modelling.parts import Line, Reduction
from firedamp.modelling.predictor import Predictor
from firedamp.modelling.recipes import Recipe, recipe_named
from firedamp.modelling.regressors import Params, Residuals
from firedamp.schemas.site import Training
from firedamp.stored import Flags, Floats

COMPONENTS = 3
# With fewer rows, a search for bends finds mostly noise.
ROWS_FOR_BENDS = 60
# With more rows, three folds choose the penalties just as well.
ROWS_FOR_TEN_FOLDS = 5000


@dataclass(frozen=True)
class Design:
    """A predictor that lacks only its corrector, and the data to fit one on."""

    recipe_name: str
    bare: Predictor
    residuals: Residuals
    path: lasso.LassoPath | None

    @property
    def recipe(self) -> Recipe:
        return recipe_named(self.recipe_name)

    @property
    def selected(self) -> list[str]:
        encoder = self.bare.encoder
        chosen = {encoder.factors[column] for column in self.bare.reduction.columns}
        return [name for name in encoder.given if name in chosen]

    def fit(self, params: Params) -> Predictor:
        if self.recipe.regressor is None:
            return self.bare
        corrector = self.recipe.regressor(self.residuals, {**self.recipe.fixed, **params})
        return self.bare.model_copy(update={"corrector": corrector})


@dataclass(frozen=True)
class Fold:
    """A design, and the rows that it has not seen: reduced, with what its anchor leaves of them."""

    design: Design
    z: Floats
    left: Floats

    @classmethod
    def of(cls, examples: Examples, split: Split, training: Training) -> Self:
        fitted = design(examples.take(split.train), training)
        test, bare = examples.take(split.test), fitted.bare
        return cls(fitted, bare.reduction(bare.encoder(test.x)), test.y - bare(test.x, test.base))

    def errors(self, params: Params) -> Floats:
        """Actual minus predicted."""
        fitted = self.design.fit(params)
        if fitted.corrector is None:
            return self.left
        return self.left - fitted.unit * fitted.corrector(self.z)

    def thinned(self, stride: int) -> Self:
        data = self.design.residuals
        thin = replace(data, z=data.z[::stride], y=data.y[::stride])
        return type(self)(
            replace(self.design, residuals=thin), self.z[::stride], self.left[::stride]
        )


def design(examples: Examples, training: Training) -> Design:
    recipe = recipe_named(training.recipe)
    uses_base, x = recipe.anchor in ("ridge", "reading"), examples.x
    if uses_base and examples.base_column:
        x = x.drop(columns=examples.base_column)
    encoder = Encoder.fit(x, training.scaling, as_given=recipe.anchor == "half")
    z = encoder(examples.x)
    y = examples.y - examples.base * uses_base
    inner = examples.folds(
        10 if examples.gap is None and len(y) <= ROWS_FOR_TEN_FOLDS else 3, training.seed
    )
    signs = np.array([examples.directions.get(name, 0.0) for name in encoder.factors])

    path, keep = None, np.ones(z.shape[1], dtype=bool)
    if recipe.reducer.startswith("lasso"):
        path = lasso.cross_validated(z, y, inner, training.solver)
        keep = (path.coefficients != 0) | np.isin(encoder.factors, list(examples.forced))
        if recipe.reducer == "lasso+bends" and len(y) >= ROWS_FOR_BENDS:
            keep |= _bends(z, y - z @ path.coefficients, inner, training.solver)
        if not keep.any():
            keep = np.isfinite(encoder.scale) | ~np.isfinite(encoder.scale).any()

    if recipe.anchor == "ridge":
        anchor = linear.ridge(z, y, inner, signs, max(1, 2 * (examples.gap or 0)))
    elif recipe.anchor == "lasso" and path is not None:
        if not linear.collinearity(z).present:
            anchor, keep = linear.least_squares(z, y), np.ones_like(keep)
        elif (keep != (path.coefficients != 0)).any() and examples.forced:
            # LASSO would shrink a forced factor back to nothing.
            anchor = linear.least_squares(z * keep, y)
        else:
            anchor = Line(weights=path.coefficients, intercept=y.mean())
    else:
        level = {"mean": y.mean(), "half": 0.5}.get(recipe.anchor, 0.0)
        anchor = Line(weights=np.zeros(z.shape[1]), intercept=level)

    axes = (
        np.linalg.eigh(z.T @ z)[1][:, : -COMPONENTS - 1 : -1] if recipe.reducer == "pca" else None
    )
    reduction = Reduction(columns=tuple(np.flatnonzero(keep).tolist()), axes=axes)
    left = y - anchor(z)
    # In units of their own spread, the same penalties suit any target. The paper used raw values.
    unit = 1.0 if recipe.anchor == "half" else float(left.std()) or 1.0
    bare = Predictor(
        encoder=encoder,
        uses_base=uses_base,
        anchor=anchor,
        reduction=reduction,
        unit=unit,
        corrector=None,
    )
    residuals = Residuals(reduction(z), left / unit, signs[keep], training.seed)
    return Design(training.recipe, bare, residuals, path)


def _bends(z: Floats, left: Floats, folds: list[Split], solver: str) -> Flags:
    """Columns whose effect is a U or an arch: a line sees nothing there, but trees do."""
    bent = abs(z) - abs(z).mean(axis=0)
    spread = bent.std(axis=0)
    bent /= np.where(spread > 1e-9, spread, np.inf)
    return np.asarray(lasso.cross_validated(bent, left, folds, solver).coefficients != 0)
