import numpy as np
import pandas as pd
import pytest

from firedamp.inputs import sites
from firedamp.pipeline import holdout, ingestion
from firedamp.tables.twins import twin_groups
from support import cleaned, faces, log, series_site, table_site


def test_the_papers_twins_share_a_fold_and_its_split_is_kept():
    site = sites.load("qianjiaying")
    (problem,) = holdout.problems(ingestion.clean(site, ingestion.read(site)))
    assert problem.split.train.tolist() == list(range(20))
    for seed in range(5):
        folds = problem.examples.folds(5, seed)
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(30))
        for fold in folds:
            # Rows 14-23 nearly repeat rows 2-11.
            assert np.array_equal(
                np.isin(range(1, 11), fold.test), np.isin(range(13, 23), fold.test)
            )


def test_twins_do_not_chain_through_dense_data():
    groups = twin_groups(pd.DataFrame({"x": np.linspace(0, 1, 400)}))
    assert np.bincount(groups).max() <= 20


def test_the_holdout_is_the_last_rows_and_their_twins_do_not_train():
    table = faces(40)
    table.iloc[3, :4] = table.iloc[39, :4] * 1.0001
    (problem,) = holdout.problems(cleaned(table_site(), table))
    assert problem.split.test.tolist() == list(range(30, 40))
    assert 3 not in problem.split.train


def test_a_group_is_never_split():
    table = faces(60).assign(mine=[f"m{row % 12}" for row in range(60)])
    (problem,) = holdout.problems(cleaned(table_site({"group": "mine"}), table))
    assert "mine" not in problem.examples.x
    for train, test in [problem.split, *problem.examples.folds(5, 0)]:
        assert set(table["mine"][train]).isdisjoint(table["mine"][test])


@pytest.mark.parametrize("horizon", [0, 1])
def test_a_series_trains_only_on_labels_that_end_before_the_test(horizon):
    problem = holdout.problems(cleaned(series_site(), log(600)))[horizon]
    steps = problem.examples.rows
    for train, test in [problem.split, *problem.examples.folds(3, 0)]:
        assert steps[train].max() + problem.examples.features.horizon_steps < steps[test].min()
