"""Known and fitted diffusions, their densities and their checks (chapters 1, 10, 12)."""
