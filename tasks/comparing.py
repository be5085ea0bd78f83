"""Trying recipes and samplers, and recording each as a child run."""

from firedamp.modelling import learning
from firedamp.studies import recipes, reproduction
from firedamp.studies.samplers import SamplerRun
from firedamp.tasks.step import Step, retried
from firedamp.tracking import studies

cross_validate = Step(recipes.cross_validate)
replicate = Step(reproduction.replicate)
log_recipe = retried(studies.log_recipe)
log_searches = retried(studies.log_searches)


@Step
def search(selection: learning.Selection, sampler: str, seed: int) -> SamplerRun:
    return SamplerRun(sampler, seed, learning.trials(selection, sampler, seed))
