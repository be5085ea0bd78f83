"""From problems to an evaluated model."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from firedamp.modelling import learning
from firedamp.modelling.learning import Selection, Tuning
from firedamp.modelling.predictor import Fit
from firedamp.pipeline import holdout
from firedamp.tasks.step import Step

select = Step(learning.select)
train = Step(learning.fit, name="train")
evaluate = Step(holdout.evaluate)


@Step
def tune(selection: Selection) -> Tuning:
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        line = bar.add_task(f"Tuning {selection.examples.horizon}", total=selection.budget)
        return learning.tune(selection, lambda done: bar.update(line, completed=done))


@Step
def refit(problem: holdout.Problem, selection: Selection, tuning: Tuning) -> Fit:
    """Fit again on all rows, hold-out included, with the parameters that were evaluated."""
    whole = learning.select(problem.examples, selection.final.recipe, selection.training)
    return learning.fit(whole, tuning)
