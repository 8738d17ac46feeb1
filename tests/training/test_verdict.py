import pytest

from engine.diffusion.calibration import Calibration
from engine.training.marks import problems
from engine.training.verdict import Report
from tests.training.models import group


@pytest.mark.parametrize(
    ("overall", "regime", "found"),
    [
        (group(covered=0.88), group("chatter", covered=0.83), ""),
        (group(covered=0.80), group("chatter"), "90 % frequency intervals hold the truth 80 %"),
        (group(covered=0.99), group("chatter"), "hold the truth 99 %"),
        (group(), group("chatter", covered=0.7), "For 'chatter' cuts"),
        (group(), group("chatter", examples=60, covered=0.7), ""),
        (group(examples=50), group("chatter"), "only 50 examples"),
    ],
)
def test_coverage_is_a_problem_when_it_is_off_by_more_than_chance(overall, regime, found):
    warning = Calibration(overall=overall, problems=problems(overall, (regime,))).warning
    assert found in warning and warning.startswith("Badly calibrated") == bool(found)


@pytest.mark.parametrize(("error", "said"), [(0.005, "50 % smaller"), (0.0103, "about the same"), (0.03, "3.0 times")])
def test_the_verdict_compares_with_the_shipped_model(error, said):
    report = Report(Calibration(overall=group(error=error)), Calibration(overall=group(), unfamiliar=0.4))
    assert f"damping error is {said}" in report.verdict()
    assert "The shipped model finds 40 % of them unlike its training" in report.verdict()


@pytest.mark.parametrize(
    ("error", "own_problems", "shipped_problems", "advice"),
    [
        (0.005, (), (), "Use this one for such cuts"),
        (0.005, ("Too narrow.",), (), "Keep the shipped"),
        (0.02, (), (), "Keep the shipped"),
        (0.01, (), (), "Either will do"),
        (0.01, (), ("Too narrow.",), "intervals are not reliable"),
    ],
)
def test_the_verdict_says_which_model_to_use(error, own_problems, shipped_problems, advice):
    own = Calibration(overall=group(error=error), problems=own_problems)
    assert advice in Report(own, Calibration(overall=group(), problems=shipped_problems)).verdict()


def test_tables_put_the_shipped_figures_in_brackets_where_it_has_them():
    own = Calibration(overall=group(error=0.005, covered=0.91), regimes=(group("chatter", 300, error=0.25),))
    report = Report(own, Calibration(overall=group()))
    assert report.regime_table()[1] == [
        ("all", "5,000", "0.50 (1.0)", "91 (90)", "0.50 (1.0)", "91 (90)"),
        ("chatter", "300", "25", "90", "25", "90"),
    ]
    assert ("Inside the 80 % interval", "80 (80)", "80 (80)") in report.level_table()[1]
