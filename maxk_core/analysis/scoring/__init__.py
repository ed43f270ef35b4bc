"""The scoreboard: any estimators beside sampling, on a fixed suite, on fresh models or on yours."""
