"""The default regression, drift and volatility (chapters 7, 12)."""
