"""Telling the user's code from that of libraries."""

import sys
from collections.abc import Collection
from pathlib import PurePath


class OwnCode(dict[str, bool]):
    """For a module's name: whether it is in one of the job's own packages, or is not an installed one."""

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages

    def __missing__(self, module: str) -> bool:
        return self.setdefault(module, self._is_own(module))

    def _is_own(self, module: str) -> bool:
        package = module.partition(".")[0]
        if package in sys.stdlib_module_names or package == "runbook_core":
            return False
        file = getattr(sys.modules.get(module), "__file__", None)
        uninstalled = file is not None and {"site-packages", "dist-packages"}.isdisjoint(PurePath(file).parts)
        return uninstalled or package in self._packages
