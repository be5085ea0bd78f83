"""Prefect flows, for notebooks and deployments. Each starts an embedded server if none is up."""

from firedamp.flows.comparing import compare, compare_samplers
from firedamp.flows.reproducing import reproduce
from firedamp.flows.retraining import retrain
from firedamp.flows.scoring import score
from firedamp.flows.training import train

__all__ = ["compare", "compare_samplers", "reproduce", "retrain", "score", "train"]
