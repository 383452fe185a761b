"""What users declare: steps, constants, items, periods, keys and signals."""
