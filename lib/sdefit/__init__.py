"""Learn a diffusion dX = b(X)dt + σ(X)dW from data by projection least squares.

[C] is Comte, *From regression function to diffusion drift estimation in nonparametric setting*.
[CM] is Comte and Marie, *Nonparametric estimation of the transition density function for
diffusion processes*. Chapters are those of the sdefit book.
"""

from typing import TYPE_CHECKING

# "as" tells a type checker that the name is public.
from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .data.reading import cut_into_copies as cut_into_copies
from .data.reading import increments as increments
from .diagnostics.report import Finding as Finding
from .diagnostics.report import Report as Report
from .estimators import fit_diffusion as fit_diffusion
from .estimators import fit_drift as fit_drift
from .estimators import fit_regression as fit_regression
from .estimators import fit_volatility as fit_volatility
from .estimators import load as load
from .models.base import Jumps as Jumps
from .models.base import NoStationaryLaw as NoStationaryLaw
from .models.known import CKLS as CKLS
from .models.known import CoxIngersollRoss as CoxIngersollRoss
from .models.known import Diffusion as Diffusion
from .models.known import OrnsteinUhlenbeck as OrnsteinUhlenbeck
from .models.known import TanhOrnsteinUhlenbeck as TanhOrnsteinUhlenbeck
from .models.known import double_well as double_well
from .models.model import Model as Model
from .models.sampled import SampledTransition as SampledTransition
from .models.stationary import Equilibrium as Equilibrium
from .models.system import System as System
from .models.system import SystemModel as SystemModel
from .parametric.estimator import fit_parametric as fit_parametric
from .parametric.result import FittedFormula as FittedFormula
from .parametric.result import ParametricFit as ParametricFit
from .parametric.specification import SpecificationTest as SpecificationTest
from .projection.bases import Basis as Basis
from .projection.bases import Cosine as Cosine
from .projection.bases import Haar as Haar
from .projection.bases import Hermite as Hermite
from .projection.bases import Histogram as Histogram
from .projection.bases import Laguerre as Laguerre
from .projection.bases import Legendre as Legendre
from .projection.bases import PiecewisePolynomial as PiecewisePolynomial
from .projection.bases import Tensor as Tensor
from .projection.bases import Trigonometric as Trigonometric
from .projection.curve import FittedFunction as FittedFunction
from .projection.law import TransitionDensity as TransitionDensity
from .projection.nested import NestedLeastSquares as NestedLeastSquares
from .projection.product import ProductFit as ProductFit
from .projection.product import TensorTransition as TensorTransition
from .projection.product import transition_error as transition_error
from .projection.quotients import Expansion as Expansion
from .projection.quotients import Quotient as Quotient
from .projection.regression import ProjectionFit as ProjectionFit
from .projection.regression import VectorFit as VectorFit
from .projection.selection import Penalised as Penalised
from .projection.selection import PenalisedProduct as PenalisedProduct
from .projection.selection import Selection as Selection
from .projection.stability import Conditions as Conditions
from .projection.stability import Stability as Stability
from .projection.stability import empirical_gram as empirical_gram
from .projection.stability import gram as gram
from .projection.stability import inverse_norm as inverse_norm
from .projection.stability import leverage as leverage
from .projection.stability import trace_term as trace_term
from .projection.stability import transition_conditions as transition_conditions
from .published import fit_density as fit_density
from .published import fit_quotient as fit_quotient
from .published import least_squares as least_squares
from .results.curves import AveragedFit as AveragedFit
from .results.curves import SystemCovariance as SystemCovariance
from .results.curves import SystemFunction as SystemFunction
from .results.draws import Interval as Interval
from .results.fitted import FittedDiffusion as FittedDiffusion
from .results.fitted import FittedSystem as FittedSystem
from .results.prediction import Prediction as Prediction
from .results.result import Clustering as Clustering
from .results.result import Memory as Memory
from .transition.estimator import fit_transition as fit_transition
from .transition.mixture import MixtureFit as MixtureFit

__version__ = "0.3.0"

if not TYPE_CHECKING:  # they cannot read a computed list, and would take it for empty
    __all__ = [name for name in dir() if name[0] != "_" and callable(globals()[name])]
