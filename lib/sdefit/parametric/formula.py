"""A model for each value of some named parameters (chapter 16)."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from ..arguments import Array
from ..models.known import CKLS, CoxIngersollRoss, Diffusion, OrnsteinUhlenbeck
from ..models.model import Model
from .steps import Transitions

Family = type[OrnsteinUhlenbeck] | type[CoxIngersollRoss] | type[CKLS]


@dataclass(frozen=True)
class Formula:
    """`build` takes the parameters by name, and raises a ValueError outside their domain."""

    title: str
    build: Callable[..., Model]
    start: dict[str, float]

    def __call__(self, theta: Array) -> Model:
        return self.build(**dict(zip(self.start, theta.tolist())))

    @classmethod
    def of_family(cls, family: Family, start: Mapping[str, float], steps: Transitions) -> "Formula":
        """What `start` leaves out comes from least squares."""
        if family not in (OrnsteinUhlenbeck, CoxIngersollRoss, CKLS):
            raise ValueError(
                "family must be the class sf.OrnsteinUhlenbeck, sf.CoxIngersollRoss or sf.CKLS, "
                f"not {family!r}. For another model, give drift, volatility and start."
            )
        x, y, dt = steps[:3]
        if (least := min(x.min(), y.min())) <= family.support[0]:
            raise ValueError(
                f"{family.__name__} has only positive values, and the data reach {least:g}. Make "
                "such values NaN, or fit a model that allows them, such as sf.OrnsteinUhlenbeck."
            )
        centred = x - x.mean()
        slope = np.clip(centred @ y / (centred @ centred), 0.05, 1 - 1 / len(x))
        theta, squares = -np.log(slope) / dt.mean(), (y - x.mean() - slope * centred) ** 2
        power = 0.5 if family is CoxIngersollRoss else 0.0
        if family is CKLS:
            power = np.clip(np.polyfit(np.log(x + y), _log_variance(squares), 1)[0] / 2, 0, 2)
        sigma = np.sqrt(2 * theta * squares.mean() / (1 - slope**2) / np.mean(x ** (2 * power)))
        guess = dict(zip((f.name for f in fields(family)), (theta, sigma, x.mean(), power)))
        return cls(family.__name__, family, guess | _checked(start, list(guess)))

    @classmethod
    def of_functions(cls, functions: Any, start: Mapping[str, float]) -> "Formula":
        """An argument that has a default, and is not in `start`, stays at that default."""
        given = [list(inspect.signature(f).parameters.values())[1:] for f in functions]
        names = [[a.name for a in own if a.name in start or a.default is a.empty] for own in given]
        if (missing := [n for own in names for n in own if n not in start]) or not start:
            raise ValueError(f"start needs a first guess for each parameter, and lacks {missing}.")
        build = partial(_diffusion, functions, names)
        return cls("The formula", build, _checked(start, names[0] + names[1]))

    def least_squares(self, theta: Array, steps: Transitions) -> Array:
        """Fit b to the increments, and then log σ² to the logarithms of the squared residuals.

        Unlike a likelihood, these two regressions find their way from a start in the wrong units.
        """
        x, y, dt = (column[:: len(column) // 2000 + 1] for column in steps[:3])

        def residuals(theta: Array) -> Array:
            b, log_variance = curves(self(theta), x)
            return (y - x - b * dt) / np.sqrt(dt) + 0 * log_variance  # NaN if σ is not positive

        # Unlike the other methods, this one leaves alone a parameter that has no effect.
        search = partial(scipy.optimize.least_squares, method="lm", x_scale="jac", ftol=1e-12)
        with suppress(ValueError):  # more parameters than steps, or an end of their domain
            theta = search(residuals, theta).x
            logs = _log_variance(residuals(theta) ** 2)
            theta = search(lambda theta: curves(self(theta), (x + y) / 2)[1] - logs, theta).x
        return theta

    def tangents(self, theta: Array, x: Array) -> Array:
        """The derivatives of b and of log σ² at x: 2 × states × parameters."""
        sizes = 1e-6 * np.maximum(np.abs(theta), np.abs(list(self.start.values())))
        sizes[sizes == 0] = 1e-6
        moves = np.diag(np.where(theta < 0, -sizes, sizes))  # away from 0, where a domain may end
        here = curves(self(theta), x)
        near = np.stack([curves(self(theta + move), x) - here for move in moves], axis=-1)
        far = np.stack([curves(self(theta + 2 * move), x) - here for move in moves], axis=-1)
        return (4 * near - far) / (2 * moves.diagonal())


@np.errstate(all="ignore")
def curves(model: Model, x: Array) -> Array:
    """b and log σ² at x; not finite outside the support."""
    return np.array([model.drift(x), 2 * np.log(model.volatility(x))])


def _log_variance(squares: Array) -> Array:
    """Its estimate from each squared residual, by E log χ²₁ = −1.27; finite even at a tie."""
    return np.log(squares + squares.mean() / 1e4) + 1.27


def _checked(start: Mapping[str, float], names: list[str]) -> dict[str, float]:
    if unknown := [name for name in start if name not in names]:
        raise ValueError(f"start names {unknown}, but the parameters are {names}.")
    return {name: float(value) for name, value in start.items()}


def _diffusion(functions: Any, names: list[list[str]], /, **values: float) -> Model:
    arguments = ({name: np.float64(values[name]) for name in own} for own in names)
    b, sigma = (partial(function, **own) for function, own in zip(functions, arguments))
    return Diffusion(b, sigma)


def supported(model: Model, steps: Transitions) -> Model:
    """The model on the widest interval about the data in which b is finite and σ is positive."""
    if not isinstance(model, Diffusion):
        return model
    ends, distances = [], np.ptp(steps.x) * np.geomspace(1e-9, 1e6, 100)
    for side in (-1, 1):
        edge = side * max((side * steps.x).max(), (side * steps.y).max())
        x, end = edge + side * np.r_[0, distances], side * np.inf
        for _ in range(5):  # each look is 200 times closer, and tries 0, where σ may only touch 0
            x = side * np.unique(side * np.r_[x, np.clip(0, x.min(), x.max())])
            if (bad := np.flatnonzero(~np.isfinite(curves(model, x[1:]).sum(axis=0)))).size:
                end = x[bad[0] + 1]
                x = np.linspace(x[bad[0]], end, 200)
        ends.append(float(end) + 0.0)
    return replace(model, support=(ends[0], ends[1]))
