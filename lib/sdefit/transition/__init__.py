"""The transition density p_t(x, y) of [CM] (chapters 8, 9)."""
