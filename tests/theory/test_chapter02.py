"""The bases of §2.5 of [C] and §3.3 of [CM]: projection, nesting and L(m)."""

import numpy as np
import pytest

import sdefit as sf

UNIT = (np.arange(7680) + 0.5) / 7680
# A basis, a dimension, its L(m), and points among which the supremum is reached.
CASES = [
    (sf.Histogram(), 12, 12, (0, 1)),
    (sf.Haar(), 16, 16, (0, 1)),
    (sf.PiecewisePolynomial(degree=2), 12, 36, (0, 1)),
    (sf.Trigonometric(), 11, 11, (0, 1)),
    (sf.Cosine(), 12, 23, (0, 1)),
    (sf.Legendre(0, 1), 12, 144, (0, 1)),
    (sf.Laguerre(), 12, 24, (0, 30)),
    (sf.Hermite(), 1, np.pi**-0.5, (-5, 5)),
]


def missed(values, basis, m):
    """The squared distance from a function on [0, 1] to S_m."""
    design = basis(UNIT, m)
    return np.mean((values - design @ (values @ design) / len(UNIT)) ** 2)


def test_projection_is_nearest_and_obeys_pythagoras():
    values, design = np.exp(2 * UNIT), sf.Cosine()(UNIT, 6)
    coefficients = values @ design / len(UNIT)
    nearest = sf.fit_regression(UNIT, values, basis=sf.Cosine(), dimension=6)
    np.testing.assert_allclose(nearest.coefficients, coefficients)
    error = np.mean((values - nearest(UNIT)) ** 2)
    assert error == pytest.approx(np.mean(values**2) - coefficients @ coefficients)


@pytest.mark.parametrize(
    ("basis", "sizes", "power"),
    [
        (sf.Trigonometric(), (33, 65), -1),
        (sf.Histogram(), (32, 64), -2),
        (sf.Cosine(), (32, 64), -3),
        (sf.PiecewisePolynomial(degree=1), (32, 64), -4),
    ],
)
def test_error_falls_at_the_rate_that_basis_and_curve_allow(basis, sizes, power):
    def measured(values):
        small, large = (missed(values, basis, m) for m in sizes)
        return np.log(large / small) / np.log(sizes[1] / sizes[0])

    assert measured(np.exp(2 * UNIT)) == pytest.approx(power, abs=0.15)
    assert measured(np.sign(UNIT - 2 / 3)) == pytest.approx(-1, abs=0.15)


def test_histograms_are_nested_when_cells_are_halved_and_span_the_haar_spaces():
    steps = sf.Histogram()(UNIT, 4) @ [1.0, -2.0, 0.5, 3.0]
    assert missed(steps, sf.Histogram(), 8) < 1e-20
    assert missed(steps, sf.Haar(), 4) < 1e-20
    assert missed(steps, sf.Histogram(), 5) > 1


@pytest.mark.parametrize(("basis", "m", "expected", "window"), CASES)
def test_L_is_the_squared_height_of_the_tallest_spike(basis, m, expected, window):
    np.testing.assert_allclose(sf.gram(basis, m, np.ones_like), np.eye(m), atol=1e-10)
    design = basis(np.linspace(*window, 2001), m)
    top = design[np.argmax((design**2).sum(axis=1))]
    assert np.max(design @ top / np.linalg.norm(top)) ** 2 == pytest.approx(expected)
    assert basis.L(m) == pytest.approx(expected)
    draws = np.random.default_rng(0).standard_normal((m, 200))
    assert np.max((design @ draws) ** 2 / (draws**2).sum(axis=0)) <= expected * (1 + 1e-9)


def test_laguerre_and_hermite_functions_are_bounded():
    x = np.linspace(-15, 15, 6001)
    assert np.abs(sf.Laguerre()(15 * np.abs(x), 100)).max() == pytest.approx(np.sqrt(2))
    assert np.abs(sf.Hermite()(x, 100)).max() == pytest.approx(np.pi**-0.25)


@pytest.mark.parametrize("m", [8, 32, 128])
def test_hermite_L_grows_like_the_root_of_m(m):
    on_grid = (sf.Hermite()(np.linspace(-3, 3, 6001), m) ** 2).sum(axis=1).max()
    assert sf.Hermite().L(m) == pytest.approx(on_grid, rel=1e-5)
    assert on_grid == pytest.approx(np.sqrt(2 * m) / np.pi, rel=0.04)
