"""From what a user types as SITE to a site's settings."""

import glob
import json
import re
import tomllib
from os.path import isfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from firedamp import conf
from firedamp.core.home import home, inside, write_whole
from firedamp.schemas.errors import InputError, suggestion
from firedamp.schemas.site import SIMULATED, SITE_FILE, SITE_NAME, Site

BUNDLED = Path(conf.__file__).parent
DEFAULT = "qianjiaying"


def load(site: str, target: str | None = None, name: str | None = None, **training: Any) -> Site:
    """Load a site file, a data file with its target, or a trained or bundled site by name.

    `name` is the site that a data file belongs to. If that has a site file, its settings apply.
    Other keywords that are not None overrule the site's `[training]` section.
    """
    path, known = Path(site).expanduser(), _known()
    if name and (_is_site_file(path) or not isfile(path)):
        raise InputError(f"{site} is not a data file, and only a data file can be given a name.")
    if name and _has_site_file(name):
        own = load(name, target, **training)
        return own.replace(data=own.data.replace(path=str(path.absolute())))
    if site in known and not isfile(path):
        name, (path, remembered_target) = site, known[site]
        target = target or remembered_target
    if not isfile(path):
        if path.suffix or path.name != site:
            raise InputError(f"{path}: there is no such file.")
        raise InputError(f'There is no site "{site}". {suggestion(site, known)}')
    if _is_site_file(path):
        settings = _parsed(path)
    elif target:
        settings = {"name": name or name_for(path), "data": {"path": path.name}}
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
    return validated(settings, path.name)


def validated(settings: dict[str, Any], source: str) -> Site:
    try:
        return Site.model_validate(settings, context=SITE_FILE)
    except ValidationError as error:
        raise InputError(*(_fault(source, fault) for fault in error.errors())) from None


def load_if_here(site: str) -> Site | None:
    """The site, unless its file is not on this machine. A faulty file is still an error."""
    if _is_site_file(Path(site)):
        return load(site)
    known = _known().get(name := name_of(site))
    if not known or not known[0].is_file():
        return None
    return load(str(known[0]), known[1], None if _is_site_file(known[0]) else name)


def name_of(site: str) -> str:
    """The name in the registry, which on a shared server may have been trained elsewhere."""
    path = Path(site).expanduser()
    if isfile(path) and not _is_site_file(path):
        return name_for(path)
    return site if SITE_NAME.fullmatch(site) and not _is_site_file(path) else load(site).name


def label_of(site: str) -> str:
    """A name to report a failure under, also when the site's file is broken or is not there."""
    try:
        return name_of(site)
    except InputError:
        return name_for(Path(site))


def name_for(path: Path) -> str:
    """The name of a site that is only a data file."""
    return re.sub(r"[^\w .-]+", "_", path.stem)[:60].strip(" .-") or "site"


def remember(name: str, site: str, target: str | None, owner: str | None = None) -> None:
    """Let `name` alone stand for the file that `site` names, if it names one.

    A data file never takes the place of a site file, whose settings the nights would then lose.
    `owner` is the `name` that `load` was given, which may itself be that site file.
    """
    path = Path(owner if owner and _is_site_file(Path(owner)) else site).expanduser().absolute()
    if isfile(path) and (_is_site_file(path) or not _has_site_file(name)):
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


def _is_site_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _has_site_file(name: str) -> bool:
    path = _known().get(name, (Path(name), None))[0]
    return _is_site_file(path) and isfile(path)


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
