"""Forecasting from the newest readings, and telling people."""

from firedamp.tasks.step import Step, retried
from firedamp.watch import forecasts, messages

forecast = retried(forecasts.forecast)
notify = Step(messages.notify)
