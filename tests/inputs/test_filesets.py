import pytest

from firedamp.inputs import filesets, sites
from firedamp.jobs import Provenance
from firedamp.pipeline import ingestion
from firedamp.schemas.errors import InputError
from firedamp.watch.live import as_the_site_is_now
from support import faces, log, model_of, series_site, table_site


def with_units(path, units):
    header, rows = log(50).to_csv(index=False).split("\n", 1)
    path.write_text(f"{header}\n{units}\n{rows}")
    return path


def test_files_in_different_units_are_refused(tmp_path):
    paths = [with_units(tmp_path / f"{k}.csv", f",{u},%,m/s") for k, u in enumerate(["%", "ppm"])]
    with pytest.raises(InputError, match=r"1\.csv, column face: its unit is ppm"):
        ingestion.validate(series_site(), filesets.read_all(paths, series_site()))
    known = Provenance(units={"face": "%"})
    model = model_of(series_site(), log(400)).replace(provenance=known)
    assert model.read(paths[:1])
    with pytest.raises(InputError, match="its unit is ppm"):
        model.read(paths[1:])


def test_a_file_that_has_no_rows_yet_stops_nothing(tmp_path):
    log(50).to_csv(full := tmp_path / "a.csv", index=False)
    (begun := tmp_path / "b.csv").write_text("time,face,corner,air\n")
    (empty := tmp_path / "c.csv").touch()
    assert len(filesets.read_recent([full, begun, empty], 10**12, series_site())) == 1
    with pytest.raises(InputError, match="no rows"):
        filesets.read_all([begun], series_site())


def test_one_days_dates_are_settled_by_anothers(tmp_path):
    for day in (3, 13):
        frame = log(20, start=f"2026-04-{day}")
        frame.to_csv(tmp_path / f"{day:02}.csv", index=False, date_format="%d/%m/%Y %H:%M:%S")
    tables = filesets.read_all(sorted(tmp_path.glob("*.csv")), series_site())
    assert [table.time.iloc[0].month for table in tables] == [4, 4]


def test_a_faulty_site_file_is_never_passed_over_for_older_settings(tmp_path):
    model, path = model_of(table_site(), faces()), tmp_path / "faces.toml"
    text = 'name = "faces"\n[data]\npath = "a"\ntarget = "Y"\n[ventilation]\nk = 1.2\nlimit = 0.5\n'
    path.write_text(text)
    sites.remember("faces", str(path), None)
    assert as_the_site_is_now(model, "faces")[0].site.ventilation.limit == 0.5
    path.write_text(text + "intak = 0.1")
    with pytest.raises(InputError, match="intake"):
        as_the_site_is_now(model, "faces")
