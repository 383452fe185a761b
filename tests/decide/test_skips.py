import json
import unittest

import jsonschema
import pytest

from runbook_core.contract.signals import AbandonItem, CeilingReached, ConnectionLost, NeedsHuman, SkipClaim
from runbook_core.contract.skips import Ceiling, HumanNeeded, LostConnection, claim, claim_schema
from runbook_core.decide.masking import Masker
from runbook_core.decide.skips import MAX_EVIDENCE_CHARS, Refusal, judge_claim

EXCUSES = [
    ("Context budget pressure", "context budget pressure"),
    ("I'm running LOW ON TOKENS", "context budget pressure"),
    ("context_window_exceeded", "context budget pressure"),
    ("The response was too large", "a response that was too large"),
    ("ResponseTooLarge", "a response that was too large"),
    ("this is taking way too long", "the run taking too long"),
    ("ran out of time", "the run taking too long"),
    ("NEXT-RUN", "next run"),
    ("leaving the rest for the next run", "next run"),
    ("the rest were of low value", "the rest were of low value"),
    ("the first 50 are good enough", "the earlier ones were good enough"),
    ("the tracker can catch up later", "the tracker can catch up later"),
    ("it didn\u2019t feel ready", "it didn't feel ready"),
]
VALID = [
    {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "https://crm.example.com"},
    {"kind": "ceiling reached", "limit": 1000, "emitted": 1000, "resume_from": {"page": 2}},
    {"kind": "connection lost", "error": "connection reset by peer", "last_step": "export"},
]


def judge(error):
    return judge_claim(error, Masker(), "gated")


@pytest.mark.parametrize("error", [ValueError("response too large"), AbandonItem("next run"), KeyError("Skip")])
def test_an_ordinary_error_claims_nothing(error):
    assert judge(error) is None


@pytest.mark.parametrize(("words", "excuse"), EXCUSES)
@pytest.mark.parametrize(
    "dress",
    [
        SkipClaim,
        unittest.SkipTest,
        ConnectionLost,
        lambda words: NeedsHuman(words, "support", "the wiki"),
        lambda words: CeilingReached(words, 10, 11),
        lambda words: claim(json.dumps({"kind": "other", "why": words}, ensure_ascii=False)),
    ],
)
def test_an_excuse_is_refused_by_name_however_it_is_dressed(words, excuse, dress):
    assert judge(dress(words)).reason.startswith(f'"{excuse}" is an excuse')


@pytest.mark.parametrize(
    "what",
    [
        "a bucket",
        "a time zone",
        "approval before the next run",
        "a new API token",
        "the Kubernetes context",
        "a threshold for low value orders",
        "a smaller logo: the file is too large for the portal",
        "バケット",
    ],
)
def test_an_honest_need_stands(what):
    assert judge(NeedsHuman(what, "support", "the CRM")) == HumanNeeded(what=what, owner="support", where="the CRM")


@pytest.mark.parametrize(
    ("error", "missing"),
    [
        (NeedsHuman("a bucket", " ", "\u200b"), "owner, where"),
        (NeedsHuman("N/A", "someone", "the CRM"), "what, owner"),
        (CeilingReached(100, 100), "resume_from"),
        (CeilingReached(resume_from=3), "limit, emitted"),
        (CeilingReached("a lot", 5, 6), "figure"),
        (CeilingReached("30 minutes", 5, 6), "taking too long"),
        (ConnectionLost(), "evidence: error"),
        (ConnectionLost("I would rather stop"), "error or signal"),
        (claim({"kind": "needs human", "what": "a bucket"}), "owner, where"),
    ],
)
def test_a_claim_without_evidence_is_told_what_it_lacks(error, missing):
    assert missing in judge(error).reason


@pytest.mark.parametrize("limit", [1000, "1,000 rows a page", "100 requests per 60 seconds"])
@pytest.mark.parametrize("position", [0, "b/7", {"page_token": "Zq81vLm0Xw47TbNc92Ke", "seen": [1.5, None]}])
def test_a_real_ceiling_hands_its_position_back_unchanged(limit, position):
    assert judge(CeilingReached(limit, 1000, position)) == Ceiling(limit=limit, emitted=1000, resume_from=position)


@pytest.mark.parametrize(
    ("position", "why"),
    [
        ((1, 2), "JSON data"),
        ({1: "a"}, "JSON data"),
        (float("nan"), "JSON data"),
        (object(), "JSON data"),
        ("\ud800", "JSON data"),
        ("x" * 4001, "4,000"),
        ("https://example.com/?page=2&api_key=hunter22", "secret"),
    ],
)
def test_a_position_that_cannot_be_stored_whole_is_refused(position, why):
    reason = judge(CeilingReached(10, 10, position)).reason
    assert why in reason
    assert "hunter22" not in reason


def test_a_real_error_that_says_too_large_is_evidence():
    real = OSError("response too large")
    assert judge(ConnectionLost(real)) == LostConnection(error="OSError: response too large", last_step="gated")
    caused = ConnectionLost("response too large", last_step="page 3")
    caused.__cause__ = real
    assert judge(caused).last_step == "page 3"
    assert "OSError: response too large" in judge(caused).error


def test_an_engines_skip_is_refused_also_as_a_subclass_or_in_a_group():
    skip = type("NothingToDo", (type("AirflowSkipException", (Exception,), {}),), {})()
    assert "engine's skip" in judge(skip).reason
    assert judge(ExceptionGroup("tasks", [ValueError(), skip])) == judge(skip)


def test_evidence_is_masked_printable_and_short():
    skip = judge(NeedsHuman("x\x1b" * 5000, "support", "https://etl:hunter22@example.com"))
    assert skip.where == "https://etl:***@example.com"
    assert skip.what.isprintable()
    assert len(skip.what) <= MAX_EVIDENCE_CHARS


@pytest.mark.parametrize("data", VALID)
def test_a_claim_in_json_meets_the_schema_and_stands(data):
    jsonschema.validate(data, claim_schema())
    for form in (data, json.dumps(data), json.dumps(data).encode(), {**data, "kind": data["kind"].upper()}):
        assert judge(claim(form)).model_dump() == data


@pytest.mark.parametrize(
    "data",
    [
        {"kind": "repeated failure", "operation": "export", "errors": ["boom"]},
        {"what": "a bucket", "owner": "support", "where": "the CRM"},
        {**VALID[0], "owner": " "},
        {**VALID[1], "resume_from": None},
        {**VALID[1], "limit": 0},
        [1],
        None,
    ],
)
def test_the_schema_and_the_judge_reject_the_same_claims(data):
    assert not jsonschema.Draft202012Validator(claim_schema()).is_valid(data)
    assert isinstance(judge(claim(json.dumps(data))), Refusal)


@pytest.mark.parametrize("data", ["{not json", b"\xff{not json", "[" * 100_000 + "{not json"], ids=range(3))
def test_a_malformed_claim_keeps_its_words(data):
    assert "{not json" in judge(claim(data)).reason
