"""Reading the pages without a browser."""

import re
from html import unescape

from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from runbook_core.web import create_app


def client_of(ledger, **options):
    return TestClient(create_app(ledger, **options), base_url="http://localhost/")


def words(html):
    shown = re.sub(r"<(head|title)>.*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", shown)).split())


def heading(response):
    return words(re.search(r"<h1>(.*?)</h1>", response.text)[1])


def links(response):
    """The address behind each link's text."""
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', response.text, flags=re.DOTALL)
    return {words(text): unescape(href) for href, text in found}


def grid_of(response):
    """For each id, in order, what its cells say."""
    rows = re.findall(r'<th scope="row" class="name">(.*?)</th>(.*?)</tr>', response.text, flags=re.DOTALL)
    cell = r'<(?:a class="mark|td class="day)[^>]*title="([^"]*)"'
    return {words(name): re.findall(cell, cells) for name, cells in rows}


def bars(response):
    return [unescape(title) for title in re.findall(r"<g><title>(.*?)</title>", response.text)]


def gauges(response):
    families = text_string_to_metric_families(response.text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
