"""Checks a log or a bundle from docs/proof.md alone: python3 verify_log.py FOLDER [PUBLIC_KEY]

FOLDER holds audit/. With no key, only the hashes are checked.
"""

import hashlib
import json
import sys
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

top, key = Path(sys.argv[1]), "".join(sys.argv[2:3])
log = top / "audit"


def require(holds, path, what):
    if not holds:
        sys.exit(f"{path}: {what}")


def read(path, previous="0" * 64):
    """The file's records by `seq`, once their hashes and signatures are checked."""
    records = {}
    for line in path.read_bytes().split(b"\n")[:-1]:
        hashed, _, end = line.rpartition(b',"hash":"')
        digest = hashlib.sha256(previous.encode() + hashed).hexdigest()
        require(end == digest.encode() + b'"}', path, "bad hash")
        record = json.loads(line)
        if key and "signature" in record:
            message = b"egret-audit-2\n" + previous.encode() + hashed.rpartition(b',"signature"')[0]
            try:
                signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
                signer.verify(bytes.fromhex(record["signature"]), message)
            except InvalidSignature:
                sys.exit(f"{path}: bad signature")
        records[record["seq"]], previous = record, digest
    return records


def has(records, seq, digest):
    return seq in records and records[seq]["hash"] == digest


exported = None
if (top / "manifest.json").exists():
    manifest, sums = read(top / "manifest.json")[1], (top / "SHA256SUMS").read_bytes()
    require(manifest["event"] == "bundle" and "signature" in manifest, top, "bad manifest")
    require(manifest["digests"] == hashlib.sha256(sums).hexdigest(), top, "bad SHA256SUMS")
    exported = {top / line[66:]: line[:64] for line in sums.decode().splitlines()}
    for path, digest in exported.items():
        require(hashlib.sha256(path.read_bytes()).hexdigest() == digest, path, "bad digest")

ledger = read(log / "ledger.jsonl")
seq, digest = (log / "ledger.head").read_text().split()
require(has(ledger, int(seq), digest), log, "the ledger is cut short")

starts, ends, pruned, signing = {}, {}, set(), False
for entry in ledger.values():
    event, name = entry["event"], entry.get("file")
    if "signature" in entry:
        require(signing or entry["seq"] == 1 or event == "signing_began", log, "stripped")
        signing = True
    elif signing or event == "chain_pruned":
        require(event == "chain_sealed" and "signature" not in starts[name], log, "stripped")
    require(event != "head_lost", log, "ledger.head was lost")
    if event in ("chain_started", "chain_continued"):
        starts.setdefault(name, entry)
    if event == "chain_continued":
        ends.setdefault(entry["after"], (entry["records"] - 1, entry["previous"]))
    if event == "chain_sealed":
        ends.setdefault(name, (entry["records"], entry["head"]))
    if event == "chain_pruned":
        pruned.add(name)
require(signing or not key, log, "unsigned")

for name, start in starts.items():
    path = log / name
    if not path.exists() and (name in pruned or (exported and path not in exported)):
        continue
    records = read(path, start.get("previous", "0" * 64))
    require(has(records, start["records"], start["head"]), path, "bad start")
    if name in ends:
        require(has(records, *ends[name]) and max(records) == ends[name][0], path, "bad end")
    last_signed = 0
    for seq, record in records.items():
        last_signed = seq if "signature" in record else last_signed
        slack = 0 if record["event"] in ("chain", "checkpoint", "seal") else 1000
        require("signature" not in start or seq - last_signed <= slack, path, "stripped")
for path in log.glob("*/*.jsonl"):
    if str(path.relative_to(log)) not in starts:
        lines = path.read_bytes().split(b"\n")[:-1]
        require([json.loads(line)["event"] for line in lines] in ([], ["chain"]), path, "unlisted")
for path in log.glob("policies/*.yaml"):
    require(hashlib.sha256(path.read_bytes()).hexdigest() == path.stem, path, "bad digest")
print("ok")
