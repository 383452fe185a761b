import traceback

import boto3
import pytest
from obstore.exceptions import AlreadyExistsError, BaseError, PermissionDeniedError

from runbook_core.targets.files import Files
from tests.support.s3 import S3Server
from tests.targets.pieces import ODD_IDS, piece, race


@pytest.fixture(scope="module")
def server():
    with S3Server() as server:
        yield server


@pytest.fixture
def bucket(server):
    yield server.new_bucket()
    server.refusal = None


@pytest.fixture
def objects(server, bucket):
    """The bucket as another client sees it."""
    session = boto3.Session("dummy-id", "dummy-secret", region_name="us-east-1")
    return session.resource("s3", endpoint_url=server.endpoint).Bucket(bucket.removeprefix("s3://"))


@pytest.fixture(params=["{item}/{period}.csv", "{period}/{item}"])
def files(request, server, bucket):
    return Files(f"{bucket}/my exports", request.param, **server.options)


def test_each_id_gets_its_own_object_at_the_location_returned(files, bucket, objects):
    pieces = [piece(item) for item in ODD_IDS]
    locations = {each.key: files.write(each, ascii(each.key)) for each in pieces}
    assert files.write(pieces[0], "again") == locations[pieces[0].key]
    assert files.existing([*pieces, piece("absent")]) == locations
    stored = {f"{bucket}/{each.key}": each.get()["Body"].read().decode() for each in objects.objects.all()}
    assert stored == {location: ascii(key) for key, location in locations.items()}


def test_of_racing_processes_exactly_one_writes(server, bucket, objects):
    objects.Versioning().enable()
    race(Files(bucket, **server.options), ["a", "b", "c"], [str(number) for number in range(10)])
    assert len(list(objects.object_versions.all())) == 10


def test_a_missing_bucket_is_not_taken_for_an_empty_one(server):
    for path in ("{item}/{period}", "{period}/{item}"):
        with pytest.raises(BaseError, match="NoSuchBucket"):
            Files("s3://missing", path, **server.options).existing([piece("a"), piece("b")])


def test_a_refusal_is_not_taken_for_absence(server, files):
    server.refusal = ("HEAD", "403 Forbidden")
    with pytest.raises(PermissionDeniedError):
        files.existing([piece("a")])


def test_a_conflict_with_a_put_in_flight_is_no_delivery(server, files):
    server.refusal = ("PUT", "409 Conflict")
    with pytest.raises(AlreadyExistsError):
        files.write(piece("a"), "x")


def test_one_dates_folder_is_asked_in_one_request(server, bucket):
    files = Files(bucket, **server.options)
    location = files.write(piece("7"), "x")
    server.requests.clear()
    assert files.existing([piece(str(number)) for number in range(1000)]) == {piece("7").key: location}
    [(_, _, query)] = server.requests
    assert "2027-01-02" in query


def test_a_folder_too_long_to_list_still_gets_a_full_answer(server, bucket):
    files = Files(bucket, "{item}-{period}", **server.options)
    for number in range(45):
        files.write(piece(f"{number:02}"), "x")
    assert files.existing([piece("44"), piece("45")]).keys() == {piece("44").key}


def test_an_empty_object_is_a_delivery_but_a_folder_marker_is_not(server, bucket, objects):
    files = Files(bucket, "{period}/{item}", **server.options)
    files.write(piece("empty"), "")
    objects.put_object(Key="2027-01-02/marker/")
    assert files.existing([piece("empty"), piece("marker")]).keys() == {piece("empty").key}


@pytest.mark.parametrize("scheme", ["s3", "az"])
def test_secrets_stay_out_of_errors_and_names(server, bucket, scheme):
    azure = {"account_name": "dummy", "sas_key": "sv=1&sig=hunter2%3D", "endpoint": server.endpoint}
    options = server.options | {"token": "hunter2"} if scheme == "s3" else azure
    files = Files(f"{scheme}://box", **options | {"client_options": {"allow_http": True}})
    server.refusal = ("PUT", "403 Forbidden")
    with pytest.raises(PermissionDeniedError, match="403") as refusal:
        files.write(piece("a"), "x")
    shown = [*traceback.format_exception(refusal.value), repr(files), files.address("usage", "export", 1, True)]
    assert "hunter2" not in "".join(shown)
