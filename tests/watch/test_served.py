from pathlib import Path

import pytest

from firedamp.watch.served import sites_to_serve
from support import eventually, faces, write_site

BAD_LINE = '[retrain]\ncron = "0 2 LW * *"'


def test_a_broken_site_alerts_and_the_others_are_served(tmp_path, messages):
    (tmp_path / "copy").mkdir()
    given = [
        write_site(tmp_path, "odd", faces(), BAD_LINE),
        write_site(tmp_path, "torn", faces(), "= 3"),
        str(tmp_path / "gone.toml"),
        write_site(tmp_path, "twin", faces()),
        write_site(tmp_path / "copy", "twin", faces()),
        write_site(tmp_path, "good", faces()),
        write_site(tmp_path, "later", faces()),
    ]
    assert [site.name for site in sites_to_serve(given)] == ["good", "later"]
    write_site(tmp_path, "later", faces(), BAD_LINE)
    assert [site.name for site in sites_to_serve([])] == ["good"]
    assert [m["site"] for m in messages] == ["odd", "torn", "gone", "twin", "later"]


def test_with_no_site_to_serve_up_exits(user):
    site = write_site(user.folder, "odd", faces(), BAD_LINE)
    assert "not a cron schedule" in user.run("check", site, status=2).stderr
    assert "No site can be served" in user.run("up", site, status=2).stderr


@pytest.mark.services
def test_a_file_that_breaks_under_up_alerts_and_up_goes_on(user, messages):
    odd = write_site(user.folder, "odd", faces(), BAD_LINE)
    later = write_site(user.folder, "later", faces())
    with user.up(odd, later, write_site(user.folder, "good", faces())) as (process, _):
        Path(later).write_text("= 3")
        eventually(lambda: len(messages) == 2, 60)
        seen = eventually((mark := user.home / "served/good").exists) and mark.stat().st_mtime
        eventually(lambda: mark.stat().st_mtime > seen, 60)
        assert process.poll() is None
    assert [message["site"] for message in messages] == ["odd", "later"]
