"""Cutting one record into copies."""

import numpy as np
import pytest

import sdefit as sf


def test_a_record_worked_by_hand():
    record = np.array([-2, -1, 1, -1, 2, 3, 4, -3, -4, np.nan, 5, 6, -6, -7])
    expected = [[1, -1, 2], [-3, -4, np.nan]]
    np.testing.assert_array_equal(sf.cut_into_copies(record, 2, level=0), expected)


def test_copies_are_independent_and_follow_the_transition_law():
    model, dt = sf.OrnsteinUhlenbeck(), 0.01
    copies = sf.cut_into_copies(model.simulate(400_000, dt, rng=0), 100, level=0.3)
    assert len(copies) > 1000
    assert np.abs(copies[:, 0] - 0.3).max() < 5 * np.sqrt(dt)
    mean = copies[:, 0] * np.exp(-1)
    z = (copies[:, -1] - mean) / np.sqrt((1 - np.exp(-2)) / 2)
    limit = 3 / np.sqrt(len(z))
    assert abs(z.mean()) < limit and abs(z.std() - 1) < limit
    assert abs(np.corrcoef(copies[:-1, -1], copies[1:, -1])[0, 1]) < limit


@pytest.mark.parametrize(
    ("steps", "level", "message"),
    [(5, 9.0, "never crosses"), (500, 0.0, "never crosses"), (0, 0.0, "steps"), (5, "0", "level")],
)
def test_errors(steps, level, message):
    with pytest.raises(ValueError, match=message):
        sf.cut_into_copies(np.sin(np.arange(100)), steps, level)
