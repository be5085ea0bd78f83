"""From problems to an evaluated model."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from firedamp.jobs import Job
from firedamp.modelling import learning
from firedamp.modelling.examples import Examples
from firedamp.modelling.learning import Selection, Tuning
from firedamp.modelling.predictor import Fit
from firedamp.pipeline import contest, holdout
from firedamp.tasks.step import Step

look_back = Step(contest.look_back)
select = Step(learning.select)
train = Step(learning.fit, name="train")
evaluate = Step(holdout.evaluate)


@Step
def adapt(job: Job, problems: list[holdout.Problem]) -> tuple[list[Examples], list[Examples]]:
    """The training rows, adapted without sight of the hold-out, and all rows."""
    training = [holdout.adapted(job, problem.training) for problem in problems]
    return training, [holdout.adapted(job, problem.examples) for problem in problems]


@Step
def tune(selection: Selection) -> Tuning:
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        line = bar.add_task(f"Tuning {selection.examples.horizon}", total=selection.budget)
        return learning.tune(selection, lambda done: bar.update(line, completed=done))


@Step
def refit(examples: Examples, selection: Selection, tuning: Tuning) -> Fit:
    """Fit again on all rows, hold-out included, with the parameters that were evaluated."""
    whole = learning.select(examples, selection.final.recipe, selection.training)
    return learning.fit(whole, tuning)
