"""What a view depends on: its settings, how they are typed, and the results that it needs."""
