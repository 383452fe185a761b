"""Each hour, copy every meter's readings from a rate-limited API into a table."""

import os

import httpx

from runbook_core import Runbook, Table

sync = Runbook(
    "meter-sync",
    schedule="5 * * * *",
    period="hour",  # Five past each hour, it delivers the whole hour before.
    owner="metering",
    workers=4,  # Requests under way at once.
    rate=20,  # Requests begun in a second.
    item_timeout=30,
    retry_delay=0.5,  # A longer Retry-After wins.
    changelog={1: "2027-01-02: Copy each meter's readings."},
)


@sync.resource
def api_url():
    return os.environ["METERS_API"]


@sync.resource
async def api(api_url):
    async with httpx.AsyncClient(base_url=api_url, trust_env=False) as client:
        yield client


@sync.dependency
async def api_is_up(api):
    (await api.get("/health")).raise_for_status()


@sync.items
async def meters(api):
    return (await api.get("/meters")).raise_for_status().json()


@sync.output(target=Table(os.environ.get("METERS_DATABASE", "sqlite:///meters.db"), "readings"))
async def readings(item, period, api):
    response = await api.get("/readings", params={"meter": item.id, "hour": period.label})
    # Nothing here handles a 429: the run finds it and its Retry-After in the error, slows down, and comes back.
    return [{"meter": item.id, "hour": period.label, **reading} for reading in response.raise_for_status().json()]
