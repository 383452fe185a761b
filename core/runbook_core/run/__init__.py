"""A pass: pre-flight, lease, reconcile, plan, work, finish."""
