"""A runbook as an ordinary asset."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, overload

import dagster as dg

from dagster_runbook.binding import BINDINGS, Binding, dagster_name
from dagster_runbook.checks import check_specs
from dagster_runbook.launch import DefaultRetryPolicy
from dagster_runbook.outputs import asset_events
from dagster_runbook.shards import sharded
from dagster_runbook.step import Step
from dagster_runbook.supplies import config_class, required_resource_keys
from runbook_core import DefinitionError, Runbook, escaped
from runbook_core.engines import runbook_around, split_keywords

_ITEMS = "runbook_items"
_ASSET_KEYWORDS = {*inspect.signature(dg.asset).parameters, "compute_kind"} - {"compute_fn", "kwargs"}


@overload
def runbook_asset(
    runbook: Runbook, /, *, items: Any = None, resource_key: str = "runbook", **keywords: Any
) -> dg.AssetsDefinition: ...
@overload
def runbook_asset(
    *, items: Any, queue: bool = False, resource_key: str = "runbook", **keywords: Any
) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]: ...
def runbook_asset(
    runbook: Runbook | None = None,
    /,
    *,
    items: Any = None,
    queue: bool = False,
    resource_key: str = "runbook",
    **keywords: Any,
) -> dg.AssetsDefinition | Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """An asset that runs a `Runbook`, or a decorator that builds one around a function of one item.

    Both take `@asset`'s keywords, and the decorator also a runbook's and an output's. `items` is a function that lists
    them, a list, or an upstream asset whose value is the list. `resource_key` names the `RunbookResource`.
    """
    ours, theirs = split_keywords(keywords, _ASSET_KEYWORDS)
    upstream = _upstream(items)
    if isinstance(runbook, Runbook):
        if ours or queue or (items is not None and upstream is None):
            keyword = next(iter(ours), "queue" if queue else "items")
            raise DefinitionError(f"`{keyword}` is part of the job. Set it where {runbook!r} is defined.")
        return _asset(runbook, upstream, resource_key, theirs)
    if runbook is not None or items is None or isinstance(items, Iterator):
        raise DefinitionError(
            "runbook_asset takes a Runbook, or decorates a function as @runbook_asset(items=...), where items is a "
            "function, a list or an upstream asset."
        )

    def decorate(function: Callable[..., Any]) -> dg.AssetsDefinition:
        settings = {"description": inspect.getdoc(function), **theirs}
        key = _key(function.__name__, settings)
        listing = None if upstream else items if callable(items) else lambda: items
        if owners := theirs.get("owners"):
            ours.setdefault("owner", ", ".join(owners))
        book = runbook_around(function, key.to_user_string(), listing, queue=queue, **ours)
        return _asset(book, upstream, resource_key, {**settings, "key": key})

    return decorate


def _asset(
    book: Runbook, upstream: dg.AssetIn | None, resource_key: str, keywords: dict[str, Any]
) -> dg.AssetsDefinition:
    for keyword in keywords.keys() & {"check_specs", "output_required"}:
        raise DefinitionError(f"runbook_asset sets `{keyword}` itself. For a check of your own, use @asset_check.")
    if book.job().listing is None and upstream is None:
        raise DefinitionError(f"The job {book.name!r} takes its items from upstream. Name that asset with items=.")
    settings = {name: value for name, value in keywords.items() if value is not None}
    key = _key(dagster_name(book), settings)
    ins = {**settings.pop("ins", {}), **({_ITEMS: upstream} if upstream else {})}
    resources = required_resource_keys(book) - ins.keys()
    book.job().check({*resources, *ins, "config", "context"})
    binding = Binding.new(book, resource_key, settings.get("partitions_def"))
    if "io_manager_def" not in settings:
        settings.setdefault("io_manager_key", resource_key)
    if annotated := config_class(book):
        settings.setdefault("config_schema", annotated.to_fields_dict())
    settings.setdefault("retry_policy", DefaultRetryPolicy.of(book))
    settings.setdefault("description", _description(book))
    settings["required_resource_keys"] = {*settings.get("required_resource_keys", ()), *resources, resource_key}

    def step_in(context: dg.OpExecutionContext, inputs: dict[str, Any]) -> Step:
        return Step(
            context,
            book,
            lambda: binding.resource(context.resources).location(),
            name=key.to_user_string(),
            asset_key=key,
            given=inputs,
            items=inputs.get(_ITEMS),
        )

    def compute(context: dg.AssetExecutionContext, **inputs: Any) -> Iterator[Any]:
        step = step_in(context.op_execution_context, inputs)
        yield from asset_events(step, step.run())

    define = dg.asset(key=key, ins=ins, check_specs=check_specs(book, key), output_required=False, **settings)
    asset: dg.AssetsDefinition = define(compute)
    if book.constants.shards > 1:
        asset = sharded(asset, book, step_in, settings)
    BINDINGS[asset] = binding
    return asset


def _upstream(items: Any) -> dg.AssetIn | None:
    if isinstance(items, dg.AssetsDefinition | dg.AssetSpec):
        return dg.AssetIn(items.key)
    if isinstance(items, dg.AssetKey | str):
        return dg.AssetIn(items)
    return items if isinstance(items, dg.AssetIn) else None


def _key(default_name: str, settings: dict[str, Any]) -> dg.AssetKey:
    """Takes the keywords that spell it out of `settings`."""
    key, name, prefix = (settings.pop(keyword, None) for keyword in ("key", "name", "key_prefix"))
    if key and (name or prefix):
        raise DefinitionError("An asset takes `key`, or `name` and `key_prefix`, but not both.")
    return dg.AssetSpec(key or [*([prefix] if isinstance(prefix, str) else prefix or ()), name or default_name]).key


def _description(book: Runbook) -> str:
    outputs = ", ".join(f"`{name}`" for name in book.job().steps)
    return f"Delivers {outputs} once for each item, or names it with the reason. Owned by {escaped(book.owner)}."
