"""The templates' environment, in which users' text stays text, and the policy that keeps a page self-contained."""

from base64 import b64encode
from datetime import datetime
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from runbook_core.contract.keys import UNDATED, escape_id, unescape_id
from runbook_core.contract.text import cut, plain
from runbook_core.report.fixes import at_ledger, remedy
from runbook_core.report.wording import counted, date_span
from runbook_core.watch.wording import when
from runbook_core.web import marks

_STYLE = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()

POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; form-action 'self'; base-uri 'none'"
"""No script runs and nothing is fetched. The one image is the tab's icon."""


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


def link(page: str, **query: str | None) -> str:
    """All pages are siblings, so a relative link works under any prefix. Names travel in the query, never the path."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{page}?{urlencode(given)}" if given else page


def moment(at: float | datetime, zone: str = "UTC") -> str:
    return when(at.timestamp() if isinstance(at, datetime) else at, zone)


def span(seconds: float) -> str:
    """A length of time, in its largest unit that reads well."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:,.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def _as_text(value: Any) -> Any:
    """Escaping guards against markup. This spells out what HTML can't carry, such as NUL or a lone surrogate."""
    return plain(value, keep_newlines=True) if type(value) is str else value


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(
    link=link, counted=counted, marks=marks, STYLE=Markup(_STYLE), POLICY=POLICY, UNDATED=UNDATED
)
_environment.filters.update(
    at_ledger=at_ledger,
    cut=cut,
    date_span=date_span,
    item_id=unescape_id,
    moment=moment,
    number="{:,}".format,
    plain=plain,
    remedy=remedy,
    span=span,
    token=escape_id,
)
