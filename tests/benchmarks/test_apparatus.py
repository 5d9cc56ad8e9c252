"""The benchmarks' own tools: what writes the documents, what is kept on disk, and the models."""

import sys

import force_inference
import kernels
import likelihood
import numpy as np
import overview
import pytest
import store
import suite
import tables
from models import SIX
from repeat import command_line

import sdefit as sf


@pytest.mark.parametrize("old", ["", "two\nlines"])
def test_only_the_text_between_the_named_markers_changes(tmp_path, old):
    page = tmp_path / "page.md"
    page.write_text(f"a <!-- x -->{old}<!-- end --> b <!-- x, y -->kept<!-- end -->", "utf-8")
    for _ in range(2):
        tables.fill("x", r"σ \1", [page])
    assert (
        page.read_text("utf-8") == r"a <!-- x -->σ \1<!-- end --> b <!-- x, y -->kept<!-- end -->"
    )
    with pytest.raises(ValueError, match="<!-- z -->"):
        tables.fill("z", "new", [page])


@pytest.mark.parametrize(
    ("given", "writes"),
    [("", True), ("--only a --workers 2", True), ("--repetitions 1", False), ("--tuning", False)],
)
def test_only_the_usual_samples_reach_the_documents(monkeypatch, given, writes):
    written, kept = [], []
    monkeypatch.setattr(sys, "argv", ["script.py", *given.split()])
    monkeypatch.setattr(tables, "fill", lambda name, text: written.append(text))
    monkeypatch.setattr(overview, "update", kept.append)
    run = command_line("", 8, parts=["a", "b"], tuning=(False, ""))
    run.table("t", ["h"], [["1"]])
    run.headlines({("task", "peer", "time"): [2.0]})
    assert ["| h |\n| --- |\n| 1 |" in text for text in written] == [True] * writes
    assert kept == [{"task | peer | time": [2.0]}] * writes


def test_a_summary_has_the_geometric_mean_the_worst_and_the_wins():
    assert tables.summary({"a": 0.125, "b": 2.0}) == ["0.50 ± 0.7", "2.0 (b)", "1 of 2"]


def test_stored_paths_follow_the_model_and_the_seed(monkeypatch, tmp_path):
    monkeypatch.setattr(store, "FOLDER", tmp_path)

    def paths(theta=1.0, seed=0, steps=10):
        model = sf.Diffusion(lambda x: -theta * x, lambda x: 1.0)
        return store.simulated(model, steps, 0.1, 2, "one name", seed).tobytes()

    assert len({paths(), paths(), paths(theta=1.001), paths(seed=1), paths(steps=11)}) == 4
    assert len(list(tmp_path.iterdir())) == 4


def test_a_stored_result_is_computed_once_for_each_input(monkeypatch, tmp_path):
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    calls = []

    def total(values):
        calls.append(values)
        return values.sum()

    assert [store.stored(total, np.arange(n)) for n in (3, 3, 4)] == [3, 3, 6]
    assert len(calls) == 2


def test_no_model_is_for_both_tuning_and_reporting():
    assert not set(suite.TUNING) & set(suite.REPORTING)


@pytest.mark.parametrize("draw", [suite.on_the_line, suite.in_the_plane])
@pytest.mark.parametrize("number", suite.TUNING[:8])
def test_a_drawn_model_is_fixed_by_its_number_and_stays_near_its_origin(draw, number):
    first, second = (
        case.model.simulate(50, case.dt, paths=20, rng=0) for case in (draw(number), draw(number))
    )
    assert np.array_equal(first, second) and np.abs(first).max() < 16


@pytest.mark.parametrize("name", SIX)
def test_the_limit_is_told_the_true_formula(name):
    (form, constants), x = likelihood.FORMS[name], np.linspace(0.1, 2)
    assert np.allclose(form(x, *constants), SIX[name].drift(x))


@pytest.mark.parametrize("dimension", [1, 2])
def test_the_binned_kernel_is_the_naive_one(dimension):
    path = np.random.default_rng(0).normal(size=(2000, dimension))
    gaps = (path[:5, None] - path[:-1]) / (kernels.GAUSSIAN[-1] * path.std(axis=0))
    weights = np.exp(-np.sum(gaps**2, axis=2) / 2)
    naive = weights @ np.diff(path, axis=0) / weights.sum(axis=1, keepdims=True) / 0.5
    assert np.allclose(kernels.nadaraya_watson(path, 0.5, path[:5])[-1], naive, atol=0.005)


def test_the_plain_normal_equations_are_those_of_least_squares():
    path = np.random.default_rng(0).normal(size=(200, 2))
    solved = np.linalg.solve(*force_inference.normal_equations(path, 0.1, 2)["KM"])
    naive = np.linalg.lstsq(force_inference.monomials(path[:-1], 2), np.diff(path, axis=0) / 0.1)
    assert np.allclose(solved.reshape(-1, 2), naive[0])


def test_the_limit_for_sigma_through_noise_has_its_closed_form():
    # With noise of one step the spectrum is f = 3 − 2cos ω; 1/f and 1/f² have these means.
    first, second = 5**-0.5, 3 * 5**-1.5
    of_noise = 1 - 2 * first + second
    variance = 2 / 10_000 / (second - (first - second) ** 2 / of_noise)
    found = likelihood.least_error_of_sigma(np.full(3, 0.2), 0.2, 10_000)
    assert np.isclose(found, np.sqrt(2 / np.pi * variance) / 2)
