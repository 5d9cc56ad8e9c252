"""Weighted least squares under many Gaussian priors, averaged by their evidence (chapter 17)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from ..arguments import Array
from ..projection.selection import Selection

KAPPA = 4.0
"""The penalty of a slope, which is not shrunk, in units of the variance that it adds: (7.1)."""

SIZES = np.geomspace(1, 1e12, 25)
"""The sizes s of a prior, as ratios of signal to noise in the family's best determined term."""

TEMPERING = 1 / 3
"""In a band the weights are raised to this power, so the bias of a simple winner shows in it."""

CANDIDATE_FIELDS = ("family", "dimension", "contrast", "penalty", "stable")


class Family(NamedTuple):
    """A prior for what lies beyond the line: Σ √s·ξ_j·terms[:, j], with standard normal ξ_j.

    `penalty` is −2·log of the family's prior probability, up to a constant. It is `rough` if its
    terms fall off slowly.
    """

    name: str
    terms: Array
    penalty: float
    rough: bool = False


class Posterior(NamedTuple):
    """The `mean` of a function's coefficients over all candidates, and how unsure it is.

    `covariance` is Σ weight·(own covariance + (fit − mean)²). A band adds the `disagreement`, which
    is Σ (fit − mean)² under the tempered weights. With several inputs, `dependence` holds for each
    the weight of the candidates that depend on it.
    """

    mean: Array
    covariance: Array
    disagreement: Array
    selection: Selection
    dependence: Array = np.ones(1)

    @property
    def root(self) -> Array:
        """A matrix R for which RRᵀ is the sum of the two: the covariance behind a band."""
        return root_of(self.covariance + self.disagreement)

    def shifted(self, direction: Array, change: float, error: float) -> "Posterior":
        """After a `change` in another unknown that it follows, which has this standard `error`."""
        covariance = self.covariance + error**2 * np.outer(direction, direction)
        return self._replace(mean=self.mean + change * direction, covariance=covariance)

    def standard_errors(self, design: Array) -> Array:
        """Those of design·coefficients, as in a band."""
        return np.linalg.norm(design @ self.root, axis=1)


class Prior(NamedTuple):
    """Candidates for a function's coefficients: a constant, a line, or a line plus a family.

    The columns of `line` are the constant and then its slopes: on the line, the state alone.
    """

    line: Array
    families: Sequence[Family]
    slope_penalty: float = KAPPA

    def with_bic(self, count: float) -> "Prior":
        """For a function that is often constant: a slope pays the log of so many pairs.

        That takes 15% off the error of a constant σ, and adds 1% for one that varies.
        """
        return self._replace(slope_penalty=max(np.log(count), self.slope_penalty))

    @property
    def simplest(self) -> "Prior":
        """The prior with its first family alone: enough for a start."""
        return Prior(self.line, self.families[:1])

    def posterior(self, design: Array, response: Array) -> Posterior:
        """Fit response ≈ design·θ with noise of variance 1, under each candidate.

        Once the line is taken out, let a family's terms have squared norms λ_j, be orthogonal, and
        have inner products u_j with the response. In size s, term j gets the coefficient
        s·u_j/(1 + s·λ_j), which is least squares shrunk by the share s·λ_j/(1 + s·λ_j). Then

            criterion = −Σ s·u_j²/(1 + s·λ_j) + Σ log(1 + s·λ_j) + κ + penalty

        is −2·log of the candidate's posterior probability, and its weight is exp(−criterion/2).
        """
        q, r = np.linalg.qr(design @ self.line)
        line, scores = self.line @ np.linalg.inv(r), q.T @ response
        along = q.T @ design
        rest = design - q @ along
        information, gradient = rest.T @ rest, rest.T @ (response - q @ scores)

        # All families' terms side by side, each family made orthogonal; `member` says whose.
        eigen = [np.linalg.eigh(f.terms.T @ information @ f.terms) for f in self.families]
        terms = np.hstack([f.terms @ axes for f, (_, axes) in zip(self.families, eigen)])
        strength = np.maximum(np.concatenate([values for values, _ in eigen]), 0)
        counts = [len(values) for values, _ in eigen]
        member = np.repeat(np.eye(len(eigen)), counts, axis=1)
        products, terms = gradient @ terms, terms - line @ (along @ terms)

        size = SIZES[:, None] / np.repeat([values[-1] for values, _ in eigen], counts)
        variance = size / (1 + size * strength)
        shrunk, ends = variance * products, np.cumsum(counts)
        beyond = np.vstack(
            [shrunk[:, e - k : e] @ terms[:, e - k : e].T for k, e in zip(counts, ends)]
        )
        fits = np.vstack([line[:, 0] * scores[0], line @ scores, line @ scores + beyond])
        of_line = self.slope_penalty * (len(scores) - 1)
        penalties = of_line + np.array([[family.penalty] for family in self.families])
        names = np.repeat([family.name for family in self.families], len(SIZES))
        selection = Selection(
            family=np.append(["constant", "line"], names),
            dimension=np.append([1, len(scores)], len(scores) + member @ (variance * strength).T),
            contrast=np.append([scores[1:] @ scores[1:], 0], -member @ (shrunk * products).T),
            penalty=np.append([0, of_line], member @ np.log1p(size * strength).T + penalties),
            stable=np.full(len(fits), True),
            averaged=True,
        )
        weight = selection.weight
        of_terms = np.sum(weight[2:].reshape(len(member), -1).T @ member * variance, axis=0)
        within = line @ line.T + _squares(terms.T, of_terms)
        tempered, apart = weight**TEMPERING / np.sum(weight**TEMPERING), fits - weight @ fits
        covariance = within + _squares(apart, weight)
        return Posterior(weight @ fits, covariance, _squares(apart, tempered), selection)


class Subset(NamedTuple):
    """The functions of some `inputs` alone: the `columns` that they use, and a prior on those."""

    name: str
    inputs: tuple[int, ...]
    columns: Array
    prior: Prior
    penalty: float


class SubsetPrior(NamedTuple):
    """A prior that also selects the inputs on which a function depends (chapter 15).

    Its candidates are those of all its `subsets`, the last of which has every input.
    """

    subsets: Sequence[Subset]

    @property
    def line(self) -> Array:
        return self.subsets[-1].prior.line

    @property
    def simplest(self) -> "SubsetPrior":
        return SubsetPrior([(last := self.subsets[-1])._replace(prior=last.prior.simplest)])

    def with_bic(self, count: float) -> "SubsetPrior":
        return SubsetPrior([s._replace(prior=s.prior.with_bic(count)) for s in self.subsets])

    def posterior(self, design: Array, response: Array) -> Posterior:
        """Each subset is averaged in its own few columns, and then the subsets by their weights."""
        # The triangular root of the normal equations has the same solutions, and few rows.
        root, size = root_of(design.T @ design), design.shape[1]
        response = scipy.linalg.solve_triangular(root, design.T @ response, lower=True)
        fits = [s.prior.posterior(root[s.columns].T, response) for s in self.subsets]
        # The constant is a candidate of every subset, so it puts their contrasts on one scale.
        parts = [
            replace(
                fit.selection,
                family=np.char.add(fit.selection.family, f" in {subset.name}"),
                contrast=fit.selection.contrast - fit.selection.contrast[0],
                penalty=fit.selection.penalty + subset.penalty,
            )
            for subset, fit in zip(self.subsets, fits)
        ]
        joined = {key: np.concatenate([getattr(p, key) for p in parts]) for key in CANDIDATE_FIELDS}
        selection = Selection(**joined, averaged=True)
        member = np.repeat(np.eye(len(parts)), [len(part.stable) for part in parts], axis=1)
        weights, tempered = member @ selection.weight, member @ selection.weight**TEMPERING
        tempered /= tempered.sum()

        means, covariance, disagreement = np.zeros((len(fits), size)), *np.zeros((2, size, size))
        for k, (subset, fit) in enumerate(zip(self.subsets, fits)):
            own = np.ix_(subset.columns, subset.columns) if len(subset.columns) < size else ...
            means[k, subset.columns] = fit.mean
            covariance[own] += weights[k] * fit.covariance
            disagreement[own] += tempered[k] * fit.disagreement
        covariance += _squares(means - weights @ means, weights)
        disagreement += _squares(means - weights @ means, tempered)
        holds = [np.isin(self.subsets[-1].inputs, subset.inputs) for subset in self.subsets]
        dependence = member @ (selection.weight * (selection.dimension > 1)) @ holds
        return Posterior(weights @ means, covariance, disagreement, selection, dependence)


def root_of(covariance: Array) -> Array:
    """Cholesky's R, for which RRᵀ is the covariance. That is singular but for rounding."""
    jitter, diagonal = 1e-10, covariance.diagonal()
    raised = jitter * np.maximum(diagonal, jitter * diagonal.mean())
    return np.linalg.cholesky(covariance + np.diag(raised))


def _squares(rows: Array, weights: Array) -> Array:
    """Σ weight·row·rowᵀ."""
    counted = weights > 1e-12 * weights.max()  # the rest change nothing, and are slow to add
    scaled = rows[counted] * np.sqrt(weights[counted])[:, None]
    return scaled.T @ scaled
