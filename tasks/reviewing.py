"""Scoring the kept predictions against what then happened."""

from firedamp.tasks.step import retried
from firedamp.watch import review

log_review = retried(review.log_review)
