"""A Kubernetes API server on loopback, with as much of a Job controller and a kubelet as a test asks for."""

import contextlib
import copy
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

TOKEN = "mock-token"


def expand(word, variables):
    """As the kubelet does."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: variables.get(found[1], found[0]) if found[1] else "$", word)


class MockCluster:
    def __init__(self, folder):
        self.folder = folder
        self.objects = {"jobs": {}, "pods": {}, "events": {}}
        self.logs, self.calls, self.history = {}, [], []
        self.refusal = None  # the status and message with which a new Job is refused
        self.changed = threading.Condition()
        self._oldest = self._connection = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.cluster = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.kubeconfig = folder / "kubeconfig"
        entries = {
            "cluster": {"server": f"http://127.0.0.1:{self._server.server_port}"},
            "user": {"token": TOKEN},
            "context": {"cluster": "mock", "user": "mock"},
        }
        named = {f"{kind}s": [{"name": "mock", kind: entry}] for kind, entry in entries.items()}
        self.kubeconfig.write_text(json.dumps(named | {"current-context": "mock"}))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self.disconnect()

    def put(self, kind, item, change="MODIFIED"):
        with self.changed:
            item["metadata"].setdefault("uid", uuid.uuid4().hex)
            item["metadata"]["resourceVersion"] = str(len(self.history) + 1)
            self.objects[kind][item["metadata"]["name"]] = item
            self.history.append((kind, {"type": change, "object": copy.deepcopy(item)}))
            if change == "DELETED":
                del self.objects[kind][item["metadata"]["name"]]
            self.changed.notify_all()
            return item

    def disconnect(self, expire=False):
        with self.changed:
            self._connection += 1
            self._oldest = len(self.history) if expire else self._oldest
            self.changed.notify_all()

    def job(self, run):
        return self.objects["jobs"][f"run-{run}"]

    def pod(self, run, state=None, change="MODIFIED", deleting=False, **status):
        job = self.job(run)["metadata"]
        metadata = copy.deepcopy(self.job(run)["spec"]["template"]["metadata"])
        metadata |= {"name": f"pod-{run}", "uid": f"pod-{job['uid']}", "ownerReferences": [{"uid": job["uid"]}]}
        metadata["labels"]["batch.kubernetes.io/controller-uid"] = job["uid"]
        if deleting:
            metadata["deletionTimestamp"] = "2030-01-01T00:00:00Z"
        if state:
            status["containerStatuses"] = [{"name": "simulator", "state": state}]
        self.put("pods", {"metadata": metadata, "status": status}, change)

    def execute(self, run, meanwhile=lambda process: None, **pod):
        """Runs the container's command for real. Its log keeps only its last 1,000 lines, as if rotated."""
        (container,) = self.job(run)["spec"]["template"]["spec"]["containers"]
        here = Path(tempfile.mkdtemp(dir=self.folder))
        message, log = here / "message", here / "log"
        variables = {each["name"]: expand(each["value"], {}) for each in container["env"]}
        command = [expand(w, variables).replace("/dev/termination-log", str(message)) for w in container["command"]]
        variables |= {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "TMPDIR": str(here)}
        with log.open("wb") as output:
            process = subprocess.Popen(command, cwd=here, env=variables, stdout=output, start_new_session=True)
        meanwhile(process)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        self.logs[f"pod-{run}"] = b"".join(log.read_bytes().splitlines(keepends=True)[-1000:])
        self.pod(run, {"terminated": {"exitCode": process.wait(), "message": message.read_text()[:4096]}}, **pod)

    def answer(self, method, kind, name, query, body):
        items = self.objects[kind]
        if method == "POST":
            if self.refusal:
                return self.refusal[0], {"message": self.refusal[1]}
            if body["metadata"]["name"] in items:
                return 409, {"message": "already exists"}
            return 201, body if "dryRun" in query else self.put(kind, body, "ADDED")
        if not name:
            wanted = {tuple(term.split("=")) for term in query.get("labelSelector", "").split(",") if term}
            found = [item for item in items.values() if wanted <= item["metadata"].get("labels", {}).items()]
            start = int(query.get("continue", 0))
            stop = start + int(query["limit"])
            metadata = {"resourceVersion": str(len(self.history)), "continue": str(stop) if stop < len(found) else ""}
            return 200, {"items": found[start:stop], "metadata": metadata}
        if name not in items:
            return 404, {"message": "not found"}
        if kind == "pods":
            log = self.logs.get(name, b"")
            return (500, {"message": "the node does not answer"}) if log is None else (200, log)
        if method == "PATCH":
            items[name]["metadata"]["annotations"] |= body["metadata"]["annotations"]
            items[name]["spec"] |= body.get("spec", {})
            return 200, self.put(kind, items[name])
        if method == "DELETE":
            if query.get("propagationPolicy") and (pod := self.objects["pods"].get(name.replace("run", "pod", 1))):
                self.put("pods", pod, "DELETED")
            return 200, self.put(kind, items[name], "DELETED")
        return 200, items[name]

    def watch(self, kind, since, connection):
        if since < self._oldest:
            yield {"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}}
            return
        while True:
            with self.changed:
                while len(self.history) == since and connection == self._connection:
                    self.changed.wait()
                if connection != self._connection:
                    raise ConnectionResetError
                changes, since = self.history[since:], len(self.history)
            yield from (change for of, change in changes if of == kind)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        cluster, url = self.server.cluster, urlparse(self.path)
        query, body = dict(parse_qsl(url.query)), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = r"/(?:apis/batch/v1(?=.*/jobs)|api/v1(?!.*/jobs))/namespaces/runs/(\w+)(?:/([\w-]+))?(?:/log)?"
        kind, name = re.fullmatch(route, url.path).groups()
        assert self.headers["Authorization"] == f"Bearer {TOKEN}"
        cluster.calls.append(("WATCH" if "watch" in query else self.command, kind, name))
        if "watch" in query:
            return self.stream(cluster.watch(kind, int(query["resourceVersion"]), cluster._connection))
        with cluster.changed:
            status, answer = cluster.answer(self.command, kind, name, query, json.loads(body or "null"))
            data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return self.wfile.write(data)

    def stream(self, changes):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            for change in changes:
                line = json.dumps(change).encode() + b"\n"
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
