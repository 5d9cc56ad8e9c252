from functools import partial

from repeat import repeat
from tqdm import tqdm


def draws(count, label="cell", **options):
    return repeat(lambda rng: rng.random(), count, label=label, **options)


def test_the_numbers_do_not_depend_on_the_number_of_workers():
    assert draws(9, workers=2) == draws(9, workers=1)


def test_a_longer_run_extends_a_shorter_one():
    assert draws(9)[:4] == draws(4)


def test_repetitions_labels_and_seeds_all_get_their_own_numbers():
    assert len({*draws(5), *draws(5, label="other"), *draws(5, seed=1)}) == 15


def test_progress_is_shown_apart_from_the_results(capsys, monkeypatch):
    monkeypatch.setattr("repeat.tqdm", partial(tqdm, disable=False))  # tests set TQDM_DISABLE
    draws(3, label="a cell")
    printed = capsys.readouterr()
    assert "a cell" in printed.err and not printed.out
