"""Watches every job in the ledger."""

from airflow_runbook import watchdog_dag

watchdog = watchdog_dag()
