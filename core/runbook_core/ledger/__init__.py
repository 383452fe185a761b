"""The only SQL: what is planned, done and owed."""
