"""As much of the Hugging Face Hub's API as pushing and pulling use, on 127.0.0.1."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import unquote, urlsplit

API = re.compile(r"/api/(model|space|dataset)s/([^/]+/[^/]+)(?:/(\w+)/([^/]+))?")
RESOLVE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)

    def commit(self, files):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha] = self.commits.get(self.refs.get("main"), {}) | files
        self.refs["main"] = sha
        return sha


class LoopbackHub:
    """`trouble` is None, "stall", "drop" or a status to answer everything with."""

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
        if action == "preupload":
            modes = [{**each, "uploadMode": "regular", "shouldIgnore": False} for each in json.loads(body)["files"]]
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
            return 200, data, {"ETag": f'"{_etag(data)}"', "X-Repo-Commit": sha}
        siblings = [{"rfilename": name} for name in files]
        return 200, {"id": repo_id, "sha": sha, "private": repo.private, "siblings": siblings}, {}

    def create(self, asked):
        owner, kind = asked.get("organization") or self.user, asked.get("type", "model")
        if owner != self.user:
            return 403, {"error": "You don't have the rights to create a repository under this namespace"}, {}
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
        if hub.trouble == "stall":
            hub.released.wait(60)
            return
        if hub.trouble == "drop":
            return
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        status, content, headers = (hub.trouble, {}, {}) if hub.trouble else hub.answer(path, body, token)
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
