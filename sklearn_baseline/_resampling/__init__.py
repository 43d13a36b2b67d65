"""Stage 3: from stored predictions to their bootstrap replicates."""
