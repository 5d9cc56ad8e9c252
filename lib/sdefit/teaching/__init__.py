"""What the book needs and a user of the estimators does not: sliders, checks and a plot style."""

from sdefit.teaching.checking import check
from sdefit.teaching.sliders import explore
from sdefit.teaching.style import BOUND, DATA, ESTIMATE, OTHER, TRUTH, use_style

__all__ = ["BOUND", "DATA", "ESTIMATE", "OTHER", "TRUTH", "check", "explore", "use_style"]
