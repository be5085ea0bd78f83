"""From problems to an evaluated model."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from firedamp import jobs, learning
from firedamp.data import Cleaned
from firedamp.learning import Selection, Tuning
from firedamp.modelling.predictor import Fit
from firedamp.schemas.site import Training
from firedamp.tasks.step import Step


@Step
def select(problem: jobs.Problem, training: Training) -> Selection:
    return learning.select(problem.training, training)


@Step
def tune(selection: Selection) -> Tuning:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # No refresh thread: it could hold the terminal's lock just as the workers are forked.
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        line = bar.add_task(f"Tuning {selection.examples.horizon}", total=selection.budget)
        return learning.tune(selection, lambda n: bar.update(line, completed=n, refresh=True))


@Step
def train(selection: Selection, tuning: Tuning) -> Fit:
    return learning.fit(selection, tuning)


@Step
def evaluate(
    cleaned: Cleaned, problems: Sequence[jobs.Problem], fits: Sequence[Fit]
) -> jobs.Evaluation:
    scored = [jobs.score(cleaned, *pair) for pair in zip(problems, fits, strict=True)]
    return jobs.evaluation(cleaned, scored)


@Step
def refit(problem: jobs.Problem, training: Training, tuning: Tuning) -> Fit:
    """Fit again on all rows, hold-out included, with the parameters that were evaluated."""
    return learning.fit(learning.select(problem.examples, training), tuning)
