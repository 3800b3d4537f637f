"""Send the cases of each base to a server. Only unchanged bases are stored; every mutant is a dry run."""

from __future__ import annotations

import base64
import http.client
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, NamedTuple

from cluster import ADMIN_TOKEN, Cluster
from parity.bases import Base, Json
from parity.cases import Case

JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
TABLE, APPLY = "application/json;as=Table;v=v1;g=meta.k8s.io", "application/apply-patch+yaml"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# The reference drops the connection on some mistakes in a schema, and those can follow one another.
WORKERS, MAX_RESTARTS, MAX_TIMEOUTS, MAX_FAILURES_IN_A_ROW = 3, 60, 12, 20
# Kinds to which the server itself adds a condition soon after they are created.
SETTLES = {"CustomResourceDefinition": ("Established", "True"), "APIService": ("Available", "True"),
           "FlowSchema": ("Dangling", "False")}


class Request(NamedTuple):
    method: str
    url: str
    body: Json = None
    content_type: str = JSON
    accept: str = JSON


class Reply(NamedTuple):
    status: int  # 0 if there was no answer; `body` then says why
    body: str  # protobuf is in base64
    warnings: tuple[str, ...] = ()
    protobuf: bool = False

    def object(self) -> Json:
        """The Kubernetes object of a successful reply, or None."""
        try:
            found = json.loads(self.body)
            return found if 200 <= self.status < 300 and isinstance(found["metadata"], dict) else None
        except (ValueError, LookupError, TypeError):
            return None


Exchange = tuple["Request | None", Reply]


class Server:
    """A running cluster that is restarted when it crashes and given up when it keeps hanging."""

    def __init__(self, cluster: Cluster, timeout: float) -> None:
        self.cluster, self.timeout = cluster, timeout
        self.restarts = self.timeouts = 0
        self.given_up = False
        self._lock = threading.Lock()
        self._local = threading.local()

    def send(self, request: Request) -> Reply:
        for _ in range(2):  # a kept-alive connection may have been closed meanwhile
            if self.given_up:
                return Reply(0, "not sent: the server failed too often")
            try:
                return self._exchange(request)
            except (OSError, http.client.HTTPException) as error:
                self._local.connection.close()
                hung = isinstance(error, socket.timeout)
                self._recover(hung)
                if hung:
                    return Reply(0, "timed out")
        return Reply(0, "connection lost")

    def get(self, url: str) -> Json:
        return json.loads(self.send(Request("GET", url)).body)

    def _exchange(self, request: Request) -> Reply:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self.cluster.port, context=self.cluster.tls(), timeout=self.timeout)
        body = request.body
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "User-Agent": "parity", "Accept": request.accept}
        if body is not None:
            headers["Content-Type"] = request.content_type
        self._local.connection.request(request.method, request.url, body, headers)
        response = self._local.connection.getresponse()
        data, protobuf = response.read(), response.getheader("Content-Type", "").startswith(PROTOBUF)
        text = base64.b64encode(data).decode() if protobuf else data.decode(errors="replace")
        return Reply(response.status, text, tuple(response.headers.get_all("Warning", ())), protobuf)

    def _recover(self, hung: bool) -> None:
        with self._lock:
            self.timeouts += hung
            time.sleep(0.05)  # lets a dying process finish dying
            if not self.given_up and self.cluster.processes[-1].poll() is not None:
                self.restarts += 1
                try:
                    self.cluster.kill()
                    self.cluster.start()
                except (RuntimeError, OSError):
                    self.given_up = True
            self.given_up |= self.restarts >= MAX_RESTARTS or self.timeouts >= MAX_TIMEOUTS


def run(server: Server, work: list[tuple[Base, list[Case]]], protobuf: dict[str, Reply],
        done: Callable[[Base, list[Case], list[Exchange]], None]) -> None:
    """Run all bases and pass each one's exchanges to `done`. `protobuf` has the reference's bytes, by file."""
    def one(item: tuple[Base, list[Case]]) -> None:
        base, cases = item
        done(base, cases, _Visit(server, base, protobuf.get(base.file)).run(cases))

    def is_late(base: Base) -> bool:
        """Custom resources wait for their definitions; a stored ServiceCIDR would change what Services get."""
        return bool(base.crd) or base.kind == "ServiceCIDR"

    ordered = sorted(work, key=lambda item: (item[0].kind != "CustomResourceDefinition", -len(item[1])))
    with ThreadPoolExecutor(WORKERS) as pool:
        for late in (False, True):
            list(pool.map(one, [item for item in ordered if is_late(item[0]) == late]))


class _Visit:
    """The life of one base on one server."""

    def __init__(self, server: Server, base: Base, protobuf: Reply | None) -> None:
        self.server, self.base, self.protobuf = server, base, protobuf
        self.stored: Json = None

    def run(self, cases: list[Case]) -> list[Exchange]:
        self._prepare()
        exchanges: list[Exchange] = []
        failures = 0
        for case in cases:
            if failures >= MAX_FAILURES_IN_A_ROW:
                exchanges.append((None, Reply(0, "not sent: the server failed too often")))
                continue
            try:
                request = self._request(case)
            except (LookupError, TypeError):
                exchanges.append((None, Reply(0, "not sent: the base was not stored as expected")))
                continue
            reply = self.server.send(request)
            failures = 0 if reply.status else failures + 1
            if case.operation == "persist" and reply.object():
                self.stored = self._settled(self.base.url, self.base.kind)
            elif case.operation == "protobuf-answer":
                self.protobuf = self.protobuf or reply
            exchanges.append((request, reply))
        return exchanges

    def _prepare(self) -> None:
        base = self.base

        def create(url: str, kind: str, name: str) -> None:
            self.server.send(Request("POST", url, {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}))

        if base.namespace:
            create("/api/v1/namespaces", "Namespace", base.namespace)
        if base.kind in ("Pod", "TokenRequest"):
            for account in sorted({"default", base.body["spec"].get("serviceAccountName", "default")}):
                create(f"/api/v1/namespaces/{base.namespace}/serviceaccounts", "ServiceAccount", account)
        if base.crd:
            self.server.send(Request("POST", CRDS, base.crd))
            self._settled(f"{CRDS}/{base.crd['metadata']['name']}", "CustomResourceDefinition")
            deadline = time.monotonic() + 2
            while self.server.send(Request("GET", base.collection)).status == 404 and time.monotonic() < deadline:
                time.sleep(0.05)

    def _settled(self, url: str, kind: str) -> Json:
        """The stored object, once the server has finished with it, without its managedFields."""
        deadline = time.monotonic() + self.server.timeout / 3
        while found := self.server.send(Request("GET", url)).object():
            if kind not in SETTLES or SETTLES[kind] in _conditions(found) or time.monotonic() > deadline:
                found["metadata"].pop("managedFields", None)
                return found
            time.sleep(0.02)
        return None

    def _request(self, case: Case) -> Request:
        base, operation = self.base, case.operation
        dry = "?dryRun=All" + (case.mistake.query if case.mistake else "")
        if operation == "create":
            return Request("POST", base.collection + dry, case.applied(base.body))
        if operation == "create-with-status":
            return Request("POST", base.collection + dry, {**base.body, "status": base.status})
        if operation in ("apply-new", "apply-over"):
            return Request("PATCH", f"{base.url}{dry}&fieldManager=applier", base.body, APPLY)
        if operation == "protobuf-answer":
            return Request("POST", base.collection + dry, base.body, accept=PROTOBUF)
        if operation == "protobuf-request":
            if not (self.protobuf and self.protobuf.protobuf):
                raise LookupError(operation)
            return Request("POST", base.collection + dry, base64.b64decode(self.protobuf.body), PROTOBUF)
        if operation == "persist":
            return Request("POST", base.collection, base.body)
        if self.stored is None:
            raise LookupError(operation)
        if operation == "update":
            return Request("PUT", base.url + dry, case.applied(self.stored))
        if operation == "status":
            return Request("PUT", f"{base.url}/status{dry}", case.applied({**self.stored, "status": base.status}))
        if operation == "persist-status":
            # The server would overwrite a stored status of these kinds at a moment of its own choosing.
            query = dry if base.kind in SETTLES else ""
            return Request("PUT", f"{base.url}/status{query}", {**self.stored, "status": base.status})
        if operation == "table":
            return Request("GET", f"{base.url}?includeObject=None", accept=TABLE)
        return Request("GET", base.url, accept=PROTOBUF)


def _conditions(found: Json) -> list[tuple[str, str]]:
    try:
        return [(condition["type"], condition["status"]) for condition in found["status"]["conditions"]]
    except (LookupError, TypeError):
        return []
