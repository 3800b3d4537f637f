"""Put Sigstore's conformance bundles to `wherry policy apply`: sigstore_bundles.py PATH/TO/wherry FOLDER

FOLDER is `test/assets/bundle-verify` of sigstore/sigstore-conformance. Each bundle is served on loopback as a referrer
of an image whose digest is that of the case's artifact. A case without a root of its own gets no flag.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
ISSUER = "https://token.actions.githubusercontent.com"
SUBJECT = (
    "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon"
    "/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
)
served: dict[str, bytes] = {}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = served.get(self.path.removeprefix("/v2/image/"))
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_: object) -> None:
        pass


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def publish(case: Path) -> str:
    """Gives the image's digest."""
    artifact = case / "artifact" if (case / "artifact").exists() else case.parent / "a.txt"
    image, bundle = digest_of(artifact.read_bytes()), (case / "bundle.sigstore.json").read_bytes()
    layer = {"mediaType": BUNDLE, "digest": digest_of(bundle)}
    referrer = json.dumps({"layers": [layer], "subject": {"digest": image}}).encode()
    served[f"blobs/{digest_of(bundle)}"] = bundle
    served[f"manifests/{digest_of(referrer)}"] = referrer
    listed = {"artifactType": BUNDLE, "digest": digest_of(referrer)}
    served[f"referrers/{image}"] = json.dumps({"manifests": [listed]}).encode()
    return image


def policy_for(case: Path) -> dict:
    def given(name: str, default: str = "") -> str:
        return (case / name).read_text().strip() if (case / name).exists() else default

    keyless = {"subject": given("identity", SUBJECT), "issuer": given("issuer", ISSUER), "rekor": {"url": "unused"}}
    attestor = {"keys": {"publicKeys": given("key.pub")}} if given("key.pub") else {"keyless": keyless}
    terms = {"imageReferences": ["*"], "type": "SigstoreBundle", "failureAction": "Enforce"}
    rule = {
        "name": "signed",
        "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
        "verifyImages": [{**terms, "attestors": [{"entries": [attestor]}]}],
    }
    spec = {"background": False, "rules": [rule]}
    return {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "signed"}, "spec": spec}


def refusal(wherry: str, case: Path, host: str, scratch: Path) -> str:
    """Empty if the bundle is accepted. Raises if wherry gives no verdict on it."""
    containers = [{"name": "main", "image": f"{host}/image@{publish(case)}"}]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": containers}}
    (scratch / "pod.json").write_text(json.dumps(pod))
    (scratch / "policy.json").write_text(json.dumps(policy_for(case)))
    root = case / "trusted_root.json"
    flags = ["--sigstore-trusted-root", str(root)] if root.exists() else []
    command = [wherry, "policy", "apply", str(scratch / "policy.json"), "-r", str(scratch / "pod.json"), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    printed = done.stdout + done.stderr
    if done.returncode == 0 and "pass: 0" not in printed:
        return ""
    for start in ("no matching signatures: ", f"{root}: "):
        if done.returncode and start in printed:
            return printed.split(start)[1].splitlines()[0]
    raise RuntimeError(f"{case.name}: {printed}")


def main(wherry: str, folder: str) -> int:
    cases = sorted(path.parent for path in Path(folder).glob("*/bundle.sigstore.json"))
    wrong = 0
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server, tempfile.TemporaryDirectory() as scratch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for case in cases:
            reason = refusal(wherry, case, f"127.0.0.1:{server.server_port}", Path(scratch))
            is_right = bool(reason) == case.name.endswith("_fail")
            wrong += not is_right
            print(f"{'ok   ' if is_right else 'WRONG'} {case.name}: {reason or 'accepted'}")
    print(f"{len(cases) - wrong} of {len(cases)} as expected")
    return int(wrong > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
