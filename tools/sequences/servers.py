"""One of the two servers: its definitions, the steps that it is sent, and its watches."""

import base64
import collections
import contextlib
import http.client
import http.server
import json
import re
import ssl
import threading
import time

from cluster import ADMIN_TOKEN, Cluster
from harness.api import Api
from harness.definitions import CRDS
from sequences.kinds import GROUP, KINDS, Json, Kind, custom_versions
from sequences.steps import filled

TYPES = {None: "application/json", "apply": "application/apply-patch+yaml", "merge": "application/merge-patch+json",
         "smp": "application/strategic-merge-patch+json", "json": "application/json-patch+json"}
MASKS = [(re.compile(pattern), mask) for pattern, mask in [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uid>"), (r"20(?!20)\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ", "<time>"),
    (r'(resourceVersion\\*": ?\\*")\d+', r"\1<rv>"), (r"\b10\.96\.\d+\.\d+", "<ip>"),
    (r"(?<![\d.-])3[0-2]\d{3}\b", "39999"), (r"kube-api-access-\w{5}", "kube-api-access")]]


def masked(status: int, answer: Json) -> Json:
    """What two correct servers agree on: the object without made-up values, or a refusal's reason and causes."""
    text = json.dumps(answer)
    for pattern, mask in MASKS:
        text = pattern.sub(mask, text)
    answer = json.loads(text)
    if not 200 <= status < 300:
        causes = {f"{it.get('reason')} {it.get('field')}" for it in (answer.get("details") or {}).get("causes") or []}
        return {"code": status, "reason": answer.get("reason"), "causes": sorted(causes)}
    if entries := answer.get("metadata", {}).get("managedFields"):
        answer["metadata"]["managedFields"] = {
            "/".join(it.get(key, "") for key in ("manager", "operation", "apiVersion", "subresource")):
                {"fields": it.get("fieldsV1"), "time": it.get("time")} for it in entries}
    return {"code": status, **answer}


class Renaming(http.server.BaseHTTPRequestHandler):
    """A conversion webhook, for which v1's `spec.size` is `spec.amount` in v2."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        source, target = ("amount", "size") if request["desiredAPIVersion"].endswith("/v1") else ("size", "amount")
        for item in request["objects"]:
            item["apiVersion"] = request["desiredAPIVersion"]
            if isinstance(item.get("spec"), dict) and source in item["spec"]:
                item["spec"][target] = item["spec"].pop(source)
        response = {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": request["objects"]}
        data = json.dumps({**review, "response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


class Server:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.api = cluster, Api(cluster)
        self.warnings: list[str] = []
        self.events: dict[str, list[Json]] = collections.defaultdict(list)  # by the object's name
        self._await("/api/v1/namespaces/default")
        self.api.namespace("seq")
        self._define("Widget", custom_versions("size"), {"strategy": "None"})
        self._define("Gadget", custom_versions("amount"), self._start_webhook())

    def call(self, method: str, path: str, body: Json = None, patch: str | None = None) -> tuple[int, Json]:
        """The status is 0 if the server hung up."""
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": TYPES[patch], "User-Agent": "probe"}
        try:
            self.api.connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = self.api.connection.getresponse()
            self.warnings = response.headers.get_all("Warning") or []
            return response.status, json.loads(response.read())
        except (OSError, ValueError, http.client.HTTPException):
            self.api = Api(self.cluster)
            return 0, {}

    def perform(self, kind: Kind, name: str, step: Json) -> Json:
        collection, body = kind.collection(step["api"]), step.get("body")
        path = collection if step["method"] == "POST" else f"{collection}/{name}{step['sub']}"
        if step["method"] == "PUT":
            status, live = self.call("GET", path)
            if status != 200:
                live = {"apiVersion": step["api"], "metadata": {"name": name}}
            elif step.get("fresh"):
                live = filled(step["fresh"], [("metadata.resourceVersion", live["metadata"]["resourceVersion"])])
            body = filled(live, step["edits"])
        query = "&".join(f"{key}={value}" for key, value in step["query"].items())
        answer = masked(*self.call(step["method"], f"{path}?{query}", body, step.get("type")))
        warnings = sorted(self.warnings)
        stored = masked(*self.call("GET", f"{kind.collection(kind.versions[0])}/{name}"))
        return {"answer": answer, "stored": stored, "warnings": warnings}

    def follow(self, kind_name: str) -> None:
        path = KINDS[kind_name].collection(KINDS[kind_name].versions[0])
        since, connection = self._await(path)["metadata"]["resourceVersion"], Api(self.cluster, timeout=7200).connection
        connection.request("GET", f"{path}?watch=1&timeoutSeconds=7200&resourceVersion={since}",
                           headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
        threading.Thread(target=self._read_events, args=[connection.getresponse()], daemon=True).start()

    def _read_events(self, response: http.client.HTTPResponse) -> None:
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            for event in map(json.loads, response):
                name = event["object"]["metadata"].get("name")
                self.events[name].append({"type": event["type"], "object": masked(200, event["object"])})

    def _await(self, path: str) -> Json:
        for _ in range(600):
            status, answer = self.call("GET", path)
            if status == 200:
                return answer
            time.sleep(0.05)
        raise RuntimeError(f"{self.cluster.server} does not serve {path}")

    def _define(self, kind: str, versions: list[Json], conversion: Json) -> None:
        names = {"kind": kind, "plural": KINDS[kind].plural}
        spec = {"group": GROUP, "scope": "Namespaced", "names": names, "versions": versions, "conversion": conversion}
        self.api.must("POST", CRDS, {"metadata": {"name": f"{names['plural']}.{GROUP}"}, "spec": spec})
        self._await(KINDS[kind].collection(KINDS[kind].versions[0]))

    def _start_webhook(self) -> Json:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Renaming)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.cluster.ca, self.cluster.dir / "tls.key")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bundle = base64.b64encode(self.cluster.ca.read_bytes()).decode()
        client = {"url": f"https://127.0.0.1:{server.server_port}/", "caBundle": bundle}
        return {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}}
