"""What proved bounds tell: which estimates they rule out, and which inputs fail."""
