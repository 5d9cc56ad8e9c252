"""Bases, least squares, stability and selection, as in [C] (chapters 2 to 7)."""
