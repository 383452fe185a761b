import json
import subprocess
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runbook_core.contract.text import cut, plain
from runbook_core.decide.masking import MASK, Masker, secret_values

mask = Masker()
SECRET = "Zq81vLm0Xw47TbNc92Ke"

# Each @@ is where a secret stands. All else must survive.
PLACES = [
    "postgresql+psycopg://etl:@@@db.internal:5432/usage",
    "redis://:@@@cache:6379/0 is down",
    "mssql://etl@corp:@@@db/usage",
    "https://@@@git.example.com/team/repo",
    "etl:@@@tcp(db:3306)/usage",
    "host=db password=@@ dbname=usage",
    "Server=db;Uid=etl;Pwd=@@;Database=usage",
    "AccountName=acme;AccountKey=@@;EndpointSuffix=core.windows.net",
    "GET /v1?page=2&api_key=@@&format=json failed",
    "https://maps.example.com/geo?key=@@&q=1",
    "https://b.example.com/a.csv?X-Amz-Expires=60&X-Amz-Signature=@@",
    "https://b.example.com/a.csv?sv=2024&sig=@@&sp=r",
    "next=%2Fv1%3Faccess_token%3D@@%26page%3D2",
    "(url: /done?access_token=@@ (Caused by a refusal))",
    "Authorization: Bearer @@\nAccept: */*",
    "{'Authorization': 'Basic @@', 'Accept': 'text/csv'}",
    "[(b'x-api-key', b'@@'), (b'host', b'api')]",
    "Cookie: @@\nHost: api",
    '{"user": "etl", "clientSecret": "@@", "port": 5432}',
    r'{"body": "{\"password\": \"@@\", \"user\": \"etl\"}"}',
    "Settings(user='etl', db_password='@@')",
    "connect(token=@@, retries=3)",
    "AWS_SECRET_ACCESS_KEY=@@ aws s3 ls",
    "PGPASSWORD=@@ psql",
    "STRIPE_KEY=@@",
    "password: @@",
    "<Password>@@</Password>",
    "ALTER ROLE etl PASSWORD '@@'",
    "loader --password @@ --verbose",
    "loader --api-key=@@ --verbose",
    "mysql -h db -P 3306 -p@@ usage",
    "curl -sS -u etl:@@ https://example.com",
    "sshpass -p @@ ssh host",
    "https://hooks.slack.com/services/@@ said no",
    "HTTPSConnectionPool(host='hooks.slack.com', port=443): Max retries exceeded with url: /services/@@ (Caused by",
    "HTTPSConnectionPool(host='hc-ping.com', port=443): Max retries exceeded with url: /@@ (Caused by",
    "COPY usage FROM 's3://bucket' SECRET_ACCESS_KEY '@@' CSV",
    "COPY usage FROM 's3://bucket' SESSION_TOKEN AS '@@' CSV",
    "https://discord.com/api/webhooks/1234/@@",
    "https://chat.example.com/hooks/@@",
    "https://api.telegram.org/bot123456:@@/sendMessage",
    "-----BEGIN RSA PRIVATE KEY-----@@-----END RSA PRIVATE KEY----- is no key",
    'invalid percent-encoded token: "@@"',
    "Port could not be cast to integer value as '@@'",
    "failed to resolve host '@@@db'",
    "Invalid header value b'@@'",
    "Incorrect API key provided: @@",
]

HARMLESS = [
    'Key (plan_id)=(914) is not present in table "plans".',
    "KeyError: 'token'",
    '{"error": "invalid_token", "token_type": "bearer"}',
    'duplicate key value violates primary key: "usage_pkey"',
    "{'Bucket': 'acme', 'Key': 'usage/137/2027-01-01.csv'}",
    "key=137|2027-01-01|export|v1",
    "137|2027-01-01|export|v1",
    "s3://bucket/9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08.csv",
    "abfss://exports@acme.dfs.core.windows.net/137.csv",
    "https://api.example.com:8443/users/ops@example.com",
    "http://[::1]:8080/users/ops@example.com",
    "ssh://git@example.com:22/repo",
    "ExpiredToken: The provided token has expired.",
    "invalid token: signature has expired",
    "Access denied for user 'etl'@'db' (using password: YES)",
    'password authentication failed for user "etl"',
    "UPDATE users SET password=%(password)s WHERE id=?",
    "missing columns ('token', 'expiry')",
    "Bearer token is missing; Basic authentication is off",
    "?page_token=Hk27pRs5Yd63WcMe18Ua&max_tokens=4096&sort_key=name",
    "idempotency_key=Hk27pRs5Yd63WcMe18Ua",
    "--password-file /run/secrets/db --token --verbose",
    "mysql -h db -P3306 --port 3306",
    "mkdir -p exports",
    "PWD=/home/etl author=ops bypass=1 passed=3",
    "Unexpected token: '<'",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbCdEf",
    "s3://bucket/webhooks/9f86d081884c7d659a2feaa0c55ad015/part.csv",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_masked_and_all_around_it_is_kept(place):
    masked = place.replace("@@", MASK, 1)
    assert mask(place.replace("@@", SECRET, 1)) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize("text", HARMLESS)
def test_what_is_no_secret_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("password", ["p@ss", "a/b", "50%off", "a:b#c?d", "p@s/s@x", "it's", "12/ab", "1234", "a@b.c"])
@pytest.mark.parametrize("host", ["db", "db.example.com:5432"])
def test_an_unescaped_password_is_masked_whole(password, host):
    assert mask(f"bad 'postgresql://etl:{password}@{host}/usage'") == f"bad 'postgresql://etl:***@{host}/usage'"


@pytest.mark.parametrize("password", ["two words", "it's", 'say "x"', "back\\slash", "a,b;c", " lead", ")x"])
@pytest.mark.parametrize("spell", [repr, json.dumps])
def test_a_quoted_password_is_masked_to_its_closing_quote(password, spell):
    masked = mask(spell({"password": password, "user": "etl"}))
    assert masked.replace('"', "'") == "{'password': '***', 'user': 'etl'}"


@pytest.mark.parametrize(
    "command",
    [
        ["loader", "--password", "@@", "-v"],
        ["loader", "--token=@@", "-v"],
        ["mysqldump", "-h", "db", "-p@@", "usage"],
        ["curl", "-u", "etl:@@", "https://example.com"],
        ["curl", "-H", "X-Api-Key: @@", "https://example.com"],
        ["docker", "login", "-u", "etl", "-p", "@@"],
    ],
)
def test_a_failed_command_keeps_all_but_its_secret(command):
    def failure(secret):
        return str(subprocess.CalledProcessError(1, [part.replace("@@", secret) for part in command]))

    assert mask(failure(SECRET)) == failure(MASK)


@pytest.mark.parametrize("prefix", ["ghp_", "xoxb-", "sk_live_", "sk-proj-", "glpat-", "eyJhbGciOiJIUzI1NiJ9.e30."])
def test_a_well_known_token_is_masked_even_alone(prefix):
    assert mask(prefix + SECRET * 2) == MASK
    assert mask(f"s3://bucket/{prefix}{SECRET * 2}/a") == "s3://bucket/***/a"


@pytest.mark.parametrize("spell", [str, quote, quote_plus, repr, json.dumps, lambda secret: repr(secret.encode())])
def test_a_known_secret_is_masked_however_it_is_escaped(spell):
    secret = "né w/o\\rd'&x"
    assert Masker([secret])(spell(secret)).strip("b'\"") == MASK


def test_overlapping_known_secrets_leave_nothing_behind():
    assert Masker(["abc123def", "123def456"])("x/abc123def456/y") == "x/***/y"


def test_a_short_or_everyday_secret_does_not_wreck_the_text():
    text = "postgresql: account 1 of postgres has 9123456 rows to export"
    assert Masker(["", "1", "to", "postgres", "12345", "expor"])(text) == text


def test_secret_values_finds_secrets_and_no_settings():
    config = {
        "PWD": "/home/etl",
        "OLDPWD": "/",
        "SSH_AUTH_SOCK": "/tmp/agent.1",
        "DB_PASSWORD_FILE": "/run/secrets/db",
        "USE_TOKEN": "true",
        "AUTH": "oauth",
        "GOOGLE_APPLICATION_CREDENTIALS": "/keys/job.json",
        "TOKEN_URL": "https://example.com/token",
        "PARTITION_KEY": "2027-01-01",
        "XDG_SESSION_ID": "c2",
        "MYSQL_PWD": "hunter",
        "DATABASE_URL": "postgresql://etl:p%40ss1@db/usage",
        "MAPS_KEY": SECRET,
        "resources": [{"credentials": {"user": "warehouse", "api_key": "k-12345"}}],
        "extra": '{"client_secret": "s-12345"}',
    }
    config["itself"] = config
    assert set(secret_values(config)) == {"hunter", "p%40ss1", SECRET, "k-12345", "s-12345"}


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PLACES, *HARMLESS]), max_size=5), st.sampled_from(["\n", " ", ", "]))
def test_among_other_text_a_secret_is_still_masked_and_masking_twice_changes_nothing(parts, between):
    masked = mask(between.join(part.replace("@@", SECRET, 1) for part in parts))
    assert SECRET not in masked
    assert mask(masked) == masked


def test_plain_spells_out_what_could_fool_a_terminal():
    assert plain("a\0\x1b[2J\r\n\u202e\ud800\x9b") == r"a\x00\x1b[2J\r\n\u202e\ud800\x9b"
    assert plain("a\nb\r", keep_newlines=True) == "a\nb\\r"


def test_plain_leaves_other_scripts_alone():
    text = "日本語\u3000שלום می\u200cخواهم 👩\u200d💻 C:\\exports"  # noqa: RUF001
    assert plain(text) == text


def test_cut_keeps_both_ends_and_counts_the_rest():
    assert cut("a" * 100 + "z" * 100, 40) == "a" * 12 + " [182 characters cut] " + "z" * 6
    assert all(len(cut("x" * 50, limit)) <= limit for limit in range(60))
    assert cut("whole", 5) == "whole"
