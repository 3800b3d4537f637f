"""What the tests of images share: a registry, two keys, and policies about them."""

import gzip
import json
import subprocess
import threading
import unittest
import urllib.error
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from signing import Registry, b64, compact
from support import WHERRY, ServerTest

registry = Registry()
keys: dict[str, str] = {}
SCAN = "https://example.com/scan/v1"


def open_registry() -> None:
    """For `setUpModule`."""
    unittest.enterModuleContext(registry)
    keys.update({name: registry.new_key(name) for name in ("ours", "theirs")})


def pod(name: str, host: str = "") -> dict:
    container = {"name": "main", "image": f"{host or registry.host}/{name}:1"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "namespace": "default"},
        "spec": {"containers": [container]},
    }


def by_key(*names: str, **more: object) -> list[dict]:
    return [
        {"entries": [{"keys": {"publicKeys": keys[name], "rekor": {"ignoreTlog": True}}} for name in names], **more}
    ]


def classic(kind: str = "Pod", **rule: object) -> dict:
    rule = {"name": "signed", "match": {"any": [{"resources": {"kinds": [kind]}}]}, **rule}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": "images"},
        "spec": {"background": False, "rules": [rule]},
    }


def verifying(**terms: object) -> dict:
    return classic(verifyImages=[{"imageReferences": ["127.0.0.1:*"], "failureAction": "Enforce", **terms}])


def with_cel(expression: str, **spec: object) -> dict:
    attestors = [
        {"name": name, "cosign": {"key": {"data": key}, "ctlog": {"insecureIgnoreTlog": True}}}
        for name, key in keys.items()
    ]
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    return {
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "ImageValidatingPolicy",
        "metadata": {"name": "images"},
        "spec": {
            "validationActions": ["Deny"],
            "matchConstraints": {"resourceRules": [rule]},
            "matchImageReferences": [{"glob": "127.0.0.1:*"}],
            "attestors": attestors,
            "attestations": [{"name": "scan", "intoto": {"type": SCAN}}],
            "validations": [
                {"expression": f"images.containers.all(image, {expression})", "message": "not good enough"}
            ],
            **spec,
        },
    }


def with_signature(manifest: dict) -> dict:
    signature = registry.cosign(
        "sign-blob --yes --use-signing-config=false --tlog-upload=false --new-bundle-format=false "
        f"--key ours.key {registry.write('signed.yaml', json.dumps(manifest))}"
    )
    notes = {
        "cosign.sigstore.dev/message": b64(gzip.compress(json.dumps(manifest).encode())),
        "cosign.sigstore.dev/signature": signature.decode().strip(),
    }
    return {**manifest, "metadata": {**manifest["metadata"], "annotations": notes}}


def serve(test: unittest.TestCase, handler: type[BaseHTTPRequestHandler]) -> str:
    """Gives the host and port."""
    server = test.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), handler))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    test.addCleanup(server.shutdown)
    return f"127.0.0.1:{server.server_port}"


class TokenGate(BaseHTTPRequestHandler):
    """The registry behind Docker's token authentication, for the login ci:secret. Anyone may read `public`."""

    def do_GET(self) -> None:
        given, status, body = self.headers.get("Authorization"), 401, b""
        is_known = given == f"Basic {b64(b'ci:secret')}" or not given and "public" in self.path
        if self.path.startswith("/token?") and is_known:
            status, body = 200, compact({"token": "granted"})
        elif given == "Bearer granted":
            try:
                status, body = 200, registry.call("GET", self.path.removeprefix("/v2/"))[0]
            except urllib.error.HTTPError as refusal:
                status = refusal.code
        self.send_response(status)
        self.send_header("WWW-Authenticate", f'Bearer realm="http://{self.headers["Host"]}/token",service="gate"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class CommandTest(unittest.TestCase):
    def check(self, policy: dict, resource: "str | dict", refusal: str = "", *flags: str) -> str:
        resource = pod(resource) if isinstance(resource, str) else resource
        files = (
            registry.write("policy.json", json.dumps(policy)),
            "-r",
            registry.write("resource.json", json.dumps(resource)),
        )
        done = subprocess.run([WHERRY, "policy", "apply", *files, *flags], capture_output=True, text=True, check=False)
        printed = done.stdout + done.stderr
        self.assertEqual(done.returncode, 1 if refusal else 0, printed)
        self.assertRegex(printed, refusal or "pass: [1-9].*fail: 0.*error: 0")
        return printed


class AdmissionTest(ServerTest):
    flags: tuple[str, ...] = ("--profile=standard",)

    def create(self, value: dict, code: int = 0) -> str:
        return self.kubectl("create -o json -f -", stdin=json.dumps(value), code=code)

    def ensure(self, kind: str, name: str) -> None:
        self.kubectl("apply -f -", stdin=json.dumps({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}))

    def start(self, name: str, policy: dict) -> str:
        """Gives the digest of a signed image."""
        digest = registry.push(name)["digest"]
        registry.sign(name, "ours")
        registry.push("unsigned")
        self.ensure("ServiceAccount", "default")
        self.create(policy)
        return digest

    def admit(self, value: dict, refusal: str = "") -> str:
        """A dry run."""
        printed = self.kubectl("create --dry-run=server -o json -f -", stdin=json.dumps(value), code=int(bool(refusal)))
        self.assertRegex(" ".join(printed.split()), refusal or '"uid"')
        return printed

    def replace(self, *policies: dict) -> None:
        kinds = "clusterpolicies,policies,imagevalidatingpolicies,namespacedimagevalidatingpolicies"
        self.kubectl(f"delete {kinds} --all")
        for policy in policies:
            self.create(policy)
