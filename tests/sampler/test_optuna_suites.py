"""Optuna's own specification of a single-objective sampler."""

import pytest
from optuna.testing import pytest_samplers as suites

from firedamp import WOASampler


class TestWOASampler(
    suites.BasicSamplerTestCase, suites.RelativeSamplerTestCase, suites.SingleOnlySamplerTestCase
):
    # Two whales, so that the suites' short studies get past the first generation.
    @pytest.fixture(params=["improved", "paper"])
    def sampler(self, request):
        return lambda: WOASampler(20, population_size=2, variant=request.param, seed=0)
