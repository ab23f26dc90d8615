"""Remove outliers from a log, and put its transitions on a constant time step."""
