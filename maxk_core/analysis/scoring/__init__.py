"""The scoreboard: any estimators, and plain sampling in the same time, on a fixed suite."""
