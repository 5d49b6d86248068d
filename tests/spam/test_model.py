import numpy as np
import pytest

from mailfilter.features.weighting.base import Bag
from mailfilter.features.weighting.log_odds import LogOdds
from mailfilter.learners.base import Vector
from mailfilter.learners.hyperplane import Hyperplane
from mailfilter.models.spam.calibration import Calibration, Sign


def bag(*slots, header=0):
    return Bag(np.array(slots, np.int32), np.empty(0, np.float32), header)


def test_the_hyperplane_keeps_its_mistake_bound():
    draw = np.random.default_rng(1)
    truth = np.ones(20) / 20**0.5
    points = draw.normal(size=(3000, 20))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    plane, mistakes = Hyperplane(20), 0
    for point in points[abs(points @ truth) >= 0.2]:
        x, y = (
            Vector(np.arange(20, dtype=np.int32), point.astype(np.float32)),
            np.sign(point @ truth),
        )
        mistakes += y * plane.score(x) <= 0
        plane.learn(x, int(y))
    assert 0 < mistakes <= (1 / 0.2) ** 2


def test_slack_bounds_a_step_and_may_differ_by_class():
    plane = Hyperplane(1, positive_slack=0.25, negative_slack=9)
    x = Vector(np.zeros(1, np.int32), np.ones(1, np.float32))
    plane.learn(x, 1)
    assert plane.score(x) == 0.25
    plane.learn(x, -1)
    assert plane.score(x) == -1


def test_log_odds_follows_its_formula():
    weighting = LogOdds(4)
    for slots, y in [((0, 1), 1), ((0,), 1), ((0, 1), 1), ((1, 2), -1), ((2,), -1)]:
        weighting.observe(bag(*slots), y)
    spam, ham = np.array([3, 2, 0, 0]), np.array([0, 1, 2, 0])
    odds = np.log((spam / 4 + 1 / 7) / (ham / 3 + 1 / 7))
    expected = (abs(odds) + 0.5) * np.log(7 / (spam + ham + 1))
    expected /= np.linalg.norm(expected)
    values, hint = weighting.weigh(bag(0, 1, 2, 3))
    assert values == pytest.approx(expected, abs=0.005)
    assert hint == pytest.approx(0.45 * expected**2 @ odds, abs=0.005)


def test_no_amount_of_text_drowns_a_header():
    weighting = LogOdds(20_000)
    values, _ = weighting.weigh(bag(*range(20_000), header=400))
    assert (values[:400] ** 2).sum() == pytest.approx(0.55, abs=0.001)


def test_counts_fade_before_they_overflow():
    weighting = LogOdds(2)
    weighting.observe(bag(0), 1, times=65_534)
    weighting.observe(bag(0, 1), -1, times=1001)
    assert weighting.fade() and not weighting.fade()
    assert weighting.tables["class_counts"].tolist() == [32_767 << 16 | 500, 500]
    assert weighting.scalars == {"positives": 32_767, "negatives": 500}


@pytest.mark.parametrize("slips", [0, 0.03])
def test_calibration_finds_the_curve_even_among_wrong_labels(slips):
    draw, calibration = np.random.default_rng(3), Calibration()
    for score in draw.normal(0, 1, 2000):
        is_spam = draw.random() < 1 / (1 + np.exp(-(4 * score - 1)))
        is_sorted_as_spam = is_spam != (draw.random() < slips)
        calibration.observe(score, Sign.SORTED_SPAM if is_sorted_as_spam else Sign.SORTED_HAM)
    assert (calibration.slope, calibration.intercept) == pytest.approx((4, -1), abs=0.5)
    assert calibration.probability(calibration.score_at(0.9)) == pytest.approx(0.9)


def test_calibration_finds_the_curve_from_nothing_but_moves():
    draw, calibration = np.random.default_rng(3), Calibration()
    for score in draw.normal(0, 1, 2000):
        is_spam, moves = draw.random() < 1 / (1 + np.exp(-(9 * score - 3.6))), draw.random() < 0.7
        if score >= calibration.score_at(0.95):
            sign = Sign.RESCUED if moves and not is_spam else Sign.LEFT_IN_JUNK
        else:
            sign = Sign.JUNKED if moves and is_spam else Sign.LEFT_IN_INBOX
        calibration.observe(score, sign)
    scores = np.linspace(-1, 1.5, 26)
    fitted, prior = (
        abs([curve.probability(score) for score in scores] - 1 / (1 + np.exp(3.6 - 9 * scores)))
        for curve in (calibration, Calibration())
    )
    assert fitted.max() < 0.15 and fitted.mean() < prior.mean() / 2


def test_calibration_with_nothing_to_fit_keeps_its_prior():
    calibration = Calibration()
    calibration.refit()
    assert calibration.as_json() == Calibration().as_json()
