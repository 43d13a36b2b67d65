"""Stage 2: what a score is."""
