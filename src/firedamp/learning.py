"""Select, tune and fit: the steps between a table of examples and a predictor."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numpy as np
from threadpoolctl import ThreadpoolController

from firedamp.evaluation.metrics import rmse
from firedamp.modelling.design import Design, Fold, design
from firedamp.modelling.examples import Examples, Split
from firedamp.modelling.predictor import Fit
from firedamp.modelling.recipes import recipe_named
from firedamp.modelling.regressors import Params
from firedamp.processes import SECONDS_ALONE, spread
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Training, duration
from firedamp.stored import Floats
from firedamp.tuning.engine import Budget, Trial, sampler_named, search, winner

TABLE_FOLDS, SERIES_FOLDS = 5, 3
# A search is thinned to about this many values, but to no fewer rows than the second figure.
MOST_TUNING_CELLS, FEWEST_TUNING_ROWS = 600_000, 8000
# On more values than this, a recipe's finer final fit costs far more than it gains.
MOST_FINISHING_CELLS = 1_000_000
# Work on this many values is worth a fork from its first job.
CELLS_TO_FORK_FOR = 100_000
# Up to so many rows, so many trials. More rows make a trial dearer, and the best plain sooner.
BUDGETS = {200: 300, 2000: 100, math.inf: 60}
NO_TREES = {"n_estimators": 0}

Progress = Callable[[int], None] | None
Step = TypeVar("Step")

_THREADS = ThreadpoolController()


def _one_thread(step: Step) -> Step:
    """Threaded linear algebra adds in an order that depends on the machine, and hangs in a fork."""
    return cast(Step, _THREADS.wrap(limits=1)(step))


@dataclass(frozen=True)
class Selection:
    """The design for each tuning fold and for the final fit."""

    examples: Examples
    training: Training
    splits: list[Split]
    folds: list[Fold]
    final: Design
    cores: int | None
    """For this selection's search and fits. None takes all."""

    @cached_property
    def untuned_errors(self) -> Floats:
        """A recipe with nothing to search has the same folds to fit in `tune` and in `fit`."""
        return _errors(self.folds, {}, self.cores)

    @cached_property
    def tuning_folds(self) -> list[Fold]:
        rows, columns = self.final.residuals.z.shape
        stride = max(1, rows // max(FEWEST_TUNING_ROWS, MOST_TUNING_CELLS // columns))
        return [fold.thinned(stride) for fold in self.folds]

    @property
    def budget(self) -> int:
        """The number of trials: as the site says, or else what suits the recipe and the rows."""
        recipe = self.final.recipe
        if recipe.space is None:
            return 0
        usual = next(trials for rows, trials in BUDGETS.items() if len(self.examples) <= rows)
        return self.training.trials or min(usual, recipe.trials)


@dataclass(frozen=True)
class Tuning:
    params: Params
    cv_rmse: float
    trials: list[Trial]
    final: Params
    """The parameters of the final fit."""


def unsuitable(recipe_name: str, examples: Examples) -> str | None:
    """Why the recipe cannot serve these examples, if it cannot."""
    recipe = recipe_named(recipe_name)
    if recipe.anchor == "reading" and not examples.gap:
        return (
            f"The recipe {recipe_name} repeats the current reading, "
            "so it needs a series and a horizon."
        )
    if examples.directions and not recipe.obeys_directions:
        return f"The recipe {recipe_name} cannot obey the directions that the site declares."
    return None


@_one_thread
def select(examples: Examples, training: Training, cores: int | None = None) -> Selection:
    if reason := unsuitable(training.recipe, examples):
        raise InputError(reason)
    splits = examples.folds(TABLE_FOLDS if examples.gap is None else SERIES_FOLDS, training.seed)
    work: list[Callable[[], Any]] = [partial(design, examples, training)]
    work += [partial(Fold.of, examples, split, training) for split in splits]
    final, *folds = _all(work, examples, cores)
    return Selection(examples, training, splits, folds, final, cores)


@_one_thread
def trials(selection: Selection, sampler: str, seed: int, progress: Progress = None) -> list[Trial]:
    """Search the recipe's space, if it has one."""
    if (space := selection.final.recipe.space) is None:
        return []
    folds, limit = selection.tuning_folds, selection.training.time_limit
    seconds = duration(limit).total_seconds() if limit else math.inf
    return search(
        [fold.errors for fold in folds],
        sum(len(fold.left) for fold in folds),
        space(len(selection.examples)),
        sampler_named(sampler, selection.budget, seed),
        Budget(selection.budget, seconds, selection.cores),
        progress,
    )


@_one_thread
def tune(selection: Selection, progress: Progress = None) -> Tuning:
    training, recipe, folds = selection.training, selection.final.recipe, selection.tuning_folds
    sampler = (
        "woa-paper" if (training.sampler, recipe.woa) == ("woa", "paper") else training.sampler
    )
    if not (tried := trials(selection, sampler, training.seed, progress)):
        return Tuning({}, rmse(selection.untuned_errors), tried, {})
    best = winner(tried)
    if recipe.anchor == "ridge":
        bare = _errors(folds, NO_TREES, 1)
        gains = bare**2 - _errors(folds, best.params, selection.cores) ** 2
        if not _beyond_noise(gains, selection):
            return Tuning(NO_TREES, rmse(bare), tried, NO_TREES)
    finish = recipe.finish if selection.final.residuals.z.size <= MOST_FINISHING_CELLS else dict
    return Tuning(best.params, best.rmse, tried, finish(best.params))


@_one_thread
def fit(selection: Selection, tuning: Tuning) -> Fit:
    examples, final = selection.examples, selection.final
    if final.recipe.space is None:
        return Fit(final.fit({}), examples, selection.splits, selection.untuned_errors)
    work: list[Callable[[], Any]] = [partial(final.fit, tuning.final)]
    work += [partial(fold.errors, tuning.params) for fold in selection.folds]
    predictor, *errors = _all(work, examples, selection.cores)
    return Fit(predictor, examples, selection.splits, np.concatenate(errors))


def _all(work: list[Callable[[], Any]], examples: Examples, cores: int | None) -> list[Any]:
    alone = 0 if examples.x.size > CELLS_TO_FORK_FOR else SECONDS_ALONE
    return spread(lambda job: work[job](), range(len(work)), cores, alone)


def _beyond_noise(gains: Floats, selection: Selection) -> bool:
    """Whether the best of many trials gained more than luck alone would have given it."""
    if selection.examples.gap is not None:
        return bool(gains.mean() > 0)
    return bool(gains.mean() > 2 * gains.std() / math.sqrt(len(gains)))


def _errors(folds: list[Fold], params: Params, cores: int | None) -> Floats:
    return np.concatenate(spread(lambda fold: fold.errors(params), folds, cores))
