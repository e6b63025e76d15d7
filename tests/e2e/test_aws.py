"""aws-sigv4: real awscli against a real MinIO, and a mock for the rest of AWS."""

import base64
import datetime
import filecmp
import json
import random
import re
import subprocess
import zlib

import pytest
from harness.http2 import Http2Origin
from harness.inside import HOST, Inside
from harness.servers import Minio, conda_program
from harness.sigv4 import CHUNKS, Signer, digest, is_signed_by

KEY_ID, SECRET = Minio.KEY_ID, Minio.SECRET
SESSION = "madeUpSessionToken/" + "0123456789" * 9 + "=="
FORM = {"content-type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def minio(tmp_path_factory, authority):
    server = Minio(tmp_path_factory.mktemp("minio"), authority)
    with server.serve():
        yield server


def write_policy(egret, server, host, **settings):
    credential = {"type": "aws-sigv4", "hosts": [host], **settings}
    variables = {"AWS_ENDPOINT_URL": f"https://{host}", "AWS_DEFAULT_REGION": "us-east-1"}
    egret.write_policy(
        f"allow: [{host}]",
        f"credentials: {json.dumps({'AWS': credential})}",
        f"sandbox: {json.dumps({'env': variables})}",
        server.upstream(),
    )


def with_keys_in_env(egret, server, host=HOST, **settings):
    egret.env |= {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    write_policy(egret, server, host, source="env:AWS", **settings)


@pytest.fixture
def aws(egret):
    program = conda_program("awscli", "aws")
    egret.env["PATH"] = f"{program.parent}:{egret.env['PATH']}"
    return program


def signer_of(run, **options):
    return Signer(run.env["AWS_ACCESS_KEY_ID"], run.env["AWS_SECRET_ACCESS_KEY"], **options)


def call(run, service, body="", target="/", extra=FORM, **options):
    signer = signer_of(run, service=service, **options)
    headers = signer.headers("POST", HOST, target, digest(body), extra)
    return run.connect().request("POST", target, headers, body.encode())


def test_awscli_lists_uploads_100_mb_and_downloads_holding_only_phantoms(egret, minio, aws):
    keys = f"AWS_ACCESS_KEY_ID={KEY_ID}\nAWS_SECRET_ACCESS_KEY={SECRET}\n"
    egret("vault", "add", "--from-env-file", "-", input=keys)
    write_policy(egret, minio, minio.HOST, services=["s3"], regions=["us-*"])
    (egret.workspace / "big").write_bytes(random.Random(1).randbytes(100_000_000))
    said = egret.sh(
        """
        set -e; env
        aws s3 mb s3://large
        aws s3 cp --quiet big "s3://large/a b+c/é.bin"
        aws s3 ls --recursive s3://large
        aws s3 cp --quiet "s3://large/a b+c/é.bin" back
        """
    ).stdout
    assert "100000000 a b+c/é.bin" in said
    assert filecmp.cmp(egret.workspace / "big", egret.workspace / "back", shallow=False)
    assert re.search("^AWS_ACCESS_KEY_ID=AKIA[A-Z2-7]{16}$", said, re.MULTILINE)
    assert KEY_ID not in said and SECRET not in said
    records = egret.audit()
    assert all(r["credentials"] == ["AWS"] and r["status"] < 300 for r in records)
    assert sum("partNumber" in r["query"] for r in records) == 12


def test_temporary_keys_presigned_urls_and_sts(egret, minio, aws):
    outside = [aws, "--endpoint-url", f"https://127.0.0.1:{minio.port}", "--region", "us-east-1"]
    role = ["--role-arn", "arn:aws:iam::123456789012:role/any", "--role-session-name", "test"]
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    assumed = subprocess.check_output(
        [*outside, "--ca-bundle", minio.authority.certificate, "sts", "assume-role", *role],
        env={**egret.env, **keys},
    )
    (egret.home / "keys.json").write_bytes(assumed)
    write_policy(egret, minio, minio.HOST, source="command:cat ~/keys.json")
    result = egret.sh(
        f"""
        set -e; env
        aws s3 mb s3://temporary
        echo by a presigned URL | aws s3 cp - s3://temporary/note
        url=$(aws s3 presign s3://temporary/note)
        curl -sS "$url"
        curl -sS "$url&versionId=null" || true
        ! aws sts assume-role {" ".join(role)}
        """
    )
    assert "by a presigned URL" in result.stdout and "AWS_SESSION_TOKEN=" in result.stdout
    for name in ["AccessKeyId", "SecretAccessKey", "SessionToken"]:
        assert json.loads(assumed)["Credentials"][name] not in result.stdout + result.stderr
    assert [r["reason"] for r in egret.audit("--deny")] == ["bad_signature", "issues_credentials"]


@pytest.mark.parametrize("trailed", [False, True])
def test_signed_chunks_are_each_checked_and_signed_again(egret, minio, trailed):
    with_keys_in_env(egret, minio, minio.HOST)
    run = Inside(egret)
    pieces = [random.Random(i).randbytes(size) for i, size in enumerate([65536, 100_000, 7])]
    whole = b"".join(pieces)
    extra = {"content-encoding": "aws-chunked", "x-amz-decoded-content-length": str(len(whole))}
    trailer = None
    if trailed:
        extra["x-amz-trailer"] = "x-amz-checksum-crc32"
        trailer = "x-amz-checksum-crc32:" + base64.b64encode(zlib.crc32(whole).to_bytes(4)).decode()

    def send(method, target, change=None):
        signer, body = signer_of(run), None
        if change:
            payload = CHUNKS + "-TRAILER" * trailed
            headers = signer.headers(method, minio.HOST, target, payload, extra)
            body = change(signer.chunks(pieces, trailer))
        else:
            headers = signer.headers(method, minio.HOST, target)
        return run.connect(minio.HOST).request(method, target, headers, body)

    bucket = f"/chunks-{trailed}".lower()
    assert send("PUT", bucket).status == 200
    assert send("PUT", f"{bucket}/good", bytes).status == 200
    assert send("GET", f"{bucket}/good").body == whole
    refusal = send("PUT", f"{bucket}/bad", lambda body: body.replace(pieces[2], b"altered"))
    assert refusal.status == 400 and b"signature of a chunk" in refusal.body
    assert send("GET", f"{bucket}/bad").status == 404


@pytest.mark.parametrize("http2", [False, True])
def test_a_body_that_is_signed_by_its_hash_goes_out_with_the_real_keys(
    egret, origin, authority, http2
):
    egret.env["AWS_SESSION_TOKEN"] = SESSION
    with Http2Origin(authority) as multiplexed:
        server = multiplexed if http2 else origin
        with_keys_in_env(egret, server)
        run = Inside(egret)
        extra = {"x-amz-security-token": run.env["AWS_SESSION_TOKEN"], "x-note": "a b"}
        target = "/model/a%3Ab/invoke?b=2&a=x%20y"
        assert call(run, "bedrock", "x" * 300_000, target, extra).status == 200
        (seen,) = server.requests
    assert is_signed_by(seen, KEY_ID, SECRET) and seen.headers["X-Amz-Security-Token"] == SESSION


def test_what_is_not_signed_rightly_or_is_out_of_bounds_is_refused(egret, origin):
    with_keys_in_env(egret, origin, services=["s3", "sqs"], regions=["us-east-1"])
    run = Inside(egret)
    own = run.env["AWS_ACCESS_KEY_ID"]

    def get(signer, target="/", sent=None):
        return run.get(sent or target, headers=signer.headers("GET", HOST, target))

    for reason, response in [
        ("bad_signature", get(Signer(own, "not its secret"))),
        ("bad_signature", get(signer_of(run), "/a", sent="/b")),
        ("bad_signature", get(signer_of(run, when="20200101T000000Z"))),
        ("bad_signature", run.get(f"/?AWSAccessKeyId={own}&Signature=x")),
        ("credential_scope", call(run, "ec2", "Action=RunInstances")),
        ("credential_scope", call(run, "sqs", "Action=ListQueues", region="eu-west-1")),
        ("foreign_credential", get(Signer("AKIASOMEONEELSES2345", "theirs"))),
        ("foreign_credential", run.get("/?AWSAccessKeyId=AKIASOMEONEELSES2345&Signature=x")),
        ("foreign_credential", run.connect().request("POST", "/", FORM, b"AWSAccessKeyId=AKIA1")),
        ("bad_request", get(signer_of(run), f"/?X-Amz-Credential={own}")),
    ]:
        assert response.headers["Egret-Denied"] == reason
    assert origin.requests == []

    secret = run.env["AWS_SECRET_ACCESS_KEY"]
    run.get(headers={"X-Api-Key": secret})
    assert origin.requests[0].headers["X-Api-Key"] == secret


def test_calls_that_would_hand_over_real_keys_are_refused(egret, origin):
    with_keys_in_env(egret, origin)
    run = Inside(egret)
    ecr = {"x-amz-target": "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken"}
    for response in [
        call(run, "sts", "Action=AssumeRole"),
        call(run, "sts", "Action=SomethingNew"),
        call(run, "sts", "Action=GetCallerIdentity&Action=GetSessionToken"),
        call(run, "sts", "Action=GetCallerIdentity", "/?Action=GetFederationToken"),
        call(run, "iam", "Version=1&Acti%6Fn=Create%41ccessKey", extra={}),
        call(run, "iam", "compressed", extra={**FORM, "content-encoding": "gzip"}),
        call(run, "ecr", "{}", extra=ecr),
        call(run, "ssm", "{}", extra={"x-amz-target": "AmazonSSM.GetAccessToken"}),
        call(run, "deadline", "", "/2023-10-12/farms/f/queues/q/user-roles"),
        call(run, "s3", "", "/minio/admin/v3/add-service-account"),
    ]:
        assert response.headers["Egret-Denied"] == "issues_credentials"
    assert origin.requests == []
    assert call(run, "sts", "Action=GetCallerIdentity").status == 200
    assert call(run, "iam", "Action=ListRoles").status == 200


def test_a_refusal_does_not_give_away_the_real_signature_or_keys(egret, origin):
    @origin.route("/")
    def refuse(exchange):
        header = exchange.headers["Authorization"]
        quoted = f"<SignatureProvided>{header[-64:]}</SignatureProvided><Id>{header[28:48]}</Id>"
        exchange.reply(403, f"<Error>{quoted}</Error>".encode())

    with_keys_in_env(egret, origin)
    run = Inside(egret)
    body = run.get(headers=signer_of(run).headers("GET", HOST, "/")).body.decode()
    assert origin.requests[0].headers["Authorization"][-64:] not in body
    assert f"<Id>{run.env['AWS_ACCESS_KEY_ID']}</Id>" in body


def test_keys_that_expire_are_fetched_again(egret, origin):
    def issue(key_id, hours):
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=hours)
        keys = {"AccessKeyId": key_id, "SecretAccessKey": SECRET, "Expiration": end.isoformat()}
        (egret.home / "keys.json").write_text(json.dumps(keys))

    issue(KEY_ID, -1)
    write_policy(egret, origin, HOST, source="command:cat ~/keys.json")
    run = Inside(egret)
    for key_id in ["ASIAMADEUPSECOND2345", "ASIAMADEUPTHIRD23456"]:
        issue(key_id, 1)
        assert call(run, "sqs").status == 200
        assert is_signed_by(origin.requests[-1], "ASIAMADEUPSECOND2345", SECRET)


def test_a_credentials_file_and_a_scoped_token(egret, origin):
    (egret.home / "credentials").write_text(
        "[default]\naws_access_key_id = other\n\n[work]\r\n"
        f"aws_access_key_id = {KEY_ID}\r\naws_secret_access_key={SECRET}\r\n"
    )
    write_policy(egret, origin, HOST, source="file:~/credentials", profile="work")
    run = Inside(egret)
    token = egret("token", "mint", "AWS", "--allow", f"GET {HOST}/open/**").stdout.strip()
    for target, reason in [("/open/a", None), ("/closed", "token_scope")]:
        response = run.get(target, headers=Signer(token, token).headers("GET", HOST, target))
        assert response.headers["Egret-Denied"] == reason
    (seen,) = origin.requests
    assert is_signed_by(seen, KEY_ID, SECRET)
