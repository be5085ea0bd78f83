"""Which sites `firedamp up` serves."""

from collections.abc import Sequence

from firedamp.inputs import sites
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site
from firedamp.watch.alerts import alert


def sites_to_serve(given: Sequence[str]) -> list[Site]:
    """Those given, or else all that were trained here. A broken one of those stops no other."""
    served: dict[str, Site] = {}
    for site in given or sites.trained() or [sites.DEFAULT]:
        try:
            settings = sites.load(site)
        except InputError as error:
            if given:
                raise
            alert(site, "retrain failed", f"It is not scheduled. {error}", type(error).__name__)
            continue
        if served.setdefault(settings.name, settings) != settings:
            raise InputError(f"Two of the sites are named {settings.name}.")
        sites.remember(settings.name, site, None)
    return list(served.values())
