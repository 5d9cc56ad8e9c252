"""A fit as one .npz file of plain arrays, which NumPy alone can read.

Version 1 has these entries. A reader ignores others, so an addition needs no new version unless it
changes what these mean.

header
    JSON text. `format` is "sdefit", `version` 1, and `holds_raw_data` false. `coordinates` has
    one entry: the `name`, its `noise` (a standard deviation), the `tick` of its rounding and the
    levels it is `absorbed_at`. `pairs` were fitted, and `converged` or not; `reading` says how, in
    words. `step` is the usual time between values, `exposure` the share of it that each averages,
    and `stride` the number of steps joined. `jump_rate` is per unit of time. `outliers` are labels,
    as `_encode` writes them.
knots
    Increasing states, from the least observed to the greatest.
drift/values, log_variance/values
    b and log σ² at the knots. Between them each is the not-a-knot cubic spline.
drift/covariance_root, log_variance/covariance_root
    A matrix R for which RRᵀ is the covariance of the error of those values, as the bands take it.
drift/posterior_root, log_variance/posterior_root
    The same for the posterior, from which models are drawn.
drift/candidates/…, log_variance/candidates/…
    The `family`, `dimension`, `contrast`, `penalty` and `stable` of each averaged candidate.
jumps/sizes, jumps/starts
    The increment that each jump made, and the state that it left.
noise/states, noise/sizes
    Only if the noise changes with the state: its standard deviation at these states.
histogram/edges, histogram/shares
    Bins, and the share of the time that the record spent in each.

These may be absent. In the header: `dt`, the step of the data, or 0 if uneven; with a season their
`first` value; the labels of the `missing` values;
what was `left_out`; each coordinate's `lags`, the φ_j, and the `gains` that make b and σ those of
longer times; and its ρ and β as `garch`. `crossings` and the array `tails` are as in `FitResult`.

A system has `axes` in its header: the `name` of each input, and its `period` or null. There too
are the `signs` that its coordinates keep, one for each, the `levels` of a covariate that was text,
and the `span` of its times. Its `noise`, `tick`, `exposure` and jumps have an entry for each
coordinate, and its histogram is that of the first. In place of the knots and the two curves it has
these, with a row for each b, g and ζ.

knots/0, knots/1, …, terms
    The axes and the products of their functions, as `models.space.Space` lays them out.
coefficients, roots, posterior_roots, dependence, 0/candidates/…, 1/candidates/…, …
    As in `FitResult` and its `model`.
cells/points, cells/counts
    The mean inputs of each cell, and its number of steps.
"""

import datetime
import io
import json
import os
import shutil
import uuid
import warnings
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..arguments import Array, positive, whole
from ..data.reading import as_periods
from ..data.tables import is_from
from ..fit.averaging import CANDIDATE_FIELDS
from ..fit.options import FitOptions
from ..models.base import Jumps
from ..models.field import Cover, Field
from ..models.space import Axis, Space
from ..projection.selection import Selection
from .result import SCORES, FitResult, Occupation, RecordSummary, completed, one_or_each, splines

VERSION = 1
CURVES = ("drift", "log_variance")
OF_CURVE = ("values", "covariance_root", "posterior_root")
OF_SYSTEM = ("roots", "posterior_roots", "dependence")
OF_COORDINATE = ("name", "noise", "tick", "absorbed_at")
OF_RECORD = ("reading", "step", "exposure", "stride", "dt", "first", "left_out", "gains", "garch")
CALENDAR: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date}

BOUNDS = {"exposure": (0, 1 + 1e-9), "signs": (-1, 1)} | dict.fromkeys(
    ["noise", "tick", "jump_rate", "span", "dt", "gains"], (0, np.inf)
)
"""The least and greatest that a header can hold. An estimated exposure may round to above 1."""

File = str | os.PathLike[str] | IO[bytes]


def write(file: File, fit: FitResult) -> None:
    record, model, jumps = fit.record, fit.model, fit.record.jumps
    header = {
        "format": "sdefit",
        "version": VERSION,
        "holds_raw_data": False,
        "coordinates": [{key: getattr(record, key) for key in OF_COORDINATE}],
        **{key: getattr(record, key) for key in OF_RECORD},
        "pairs": fit.count,
        "crossings": fit.crossings,
        "converged": fit.converged,
        "jump_rate": jumps.rate,
        "outliers": _encode(record.outliers),
        "missing": _encode(tuple(record.missing[1]())),
        "lags": record.lags,
    }
    arrays: dict[str, Any] = {"tails": fit.tails}
    arrays |= {"jumps/sizes": jumps.sizes, "jumps/starts": jumps.starts}
    arrays |= zip(["histogram/edges", "histogram/shares"], record.occupation)
    arrays |= zip(["noise/states", "noise/sizes"], record.by_state or ())
    if isinstance(model, Field):
        axes = [{"name": n, "period": a.period} for n, a in zip(model.names, model.space.axes)]
        header |= {"axes": axes, "signs": model.signs, "span": fit.span}
        header |= {"levels": model.space.levels}
        arrays |= {key: getattr(fit, key) for key in OF_SYSTEM}
        arrays |= {"coefficients": model.coefficients, "terms": model.space.terms}
        arrays |= {"cells/points": model.cover.points, "cells/counts": model.cover.counts}
        arrays |= {f"knots/{k}": axis.knots for k, axis in enumerate(model.space.axes)}
    else:
        arrays["knots"], theta = model.knots, np.array([model.b, model.log_variance])
        for part, own in zip(OF_CURVE, [theta, fit.roots, fit.posterior_roots]):
            arrays |= zip([f"{name}/{part}" for name in CURVES], own)
    for number, selection in enumerate(fit.selections):
        name = str(number) if "axes" in header else CURVES[number]
        arrays |= {f"{name}/candidates/{key}": getattr(selection, key) for key in CANDIDATE_FIELDS}
    arrays["header"] = json.dumps(header, default=lambda a: a.tolist())
    if isinstance(file, str | os.PathLike):
        _replace_whole(Path(file), arrays)
    else:
        np.savez_compressed(file, **arrays)


def _replace_whole(file: Path, arrays: dict[str, Any]) -> None:
    """Write beside `file`, and take its place only when all is on the disk."""
    target = file.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to save in. Make it first.")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as stream:
            np.savez_compressed(stream, **arrays)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def read(file: File) -> FitResult:
    content = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as stored:
            header = json.loads(str(stored["header"]))
            if header["format"] != "sdefit":
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] <= VERSION:
                (coordinate,) = header["coordinates"]
                return _unpack(header | coordinate, stored)
    except Exception as error:  # zip, zlib, JSON and NumPy each have errors of their own
        raise ValueError(
            f"{file} is damaged, or is not a fit that sdefit saved ({error}). Load a file made "
            "by model.save(...), or fit the data again."
        ) from error
    raise ValueError(
        f"{file} has format version {header['version']}, and this sdefit reads up to {VERSION}. "
        "Upgrade sdefit."
    )


def _numbers(stored: Any, name: str, *shape: int) -> Array:
    array = stored[name]
    if array.shape[: len(shape)] != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} has a wrong shape or values that are not finite")
    if name.startswith("knots") and not np.all(np.diff(array) > 0):
        raise ValueError("its knots do not increase")
    return array


def _unpack(header: dict[str, Any], stored: Any) -> FitResult:
    _refuse_impossible(header)
    numbers, record = partial(_numbers, stored), _record(header, stored)
    model: Any
    if "axes" in header:
        axes = [Axis(numbers(f"knots/{k}"), a["period"]) for k, a in enumerate(header["axes"])]
        d, counts = len(header["signs"]), numbers("cells/counts")
        names = [str(k) for k in range(d * (d + 3) // 2)]  # each b and g, and a ζ for each pair
        levels = tuple(map(str, header.get("levels", ())))
        space = Space(tuple(axes), d, tuple(axis["name"] for axis in header["axes"]), levels)
        if not np.array_equal(stored["terms"], space.terms):
            raise ValueError("its terms are not those of its axes")
        cover = Cover(space, numbers("cells/points", len(counts), len(axes)), counts)
        theta = numbers("coefficients", len(names), len(space.terms))
        model = Field.of(cover, theta, np.array(header["signs"]))
        roots, posterior, dependence = (numbers(key, len(names)) for key in OF_SYSTEM)
    else:
        knots, names, dependence = numbers("knots"), list(CURVES), np.ones((2, 1))
        theta, roots, posterior = (
            np.array([numbers(f"{name}/{part}", len(knots)) for name in names]) for part in OF_CURVE
        )
        model = splines(knots, theta)
    candidates = ({key: stored[f"{n}/candidates/{key}"] for key in CANDIDATE_FIELDS} for n in names)
    selections = tuple(Selection(averaged=True, **own) for own in candidates)
    normal = np.tile(SCORES, (model.dimension, 1))
    tails = numbers("tails", *normal.shape) if "tails" in stored else normal
    functions = completed(model, record), roots, posterior, selections, dependence
    figures = header["pairs"], header.get("span", 0.0), header["converged"]
    return FitResult(*functions, *figures, record, tails, header.get("crossings"))


def _record(header: dict[str, Any], stored: Any) -> RecordSummary:
    numbers, missing = partial(_numbers, stored), _decode(header.get("missing", []))
    defaults = {"dt": header["step"], "gains": np.ones(np.size(header["noise"])), "left_out": ()}
    defaults |= {"first": None, "garch": None}
    given = {key: (defaults | header)[key] for key in OF_COORDINATE + OF_RECORD}
    given |= {key: one_or_each(np.ravel(given[key]) * 1.0) for key in ("noise", "tick", "exposure")}
    given |= {key: np.array(given[key]) for key in ("gains", "garch") if given[key] is not None}
    given |= {key: tuple(given[key]) for key in ("absorbed_at", "left_out")}
    if "noise/states" in stored:
        given["by_state"] = numbers("noise/states"), numbers("noise/sizes")
    sizes, shares = numbers("jumps/sizes"), numbers("histogram/shares")
    return RecordSummary(
        jumps=Jumps(header["jump_rate"], sizes, numbers("jumps/starts", len(sizes))),
        occupation=Occupation(numbers("histogram/edges", len(shares) + 1), shares),
        outliers=_decode(header["outliers"]),
        missing=(len(missing), partial(list, missing)),
        lags=tuple(map(np.array, header.get("lags", ()))),
        **given,
    )


def _refuse_impossible(header: dict[str, Any]) -> None:
    """Raise an error for a value in the header that no fit can have."""
    for key, (low, high) in BOUNDS.items():
        values = np.array(header.get(key, low), dtype=float).squeeze()
        is_each = values.shape in ((), (len(header.get("signs", [])),))
        if not (is_each and np.all(np.isfinite(values) & (low <= values) & (values <= high))):
            raise ValueError(f"its {key} cannot be {header[key]!r}")
    for key, kind in {"name": str, "reading": str, "converged": bool, "outliers": list}.items():
        if not isinstance(header[key], kind):
            raise ValueError(f"its {key} cannot be {header[key]!r}")
    for key, bound in {"garch": 1, "lags": np.inf}.items():
        if not all(np.all(np.abs(own) < bound) for own in header.get(key) or ()):
            raise ValueError(f"its {key} cannot be {header[key]!r}")
    FitOptions(absorbed_at=header["absorbed_at"])
    whole("stride", header["stride"])
    whole("pairs", header["pairs"])
    positive("step", header["step"])
    for axis in header.get("axes", []):
        as_periods(axis["period"], 1)


def _encode(label: Any) -> Any:
    """A number, text or null as itself, a tuple as a list, and the rest as {kind, text, …}."""
    if isinstance(label, tuple):
        return [_encode(part) for part in label]
    if isinstance(label, np.generic) and label.dtype.kind in "iufUMm":
        text = str(label.astype("int64") if label.dtype.kind == "m" else label)
        return {"kind": "numpy", "text": text, "dtype": label.dtype.str}
    if label is None or isinstance(label, int | float | str):
        return label
    if is_from("pandas", label, "Timestamp"):
        zone = getattr(label.tz, "key", getattr(label.tz, "zone", None))
        return {"kind": "timestamp", "text": str(label), "zone": zone}
    if is_from("pandas", label, "Period"):
        return {"kind": "period", "text": str(label), "frequency": label.freqstr}
    if is_from("pandas", label, "Timedelta"):
        return {"kind": "duration", "text": str(label)}
    if type(label) in CALENDAR.values():
        return {"kind": type(label).__name__, "text": str(label)}
    warnings.warn(f"A label of type {type(label).__name__} is saved as its text.", stacklevel=2)
    return str(label)


def _decode(stored: Any) -> Any:
    """The label again; its text, if it needs pandas and that is not installed."""
    if not isinstance(stored, dict):
        return tuple(map(_decode, stored)) if isinstance(stored, list) else stored
    kind, text = stored["kind"], stored["text"]
    if kind == "numpy":
        dtype = np.dtype(stored["dtype"])
        return np.array(int(text) if dtype.kind == "m" else text).astype(dtype)[()]
    if kind in CALENDAR:
        return CALENDAR[kind].fromisoformat(text)
    try:
        import pandas as pd
    except ImportError:
        return text
    if kind == "timestamp":
        when = pd.Timestamp(text)
        return when.tz_convert(stored["zone"]) if stored["zone"] else when
    return pd.Period(text, stored["frequency"]) if kind == "period" else pd.Timedelta(text)
