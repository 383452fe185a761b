"""What changed in a job's definition, and whether its changelog owns up to it."""

import json
from collections.abc import Mapping
from typing import Any

Definition = Mapping[str, Any]


def differences(before: Definition, after: Definition) -> list[str]:
    """One line for each constant or step that changed."""
    old, new = _settings(before), _settings(after)
    return [
        f"{name}: {_shown(name, old)} -> {_shown(name, new)}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def unlogged(logged: Definition, current: Definition) -> list[str]:
    """The changes since the last logged definition, unless the current version has a new changelog entry."""
    version = str(current["version"])
    entry = current["constants"].get("changelog", {}).get(version)
    if entry and entry != logged["constants"].get("changelog", {}).get(version):
        return []
    return differences(logged, current)


def _settings(definition: Definition) -> dict[str, Any]:
    settings = {name: definition[name] for name in ("schedule", "queue", "dependencies", "gates")}
    settings.update((f"constant {name}", v) for name, v in definition["constants"].items() if name != "changelog")
    for step in definition["steps"]:
        name = step["name"]
        settings[f"step {name}"] = "follow-up" if step["follow_up"] else "output"
        options = {**step, **definition["options"][name]}
        for option in options.keys() - {"name", "tag", "follow_up"}:
            if options[option] is not None and options[option] is not False:
                settings[f"step {name} {option}"] = options[option]
    return settings


def _shown(name: str, settings: Mapping[str, Any]) -> str:
    return json.dumps(settings[name]) if name in settings else "unset"
