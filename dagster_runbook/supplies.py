"""Dagster's resources and config, for the steps that ask for them by name, and the secrets among them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any, get_type_hints

import dagster as dg
from pydantic import BaseModel

from runbook_core import DefinitionError, Runbook
from runbook_core.engines import secret_values


def required_resource_keys(book: Runbook) -> set[str]:
    """What the steps ask for that has no default, and that neither the job nor we supply."""
    job = book.job()
    needed = {
        parameter.name
        for call in (*job.calls(), *job.resources.values())
        for parameter in call.parameters
        if parameter.default is parameter.empty
    }
    return (job.resource_names() & needed) - {*job.resources, "config", "context"}


def config_class(book: Runbook) -> type[dg.Config] | None:
    """The class with which the steps annotate `config`."""
    job = book.job()
    classes = set()
    for call in (*job.calls(), *job.resources.values()):
        for parameter in call.parameters:
            if parameter.name == "config" and "config" not in job.resources:
                hint = parameter.annotation
                classes.add(get_type_hints(call.function)["config"] if isinstance(hint, str) else hint)
    found = [each for each in classes if isinstance(each, type) and issubclass(each, dg.Config)]
    if len(found) > 1:
        names = " and ".join(sorted(each.__name__ for each in found))
        raise DefinitionError(f"The steps of {book.name!r} share one `config`, but annotate it as {names}.")
    return found[0] if found else None


class Supplies:
    def __init__(self, context: dg.OpExecutionContext, job: dg.JobDefinition | None, book: Runbook) -> None:
        self._context, self._book = context, book
        self._wanted = book.job().resource_names()
        self._definitions = job.resource_defs if job else {}
        run_config: Mapping[str, Any] = context.run_config if job else {}
        self._run_config = run_config.get("resources") or {}
        self._names = self._with_their_needs(self._wanted & self._definitions.keys())
        declared = [self._definitions[name] for name in self._names]
        launched = [self._run_config.get(name) for name in self._names], run_config.get("ops")
        self.secrets = set(_secrets_in([declared, launched, context.op_config]))

    def open(self, stack: ExitStack, given: Mapping[str, Any]) -> dict[str, Any]:
        context, own = self._context, self._book.job().resources
        values = dict(context.resources.original_resource_dict)
        # Dagster starts only the resources that an op declares.
        if undeclared := self._with_their_needs(self._names - values.keys() - given.keys()):
            built = dg.build_resources(
                {name: self._definitions[name] for name in undeclared},
                instance=context.instance,
                resource_config={name: self._run_config[name] for name in undeclared & self._run_config.keys()},
            )
            values = {**stack.enter_context(built).original_resource_dict, **values}
        if "context" not in own:
            values.setdefault("context", context)
        if "config" in self._wanted - {*own, *values, *given}:
            annotated = config_class(self._book)
            values["config"] = annotated(**(context.op_config or {})) if annotated else context.op_config
        supplied = {name: value for name, value in {**values, **given}.items() if name in self._wanted}
        self.secrets.update(_secrets_in([value for value in supplied.values() if isinstance(value, dg.Config)]))
        return supplied

    def _with_their_needs(self, names: set[str]) -> set[str]:
        needs = {need for name in names for need in self._definitions[name].required_resource_keys}
        return names if needs <= names else self._with_their_needs(names | needs)


def _secrets_in(value: Any) -> Iterator[str]:
    """Whatever comes from an `EnvVar`, and whatever has a telling name."""
    if isinstance(value, dg.EnvVar):
        yield value.get_value() or ""
    elif isinstance(value, dg.ResourceDefinition):
        field = value.config_schema.as_field()
        yield from _secrets_in([field.default_provided and field.default_value, getattr(value, "nested_resources", {})])
    elif isinstance(value, BaseModel):
        yield from _secrets_in({name: getattr(value, name) for name in type(value).model_fields})
    elif isinstance(value, Mapping):
        if value.keys() == {"env"} and isinstance(value["env"], str):
            yield os.environ.get(value["env"], "")
        yield from secret_values({name: inner for name, inner in value.items() if not isinstance(inner, dg.EnvVar)})
        yield from _secrets_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _secrets_in(inner)
