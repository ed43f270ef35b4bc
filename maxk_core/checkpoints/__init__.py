"""Reading and writing models, and the zoo of bundled ones."""
