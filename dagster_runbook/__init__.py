"""Runbooks as Dagster assets."""
