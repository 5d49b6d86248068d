import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise
from sklearn.svm import LinearSVC

from mailfilter.evaluation.category.measures import measure
from mailfilter.evaluation.category.search import estimated_leave_one_out, exact_leave_one_out
from mailfilter.learners.dual import BIAS_SQUARED, fit_dual
from mailfilter.learners.kernel import Kernel, fit_kernel, kernel_scores
from mailfilter.learners.registry import LEARNERS
from mailfilter.mail.documents import Document
from mailfilter.mail.inputs.document_sources import read_examples
from mailfilter.mail.view import View
from mailfilter.models.category.dataset import Dataset
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.multi_label import MultiLabel
from mailfilter.models.category.recipe import KERNELS, make_recipe
from mailfilter.models.category.scorers import Scores
from mailfilter.settings import Settings
from tests.category.tickets import documents
from tests.support import needs


def cloud(count=300, seed=0):
    draw = np.random.default_rng(seed)
    points = (draw.normal(size=(count, 10)) / 3).astype(np.float32)
    return points, np.sign(points[:, 0] + 0.1 + draw.normal(size=count) / 8).astype(np.float32)


def ring(count, seed):
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 2)).astype(np.float32)
    return points, np.sign((points**2).sum(axis=1, keepdims=True) - 0.6)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_dual_solver_finds_liblinears_plane(loss):
    points, signs = cloud()
    plane = fit_dual(sparse.csr_array(points), signs, np.ones(len(signs)), loss != "hinge", 1000)
    oracle = LinearSVC(loss=loss, intercept_scaling=BIAS_SQUARED**0.5, max_iter=100_000)
    oracle.fit(points, signs)
    assert points @ plane.weights + plane.bias == pytest.approx(
        oracle.decision_function(points), abs=0.15
    )


def test_a_linear_kernel_reaches_the_plane_of_the_dual_solver():
    points, signs = cloud()
    plane = fit_dual(sparse.csr_array(points), signs, np.ones(len(signs)), False, 1000)
    found = fit_kernel(points, signs[:, None], np.ones((len(signs), 1)), Kernel("linear"), 999, 200)
    scores = kernel_scores(Kernel("linear"), points[found.members], found.coefficients, points)
    assert scores[:, 0] == pytest.approx(points @ plane.weights + plane.bias, abs=0.15)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_kernels_match_scikit_learn(form):
    a, b = cloud(7)[0], cloud(5, 1)[0]
    for kernel, expected in {
        Kernel("rbf", 2): pairwise.rbf_kernel(a, b, gamma=2),
        Kernel("polynomial", 2, 3): pairwise.polynomial_kernel(a, b, 3, 2, 1) / 27,
        Kernel("tanh", 2): pairwise.sigmoid_kernel(a, b, 2, 0),
    }.items():
        assert kernel.between(form(a), form(b)) == pytest.approx(expected + BIAS_SQUARED, abs=1e-5)


def test_a_support_set_far_too_small_stays_bounded_and_still_learns():
    (points, signs), (unseen, answers) = ring(4000, 0), ring(500, 1)
    kernel = Kernel("rbf", 4)
    found = fit_kernel(points, signs, np.full(signs.shape, 0.3), kernel, 60, 2)
    assert len(found.members) <= 60
    scores = kernel_scores(kernel, points[found.members], found.coefficients, unseen)
    assert (np.sign(scores) == answers).mean() > 0.93


@pytest.mark.parametrize(
    "choices",
    [{"learner": name} for name in ("svm-dual", "multiclass", "taxonomy", *LEARNERS)]
    + [{"kernel": name} for name in KERNELS]
    + [{"features": name} for name in ("ngrams", "chars", "osb", "sbph")]
    + [{"weighting": name} for name in ("binary", "counts", "log-noise")]
    + [{"preset": "plain"}],
    ids=str,
)
def test_every_recipe_learns_and_reads_back_unchanged(choices):
    model = CategoryModel.fit(documents(25), make_recipe(**choices))
    unseen = documents(10, 100)
    least = 0.7 if choices.get("features") == "osb" else 0.9  # word order is random here
    assert measure(model, unseen).micro_f1 >= least
    assert CategoryModel.from_bytes(model.to_bytes(), None).predict(unseen) == model.predict(unseen)


def test_a_taxonomy_ranks_a_sibling_above_strangers():
    def sibling_lead(learner):
        model = CategoryModel.fit(documents(), make_recipe(learner=learner))
        scores = model.scores(model.terms_of(documents(10, 100, [("it/printers",)]))).values.mean(
            axis=0
        )
        by_name = dict(zip(model.categories, scores, strict=True))
        return by_name["it/network"] - max(by_name["billing"], by_name["travel"])

    assert sibling_lead("taxonomy") > sibling_lead("multiclass") + 0.02


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_leave_one_out_estimate_bounds_the_exact_figure_closely(kernel):
    points, signs = cloud(80)
    examples = [
        Document(0, View(), (str(sign),), vector=list(enumerate(point)))
        for point, sign in zip(points.tolist(), signs, strict=True)
    ]
    recipe = make_recipe(kernel=kernel, c=0.3, gamma=0.5, log_odds=False, balance=0, passes=30)
    data = Dataset.of(examples, recipe)
    model, estimated = estimated_leave_one_out(data, recipe)
    seen, estimate, exact = (
        scores.values.argmax(axis=1) == data.truth.argmax(axis=1)
        for scores in (model.scores(data.terms), estimated, exact_leave_one_out(data, recipe))
    )
    assert exact[estimate].all()
    assert exact.mean() - 0.15 < estimate.mean() <= exact.mean() < seen.mean()


def test_calibration_recovers_the_probabilities_behind_the_labels():
    draw = np.random.default_rng(0)
    scores = Scores(draw.normal(-0.3, 0.7, (4000, 5)), 0, 1)
    chances = MultiLabel(2.5, 1.0, 0.5, 0.8).probabilities(scores)
    fitted = MultiLabel().fitted(scores, draw.random(chances.shape) < chances)
    assert fitted.probabilities(scores) == pytest.approx(chances, abs=0.05)


def test_folders_that_were_filled_one_after_another_still_give_confidence():
    dated = [document._replace(arrival=day) for day, document in enumerate(documents(20))]
    predictions = CategoryModel.fit(dated, make_recipe()).predict(documents(5, 100))
    assert min(prediction.confidences[0] for prediction in predictions) > 0.8


def test_where_old_and_new_mail_disagree_the_new_wins():
    same = documents(1)[0]
    old = [same._replace(labels=("old",), arrival=day) for day in range(10)]
    new = [same._replace(labels=("new",), arrival=100 + day) for day in range(10)]
    for mailbox, winner in (
        (old + new, "new"),
        (old + [d._replace(arrival=-1) for d in new], "old"),
    ):
        assert CategoryModel.fit(mailbox, make_recipe()).predict([same])[0].labels == [winner]


def test_a_run_of_corrections_to_a_new_category_does_not_swallow_the_others():
    news = read_examples(str(needs.corpus("20news") / "train.jsonl"), print, Settings())
    known, later = news[::12], news[1::12]
    is_new = np.array([d.labels == ("rec/autos",) for d in later])
    model = CategoryModel.fit([d for d in known if d.labels != ("rec/autos",)], make_recipe())
    for document in [d for d in known if d.labels == ("rec/autos",)][:20]:
        model.learn(document)
    given = np.array([p.labels == ["rec/autos"] for p in model.predict(later)])
    assert given[is_new].mean() > 0.6
    assert given[~is_new].mean() < 0.06
