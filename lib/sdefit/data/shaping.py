"""Results by row, shaped and labelled as the user's data were (chapters 13, 18)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from ..arguments import Array
from ..progress import tracked
from .dataset import Dataset
from .tables import is_from


class LikeData(Protocol):
    """An array, a Series, a DataFrame, or a list of these, one for each path."""

    def __len__(self) -> int: ...
    def __getitem__(self, key: Any, /) -> Any: ...


def shaped_like(data: Dataset, values: Array, levels: Sequence[float] = ()) -> LikeData:
    """From an array of coordinates × rows, with a last axis for any `levels`."""
    origin, columns = data.origin, [name or k for k, name in enumerate(data.names[: len(values)])]
    table = np.full((origin.starts[-1] + 1, len(values), *values.shape[2:]), np.nan)
    # The rows of gaps, at position −1, all go to a spare row at the end.
    table[slice(-1) if data.positions is None else data.positions] = values.swapaxes(0, 1)
    table, lengths = table[:-1] if len(values) > 1 else table[:-1, 0], np.diff(origin.starts)
    parts = (table[start:stop] for start, stop in pairwise(origin.starts))
    if not all(is_from("pandas", index, "Index") for index in origin.indexes):
        if np.ptp(lengths) > 0:
            return list(parts)
        return table if len(lengths) == 1 else table.reshape(len(lengths), -1, *table.shape[1:])
    import pandas as pd

    def labelled(index: Any, title: Any, part: Array) -> Any:
        if part.ndim == 1:
            return pd.Series(part, index, name=title)
        axes = [columns] * (len(values) > 1) + [list(levels)] * (values.ndim > 2)
        header = pd.MultiIndex.from_product(axes) if len(axes) > 1 else axes[0]
        return pd.DataFrame(part.reshape(len(part), len(header)), index, header)

    series = list(map(labelled, tracked(origin.indexes, "paths"), origin.titles, parts))
    if origin.key(0)[-1] is not ...:  # a path in each column
        return pd.concat(series, axis=1, keys=origin.titles)
    return series[0] if len(series) == 1 else series
