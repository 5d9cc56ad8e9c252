"""Files that release 0.2.0 saved give the numbers that it gave, which `numbers.json` holds."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sdefit as sf

FOLDER = Path(__file__).with_name("version1")
INPUTS = {
    "price": ([0.0, 0.5],),
    "line": ([-0.5, 0.7],),
    "plane": ([[0.0, 0.2], [0.5, -0.3]],),
    "angle": ([30.0, 350.0],),
    "wind": ([90.0, 350.0],),
    "season": ([0.0, 0.5], [0.3, 1.2]),
}


def numbers(model, x, *drivers):
    found = {
        "drift": [model.drift(x, *drivers), *model.drift.band(x, *drivers)],
        "volatility": [model.volatility(x, *drivers), *model.volatility.band(x, *drivers)],
        "errors": [model.noise, model.exposure],
        "jumps": [model.jumps.rate, *np.ravel(model.jumps.sizes)],
        "draw": model.draws(1, rng=0)[0].drift(x, *drivers),
        "path": model.simulate(3, 0.1, start=x[0], rng=0),
        "transition": model.transition(0.2).quantile(x[0], 0.9),
        "forecast": model.forecast(0.2).quantile(x[0], 0.9),
    }
    return found if drivers else found | {"stationary": model.stationary_density(x)}


@pytest.mark.parametrize("name", INPUTS)
def test_the_numbers_are_the_same_also_when_saved_again(name, tmp_path):
    expected = json.loads((FOLDER / "numbers.json").read_text("utf-8"))[name]
    model = sf.load(FOLDER / f"{name}.npz")
    model.save(tmp_path / "again.npz")
    again = sf.load(tmp_path / "again.npz")
    for key, values in numbers(model, *INPUTS[name]).items():
        error = 1e-4 if key == "path" else 1e-6  # a path is drawn from interpolated laws
        np.testing.assert_allclose(values, expected[key], rtol=1e-4, atol=error, err_msg=key)
    np.testing.assert_equal(again.table(), model.table())
    assert repr(again) == repr(model)


def test_names_and_labels_are_kept():
    price, plane = (sf.load(FOLDER / f"{name}.npz") for name in ("price", "plane"))
    assert price.outliers == [pd.Timestamp("2020-04-10")] and "price, $" in repr(price)
    assert plane.names == ("east", "north")
