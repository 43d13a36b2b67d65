"""Stage 4: from bootstrap replicates to intervals and verdicts, on arrays alone."""
