"""Values and users' words as text."""

import math
import re

from firedamp.schemas.site import Site


def cell(value: object) -> str:
    """A table's cell: four significant digits, and nothing for a gap."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return "" if value is None or str(value) == "<NA>" else str(value)
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0:.4g}"


def markdown(text: str) -> str:
    """Text that stays text when MLflow or Prefect renders it."""
    return re.sub(r"([\\*_\[\]#|~!`])", r"\\\1", text.replace("&", "&amp;").replace("<", "&lt;"))


def with_unit(site: Site, name: str, prefix: str = "") -> str:
    """An axis title such as `Error in Gas emission (m³/min)`."""
    column = site.column(name)
    label = column.label or name
    unit = f" ({column.unit})" if column.unit and column.unit not in label else ""
    return f"{prefix}{label}{unit}"


def target_unit(site: Site) -> str:
    return f" ({unit})" if (unit := site.column(site.data.target).unit) else ""


def at(horizon: str) -> str:
    """The end of a heading. A table has no horizon."""
    return f", at {horizon}" if horizon else ""
