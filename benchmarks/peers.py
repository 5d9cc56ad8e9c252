"""Other packages' estimators, each with its fairest settings (see book/benchmarks.md).

Each function imports its own package, so that a run loads only what it measures.
"""

import warnings
from functools import cache
from typing import Any

import numpy as np

from sdefit.arguments import Array

DEGREE = 9
CRITERIA = ("PASTIS", "BIC", "AIC")
COSINES = 31
NEIGHBOURS = (0.04, 0.07, 0.1, 0.15, 0.2, 0.3)
"""The numbers of neighbours that flexcode may choose from, as shares of the pairs."""


def kramersmoyal_drift(path: Array, dt: float, x: Array, bandwidth: float | None = None) -> Array:
    """The first Kramers-Moyal coefficient over dt. With no bandwidth, the package's own rule."""
    from kramersmoyal import km

    coefficients, (centres,) = km(path, powers=1, bw=bandwidth)
    return np.interp(x, centres, coefficients[1] / dt)


@cache
def _monomials() -> Any:
    """One basis object for every fit, so that JAX can reuse what it has compiled."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from SFI.bases import monomials_up_to

    return monomials_up_to(order=DEGREE, dim=1, rank="vector")


def sfi_drifts(path: Array, dt: float, x: Array) -> dict[str, Array]:
    """StochasticForceInference's sparse polynomial, by each of its criteria.

    The states are not centred: that would fill in the zero coefficients that it profits from.
    """
    basis = _monomials()
    from SFI import OverdampedLangevinInference, TrajectoryCollection

    inference = OverdampedLangevinInference(
        TrajectoryCollection.from_arrays(X=path[:, None], dt=dt)
    )
    inference.compute_diffusion_constant()
    with warnings.catch_warnings():
        # The warning's own remedy is to sparsify, which comes next.
        warnings.filterwarnings("ignore", "force Gram condition number")
        inference.infer_force_linear(basis, preset="clean")
    front = inference.sparsify_force(criterion="PASTIS")
    drifts = {"PASTIS": np.asarray(inference.force_inferred(x[:, None]))[:, 0]}
    for criterion in CRITERIA[1:]:
        _, powers, _, coefficients = front.select_by_ic(criterion, tau=dt * (len(path) - 1))
        drifts[criterion] = x[:, None] ** np.array(powers) @ np.asarray(coefficients)
    return drifts


def statsmodels_density(starts: Array, ends: Array, x: Array, y: Array) -> Array:
    """The double kernel on the grid x × y, with the bandwidths of the normal reference rule."""
    from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

    kernel = KDEMultivariateConditional(
        ends.ravel(), starts.ravel(), "c", "c", bw="normal_reference", rng=0
    )
    return kernel.pdf(np.tile(y, len(x)), np.repeat(x, len(y))).reshape(len(x), len(y))


def flexcode_model(starts: Array, ends: Array, share: float, span: Array, terms: int) -> Any:
    """FlexCode with `terms` cosines on `span`, regressed on that share of nearest neighbours."""
    from flexcode import FlexCodeModel
    from flexcode.regression_models import NN
    from sklearn.neighbors import KNeighborsRegressor

    k = round(share * starts.size)
    model = FlexCodeModel(NN, terms, z_min=span[0], z_max=span[1], regression_params={"k": k})
    # NN seeks the same neighbours again for every cosine. One search gives the same numbers.
    model.model.models = KNeighborsRegressor(k)
    model.fit(starts.ravel(), ends.ravel())
    return model


def flexcode_density(model: Any, x: Array, y: Array) -> Array:
    densities, grid = model.predict(x, n_grid=1000)
    return np.array([np.interp(y, grid.ravel(), row, left=0, right=0) for row in densities])


def flexcode_tuned(starts: Array, ends: Array) -> Any:
    """Choose neighbours and cosines by FlexCode's loss on a fifth of the paths, then fit on all.

    `starts` and `ends` have a row for each path. Splitting by path keeps the two parts
    independent, where a split by pair would reward overfitting.
    """
    span, held = np.array([ends.min(), ends.max()]), len(starts) // 5
    validation = starts[:held, ::2].ravel(), ends[:held, ::2].ravel()
    candidates = []
    for share in NEIGHBOURS:
        model = flexcode_model(starts[held:], ends[held:], share, span, COSINES)
        model.tune(*validation)
        candidates.append((model.estimate_error(*validation, n_grid=200), share, model.best_basis))
    _, share, cosines = min(candidates, key=lambda candidate: candidate[0])
    model = flexcode_model(starts, ends, share, span, COSINES)
    model.best_basis = cosines
    return model
