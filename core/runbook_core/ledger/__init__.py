"""The ledger: our database of what is planned, done and owed."""
