"""The whale optimisation algorithm as an Optuna sampler."""

from firedamp.sampler._sampler import WOASampler

__all__ = ["WOASampler"]
