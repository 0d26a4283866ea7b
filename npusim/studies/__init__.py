"""Shape search, case runs, precision studies and tuning."""
