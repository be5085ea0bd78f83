"""From what a user types as SITE to a site's settings."""

import glob
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from firedamp import conf
from firedamp.home import home, inside, write_whole
from firedamp.schemas.errors import InputError, suggestion
from firedamp.schemas.site import SIMULATED, Site

BUNDLED = Path(conf.__file__).parent
DEFAULT = "qianjiaying"


def load(site: str, target: str | None = None, **training: Any) -> Site:
    """Load a site file, a data file with its target, or a trained or bundled site by name.

    Keywords that are not None overrule the site's `[training]` section.
    """
    path = Path(site).expanduser()
    if site in (known := _known()) and not path.is_file():
        path, remembered_target = known[site]
        target = target or remembered_target
    if not path.is_file():
        if path.suffix or os.sep in site:
            raise InputError(f"{path}: there is no such file.")
        raise InputError(f'There is no site "{site}". {suggestion(site, known)}')
    if path.suffix.lower() == ".toml":
        settings = _parsed(path)
    elif target:
        settings = {"name": name_for(path), "data": {"path": path.name}}
    else:
        raise InputError(f"{site} is a data file: name the column to predict with --target.")

    if isinstance(data := settings.get("data"), dict):
        if target:
            data["target"] = target
        if isinstance(data.get("path"), str) and data["path"] != SIMULATED:
            given, folder = Path(data["path"]).expanduser(), path.absolute().parent
            is_file = (folder / given).is_file()
            data["path"] = str((folder if is_file else Path(glob.escape(str(folder)))) / given)
    if isinstance(settings.setdefault("training", {}), dict):
        settings["training"] |= {key: value for key, value in training.items() if value is not None}
    try:
        return Site.model_validate(settings)
    except ValidationError as error:
        raise InputError(*(_fault(path.name, fault) for fault in error.errors())) from None


def load_if_here(site: str) -> Site | None:
    """The site, unless its file is not on this machine. A faulty file is still an error."""
    if Path(site).suffix.lower() == ".toml":
        return load(site)
    known = _known().get(name_of(site))
    return load(str(known[0]), known[1]) if known and known[0].is_file() else None


def name_of(site: str) -> str:
    """The name in the registry, which on a shared server may have been trained elsewhere."""
    path = Path(site).expanduser()
    if path.suffix.lower() == ".toml":
        return load(site).name
    return name_for(path) if path.is_file() else site


def name_for(path: Path) -> str:
    """The name of a site that is only a data file."""
    return re.sub(r"[^\w .-]+", "_", path.stem)[:60].strip(" .-") or "site"


def remember(name: str, site: str, target: str | None) -> None:
    """Let `name` alone stand for the file that `site` names, if it names one."""
    if (path := Path(site).expanduser()).is_file():
        path = path.absolute()
        # A site file kept in the home moves with it.
        stored = path.relative_to(home()) if path.is_relative_to(home()) else path
        entry = {"path": str(stored), "target": target}
        write_whole(inside("sites", f"{name}.json"), json.dumps(entry))


def trained() -> dict[str, tuple[Path, str | None]]:
    """The file and target behind each remembered name."""
    entries = {path.stem: json.loads(path.read_bytes()) for path in home().glob("sites/*.json")}
    return {name: (home() / entry["path"], entry["target"]) for name, entry in entries.items()}


def _known() -> dict[str, tuple[Path, str | None]]:
    return {path.stem: (path, None) for path in sorted(BUNDLED.glob("*.toml"))} | trained()


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path.name}: a site file must be saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.") from None


def _fault(source: str, fault: Any) -> str:
    key = ".".join(str(part) for part in fault["loc"] if not str(part).startswith("constrained-"))
    message = fault["msg"].removeprefix("Value error, ")
    return f"{source}{f', {key}' if key else ''}: {message}"
