"""The log density of each step: Euler's, Kessler's, the generator's, or exact (chapter 16).

A method is given the steps and a model. It lays out whatever grids that model needs, and returns
the log densities as a function of any model nearby. So finite differences see a smooth function.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy

from ..arguments import Array
from ..models.grids import bounds
from ..models.known import CoxIngersollRoss, OrnsteinUhlenbeck
from ..models.model import Model
from .steps import Transitions

LogDensities = Callable[[Any], Array]

NODES = 2000
"""Straight lines between so many nodes give a log density to about 10⁻⁴."""

LARGEST_TERM = 0.05
"""The expansion in Δ serves where its last term is below this. The next is about its square."""

STRONG_DRIFT = 8
"""Of ∫μ dz over a step: the drift then moves it by three deviations, and it is nearly normal."""


def _normal(deviation: Array, variance: Array) -> Array:
    return -(deviation**2 / variance + np.log(2 * np.pi * variance)) / 2


def euler(steps: Transitions, _: Model) -> LogDensities:
    """Normal steps with the mean b·Δ and the variance σ²·Δ."""
    x, y, dt = steps[:3]
    return lambda m: _normal(y - x - m.drift(x) * dt, np.exp(2 * np.log(m.volatility(x))) * dt)


def kessler(steps: Transitions, near: Model) -> LogDensities:
    """Normal steps, with the first two moments of the increment from f + Δ·Gf + ½Δ²·G²f."""
    (x, y, dt), nodes = steps[:3], grid(steps, near)

    def log_densities(model: Model) -> Array:
        b, a = model.drift(nodes), model.volatility(nodes) ** 2
        b1, a1 = np.gradient([b, a], nodes, axis=1)
        b2, a2 = np.gradient([b1, a1], nodes, axis=1)
        first = np.interp(x, nodes, b * b1 + a * b2 / 2)
        second = np.interp(x, nodes, b * a1 + 2 * a * b1 + a * a2 / 2) + 2 * model.drift(x) ** 2
        mean = model.drift(x) * dt + first * dt**2 / 2
        return _normal(y - x - mean, model.volatility(x) ** 2 * dt + second * dt**2 / 2 - mean**2)

    return log_densities


def exact(steps: Transitions, near: Model) -> LogDensities:
    """The closed form if there is one, and it does not underflow; else `by_generator`."""
    x, y, dt = steps[:3]
    dt = dt if np.ptp(dt) else dt[0]
    if isinstance(near, OrnsteinUhlenbeck):
        return lambda model: _normal(y - model._mean(x, dt), model._variance(dt))
    if isinstance(near, CoxIngersollRoss):
        bessel = partial(_bessel, np.sqrt(x), np.sqrt(y), dt)
        if bessel(near).min() > -np.inf:
            return bessel
    return by_generator(steps, near)


def _bessel(root_x: Array, root_y: Array, dt: Any, model: CoxIngersollRoss) -> Array:
    """The non-central χ² law. Bessel's function is slow, so its logarithm is interpolated."""
    scale, order = model._scale(dt), model._degrees / 2 - 1
    u, v = root_x * np.exp(-model.theta * dt / 2) / np.sqrt(scale), root_y / np.sqrt(scale)
    at = np.log(u * v)
    knots = np.linspace(at.min(), at.max() + 1e-3, 200)
    if not np.isfinite(values := np.log(scipy.special.ive(order, np.exp(knots)))).all():
        return np.full(len(at), -np.inf)
    log_bessel = scipy.interpolate.CubicSpline(knots, values)(at)
    return log_bessel + order * np.log(v / u) - (u - v) ** 2 / 2 - np.log(2 * scale)


def grid(steps: Transitions, model: Model) -> Array:
    """Nodes that reach two ranges beyond the data, and crowd towards any end of the support."""
    (low, high), values = model.support, np.r_[steps.x, steps.y]
    least, most = values.min(), values.max()
    first = max(least - 2 * (most - least), low + (least - low) / 100 if low > -np.inf else low)
    last = min(most + 2 * (most - least), high - (high - most) / 100 if high < np.inf else high)
    if np.isfinite(high - low):
        odds = np.geomspace((first - low) / (high - first), (last - low) / (high - last), NODES)
        return low + (high - low) * odds / (1 + odds)
    for end in filter(np.isfinite, (low, high)):
        return end + np.geomspace(first - end, last - end, NODES)
    centre, scale = values.mean(), values.std()
    first, last = np.arcsinh((np.r_[first, last] - centre) / scale)
    return centre + scale * np.sinh(np.linspace(first, last, NODES))


def _lamperti(nodes: Array, model: Model) -> Array:
    """At the nodes: z = ∫dx/σ, M = ∫μ dz for the drift μ of z, log σ, V = (μ² + μ′)/2, V′, V″."""
    b, sigma = model.drift(nodes), model.volatility(nodes)
    z, rise = scipy.integrate.cumulative_trapezoid([1 / sigma, b / sigma**2], nodes, initial=0)
    log_sigma, dz = np.log(sigma), np.gradient(z)
    mu = b / sigma - np.gradient(log_sigma) / dz / 2
    v = (mu**2 + np.gradient(mu) / dz) / 2
    smoothed = scipy.ndimage.gaussian_filter1d(v, 6)  # or V″ would magnify rounding
    slope = np.gradient(smoothed) / dz
    return np.array([z, rise - log_sigma / 2, log_sigma, v, slope, np.gradient(slope) / dz])


def by_generator(steps: Transitions, near: Model) -> LogDensities:
    """The transition density of any model, at any step.

    Lamperti's transform makes σ equal to 1. By Girsanov's theorem the density of z is then

        φ_Δ(z₁ − z₀)·exp(M(z₁) − M(z₀))·E[exp(−∫₀^Δ V(B_s) ds)],

    with B a Brownian bridge. The logarithm of that mean is −Δ·V̄ − Δ²·V″/12 + Δ³·V′²/24 + …, where
    V̄ is the mean of V from z₀ to z₁. Steps for which this will not do go to `_galerkin`,
    or to `_flow` if the drift far outruns the noise.
    """
    nodes, dt, n = grid(steps, near), steps.dt, len(steps.dt)
    place = np.interp(np.r_[steps.x, steps.y], nodes, np.arange(NODES))
    left = np.minimum(place.astype(int), NODES - 2)
    shares, columns = np.c_[left + 1 - place, place - left].ravel(), np.c_[left, left + 1].ravel()
    read = scipy.sparse.csr_array((shares, columns, np.arange(0, 4 * n + 1, 2)), (2 * n, NODES))

    z, rise, _, _, slope, bend = _lamperti(nodes, near)
    if not np.isfinite(z[-1] + rise[-1]):
        return lambda _: np.full(n, np.nan)
    ends, classes = (read @ z).reshape(2, n), np.log(dt.max() / dt) // 2
    is_carried = np.diff((read @ rise).reshape(2, n), axis=0)[0] > STRONG_DRIFT
    is_long, by_series = np.zeros(n, dtype=bool), []
    for own in (classes == k for k in np.unique(classes)):
        longest = dt[own].max()
        is_rough = longest**2 * np.abs(bend) / 12 + longest**3 * slope**2 / 24 > LARGEST_TERM
        marks = np.r_[z[0], z[is_rough], z[-1], np.inf]
        reach = 2 * longest**0.5  # a bridge strays less
        is_long |= own & (marks[marks.searchsorted(ends.min(0) - reach)] < ends.max(0) + reach)
        # Beyond 6√Δ a density is lost in the error of the splines.
        own &= is_long & ~is_carried & (np.ptp(ends, axis=0) < 6 * np.sqrt(dt))
        if own.any() and (series := _galerkin(z, ends[:, own], dt[own])):
            by_series.append((np.flatnonzero(own), series))
    carried = np.flatnonzero(is_long & is_carried)

    def log_densities(model: Model) -> Array:
        z, rise, log_sigma, v, slope, bend = table = _lamperti(nodes, model)
        (z0, z1), (rise0, rise1), (_, log_sigma), (v0, v1) = (read @ table[:4].T).T.reshape(4, 2, n)
        middle = (z0 + z1) / 2
        if np.ptp(dt):
            v, slope, bend = (np.interp(middle, z, f) for f in (v, slope, bend))
            inner = v + dt * bend / 8 - (dt * slope) ** 2 / 16
        else:
            inner = np.interp(middle, z, v + dt[0] * bend / 8 - (dt[0] * slope) ** 2 / 16)
        result = _normal(z1 - z0, dt) + rise1 - rise0 - dt * (v0 + 4 * inner + v1) / 6
        for own, series in by_series:
            found = series(z, 2 * rise) + 2 * rise1[own]
            result[own] = np.where(np.isfinite(found), found, result[own])
        if len(carried):
            mean, variance = _flow(z, np.gradient(rise, z), z0[carried], dt[carried])
            result[carried] = _normal(z1[carried] - mean, variance)
        return result - log_sigma

    return log_densities


def _flow(z: Array, mu: Array, start: Array, dt: Array) -> Array:
    """The mean and the variance of a law that stays normal, by 12 steps of Runge and Kutta."""

    def change(law: Array) -> Array:
        below, above = np.interp(law[0] + [[-1], [1]] * (root := np.sqrt(np.abs(law[1]))), z, mu)
        return np.array([(below + above) / 2, 1 + root * (above - below)]) * dt / 12

    law = np.array([start, 0 * start])
    for _ in range(12):
        second = change(law + (first := change(law)) / 2)
        third = change(law + second / 2)
        law = law + (first + 2 * second + 2 * third + change(law + third)) / 6
    return law


def _galerkin(z: Array, ends: Array, dt: Array) -> Callable[[Array, Array], Array] | None:
    """log Σ_k exp(−λ_k·Δ)·ψ_k(z₀)·ψ_k(z₁), as a function of z and log m at the nodes.

    The ψ_k are the generator's eigenfunctions, orthonormal for the speed density m = exp(2M), so
    the sum times m(z₁) is the density. They are found among cubic splines, by ½∫ψ′χ′m = λ∫ψχm for
    every spline χ. That needs no derivative of b or σ, and makes an end of the support reflect.
    It is None if the nodes are too far apart for such short steps.
    """
    reach, root = 4 * dt.max() ** 0.5, dt.min() ** 0.5
    low, high = np.clip([ends.min() - reach, ends.max() + reach], z[0], z[-1])
    wanted = np.linspace(low, high, int(np.clip(3 * (high - low) / root, 30, 200)))
    places = np.unique(z.searchsorted(wanted) // 3 * 3)  # so that each piece has enough nodes
    part, knots = slice(places[0], places[-1] + 1), np.pad(z[places], 3, "edge")
    pieces = knots.searchsorted(ends).clip(1, len(knots) - 1)
    if len(places) < 4 or np.median(knots[pieces] - knots[pieces - 1]) > root:
        return None
    splines = scipy.interpolate.BSpline(knots, np.eye(len(places) + 2), 3)
    values = splines(z[part])
    rises = splines(z[part], 1) * np.diff(bounds(z[part]))[:, None]  # these stay when z moves
    first, second = (splines.design_matrix(end.clip(*knots[[0, -1]]), knots, 3) for end in ends)

    def series(z: Array, log_m: Array) -> Array:
        widths, top = np.diff(bounds(z[part])), log_m[part].max()
        weight = widths * np.exp(np.maximum(log_m[part] - top, -500))
        if not np.isfinite(weight).all():
            return np.full(len(dt), np.nan)
        size = np.sqrt(weight @ values**2)  # m spans many decades, so scale each spline
        scaling = np.sqrt(weight)[:, None] / size
        u, du = values * scaling, rises / widths[:, None] * scaling
        rates, modes = scipy.linalg.eigh(du.T @ du / 2, u.T @ u + 1e-12 * np.eye(len(size)))
        kept = rates * dt.min() < 30
        modes = modes[:, kept] / size[:, None]
        decay = np.exp(-np.outer(dt if np.ptp(dt) else dt[0], rates[kept]))
        return np.log(np.einsum("ik,ik,ik->i", first @ modes, second @ modes, decay)) - top

    return series


METHODS = {"likelihood": exact, "euler": euler, "kessler": kessler}
