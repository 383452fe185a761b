"""Targets that create an output only if it is absent."""
