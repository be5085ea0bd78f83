"""The page around the plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from jinja2 import Template

from firedamp.report.plot import HeatMap, Plot
from firedamp.report.text import cell

Item: TypeAlias = str | pd.DataFrame | Plot | HeatMap


def page(title: str, summary: Sequence[str], sections: Mapping[str, Sequence[Item]]) -> str:
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    return str(template.render(title=title, summary=summary, sections=sections, cell=cell))
