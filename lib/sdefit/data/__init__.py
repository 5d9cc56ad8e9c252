"""From data as people hold it to pairs of observations (chapters 1, 12)."""
