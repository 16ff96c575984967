"""As much of the Hugging Face Hub's API as pushing and pulling use, on 127.0.0.1."""

import base64
import hashlib
import json
import re
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import unquote, urlsplit

API = re.compile(r"/api/(model|space|dataset)s/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+))?")
XET = "/large-files"
# For a process that is to use hf_xet, quietly and without its minutes of retries.
WITH_XET = {
    "HF_HUB_DISABLE_XET": "0",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": "1",
    "HF_XET_CLIENT_RETRY_BASE_DELAY": "10ms",
}
RESOLVE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)
    gated: bool = False
    digest: str = "sha1"

    def commit(self, files):
        sha = hashlib.new(self.digest, f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha] = self.commits.get(self.refs.get("main"), {}) | files
        self.refs["main"] = sha
        return sha


class LoopbackHub:
    """`trouble` is None, "stall", "drop" or a status to answer everything with.

    `xet_trouble` sends weights through the real hf_xet to large-file storage here, which can only fail in that way.
    Without `paid_plan`, no Space can be created.
    """

    user, token = "ada", "hf_" + "t" * 34

    def __init__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.hub, self.released = self, Event()
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        self.reset()
        Thread(target=self.server.serve_forever, daemon=True).start()

    def reset(self):
        self.released.set()
        self.repos, self.requests, self.trouble, self.released = {}, [], None, Event()
        self.xet_trouble, self.paid_plan = None, True

    def head(self, repo_id, kind="model"):
        repo = self.repos[kind, repo_id]
        return repo.commits[repo.refs["main"]]

    def answer(self, path, body, token):
        """The status, the JSON or bytes, and any headers."""
        if token not in (None, self.token):
            return 401, {"error": "Invalid credentials"}, {}
        if path == "/api/validate-yaml":
            return 200, {}, {}
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        match = API.fullmatch(path) or RESOLVE.fullmatch(path)
        kind, repo_id, action, revision, *file = match.groups() if match else [None] * 4
        repo = self.repos.get((kind or "model", repo_id))
        if not repo or (repo.private and not token):
            return 404 if token else 401, {}, {"X-Error-Code": "RepoNotFound"}
        if action in ("xet-read-token", "xet-write-token"):
            grant = {"casUrl": self.address + XET, "accessToken": "xet", "exp": int(time.time()) + 3600}
            names = "X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration"
            return 200, grant, dict(zip(names, grant.values(), strict=True))
        if action == "resolve" and repo.gated:
            return 403 if token else 401, {}, {"X-Error-Code": "GatedRepo"}
        if action == "preupload":
            modes = [
                {**each, "uploadMode": "lfs" if self.is_large(each["path"]) else "regular", "shouldIgnore": False}
                for each in json.loads(body)["files"]
            ]
            return 200, {"files": modes}, {}
        if action == "commit":
            added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            sha = repo.commit({each["path"]: base64.b64decode(each["content"]) for each in added})
            return 200, {"commitOid": sha, "commitUrl": f"{self.address}/{repo_id}/commit/{sha}"}, {}
        revision = unquote(revision or "main")
        sha = repo.refs.get(revision, revision)
        if sha not in repo.commits:
            return 404, {}, {"X-Error-Code": "RevisionNotFound"}
        files = repo.commits[sha]
        if action == "tag":
            tag = json.loads(body)["tag"]
            status = 409 if tag in repo.refs else 200
            repo.refs.setdefault(tag, sha)
            return status, {}, {}
        if action == "tree":
            return 200, [{"type": "file", "path": n, "size": len(d), "oid": _etag(d)} for n, d in files.items()], {}
        if action == "resolve":
            if (data := files.get(unquote(file[0]))) is None:
                return 404, {}, {"X-Error-Code": "EntryNotFound"}
            headers = {"ETag": f'"{_etag(data)}"', "X-Repo-Commit": sha}
            if self.is_large(file[0]):
                route = f"{self.address}/api/models/{repo_id}/xet-read-token/{sha}"
                headers |= {"X-Xet-Hash": hashlib.sha256(data).hexdigest(), "X-Xet-Refresh-Route": route}
            return 200, data, headers
        siblings = [{"rfilename": name} for name in files]
        return 200, {"id": repo_id, "sha": sha, "private": repo.private, "siblings": siblings}, {}

    def is_large(self, name):
        return self.xet_trouble and name.endswith(".onnx")

    def create(self, asked):
        owner, kind = asked.get("organization") or self.user, asked.get("type", "model")
        if owner != self.user:
            return 403, {"error": "You don't have the rights to create a repository under this namespace"}, {}
        if kind == "space" and not self.paid_plan:
            return 402, {"error": "Payment required"}, {}
        repo_id = f"{owner}/{asked['name']}"
        status = 409 if (kind, repo_id) in self.repos else 200
        self.repos.setdefault((kind, repo_id), Repo(bool(asked.get("private") or asked.get("visibility") == "private")))
        return status, {"url": f"{self.address}/{'spaces/' * (kind == 'space')}{repo_id}"}, {}


def _etag(data):
    return hashlib.sha1(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, urlsplit(self.path).path
        hub.requests.append((self.command, path))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        trouble = hub.xet_trouble if path.startswith(XET) else hub.trouble
        if trouble == "stall":
            hub.released.wait(60)
            return
        if trouble == "drop":
            return
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        status, content, headers = (trouble, {}, {}) if trouble else hub.answer(path, body, token)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass
