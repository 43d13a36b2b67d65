"""Stage 1: from data and models to their stored predictions."""
