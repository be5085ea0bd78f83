import pytest

from firedamp.inputs import sites
from firedamp.inputs.sources import files, settings_hash
from firedamp.schemas.errors import InputError

MINIMAL = 'name = "east"\n[data]\npath = "*.csv"\ntarget = "Y"\n'


def load(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "site.toml").write_text(text)
    return sites.load(str(folder / "site.toml"))


def test_paths_are_relative_to_the_file_even_in_a_folder_with_brackets(tmp_path):
    site = load(tmp_path / "mine [1]", MINIMAL)
    (tmp_path / "mine [1]" / "a.csv").touch()
    assert files(site.data.path) == [tmp_path / "mine [1]" / "a.csv"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('ignor = ["A"]', 'Did you mean "ignore"'),
        ('[retrain]\ncron = "every night"', "not a cron schedule"),
        ('[retrain]\ntimezone = "Asia/Shangai"', 'Did you mean "Asia/Shanghai"'),
        ('time = "t"\nstep = "soon"', "not a duration"),
        ("[forecast]\nlimit = 1.0", "set data.time"),
        ("[columns.A]\nmin = 2\nmax = 1", "min must be below max"),
        ("[ventilation]\nk = 1.2\nlimit = 1\nintake = 1", "intake must be below limit"),
        ("[columns.A]\nlimit = 1", "needs forecast.limit"),
        ("= 3", "not valid TOML"),
    ],
)
def test_a_fault_names_its_cause(tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, MINIMAL + more)


@pytest.mark.parametrize("name", ["../up", "a/b", "..", "a:b", "it's", ""])
def test_a_name_cannot_lead_outside_the_home(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a site"):
        load(tmp_path, MINIMAL.replace("east", name))


def test_a_trained_site_goes_by_its_name_and_follows_edits(tmp_path):
    load(tmp_path, MINIMAL)
    with pytest.raises(InputError, match='no site "east"'):
        sites.load("east")
    sites.remember("east", str(tmp_path / "site.toml"), None)
    load(tmp_path, MINIMAL + "[training]\nseed = 7")
    assert sites.load("east").training.seed == 7


def test_only_what_shapes_a_model_counts_as_a_change(tmp_path):
    plain = settings_hash(load(tmp_path, MINIMAL))
    assert settings_hash(load(tmp_path, MINIMAL + '[retrain]\ncron = "0 3 * * *"')) == plain
    assert settings_hash(load(tmp_path, MINIMAL + "[training]\nseed = 1")) != plain
