"""The tour's steps and their sentences, for the dashboard and the static site alike."""
