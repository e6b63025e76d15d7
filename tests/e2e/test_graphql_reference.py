"""egret and graphql-js, the reference implementation, read the same seeded documents."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from harness.inside import Inside
from harness.matrix import TOOLS

COUNT = 1000
NAMES = ["a", "b", "_c1", "on", "query", "mutation", "fragment", "true"]
SCALARS = ["0", "-12", "1.5e-3", "null", "E", "$v", '""', '"x} #\\" \\\\"', '"\\u00e9\\u{1F600}é"']
SCALARS += ['"""x\n"y" ) \\n"""', '""""""']
GAPS = [" ", " ", " ", ",", "\n", "\r", "\t", ' # } "\n', "#\r\n"]
NOISE = [*'{}()[]:@$!="#\\.-0e \r\n\0\ufeff\u2028', '"""', '\\"""', "...", "\\u", "\\ud800"]
# What egret may refuse of a document that the reference parses.
STRICTER = ["line end", "block string", "straight after", "control character", "fragment"]
STRICTER += ["no operation"]


class Writer(random.Random):
    """Each method gives tokens."""

    def some(self, part, depth, least=1):
        return [token for _ in range(self.randint(least, 2)) for token in part(depth)]

    def maybe(self, tokens):
        return tokens if self.random() < 0.3 else []

    def value(self, depth):
        if depth and self.random() < 0.3:
            return ["[", *self.some(self.value, depth - 1, 0), "]"]
        if depth and self.random() < 0.2:
            return ["{", *self.some(self.argument, depth - 1, 0), "}"]
        return [self.choice(SCALARS)]

    def argument(self, depth):
        return [self.choice(NAMES), ":", *self.value(depth)]

    def arguments(self):
        return self.maybe(["(", *self.some(self.argument, 2), ")"])

    def directive(self):
        return self.maybe(["@", "skip", *self.arguments()])

    def selection(self, depth):
        if self.random() < 0.15:
            return ["...", self.choice("FG"), *self.directive()]
        if depth and self.random() < 0.2:
            return ["...", *self.maybe(["on", "T"]), *self.directive(), *self.selections(depth - 1)]
        field = [*self.maybe([self.choice(NAMES), ":"]), self.choice(NAMES), *self.arguments()]
        return field + self.directive() + (self.maybe(self.selections(depth - 1)) if depth else [])

    def selections(self, depth):
        return ["{", *self.some(self.selection, depth), "}"]

    def operation(self, depth):
        head = [*self.maybe(['"About"']), self.choice(["query", "mutation", "subscription"])]
        variable = ["$", "v", ":", "[", "T", "!", "]", *self.maybe(["=", *self.value(1)])]
        head += self.maybe([self.choice(NAMES)]) + self.maybe(["(", *variable, ")"])
        return (head + self.directive()) * (self.random() < 0.8) + self.selections(depth)

    def document(self):
        tokens = self.some(self.operation, 2)
        for name in "FG":
            tokens += ["fragment", name, "on", "T", *self.selections(1)]
        text = "".join(token + self.choice(GAPS) for token in tokens)
        for _ in range(self.choice([0, 1, 1, 2])):
            at = self.randrange(len(text))
            text = text[:at] + self.choice(NOISE + [""] * 9) + text[at + self.randint(0, 2) :]
        return text


def read_by_reference(documents):
    modules = TOOLS / "graphql/lib/node_modules"
    if not modules.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("graphql-js is not installed; `scripts/npm-tool graphql` installs it")
    printed = subprocess.check_output(
        ["node", Path(__file__).with_name("graphql_reference.cjs")],
        input=json.dumps(documents).encode(),
        env={"PATH": "/usr/bin:/bin", "NODE_PATH": str(modules)},
    )
    return json.loads(printed)


def test_egret_finds_the_same_fields_or_refuses(egret, governed):
    writer = Writer(1)
    documents = [writer.document() for _ in range(COUNT)]
    expected = read_by_reference(documents)
    # No field is allowed, so that nothing is relayed. The log still has the acts.
    governed("allow: [{graphql: api.example.test/graphql, queries: [none]}]")
    run = Inside(egret)
    headers = {"Content-Type": "application/graphql"}
    client = run.connect_http2()
    said = [client.request("POST", "/graphql", headers, one.encode()).body for one in documents]
    run.finish()

    read = 0
    for document, acts, record, words in zip(documents, expected, egret.audit(), said, strict=True):
        if record["reason"] != "body_unreadable":
            assert acts and set(record["acts"]) == set(acts), repr(document)
            read += 1
        elif acts is not None and "\ufeff" not in document:
            cause = words.decode().partition("its GraphQL has")[2]
            assert any(known in cause for known in STRICTER) and "other than" not in cause, document
    assert COUNT / 4 < read < COUNT * 3 / 4
