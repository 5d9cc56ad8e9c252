"""The regression function, the drift, the volatility and the whole diffusion, from data."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

from .data.dataset import Dataset
from .data.reading import read_dataset, read_sample
from .diagnostics.residuals import FittedSteps, owned
from .fit.options import FitOptions
from .fit.pipeline import estimate
from .progress import progress
from .projection.bases import Basis
from .projection.regression import ProjectionFit, VectorFit
from .projection.stability import Stability
from .published import Dimension, published_curve, published_regression
from .results.curves import AveragedFit, SystemFunction, default_regression
from .results.fitted import FittedDiffusion, FittedSystem, fitted
from .results.result import FitResult
from .results.storage import File, read

Typed = TypeVar("Typed")


class _Keywords(TypedDict, total=False):
    """For the overloads, which tell a type checker what each kind of call returns.

    It cannot see the shape of an array, so give `state=[0, 1]` with one of three dimensions.
    """

    times: Any
    path: Any
    time: Any
    noise: Any
    exposure: float | None
    jumps: bool | None
    outliers: bool
    stride: int | None
    absorbed_at: float | tuple[float, float] | None
    memory: int | None
    clustering: bool | None


class _Line(_Keywords, total=False):
    state: str | int | None


class _System(_Keywords, total=False):
    state: Any
    period: Any
    season: float | None
    covariate: Any


class _Published(TypedDict, total=False):
    dimension: Dimension
    truncate: Stability | bool


class _PublishedLine(_Line, _Published): ...


class _PublishedSystem(_System, _Published): ...


@overload
def fit_regression(x: Any, y: Any) -> AveragedFit: ...
@overload
def fit_regression(x: Any, y: Any, *, basis: Basis, **_: Unpack[_Published]) -> ProjectionFit: ...
@progress("fit_regression")
def fit_regression(
    x: Any,
    y: Any,
    *,
    basis: Basis | None = None,
    dimension: Dimension = None,
    truncate: Stability | bool = False,
) -> AveragedFit | ProjectionFit:
    """Estimate b in Y = b(X) + σ(X)·ε (chapters 3, 7, 17).

    Parameters
    ----------
    x, y
        Two columns of numbers; with a `Tensor` basis, x has one for each variable. A row with a NaN
        is left out.
    basis, dimension
        Leave both out for the default. Otherwise the fit is b̂_m of (5) in [C], on the raw x, in
        the dimension given or chosen by a `Penalised` rule.
    truncate
        Return 0 unless this stability condition holds. True takes (16) of [C].
    """
    if basis is None and dimension is None and not truncate:
        return default_regression(read_sample(x, y))
    return published_regression(x, y, basis, dimension, truncate)


@overload
def fit_diffusion(data: Any, dt: float | None = None, **_: Unpack[_Line]) -> FittedDiffusion: ...
@overload
def fit_diffusion(data: Any, dt: float | None = None, **_: Unpack[_System]) -> FittedSystem: ...
@progress("fit_diffusion")
def fit_diffusion(
    data: Any,
    dt: float | None = None,
    *,
    times: Any = None,
    state: Any = None,
    path: Any = None,
    time: Any = None,
    noise: Any = None,
    exposure: float | None = None,
    jumps: bool | None = None,
    outliers: bool = True,
    stride: int | None = None,
    absorbed_at: float | tuple[float, float] | None = None,
    memory: int | None = None,
    clustering: bool | None = None,
    period: Any = None,
    season: float | None = None,
    covariate: Any = None,
) -> FittedDiffusion | FittedSystem:
    """Estimate b and σ together, as a model that simulates, forecasts and checks itself.

    It allows for missing values, noise, averaging, rounding, jumps, wrong values, memory and
    volatility clustering.
    The model's `drift` and `volatility` are the default fits of `fit_drift` and `fit_volatility`
    (chapters 10, 12, 13). It is a `FittedDiffusion`; or a `FittedSystem` if there are several
    coordinates, a period, a season or a covariate, of which there may be three in all (chapter 15).

    Parameters
    ----------
    data, dt, times, state, path, time
        As for `fit_drift`.
    noise
        The standard deviation of the error in each value, if you know it; 0 for none. With several
        coordinates, one for all or one for each. Or one for each value: shaped like the data, or
        the name of a column, or a name for each coordinate.
    exposure
        The share of a step over which each value is averaged, if you know it: 1 for monthly
        means, 0 for snapshots.
    jumps
        False counts every step as diffusion, however large. True says that there are jumps, so
        that less evidence is asked of each.
    outliers
        False takes every value for true: none is set aside as wrong, or as missing.
    stride
        Fit steps of so many times `dt`, from every offset: for data that are a diffusion only
        over longer times. Coarsely rounded data get one by themselves.
    absorbed_at
        A level, or two, on reaching which a path ends or stays; for one coordinate, no angle.
    memory
        The number of earlier increments on which an increment depends, if you know it; 0 for none.
        b and σ are then those that hold over longer times. It needs mostly even steps.
    clustering
        Whether the volatility has a hidden factor, so that large steps come in clusters.
    period
        A whole turn, if the state is an angle; or one period or None for each coordinate.
    season
        The length of a cycle on which b and σ may depend, in the unit of `dt`. They then take the
        time t after the state, and t counts from the earliest value.
    covariate
        A quantity u on which b and σ may depend; they then take it last. It is the name of a
        column, a value for each row, or a series or a number for each path. Each value holds
        during the step that it begins. It may be text with up to six values, which are coded 0, 1,
        … in alphabetical order; the model then takes the text.
    """
    options = FitOptions(noise, exposure, jumps, outliers, stride, absorbed_at, memory, clustering)
    inputs = {"period": period, "season": season, "covariate": covariate}
    dataset = _read(data, dt, options, times=times, state=state, path=path, time=time, **inputs)
    found = estimate(owned(dataset), options)
    return fitted(FitResult.of(found, options.absorbed_at), FittedSteps.kept(found, options))


def _read(data: Any, dt: float | None, options: FitOptions, **inputs: Any) -> Dataset:
    return read_dataset(data, dt, noise=options.noise if options.is_by_value else None, **inputs)


@overload
def fit_drift(data: Any, dt: float | None = None, **_: Unpack[_Line]) -> AveragedFit: ...
@overload
def fit_drift(data: Any, dt: float | None = None, **_: Unpack[_System]) -> SystemFunction: ...
@overload
def fit_drift(
    data: Any, dt: float | None = None, *, basis: Basis, **_: Unpack[_PublishedLine]
) -> ProjectionFit: ...
@overload
def fit_drift(
    data: Any, dt: float | None = None, *, basis: Basis, **_: Unpack[_PublishedSystem]
) -> VectorFit: ...
def fit_drift(
    data: Any,
    dt: float | None = None,
    *,
    times: Any = None,
    state: Any = None,
    path: Any = None,
    time: Any = None,
    period: Any = None,
    season: float | None = None,
    covariate: Any = None,
    basis: Basis | None = None,
    dimension: Dimension = None,
    truncate: Stability | bool = False,
    **options: Any,
) -> AveragedFit | SystemFunction | ProjectionFit | VectorFit:
    """Estimate b in dX = b(X)dt + σ(X)dW (chapters 6, 7, 15, 17).

    On the line it is a `FittedFunction`. That of a system is a `SystemFunction` by default, and a
    `VectorFit` in a named basis.

    Parameters
    ----------
    data
        One path, paths × time, a list of paths, a Series, or a table (pandas, polars, Arrow or
        xarray) with a path in each column. NaN, or a row absent from an index, is a gap that no
        increment bridges. A 3-D array is paths × time × coordinates.
    dt
        The length of one step, in your unit of time.
    times
        In place of `dt`, for uneven steps: the time of each value, as one array for all paths or
        one for each.
    state, path, time
        For a table: the columns that hold the values, the label of each row's path, and its time.
        With `dt`, `time` acts as an index would; without, it holds uneven times in your unit. A
        list for `state` names several coordinates: in arrays of time × coordinates, by position.
    period, season, covariate
        For the default, as for `fit_diffusion`.
    basis, dimension
        Leave both out for the default. Otherwise the fit is the least squares regression of
        (X_{(i+1)Δ} − X_{iΔ})/Δ on the raw X_{iΔ}, in the dimension given or chosen by a
        `Penalised` rule. Several coordinates share one basis, or take a `Tensor` of one for each.
    truncate
        Return 0 unless this stability condition holds. True takes (23) of [C] in practical form.
    **options
        For the default: `noise`, `exposure`, `jumps`, `outliers`, `stride`, `absorbed_at`,
        `memory` and `clustering`, as for `fit_diffusion`.
    """
    options |= {"times": times, "state": state, "path": path, "time": time}
    options |= {"period": period, "season": season, "covariate": covariate}
    return _fit("drift", data, dt, basis, dimension, truncate, **options)


def _typed_as(other: Typed) -> Callable[[Any], Typed]:
    return lambda function: function


@_typed_as(fit_drift)
def fit_volatility(
    data: Any, dt: float | None = None, **keywords: Any
) -> AveragedFit | SystemFunction | ProjectionFit | VectorFit:
    """Estimate σ (not σ²) in dX = b(X)dt + σ(X)dW (chapters 6, 7, 17).

    The arguments are those of `fit_drift`. The default is always positive. With a basis, the fit
    is the root of the positive part of the regression of (X_{(i+1)Δ} − X_{iΔ})²/Δ on X_{iΔ}.
    """
    return _fit("volatility", data, dt, **keywords)


@progress("fit")
def _fit(
    quantity: Literal["drift", "volatility"],
    data: Any,
    dt: float | None,
    basis: Basis | None = None,
    dimension: Dimension = None,
    truncate: Stability | bool = False,
    **keywords: Any,
) -> AveragedFit | SystemFunction | ProjectionFit | VectorFit:
    reading = ("times", "state", "path", "time", "period", "season", "covariate")
    inputs = {name: keywords.pop(name, None) for name in reading}
    options = FitOptions(**keywords)
    if basis is None and dimension is None and not truncate:
        found = estimate(_read(data, dt, options, **inputs), options)
        return getattr(fitted(FitResult.of(found, options.absorbed_at)), quantity)
    drivers = [name for name in reading[-3:] if inputs[name] is not None]
    if options.noise is not None or options != FitOptions() or drivers:
        raise ValueError(
            "A named basis gives the paper's formula, which has no place for "
            f"{', '.join([*keywords, *drivers])}. Leave out basis, dimension and truncate."
        )
    dataset = read_dataset(data, dt, **inputs, refuse_sentinels=True)
    return published_curve(quantity, dataset, basis, dimension, truncate)


def load(file: File) -> FittedDiffusion | FittedSystem:
    """The model that `save` wrote. No code in the file is ever run.

    It gives the same numbers as before, but has no data to `check`. A file that is damaged,
    foreign, or of a newer format raises a ValueError. `file` is a name or a binary file object.
    """
    return fitted(read(file))
