"""Mistakes of a query that would give a plausible answer, in any engine's SQL."""
