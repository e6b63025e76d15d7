"""A mock of GitHub with one repository, acme/app: enough of both APIs, and of git, for real gh."""

import json
import re
import subprocess

from .git_server import git_route
from .origin import Origin

URL = "https://github.com/acme/app"
API = "https://api.github.com/repos/acme/app"
WHEN = "2026-01-02T03:04:05Z"


def page(*nodes):
    return {"nodes": list(nodes), "totalCount": len(nodes), "pageInfo": {"hasNextPage": False}}


USER = {"login": "me", "id": "U1"}
ISSUE = {"__typename": "Issue", "id": "I1", "number": 1, "title": "The first issue"}
ISSUE |= {"state": "OPEN", "url": f"{URL}/issues/1", "author": USER, "createdAt": WHEN}
CHECK = {"__typename": "CheckRun", "name": "the-check", "status": "COMPLETED"}
CHECK |= {"conclusion": "SUCCESS"}
PULL = ISSUE | {"__typename": "PullRequest", "id": "P2", "number": 2, "title": "The first pull"}
PULL |= {"url": f"{URL}/pull/2", "headRefName": "topic", "baseRefName": "main"}
PULL |= {"mergeStateStatus": "CLEAN", "headRepositoryOwner": {"login": "acme"}}
PULL |= {"commits": page({"commit": {"oid": "0", "statusCheckRollup": {"contexts": page(CHECK)}}})}
RELEASE = {"name": "The first release", "tagName": "v1", "publishedAt": WHEN, "createdAt": WHEN}
REPOSITORY = {
    "id": "R1",
    "name": "app",
    "nameWithOwner": "acme/app",
    "owner": {"login": "acme"},
    "description": "The app",
    "url": URL,
    "hasIssuesEnabled": True,
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
    "issue": ISSUE,
    "issueOrPullRequest": ISSUE,
    "issues": page(ISSUE),
    "pullRequest": PULL,
    "pullRequests": page(PULL),
    "releases": page(RELEASE),
    "labels": page({"name": "the-label", "color": "ff0000"}),
}
ROOT = {
    "viewer": USER,
    "repository": REPOSITORY,
    "repositoryOwner": {"login": "acme", "repositories": page(REPOSITORY)},
    "node": PULL,
    "search": {"issueCount": 1, "edges": [{"node": PULL}], "nodes": [ISSUE]},
    "__type": {"fields": []},
    "createIssue": {"issue": ISSUE | {"url": f"{URL}/issues/3"}},
    "mergePullRequest": {"clientMutationId": ""},
}

RUN = {"id": 7, "name": "CI", "display_title": "The first run", "workflow_id": 5}
RUN |= {"status": "completed", "conclusion": "success", "jobs_url": f"{API}/actions/runs/7/jobs"}
WORKFLOW = {"id": 5, "name": "The workflow", "state": "active", "path": ".github/workflows/ci.yml"}
REST_RELEASE = {"tag_name": "v1", "name": "The first release", "published_at": WHEN}
MATCH = {"fragment": "main", "property": "content", "matches": [{"indices": [0, 4]}]}
FOUND = {"full_name": "acme/app", "title": "Found", "path": "found.c", "sha": "f0e1d2"}
FOUND |= {"repository_url": API, "text_matches": [MATCH]}
REST = {
    "/": {},
    "/user": USER,
    "/repos/acme/app": {"full_name": "acme/app"},
    "/repos/acme/app/readme": {"name": "README", "content": "UmVhZCBtZQ=="},
    "/repos/acme/app/releases/tags/v1": REST_RELEASE,
    "/repos/acme/app/actions/runs": {"total_count": 1, "workflow_runs": [RUN]},
    "/repos/acme/app/actions/runs/7": RUN,
    "/repos/acme/app/actions/runs/7/jobs": {"jobs": []},
    "/repos/acme/app/actions/runs/7/artifacts": {"artifacts": []},
    "/repos/acme/app/actions/workflows": {"total_count": 1, "workflows": [WORKFLOW]},
    "/repos/acme/app/actions/workflows/5": WORKFLOW,
} | {
    f"/search/{kind}": {"total_count": 1, "items": [FOUND]}
    for kind in ("repositories", "issues", "code", "commits")
}


def selections_in(tokens):
    """Takes tokens up to a closing brace. Gives (key, field, selections), with no key for `...`."""
    found = []
    while (key := tokens.pop(0)) != "}":
        field = key
        if key == "...":
            key, field = None, tokens.pop(0)
            field = tokens.pop(0) if field == "on" else field
        elif tokens[0] == ":":
            _, field = tokens.pop(0), tokens.pop(0)
        inner = tokens[0] == "{" and tokens.pop(0) and selections_in(tokens)
        found.append((key, field, inner))
    return found


def execute(document):
    """gh refuses an answer with a field that it did not ask for."""
    bare = re.sub(r"\([^()]*\)", " ", re.sub(r'"[^"]*"', "", document))
    tokens = re.findall(r"\w+|\.\.\.|[{}:]", bare)
    definitions = {}
    while tokens:
        head = [*iter(lambda: tokens.pop(0), "{")]
        definitions[head[1] if head[:1] == ["fragment"] else None] = selections_in(tokens)

    def pick(value, selections):
        if isinstance(value, list):
            return [pick(item, selections) for item in value]
        if not selections:
            return value
        picked = {}
        for key, field, inner in selections:
            if key is None and (not inner or value.get("__typename", field) == field):
                picked |= pick(value, inner or definitions[field])
            elif key and field in value:
                picked[key] = pick(value[field], inner)
        return picked

    return pick(ROOT, definitions[None])


class GitHub(Origin):
    """`documents` holds the GraphQL that it has run."""

    def __init__(self, authority, folder, token):
        super().__init__(authority, names=("api.github.com", "github.com"))
        self.documents = []
        self.default_route = self.serve
        subprocess.run(["git", "init", "-q", "--bare", folder / "acme/app.git"], check=True)
        self._git = git_route(folder, "x-access-token", token)

    def serve(self, exchange):
        if exchange.headers["Host"] == "github.com":
            return self._git(exchange)
        body, path = exchange.read_body(), exchange.seen.target.partition("?")[0]
        if path == "/repos/acme/app/pulls/2":
            return exchange.reply(200, b"diff --git a/f b/f\n")
        answer = REST.get(path)
        if path == "/graphql":
            self.documents.append(json.loads(body)["query"])
            answer = {"data": execute(self.documents[-1])}
        headers = {"Content-Type": "application/json", "X-Oauth-Scopes": "repo, read:org"}
        exchange.reply(404 if answer is None else 200, json.dumps(answer or {}).encode(), headers)
