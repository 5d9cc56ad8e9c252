"""Long calls show progress to a person, and write none into a log."""

import io
import sys
from functools import partial

import pytest
import tqdm

import sdefit as sf
from sdefit import progress

PATH = sf.OrnsteinUhlenbeck().simulate(500, 0.05, rng=0)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def shown(monkeypatch):
    # The chapters run with TQDM_DISABLE set.
    monkeypatch.setattr(tqdm, "tqdm", partial(tqdm.tqdm, disable=False))

    def output(call, stream=Terminal, patience=0):
        monkeypatch.setattr(progress, "PATIENCE", patience)
        monkeypatch.setattr(sys, "stderr", stream())
        call()
        return sys.stderr.getvalue()

    return output


def fit():
    return sf.fit_diffusion(PATH, 0.05)


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_a_call_has_one_bar_which_it_clears(shown, stream):
    first, *_, last, _ = shown(fit, stream).split("\r")[1:]
    assert first.startswith("fit_diffusion") and not last.strip()


def test_a_log_and_a_short_call_get_nothing(shown):
    assert shown(fit, io.StringIO) == shown(fit, patience=1e6) == ""


def test_a_loop_counts_its_own_items_and_not_those_of_inner_loops(shown):
    model = fit()
    text = shown(lambda: model.interval(lambda m: m.transition(1).cdf(0, 0), 0.5, draws=3))
    assert "draws" in text and "0/3" in text and "fit" not in text


def test_an_error_frees_the_bar(shown):
    with pytest.raises(ValueError):
        shown(lambda: sf.fit_diffusion(PATH[:3], 0.05))
    assert "fit_diffusion" in shown(fit)
