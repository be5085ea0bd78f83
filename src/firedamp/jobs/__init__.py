"""The interface that tables and series implement, so that shared code need not tell them apart."""

from firedamp.jobs.job import SET_ASIDE, Job, Protocol
from firedamp.jobs.model import Model
from firedamp.jobs.provenance import Provenance, row_keys

__all__ = ["SET_ASIDE", "Job", "Model", "Protocol", "Provenance", "row_keys"]
