import numpy as np
import pytest
from sklearn import metrics

from benchmarks.nights import answers, share_promoted
from firedamp.evaluation.gate import judge
from firedamp.evaluation.metrics import auc, regression_metrics
from firedamp.inputs.reader import from_frame
from firedamp.pipeline import holdout
from firedamp.pipeline.contest import contest
from support import cleaned, faces, fitted, log, model_of, series_site, table_site


@pytest.mark.parametrize(("rows", "memory"), [(10, 0), (50, 0), (720, 0.9)])
def test_an_equal_challenger_is_rarely_promoted(rows, memory):
    assert share_promoted(rows, memory, 1.0, 200) <= 0.05


@pytest.mark.parametrize(("rows", "memory"), [(50, 0), (720, 0.9)])
def test_a_challenger_with_half_the_error_is_nearly_always_promoted(rows, memory):
    assert share_promoted(rows, memory, 0.5, 200) >= 0.9


def test_vetoes_overrule_a_lower_error():
    noise, blocks = np.random.default_rng(0).normal(size=400), np.arange(400)
    champion = answers(noise).assign(warning=True)
    assert judge(answers(noise / 2), champion, blocks, 0.9).result == "better"
    for challenger, words in (
        (answers(noise / 10 - 0.7), "too low"),
        (answers(noise / 2, half=0.3), "cover only"),
        (answers(noise / 2).assign(crossing=blocks % 20 == 0, warning=False), "misses 20"),
    ):
        verdict = judge(challenger, champion, blocks, 0.9)
        assert verdict.result == "vetoed" and words in verdict.reason


def test_a_champion_that_overshoots_does_not_veto_an_honest_challenger():
    noise = np.random.default_rng(0).normal(size=400)
    assert judge(answers(noise), answers(noise + 5, 9), np.arange(400), 0.9).result == "better"


def verdict_on(champion, frame, **training):
    site = champion.site
    clean = cleaned(site, frame)
    problems = holdout.problems(clean)
    scored = holdout.evaluate(
        clean, problems, [fitted(p.training, site, **training) for p in problems]
    ).scored
    return contest(champion, scored, clean, [from_frame(frame, site)])


def test_only_rows_new_to_the_champion_count():
    table = faces(200)
    champion = model_of(table_site(), table[:180], recipe="pca-svm")
    assert (
        verdict_on(champion, table[:180].sample(frac=1, random_state=0))[0].result == "cannot tell"
    )
    verdict, drift = verdict_on(champion, table)
    assert (verdict.result, verdict.figures["fresh_rows"]) == ("better", 20)
    assert str(drift) == "No large drift."


def test_drift_is_reported_by_its_size():
    table = faces(200)
    table.loc[150:, "depth"] += 200
    drift = verdict_on(model_of(table_site(), table[:150]), table)[1]
    assert drift.shifts["depth"] == pytest.approx(200 / table["depth"][:150].std(), abs=0.3)
    assert "depth +2" in str(drift) and "dip" not in str(drift)


@pytest.mark.parametrize(
    ("site", "frame", "known"), [(table_site(), faces(200), 120), (series_site(), log(3000), 2000)]
)
def test_a_scrambled_target_is_vetoed(site, frame, known):
    champion, target = model_of(site, frame[:known]), site.data.target
    assert "scrambled" not in verdict_on(champion, frame)[0].reason
    frame.loc[known:, target] = np.random.default_rng(0).permutation(frame[target][known:])
    verdict = verdict_on(champion, frame)[0]
    assert verdict.result == "vetoed" and "scrambled" in verdict.reason


def test_a_champion_of_other_columns_cannot_be_compared():
    champion = model_of(table_site(), faces(50))
    assert "needs dip" in verdict_on(champion, faces(100).drop(columns="dip"))[0].reason


def test_metrics_agree_with_scikit_learn():
    table = faces()
    actual, predicted = table["Y"], table["depth"] / 80
    assert regression_metrics(actual, predicted) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(actual, predicted),
            "rmse": metrics.root_mean_squared_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted),
            "mape": 100 * metrics.mean_absolute_percentage_error(actual, predicted),
            "bias": (predicted - actual).mean(),
        }
    )
    high, scores = (actual > 7).to_numpy(), predicted.round().to_numpy()
    assert auc(high, scores) == pytest.approx(metrics.roc_auc_score(high, scores))
