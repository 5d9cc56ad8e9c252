import sys

import numpy as np
import pandas as pd
import pytest

from sdefit.teaching import checking
from sdefit.teaching.checking import NotYet, check, compare, exercise, hint_for, require


def slopes(paths, dt):
    return np.diff(paths).ravel() / dt


def without_step(paths, dt):
    return np.diff(paths).ravel()


def across_paths(paths, dt):
    return np.diff(paths.ravel()) / dt


def in_place(paths, dt):
    paths /= dt
    return np.diff(paths).ravel()


@pytest.fixture(autouse=True)
def exercises(monkeypatch):
    monkeypatch.setattr(checking, "_CHECKS", {})
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)

    @exercise("99.1")
    def _(answer):
        rng = np.random.default_rng(0)
        cases = [(rng.normal(size=(1, 5)), 1.0), (rng.normal(size=(3, 4)), 0.1)]
        mistakes = {"Breaks.": lambda paths, dt: paths[9], "Step?": without_step}
        compare(answer, slopes, cases, mistakes | {"Ends?": across_paths})

    @exercise("99.2")
    def _(answer):
        cases = [(np.arange(4.0),), (np.array([1.0, 7.0]),)]
        compare(answer, lambda x: (x.mean(), x.std()), cases, rtol=0.01)

    @exercise("99.3")
    def _(answer):
        rng = np.random.default_rng(0)
        draws = np.array([answer(sigma=2.0, rng=rng) for _ in range(2000)])
        require(abs(draws.var() - 4) < 0.6, "Spread?")


def test_check_prints_one_line_and_returns_nothing(capsys):
    assert check("99.1", slopes) is None
    assert check("99.1", without_step) is None
    assert capsys.readouterr() == ("Exercise 99.1: right.\nExercise 99.1: not yet. Step?\n", "")


@pytest.mark.parametrize(
    "answer",
    [
        lambda paths, dt: [(b - a) / dt for path in paths for a, b in zip(path, path[1:])],
        lambda paths, dt: pd.Series(slopes(paths, dt)),
        lambda paths, dt: slopes(paths, dt).astype(np.float32),
        in_place,
    ],
)
def test_any_correct_solution_passes(answer):
    assert hint_for("99.1", answer) is None


def test_a_mistake_is_known_by_its_behaviour_on_every_case():
    assert hint_for("99.1", lambda p, dt: (p[:, 1:] - p[:, :-1]).flatten()) == "Step?"
    assert hint_for("99.1", lambda p, dt: np.ediff1d(p) / dt) == "Ends?"
    assert "right on 1 of the 2 inputs" in hint_for("99.1", lambda p, dt: slopes(p, dt**0.5))


def blank(paths, dt):
    raise NotImplementedError


def recursive(paths, dt):
    return recursive(paths, dt)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (blank, "Fill in"),
        (None, "function itself"),
        (np.ones(3), "function itself"),
        (lambda paths, dt: None, "`return`"),
        (lambda paths, dt: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda paths: paths, "TypeError"),
        (lambda paths, dt: sys.exit(), "(SystemExit)"),
        (recursive, "RecursionError"),
        (lambda paths, dt: slopes(paths, dt).astype(str), "not numbers"),
        (lambda paths, dt: {"slopes": 1}, "type dict"),
        (lambda paths, dt: iter(paths), "not numbers"),
        (lambda paths, dt: [[1], [1, 2]], "unequal size"),
        (lambda paths, dt: 0.0, "a single number, where an array of shape (4,)"),
        (lambda paths, dt: slopes(paths, dt)[:, None], "shape (4, 1)"),
        (lambda paths, dt: slopes(paths, dt) / 0, "NaN or infinity"),
        (lambda paths, dt: slopes(paths, dt) + 1j, "wrong values"),
        (lambda paths, dt: slopes(paths, dt) * 1.0001, "wrong values"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_odd_answer_gets_a_hint_and_raises_nothing(answer, words):
    assert words in hint_for("99.1", answer)


def test_several_results_are_compared_one_by_one_within_the_tolerance():
    assert hint_for("99.2", lambda x: np.array([x.mean(), 1.005 * x.std()])) is None
    assert "result 2 of 2" in hint_for("99.2", lambda x: (x.mean(), 1.02 * x.std()))
    assert "2 results" in hint_for("99.2", lambda x: x.mean())
    assert "2 results" in hint_for("99.2", lambda x: np.array(1.0))


def test_a_free_form_check_draws_afresh_at_each_call():
    assert hint_for("99.3", lambda sigma, rng: sigma * rng.normal()) is None
    assert hint_for("99.3", lambda sigma, rng: sigma**2 * rng.normal()) == "Spread?"
    assert hint_for("99.3", lambda sigma, rng: np.nan) == "Spread?"
    assert "could not use" in hint_for("99.3", lambda sigma, rng: "two")


def test_the_answer_cannot_change_the_inputs_of_a_free_form_check():
    paths = np.ones((2, 3))
    exercise("99.4")(lambda answer: (answer(paths, 0.5), answer(paths=paths, dt=0.5)))
    assert hint_for("99.4", in_place) is None
    assert np.all(paths == 1)


def test_compare_gives_both_functions_the_same_draws():
    cases = [(np.random.default_rng(seed),) for seed in (0, 1)]
    exercise("99.4")(lambda answer: compare(answer, lambda rng: rng.normal(size=3), cases))
    assert hint_for("99.4", lambda rng: rng.standard_normal(3)) is None


@pytest.mark.parametrize("label", ["99.9", "98.1", "three", 99.1])
def test_an_unknown_label_is_named(label):
    with pytest.raises(ValueError, match=f"no code exercise {label!r}"):
        check(label, slopes)


def test_under_nbgrader_a_wrong_answer_fails_its_cell(monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    check("99.1", slopes)
    with pytest.raises(NotYet, match="Step"):
        check("99.1", without_step)
