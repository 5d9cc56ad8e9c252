"""The transition density from paths: by default, or as published (chapters 8, 9)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from ..arguments import Array, positive
from ..data.dataset import CHUNK, Dataset
from ..data.grid import as_lag
from ..data.missing import with_missing
from ..data.reading import read_dataset
from ..data.screening import screened, without_gross_steps
from ..fit.options import FitOptions
from ..fit.outliers import warn_of
from ..fit.pilot import without_outliers
from ..progress import progress
from ..projection.bases import Basis
from ..projection.product import Copies, ProductFit, TensorTransition
from ..projection.selection import PenalisedProduct
from ..projection.stability import Stability
from ..published import published_transition
from .mixture import MixtureFit, default_transition


class _Reading(TypedDict, total=False):
    times: Any
    state: Any
    path: Any
    time: Any
    outliers: bool


class _Named(_Reading, total=False):
    basis: Basis | tuple[Basis, Basis]
    truncate: Stability | bool


_Line = tuple[int, int] | PenalisedProduct
_Several = tuple[tuple[int, ...], tuple[int, ...]]


@overload
def fit_transition(
    data: Any, dt: float | None = None, *, t: float, **_: Unpack[_Reading]
) -> MixtureFit: ...
@overload
def fit_transition(
    data: Any, dt: float | None = None, *, t: float, dimension: _Line, **_: Unpack[_Named]
) -> ProductFit: ...
@overload
def fit_transition(
    data: Any, dt: float | None = None, *, t: float, dimension: _Several, **_: Unpack[_Named]
) -> TensorTransition: ...
@progress("fit_transition")
def fit_transition(
    data: Any,
    dt: float | None = None,
    *,
    t: float,
    times: Any = None,
    state: Any = None,
    path: Any = None,
    time: Any = None,
    outliers: bool = True,
    basis: Basis | tuple[Basis, Basis] | None = None,
    dimension: tuple[int, int] | _Several | PenalisedProduct | None = None,
    truncate: Stability | bool = False,
) -> MixtureFit | ProductFit | TensorTransition:
    """Estimate the density p_t(x, y) of X_{s+t} given X_s = x (chapters 8, 9).

    It learns from every pair (X_s, X_{s+t}) whose two ends are observed on one path, and assumes
    no diffusion. The default needs at least 10 pairs. It sets wrong, held and interpolated
    values aside, as `fit_diffusion` does, and counts jumps as heavy tails.

    Parameters
    ----------
    data, dt, state, path, time
        The paths, the length of one step and the columns of a table, as for `fit_drift`.
    t
        The time from x to y: a whole number of steps, in the unit of `dt`.
    times
        In place of `dt`: the time of each value. They must lie on an even grid, gaps allowed.
    outliers
        False takes every value for true. A named basis always does.
    basis, dimension
        Leave both out for the default. Otherwise `raw` is (13) of [CM] on the raw states, in one
        basis or a pair of bases for x and y, with the dimensions (m₁, m₂) given or chosen by a
        `PenalisedProduct` rule. Several coordinates need both, with `Tensor` dimensions for m₁ and
        m₂; the fit then minimises (31) of [CM] (chapter 15).
    truncate
        Make `raw` 0 unless this stability condition holds. True takes (20) of [CM] with constant
        1; `transition_conditions` has the printed constant. Its T is the length of a path less t.
    """
    t = positive("t, the time from x to y,", t)
    columns = {"state": state, "path": path, "time": time}
    dataset = read_dataset(data, dt, times, is_even=True, **columns)
    is_default = dataset.is_line and basis is None and dimension is None and truncate is False
    if is_default and outliers:
        dataset = _without_wrong_values(dataset)
    dataset = screened(dataset, refuse_sentinels=True)
    lag = as_lag(dataset, t)
    if not is_default:
        return published_transition(read_pairs(dataset, lag)[0], basis, dimension, truncate)
    if is_logarithmic := _spans_decades(dataset):
        dataset = replace(dataset, columns=(np.log(dataset.columns[0], dtype=float),))
    fit = default_transition(*read_pairs(dataset, lag))
    return fit._of_exponential() if is_logarithmic else fit


def _spans_decades(data: Dataset) -> bool:
    """Whether the values are positive, and their middle 80% differ a hundredfold."""
    low, high = data.ranges[0]
    if not 0 < 100 * low < high:
        return False
    # Sorted first, or the sample could fall in step with gaps or with the starts of paths.
    parts = np.array_split(data.columns[0], data.size // CHUNK + 1)
    sample = [np.sort(part)[:: data.size // 100_000 + 1].astype(float) for part in parts]
    low, high = np.nanquantile(np.concatenate(sample), [0.1, 0.9])
    return bool(high > 100 * low)


def _without_wrong_values(data: Dataset) -> Dataset:
    """With NaN for them, and for held or interpolated ones.

    Of wrong values, only sentinels are found in a record that is no diffusion.
    """
    found = without_gross_steps(data, sentinels=True)
    if len(found.skipped):
        with suppress(ValueError, FloatingPointError), np.errstate(over="raise", invalid="raise"):
            found = without_outliers(found, FitOptions())[0].data
    record = with_missing(replace(found, skipped=data.skipped), ())
    held = record.absent[~np.isin(data.columns[0][record.absent], record.between)]
    if not len(rows := np.append(found.outliers, held)):
        return data
    warn_of(data.labels(found.outliers))
    values = data.columns[0].astype(float)
    values[rows] = np.nan
    return replace(data, columns=(values,))


def read_pairs(data: Dataset, lag: int) -> tuple[Copies, Array]:
    """The pairs that lie `lag` steps apart, and their number in each path."""

    def pairs() -> Iterator[tuple[Array, Array]]:
        return ((x[:, 0], y[:, 0]) if data.is_line else (x, y) for x, y, _ in data.pairs(lag))

    sizes, starts, ends = np.zeros(len(data.firsts) - 1, dtype=int), [], []
    for x, y, rows in data.pairs(lag):
        first, last = data.path_of(rows[[0, -1]])
        sizes[first : last + 1] += np.diff(rows.searchsorted(data.firsts[first : last + 2]))
        starts += [x.min(axis=0), x.max(axis=0)]
        ends += [y.min(axis=0), y.max(axis=0)]
    box = np.transpose([np.min(starts + ends, axis=0), np.max(starts + ends, axis=0)])
    observed = float(np.min(starts, axis=0)[0]), float(np.max(starts, axis=0)[0])
    # N leaves out the paths that have no pair, but only on the line.
    paths = int(np.count_nonzero(sizes)) if data.is_line else len(sizes)
    return Copies(pairs, int(sizes.sum()), paths, lag, data.dt, box, observed), sizes
