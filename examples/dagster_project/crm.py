"""Stands for a resource that a Dagster project already has."""

import random

import dagster as dg


class Crm(dg.ConfigurableResource):
    locked_account: str = "137"

    def calls(self, account, date):
        if account == self.locked_account:
            raise PermissionError(f"403 Forbidden: the credential of account {account} has expired")
        return random.Random(f"{account}{date}").randrange(1000)
