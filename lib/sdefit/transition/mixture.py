"""The default transition density: a series in each of three frames, mixed (chapters 9, 17).

The series gives the density of the standardised end z, as a factor on the normal density. It is a
sum where z is nearly normal, as in Neyman's smooth test, and an exponential family where it is not.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.polynomial.legendre import leggauss, legvander

from ..arguments import Array, ReadOnly
from ..projection.law import Sections, TransitionDensity
from ..projection.product import Copies
from ..projection.selection import Selection
from .coordinates import Coordinates, plain, reshaped, warped
from .table import EDGES, LEVELS, PairTable, tabulate_pairs

IN_X, ORDERS = np.arange(10), np.arange(1, 17)
"""The orders j of the cosines in x and ℓ of the polynomials in z, until the priors die out."""

NODES, WEIGHTS = leggauss(64)
"""Gauss's rule in the normal rank of z, by which an exponential family is scaled to mass 1."""

TEMPERATURE = 4.0
"""Divides the frames' criteria. Their errors partly cancel, so a mixture beats the best alone."""


@dataclass(frozen=True, eq=False)
class Frame(ReadOnly):
    """One estimate of p: φ(z)·(1 + Σ a_ℓ(x)·ψ_ℓ(z))·∂z/∂y, with φ the normal density (chapter 9).

    ψ_ℓ is Legendre's polynomial in the normal rank of z, scaled to be orthonormal under φ.

    Attributes
    ----------
    name, coordinates
        How z comes from x and y.
    coefficients
        Each a_ℓ, as a row, at the knots of the coordinates.
    variance
        What the a_ℓ add to the error, in units of one pair's: Σ share kept × inflation.
    selection
        The priors that were tried for the a_ℓ; None in the plain frame, which learns one prior.
    """

    name: str
    coordinates: Coordinates
    coefficients: Array
    variance: float
    selection: Selection | None = None

    def __call__(self, x: Array, y: Array) -> Array:
        """The estimate for a row of y at each x; it may dip below 0."""
        z, slope = self.coordinates(x, y)
        a = np.column_stack([np.interp(x, self.coordinates.knots, a) for a in self.coefficients])
        return np.exp(-z * z / 2) / np.sqrt(2 * np.pi) * self._factor(a, z) * slope

    def _factor(self, a: Array, z: Array) -> Array:
        return 1 + np.einsum("ikl,il->ik", polynomials(normal_rank(z)), a)


@dataclass(frozen=True, eq=False)
class ExponentialFrame(Frame):
    """A frame in which exp(Σ a_ℓ(x)·ψ_ℓ(z)), scaled to mean 1 under φ, multiplies φ(z).

    A sum must cancel φ wherever a start has no mass, and it rings there. In an exponent the modes
    that all starts share are learnt once, and a few terms in x give each its weight.
    """

    def _factor(self, a: Array, z: Array) -> Array:
        series = np.einsum("ikl,il->ik", polynomials(_rank(z)), a)
        return np.exp(series - _law(a, polynomials(NODES))[1][:, None])


@dataclass(frozen=True, eq=False, repr=False)
class MixtureFit(TransitionDensity):
    """The default estimate of p_t: the `frames`, mixed with `selection.weight` (chapter 17).

    `support` is the lowest and highest y that gets any mass, and `count` the number of pairs. If
    the values span many decades it is `logarithmic`: the frames are those of their logarithms.
    """

    t: float
    range: tuple[float, float]
    support: tuple[float, float]
    count: int
    frames: tuple[Frame, ...]
    selection: Selection
    _table: PairTable
    logarithmic: bool = False

    def _of_exponential(self) -> "MixtureFit":
        ends = {name: tuple(np.exp(getattr(self, name)).tolist()) for name in ("range", "support")}
        ends["range"] = ends["range"][0] * (1 - 1e-12), ends["range"][1] * (1 + 1e-12)
        return replace(self, **ends, logarithmic=True)  # type: ignore[arg-type]

    def _tabulate(self, x: Array) -> tuple[Array, Array]:
        table, scale = self._table, np.log if self.logarithmic else np.asarray
        x = scale(x)
        ridge, width = (np.interp(x, table.knots, v)[:, None] for v in (table.ridge, table.width))
        # The density is straight between its ends, so these are twice as close as the table's.
        y = np.clip(ridge + width * np.union1d(LEVELS, EDGES), *scale(self.support))
        heights = np.tensordot(self.selection.weight, [frame(x, y) for frame in self.frames], 1)
        return (np.exp(y), heights / np.exp(y)) if self.logarithmic else (y, heights)

    def _tabulator(self, starts: Array) -> Callable[[Array], Sections]:
        """Very many starts are interpolated between nodes, wherever that is right half way."""
        knots = np.exp(self._table.knots) if self.logarithmic else self._table.knots
        nodes = np.unique(np.linspace(knots[:-1], knots[1:], 17))  # 16 pieces between two knots
        exact = super()._tabulator(starts)
        if len(starts) <= 4 * len(nodes):
            return exact
        between = scipy.interpolate.make_interp_spline(nodes, np.hstack(self._tabulate(nodes)), k=1)
        halves = (nodes[1:] + nodes[:-1]) / 2
        errors = Sections(*np.hsplit(between(halves), 2)).below - exact(halves).below
        is_missed = np.abs(errors).max(axis=1) > 1e-4  # in the distribution function

        def sections(x: Array) -> Sections:
            rows, missed = between(x), is_missed[nodes[1:-1].searchsorted(x)]
            if missed.any():
                rows[missed] = np.hstack(self._tabulate(x[missed]))
            return Sections(*np.hsplit(rows, 2))

        return sections

    def _origin(self) -> str:
        shares = zip(self.selection.weight, self.selection.family)
        return f"{self.count:,} pairs, " + ", ".join(f"{w:.0%} {name}" for w, name in shares)


def default_transition(copies: Copies, sizes: Array) -> MixtureFit:
    """The default estimate from the pairs, of which each path has `sizes` (chapter 9)."""
    table = tabulate_pairs(copies, sizes)
    frames = (
        fit_frame(table, "warped", warped(table)),
        fit_frame(table, "reshaped", reshaped(table)),
        fit_exponential(table, "plain", plain(table)),
    )
    densities = np.array([frame(table.x, table.y) for frame in frames])
    selection = _weigh(table, frames, densities)
    mixed = Sections(table.y, np.tensordot(selection.weight, densities, 1)).as_densities()
    everywhere, count = (-np.inf, np.inf), round(table.counts.sum())
    t = copies.lag * copies.dt
    fit = MixtureFit(t, table.starts, everywhere, count, frames, selection, table)
    tail = 0.002  # beyond the observed states, the law reaches this quantile of the extreme starts
    tails = fit.quantile(np.array(table.starts)[:, None], [tail, 1 - tail])
    return replace(fit, support=_support(table, mixed, tails))


def _weigh(table: PairTable, frames: tuple[Frame, ...], densities: Array) -> Selection:
    """The contrast (8.3) of each frame, plus twice its variance as in Mallows' C_p."""
    squares = np.sum(densities**2 * np.gradient(table.y, axis=1), axis=2)
    by_row = squares * table.counts.sum(axis=1) - 2 * np.sum(densities * table.counts, axis=2)
    # Each row counts in units of its own ∫p², so the contrast is free of the units of y.
    contrast = by_row @ (1 / squares.max(axis=0))
    dimension = np.array([f.coordinates.dimension + f.variance / table.overlap for f in frames])
    names, penalty = np.array([frame.name for frame in frames]), 2 * dimension / TEMPERATURE
    return _averaged(names, dimension, contrast / table.overlap / TEMPERATURE, penalty)


def _averaged(names: Array, dimension: Array, contrast: Array, penalty: Array) -> Selection:
    return Selection(names, dimension, contrast, penalty, np.full(len(names), True), averaged=True)


def _support(table: PairTable, law: Sections, tails: Array) -> tuple[float, float]:
    """The observed states, widened to hold the `tails` at each end that is not a boundary."""
    # If so many separate pairs should have passed the last state, and none did, it is a boundary.
    expected = 6  # by chance, that happens once in 400 times
    (low, high), row = table.states, np.arange(len(table.x))
    pairs = table.counts.sum(axis=1) / table.overlap
    if pairs @ law.area(row, np.full(len(row), low)) < expected:
        low = min(low, tails.min())
    if pairs @ (1 - law.area(row, np.full(len(row), high))) < expected:
        high = max(high, tails.max())
    return float(low), float(high)


def normal_rank(z: Array) -> Array:
    """2Φ(z) − 1, which is uniform on [−1, 1] if z is standard normal."""
    return scipy.special.erf(z / np.sqrt(2))


def polynomials(rank: Array) -> Array:
    """Each ψ_ℓ, along a new last axis."""
    psi = legvander(rank, len(ORDERS))[..., 1:]
    psi *= np.sqrt(2 * ORDERS + 1)
    return psi


def cosines(table: PairTable) -> tuple[Array, Array]:
    """The terms in x, as columns, at the knots and at the rows.

    Their argument is half the knot's number and half the mean end, since after a long time the law
    depends on the start through little else.
    """
    mean_end = (table.ridge - table.ridge.min()) / np.ptp(table.ridge)
    position = (np.linspace(0, 1, len(table.knots)) + mean_end) / 2
    terms = np.cos(np.pi * np.outer(position, IN_X))
    return terms, np.column_stack([table.at_rows(term) for term in terms.T])


def _low_pass(order: Array, cut: float, power: int) -> Array:
    """Butterworth's filter: about 1 below the `cut`, and falling as this `power` beyond it."""
    return 1 / (1 + (order / cut) ** power)


def fit_frame(table: PairTable, name: str, coordinates: Coordinates) -> Frame:
    """Regress each ψ_ℓ(z) on cosines in x, under priors that all ℓ share (chapter 17).

    Coefficient (j, ℓ) has a normal prior of variance s/((1 + (j/m₁)⁶)·(1 + (ℓ/m₂)⁶)): a soft cut at
    the dimensions (m₁, m₂). The fits under 90 such priors are averaged by marginal likelihood, as
    for a drift. Response ℓ has noise of variance v_ℓ, its inflation, and an orthogonal term of
    squared norm λ and inner product u with it gets the coefficient s·u/(v_ℓ + s·λ).
    """
    # The sizes s run from a correction that no eye would see to one that reshapes the law.
    sizes, cuts_in_x, cuts_in_z, power = np.geomspace(1e-5, 0.3, 10), (1, 2, 4), (2, 4, 8), 6
    means = table.row_means(polynomials(normal_rank(coordinates(table.x, table.y)[0])))
    count, noise = table.counts.sum(axis=1), table.inflation(ORDERS)
    size = np.vstack([sizes[:, None] * _low_pass(ORDERS, m, power) for m in cuts_in_z])
    at_knots, at_rows = cosines(table)
    names, fits, shares, contrast = [], [], [], []
    for m in cuts_in_x:
        scale = np.sqrt(_low_pass(IN_X, m, power))
        terms, design = at_knots * scale, at_rows * scale
        strength, axes = np.linalg.eigh(design.T * count @ design)
        products = (design @ axes).T * count @ means
        variance = size[:, None] / (noise + size[:, None] * strength[:, None])
        names += [f"m₁ = {m}"] * len(size)
        fits.append(terms @ axes @ (variance * products))
        shares.append(variance * strength[:, None])
        contrast.append(-np.sum(variance * products**2 / noise, axis=(1, 2)))
    kept = np.concatenate(shares)
    dimension, penalty = kept.sum(axis=(1, 2)), -np.log1p(-kept).sum(axis=(1, 2))
    selection = _averaged(np.array(names), dimension, np.concatenate(contrast), penalty)
    coefficients = np.tensordot(selection.weight, np.concatenate(fits), 1).T
    added = float(selection.weight @ kept.sum(axis=1) @ noise)
    return Frame(name, coordinates, coefficients, added, selection)


def _rank(z: Array) -> Array:
    """Beyond the outermost of the `NODES`, nothing would hold the exponent down."""
    return np.clip(normal_rank(z), NODES[0], NODES[-1])


def _law(a: Array, at_nodes: Array) -> tuple[Array, Array]:
    """For each row of coefficients, the masses at the `NODES`, and the log of the scaling."""
    exponent = a @ at_nodes.T
    top = exponent.max(axis=1)
    masses = np.exp(exponent - top[:, None]) * WEIGHTS / 2
    total = masses.sum(axis=1)
    return masses / total[:, None], top + np.log(total)


def _prior_parts() -> Array:
    """The variance of each term in each part of the prior, if its size is 1.

    One part holds what all starts share, and two what changes with the start, coarse and fine.
    """
    power = 4  # a slower cut than in a sum, so that a part's size also sets how fine its detail is
    in_x = [IN_X == 0, _low_pass(IN_X, 1.5, power), _low_pass(IN_X, 3, power)]
    in_z = [_low_pass(ORDERS, cut, power) for cut in (5, 2, 4)]
    return np.array([np.outer(*part).ravel() for part in zip(in_x, in_z)])


def fit_exponential(table: PairTable, name: str, coordinates: Coordinates) -> ExponentialFrame:
    """Maximise the likelihood times a normal prior, whose three sizes are learnt with it.

    Each round is a step of Newton's method for the coefficients, and MacKay's update of the sizes
    for the marginal likelihood. A likelihood has one inflation for all its terms, that of a middle
    order. The mixture charges for them at order 2, lest this frame win on short records.
    """
    means = table.row_means(polynomials(_rank(coordinates(table.x, table.y)[0])))
    count = table.counts.sum(axis=1) / table.inflation(order=6)
    terms, design = cosines(table)
    at_nodes, parts = polynomials(NODES), _prior_parts()
    in_x = np.einsum("i,ij,ik->jki", count, design, design)
    in_z = np.einsum("kl,km->klm", at_nodes, at_nodes)

    def at_rows(b: Array) -> Array:
        return design @ b.reshape(len(IN_X), -1)

    def loss(b: Array, prior: Array) -> float:
        a = at_rows(b)
        return count @ (_law(a, at_nodes)[1] - np.sum(a * means, axis=1)) + b @ (b / prior) / 2

    # The sizes start small, and have limits: a thin ridge would raise them without end.
    b, sizes, limits = np.zeros(parts.shape[1]), np.full(len(parts), 0.01), (1e-9, 10.0)
    for _ in range(12):  # more rounds change the error by about 1%
        prior, masses = sizes @ parts, _law(at_rows(b), at_nodes)[0]
        fitted = masses @ at_nodes
        covariance = np.tensordot(masses, in_z, 1) - fitted[:, :, None] * fitted[:, None]
        curvature = np.tensordot(in_x, covariance, 1).swapaxes(1, 2).reshape(len(b), -1)
        curvature[np.diag_indices(len(b))] += 1 / prior
        factor = scipy.linalg.lapack.dpotrf(curvature.T)[0]
        root = scipy.linalg.lapack.dtrtri(factor)[0]  # root·rootᵀ is the inverse
        step = root @ (((design.T * count @ (means - fitted)).ravel() - b / prior) @ root)
        most = loss(b, prior) + 1e-6  # allows for rounding, so that the halving ends
        while loss(b + step, prior) > most:
            step /= 2
        b += step
        # A size grows if its terms are larger than the shares that the data decide would suggest.
        kept = np.maximum(1 - np.einsum("ij,ij->i", root, root) / prior, 1e-12)
        sizes = np.clip(sizes * (parts @ (b / prior) ** 2) / (parts @ (kept / prior)), *limits)
    coefficients = (terms @ b.reshape(len(IN_X), -1)).T
    return ExponentialFrame(name, coordinates, coefficients, float(kept.sum() * table.inflation()))
