"""Commands that read a user's file: init, check and predict."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from firedamp.cli import output
from firedamp.cli.options import Json, SiteArgument, Target
from firedamp.schemas.errors import InputError


def init(
    file: Annotated[Path, Argument(help="An export: CSV, TSV, Excel or Parquet.")],
    target: Annotated[str, Option(metavar="COLUMN", help="The column or sensor to predict.")],
    out: Annotated[Path | None, Option(help="Where to write. By default NAME.toml here.")] = None,
    time: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="The time column. Repeat it for several.")
    ] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, Option(help="Such as gb18030 or cp1250.")] = None,
    separator: Annotated[str | None, Option(help="Between columns.")] = None,
    decimal: Annotated[str | None, Option(help="A point or a comma.")] = None,
    header_line: Annotated[int | None, Option(help="The line with the columns' names.")] = None,
    date_order: Annotated[str | None, Option(help="day-first, month-first or year-first.")] = None,
    timezone: Annotated[str | None, Option(help="Such as Europe/Warsaw.")] = None,
    json: Json = False,
) -> None:
    """Write a commented site file from the data."""
    from firedamp.drafting import draft_site

    given = {
        **{"sheet": sheet, "encoding": encoding, "separator": separator, "decimal": decimal},
        **{"header_line": header_line, "date_order": date_order, "timezone": timezone},
    }
    options = {key: value for key, value in given.items() if value is not None}
    draft = draft_site(file, target, out.parent if out else Path(), time=time or (), **options)
    path = out or Path(f"{draft.name}.toml")
    try:
        with path.open("x", encoding="utf-8") as written:
            written.write(draft.text)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Name another with --out."
        ) from None
    output.say(draft.warnings, sys.stderr)
    if json:
        return output.as_json({"site": draft.name, "path": path, "warnings": draft.warnings})
    output.say([f"Wrote {path}. Read it over, then run: {output.command('check', path)}"])


def check(
    site: SiteArgument = "qianjiaying",
    target: Target = None,
    out: Annotated[
        str | None, Option(metavar="FILE|-", help="Write the cleaned table as CSV.")
    ] = None,
    ledger: Annotated[str | None, Option(metavar="FILE", help="Write every change as CSV.")] = None,
    json: Json = False,
) -> None:
    """Read, validate and clean the data, and say what was found."""
    from firedamp import data, sites
    from firedamp.ledger import summary
    from firedamp.sources import files

    settings = sites.load(site, target)
    tables = data.ingest(settings)
    data.validate(settings, tables)
    cleaned = data.clean(settings, tables)
    notes, changes = data.findings(tables, cleaned), summary(cleaned.ledger)
    for frame, destination in ((cleaned.record, out), (cleaned.ledger, ledger)):
        if destination:
            output.csv(
                frame, destination, [] if settings.is_simulated else files(settings.data.path)
            )
    stream = sys.stderr if "-" in (out, ledger) else sys.stdout
    if json and stream is sys.stdout:
        return output.as_json(
            {
                "site": settings.name,
                "rows": len(cleaned.record),
                "findings": notes,
                "changes": changes,
            }
        )
    output.say(
        [
            *notes,
            "No value was masked or filled." if changes.empty else "Validation found no fault.",
        ],
        stream,
    )
    if len(changes):
        output.table(changes, "Cleaning:", stream)


def predict(
    site: SiteArgument,
    file: Annotated[
        list[str],
        Argument(
            metavar="FILE",
            help="The rows to predict. For a series, also several files or a pattern.",
        ),
    ],
    version: Annotated[
        int | None, Option(min=1, help="Use this version, not the champion.")
    ] = None,
    latest: Annotated[bool, Option("--latest", help="Only a series' newest step.")] = False,
    explain: Annotated[
        bool,
        Option("--explain", help="Add each factor's contribution, and the reason for the status."),
    ] = False,
    out: Annotated[str, Option(metavar="FILE", help="Write the CSV here.")] = "-",
    target: Annotated[str | None, Option(hidden=True)] = None,
    json: Json = False,
) -> None:
    """Predict with the champion: CSV with bounds and a status."""
    from firedamp import models, sites
    from firedamp.operations import live
    from firedamp.sources import files
    from firedamp.tracking import registry

    name, paths = sites.name_of(site), [path for pattern in file for path in files(pattern)]
    model, version = registry.load(name, version)
    model, notes = live.as_the_site_is_now(model, site)
    tables = models.read(model, paths, latest=latest)
    rows = sum(len(table.frame) for table in tables)
    kept = latest or (not model.site.is_series and rows <= live.MOST_ROWS_KEPT)
    answers = models.predict(model, tables, latest=latest, explain=explain or kept)
    if kept:
        live.keep(name, model, version, tables, answers)
    if not explain:
        answers = answers.loc[
            :, ~answers.columns.str.fullmatch("(?s)baseline|reason|contribution_.*")
        ]

    if out != "-" or not json:
        output.csv(answers, out, paths)
    if json:
        output.as_json({"site": name, "version": version, "predictions": answers})
    counts = ", ".join(
        f"{count:,} {status}" for status, count in answers["status"].value_counts().items()
    )
    if latest:
        notes.append(live.age_in_words(model.site, tables))
    simulated = " (trained on SIMULATED data)" if model.site.is_simulated else ""
    output.say(
        [f"{name}, version {version}{simulated}: {counts or 'no rows'}.", *notes], sys.stderr
    )
