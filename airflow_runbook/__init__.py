"""Runbooks as Airflow tasks."""
