"""Learn a diffusion dX = b(X)dt + σ(X)dW from data by projection least squares.

[C] is Comte, *From regression function to diffusion drift estimation in nonparametric setting*.
[CM] is Comte and Marie, *Nonparametric estimation of the transition density function for
diffusion processes*. Chapters are those of the sdefit book.
"""

from .comparison import Comparison, compare
from .data.reading import cut_into_copies, increments
from .diagnostics.report import Finding, Report
from .estimators import fit_diffusion, fit_drift, fit_regression, fit_volatility, load
from .models.base import Jumps, NoStationaryLaw
from .models.known import (
    CKLS,
    CoxIngersollRoss,
    Diffusion,
    OrnsteinUhlenbeck,
    TanhOrnsteinUhlenbeck,
    double_well,
)
from .models.model import Model
from .models.sampled import SampledTransition
from .models.stationary import Equilibrium
from .models.system import System, SystemModel
from .parametric.estimator import fit_parametric
from .parametric.result import FittedFormula, ParametricFit
from .parametric.specification import SpecificationTest
from .projection.bases import (
    Basis,
    Cosine,
    Haar,
    Hermite,
    Histogram,
    Laguerre,
    Legendre,
    PiecewisePolynomial,
    Tensor,
    Trigonometric,
)
from .projection.curve import FittedFunction
from .projection.law import TransitionDensity
from .projection.nested import NestedLeastSquares
from .projection.product import ProductFit, TensorTransition, transition_error
from .projection.quotients import Expansion, Quotient
from .projection.regression import ProjectionFit, VectorFit
from .projection.selection import Penalised, PenalisedProduct, Selection
from .projection.stability import (
    Conditions,
    Stability,
    empirical_gram,
    gram,
    inverse_norm,
    leverage,
    trace_term,
    transition_conditions,
)
from .published import fit_density, fit_quotient, least_squares
from .results.curves import AveragedFit, SystemCovariance, SystemFunction
from .results.draws import Interval
from .results.fitted import FittedDiffusion, FittedSystem
from .results.prediction import Prediction
from .results.result import Clustering, Memory
from .transition.estimator import fit_transition
from .transition.mixture import MixtureFit

__version__ = "0.2.0"

__all__ = [
    "AveragedFit",
    "Basis",
    "CKLS",
    "Clustering",
    "Comparison",
    "Conditions",
    "Cosine",
    "CoxIngersollRoss",
    "Diffusion",
    "Equilibrium",
    "Expansion",
    "Finding",
    "FittedDiffusion",
    "FittedFormula",
    "FittedFunction",
    "FittedSystem",
    "Haar",
    "Hermite",
    "Histogram",
    "Interval",
    "Jumps",
    "Laguerre",
    "Legendre",
    "Memory",
    "MixtureFit",
    "Model",
    "NestedLeastSquares",
    "NoStationaryLaw",
    "OrnsteinUhlenbeck",
    "ParametricFit",
    "Penalised",
    "PenalisedProduct",
    "PiecewisePolynomial",
    "Prediction",
    "ProductFit",
    "ProjectionFit",
    "Quotient",
    "Report",
    "SampledTransition",
    "Selection",
    "SpecificationTest",
    "Stability",
    "System",
    "SystemCovariance",
    "SystemFunction",
    "SystemModel",
    "TanhOrnsteinUhlenbeck",
    "Tensor",
    "TensorTransition",
    "TransitionDensity",
    "Trigonometric",
    "VectorFit",
    "compare",
    "cut_into_copies",
    "double_well",
    "empirical_gram",
    "fit_density",
    "fit_diffusion",
    "fit_drift",
    "fit_parametric",
    "fit_quotient",
    "fit_regression",
    "fit_transition",
    "fit_volatility",
    "gram",
    "increments",
    "inverse_norm",
    "least_squares",
    "leverage",
    "load",
    "trace_term",
    "transition_conditions",
    "transition_error",
]
