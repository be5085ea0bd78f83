import asyncio
import json
import sys
from datetime import UTC, datetime

import pytest
from prefect.server.schemas.schedules import CronSchedule

from firedamp.inputs import sites
from firedamp.pipeline.formats import load_json
from firedamp.schemas import cron
from firedamp.schemas.errors import InputError
from support import ROOT, faces, write_site


def site_with(folder, line):
    return write_site(folder, "east", faces(), f'[retrain]\ncron = "{line}"')


@pytest.mark.parametrize("line", ["0 2 * * *", "0 2 */2 * 1", "0 2 L * *", "@daily", "0 0 29 2 *"])
def test_a_line_falls_due_when_prefect_runs_it(tmp_path, line):
    assert sites.load(site_with(tmp_path, line)).retrain.cron == line
    start = datetime(2026, 3, 3, 12)
    [due] = asyncio.run(CronSchedule(cron=line).get_dates(1, start.replace(tzinfo=UTC)))
    assert cron.next_time(line, start).replace(tzinfo=UTC) == due


@pytest.mark.parametrize(
    "line", ["", "0 2 LW * *", "0 0 2 * * *", "0 2 30 2 *", "R 2 * * *", "H 2 * * *", "0 25 * * *"]
)
def test_a_line_that_prefect_cannot_run_as_meant_is_refused(tmp_path, line):
    with pytest.raises(InputError, match=r"retrain\.cron: .* is not a cron schedule"):
        sites.load(site_with(tmp_path, line))


def test_checking_a_line_does_not_import_prefect(user):
    code = "import sys, firedamp.inputs.sites as it; it.load(sys.argv[1]); print(*sys.modules)"
    site = site_with(user.folder, "0 3 * * *")
    imported = user.run("-c", code, site, program=sys.executable).stdout.split()
    assert "firedamp.schemas.cron" in imported and "prefect" not in imported


def test_a_stored_model_loads_whatever_its_line(tmp_path):
    stored = json.loads((ROOT / "tests/stored/format-1/faces.model.json").read_text())
    stored["site"]["retrain"]["cron"] = "0 2 LW * *"
    (path := tmp_path / "model.json").write_text(json.dumps(stored))
    assert load_json(path).site.retrain.cron == "0 2 LW * *"
