"""The shared numerics, each against a plain reference."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from agent.kernels import kernel
from agent.learners.parts import boosting, kalman, quantiles, soft_layer, trees
from agent.learners.parts.soft_layer import Activity, Layer
from agent.learners.parts.vectors import f32, local, logarithm


@pytest.fixture
def random():
    return np.random.default_rng(0)


@kernel
def filter_row(filter, z, errors, noise, most):
    gain = local(len(z), f32)
    kalman.correct(filter, z, gain, errors, kalman.project(filter, z, gain, 1.0) + noise, most)


@pytest.mark.parametrize("drift", [0.0, 1e-3])
def test_the_kalman_filter_is_the_textbook_one(random, drift):
    priors, noise = dict(enumerate(random.uniform(0.5, 2, 5))), 0.3
    filter = kalman.Filter.new().reading(priors, 2, drift)
    weights, covariance = np.zeros((2, 5)), np.diag(list(priors.values()))
    for x in random.normal(size=(60, 5)):
        y = np.array([x.sum(), x[0]]) + random.normal(size=2)
        covariance += np.diag(filter.process_noise[:5])
        gain = covariance @ x / (x @ covariance @ x + noise)
        weights += np.outer(y - weights @ x, gain)
        covariance -= np.outer(gain, x @ covariance)
        z = np.pad(x, (0, 11)).astype(f32)
        filter_row(filter, z, (y - filter.weights @ z).astype(f32), noise, 0.1)
    assert filter.weights[:, :5] == pytest.approx(weights, abs=1e-4)
    kept = filter.covariance - np.outer(filter.deferred, filter.deferred)
    assert kept[:5, :5] == pytest.approx(covariance, abs=1e-5)


def test_the_kalman_filter_finds_which_weight_drifts_and_keeps_it_by_key(random):
    filter, truth = kalman.Filter.new().reading({7: 1.0, 9: 1.0}, 1, 1e-5), np.ones(2)
    for x in random.normal(size=(5000, 2)):
        truth[0] += 0.1 * random.normal()
        z, y = np.pad(x, (0, 14)).astype(f32), truth @ x + random.normal()
        filter_row(filter, z, (y - filter.weights @ z).astype(f32), 1.0, 0.1)
    assert 0.003 < filter.process_noise[0] < 0.03 and filter.process_noise[1] < 0.001
    moved = filter.reading({9: 1.0, 3: 1.0, 7: 1.0}, 1, 1e-5)
    assert list(moved.weights[0, :3]) == [filter.weights[0, 1], 0, filter.weights[0, 0]]


@kernel
def add_scores(forest, cells, scores):
    for row in range(len(cells)):
        trees.add_score(forest, cells[row], scores[row])


def leaves_of(forest, X):
    return (X[:, forest.columns] > forest.thresholds) @ (1 << np.arange(trees.DEPTH))


def fitted(X, y, outputs, turns):
    forest, cells = trees.Trees.new().resized(outputs), np.ascontiguousarray(X.T)
    scores = np.tile(forest.biases[:, None], len(y))
    examples, gains = boosting.Examples(cells[:1], cells[1:], y, scores), np.zeros(len(cells))
    for turn in range(turns):
        boosting.refit(forest, examples, gains, turn, outputs > 1)
    return forest, scores.T, gains


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_forest_is_the_sum_of_its_leaves_and_fits_steps(random, outputs):
    X = random.integers(8, size=(2000, 5)).astype(f32)
    X[::7, 3] = np.nan
    y = 1.0 * (X[:, 0] > 2) + (X[:, 3] > 4)
    forest, kept, gains = fitted(X, y, outputs, 2 * trees.TREES)
    plain = forest.biases + forest.leaves[range(trees.TREES), leaves_of(forest, X)].sum(axis=1)
    scores = np.zeros_like(plain)
    add_scores(forest, X, scores)
    assert scores == pytest.approx(plain) and kept == pytest.approx(plain)
    assert np.abs((plain[:, 0] if outputs == 1 else plain.argmax(axis=1)) - y).mean() < 0.01
    assert set(np.argsort(gains)[-2:]) == {0, 3}


def test_a_tree_asks_the_best_question_and_takes_a_newton_step(random):
    X = random.integers(2, size=(1000, 6)).astype(f32)
    y = 1.0 * (random.random(1000) < expit(X @ [0.3, 0, 2.5, 0, -1, 0] - 1))
    forest, _, _ = fitted(X, y, 2, 1)
    assert list(forest.columns[0, :2]) == [2, 4]
    share, leaves = 1 / (1 + (1 - trees.RARE / 64) ** 64), leaves_of(forest, X)[:, 0]
    slopes = np.bincount(leaves, y - share, 64)
    curvatures = np.bincount(leaves, minlength=64) * share * (1 - share)
    shift = forest.biases[1] - trees.RARE
    newton = (slopes - shift * curvatures) / (curvatures + boosting.CLASS_RIDGE)
    assert forest.leaves[0, :, 1] == pytest.approx(boosting.CLASS_STEP * newton.clip(-4, 4), 1e-3)


@kernel
def step(layer, activity, classes, goals):
    soft_layer.forward(layer, activity, classes)
    errors = local(len(goals), f32)
    for output in range(len(goals)):
        errors[output] = goals[output] - activity.estimate[output]
    soft_layer.backward(layer, activity, classes, errors, errors)


@pytest.mark.parametrize("classes", [False, True])
def test_the_units_step_down_the_gradient(random, classes):
    shapes = (4, 16), (16,), (3, 16), (3, 4)
    layer = Layer(*(0.5 * random.normal(size=shape).astype(f32) for shape in shapes))
    signals, goals = np.array([1, 0.5, -1, 2], f32), np.array([0, 1, 0], f32)
    before = Layer(*(array.astype(float) for array in layer))

    def answer(weights):
        sums = signals @ weights.incoming
        hidden = 0.5 + 0.5 * sums / np.sqrt(1 + sums**2) - weights.means
        scores = weights.outgoing @ hidden + weights.direct @ signals
        return softmax(scores) if classes else scores

    def loss(name, index, nudge):
        array = getattr(before, name).copy()
        array[index] += nudge
        found = answer(before._replace(**{name: array}))
        return -np.log(found[1]) if classes else np.sum((found - goals) ** 2) / 2

    activity = Activity(signals, np.empty(16, f32), np.empty(16, f32), np.empty(3, f32))
    step(layer, activity, classes, goals)
    assert activity.estimate == pytest.approx(answer(before), abs=1e-5)
    for name in ("incoming", "outgoing"):
        moved = getattr(layer, name) - getattr(before, name)
        falls = [loss(name, i, -1e-6) - loss(name, i, 1e-6) for i in np.ndindex(moved.shape)]
        assert 1 - stats.pearsonr(moved.ravel(), falls)[0] < 1e-5


@kernel
def surprise(distribution, label):
    return quantiles.surprise(distribution, label)


def test_quantiles_of_a_logistic_distribution_are_exact():
    knots = np.array([[0, *stats.logistic.ppf(quantiles.LEVELS)]])
    for level in (0.0001, 0.001, 0.05, 0.4, 0.9, 0.9999):
        assert quantiles.at(knots, level)[0] == pytest.approx(stats.logistic.ppf(level))
    for label in (-15.0, -2.0, 0.0, 0.1, 7.0):
        assert surprise(knots[0], label) == pytest.approx(2 * stats.logistic.sf(abs(label)))


def test_labels_that_tie_with_a_bound_are_no_surprise():
    knots = np.maximum([0, *stats.norm.ppf(quantiles.LEVELS, loc=0.6)], 0)
    assert surprise(knots, 0.0) > 0.29 and surprise(knots, -0.1) < 0.3
    assert (surprise(0 * knots, 0.0), surprise(0 * knots, 1.0)) == (1, 0)


def test_pooled_distributions_have_the_quantiles_of_their_mixture():
    centres = stats.norm.ppf((np.arange(16) + 0.5) / 16)
    members = np.array(
        [[[centre, *stats.norm.ppf(quantiles.LEVELS, centre)] for centre in centres]]
    )
    pooled = np.zeros((1, quantiles.WIDTH))
    quantiles.pool(members, np.argsort(members[..., 1:].reshape(1, -1)), pooled)
    levels = stats.norm.cdf(pooled[0, 1:, None], centres).mean(axis=1)
    assert levels == pytest.approx(quantiles.LEVELS, abs=0.015)


@kernel
def take_logarithms(numbers):
    for i in range(len(numbers)):
        numbers[i] = logarithm(numbers[i])


def test_the_quick_logarithm():
    numbers = np.geomspace(1e-12, 1e3, 5000, dtype=f32)
    expected = np.log(numbers.astype(float))
    take_logarithms(numbers)
    assert numbers == pytest.approx(expected, abs=5e-6)
