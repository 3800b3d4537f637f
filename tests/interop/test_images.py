"""Image verification against a real registry, with signatures by the real cosign."""

import gzip
import json
import re
import subprocess
import threading
import time
import unittest
import urllib.error
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cluster import free_port
from signing import Registry, b64, compact
from support import WHERRY, ServerTest

registry = Registry()
keys: dict[str, str] = {}
SCAN = "https://example.com/scan/v1"
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"mode": "safe"}}


def setUpModule() -> None:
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


def with_cel(expression: str) -> dict:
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
        },
    }


def push_scanned(name: str, critical: int, bundle: bool = False) -> None:
    registry.push(name)
    scan = registry.write("scan.json", json.dumps({"critical": critical}))
    registry.sign(name, "ours", f"--predicate {scan} --type {SCAN}", "attest", bundle)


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


def of_manifests(signer: str) -> dict:
    return classic("ConfigMap", validate={"failureAction": "Enforce", "manifests": {"attestors": by_key(signer)}})


class Verification(unittest.TestCase):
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

    def test_keys_in_both_of_cosigns_formats(self) -> None:
        for name, bundle in (("tagged", False), ("bundled", True)):
            registry.push(name)
            self.check(verifying(attestors=by_key("ours")), name, "no signatures found")
            registry.sign(name, "ours", "-a team=web", bundle=bundle)
            self.check(verifying(attestors=by_key("ours")), name)
            self.check(verifying(attestors=by_key("theirs")), name, "no matching signatures")
            self.check(verifying(attestors=by_key("theirs", "ours")), name, r"entries\[0\]")
            self.check(verifying(attestors=by_key("theirs", "ours", count=1)), name)
            self.check(verifying(attestors=by_key("ours"), annotations={"team": "db"}), name, "annotations mismatch")
            self.check(verifying(attestors=[{"entries": [{"keys": {"publicKeys": keys["ours"]}}]}]), name, "ignoreTlog")
        self.check(verifying(attestors=by_key("ours"), annotations={"team": "web"}), "tagged")
        self.check(verifying(attestors=by_key("ours"), type="SigstoreBundle"), "bundled")
        self.check(verifying(attestors=by_key("ours"), mutateDigest=False), "tagged", "missing digest")

    def test_a_signature_counts_only_for_its_own_image(self) -> None:
        tag = registry.push("moved")["digest"].replace(":", "-")
        registry.sign("moved", "ours")
        other = registry.push("moved", user="root")["digest"].replace(":", "-")
        registry.put_manifest(
            "moved", f"{other}.sig", json.loads(registry.call("GET", f"moved/manifests/{tag}.sig")[0])
        )
        self.check(verifying(attestors=by_key("ours")), "moved", "for another image")

    def test_attestations(self) -> None:
        conditions = [{"all": [{"key": "{{ critical }}", "operator": "Equals", "value": 0}]}]
        policy = verifying(attestations=[{"type": SCAN, "attestors": by_key("ours"), "conditions": conditions}])
        cel = with_cel(
            "verifyAttestationSignatures(image, attestations.scan, [attestors.ours]) > 0 "
            "&& extractPayload(image, attestations.scan).predicate.critical == 0"
        )
        push_scanned("clean", 0)
        push_scanned("clean-bundle", 0, bundle=True)
        push_scanned("holed", 3)
        for name in ("clean", "clean-bundle"):
            self.check(policy, name)
            self.check(cel, name)
            self.check(verifying(attestors=by_key("ours")), name, "no signatures found")
        self.check(policy, "holed", "attestation checks failed")
        self.check(cel, "holed", "not good enough")
        self.check(verifying(attestations=[{"type": SCAN, "attestors": by_key("theirs")}]), "clean", "no matching")

    def test_keyless_signatures_against_a_trusted_root(self) -> None:
        for name in ("fulcio", "rekor", "stranger"):
            registry.new_authority(name)
        registry.certify("dev", "fulcio", "dev@example.com", "https://login.example.com")
        digest = registry.push("keyless")["digest"]
        registry.sign("keyless", "dev", "--certificate dev.crt --certificate-chain fulcio.crt")

        def check(
            refusal: str, authority: str = "fulcio", subject: str = "*@example.com", skips_sct: bool = True
        ) -> None:
            chain = {"certificates": [{"rawBytes": b64(registry.openssl(f"x509 -in {authority}.crt -outform DER"))}]}
            root = {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "certificateAuthorities": [{"certChain": chain}],
                "tlogs": [{"publicKey": {"rawBytes": b64(registry.public_der("rekor"))}}],
            }
            keyless = {
                "issuer": "https://login.example.com",
                "subject": subject,
                "rekor": {"url": f"http://{registry.host}"},
                "ctlog": {"ignoreSCT": skips_sct},
            }
            self.check(
                verifying(attestors=[{"entries": [{"keyless": keyless}]}]),
                "keyless",
                refusal,
                "--sigstore-trusted-root",
                registry.write("root.json", json.dumps(root)),
            )

        check("no promise from a transparency log")
        registry.log_signature("keyless", digest, "stranger", time.time())
        check("log is not trusted")
        registry.log_signature("keyless", digest, "rekor", time.time() + 3 * 86400)
        check("not valid at that time")
        registry.log_signature("keyless", digest, "rekor", time.time() + 1)
        check("")
        check("subject mismatch", subject="ops@example.com")
        check("certificate is not trusted", authority="stranger")
        check("no embedded SCT", skips_sct=False)
        chained = {
            "certChain": registry.read("fulcio.crt"),
            "rekor": {"ignoreTlog": True},
            "ctlog": {"ignoreSCT": True},
        }
        self.check(verifying(attestors=[{"entries": [{"certificates": chained}]}]), "keyless")

    def test_notary(self) -> None:
        ours, theirs = (
            verifying(
                type="Notary", attestors=[{"entries": [{"certificates": {"cert": registry.new_authority(name)}}]}]
            )
            for name in ("notary", "other")
        )
        registry.certify("builder", "notary", "ci@example.com", "none", key="rsa:2048")
        image = registry.push("notarized")
        registry.notarize("notarized", image, "builder")
        self.check(ours, "notarized")
        self.check(theirs, "notarized", "certificate is not trusted")
        registry.notarize("copied", registry.push("copied"), "builder", signed=image)
        self.check(ours, "copied", "for another image")

    def test_metadata(self) -> None:
        conditions = {"any": [{"key": "{{ found.configData.config.User }}", "operator": "Equals", "value": "root"}]}
        policy = classic(
            context=[
                {"name": "found", "imageRegistry": {"reference": "{{ request.object.spec.containers[0].image }}"}}
            ],
            validate={"failureAction": "Enforce", "message": "runs as root", "deny": {"conditions": conditions}},
        )
        cel = with_cel("getImageData(image).configData.config.User != 'root'")
        cel["spec"]["autogen"] = {"podControllers": {"controllers": []}}
        registry.push("as-app", user="app")
        registry.push("as-root", user="root")
        self.check(policy, "as-app", "", "--registry")
        self.check(policy, "as-root", "runs as root", "--registry")
        self.check(cel, "as-app", "", "--registry")
        self.check(cel, "as-root", "not good enough", "--registry")

    def test_signed_manifests(self) -> None:
        signed, sent = SETTINGS, with_signature(SETTINGS)
        ours, theirs = map(of_manifests, keys)
        self.check(ours, sent)
        self.check(ours, {**sent, "data": {"mode": "wild"}}, "diff found at data.mode")
        self.check(ours, signed, "manifest not found")
        self.check(theirs, sent, "no matching signatures")


class TokenGate(BaseHTTPRequestHandler):
    """The registry behind Docker's token authentication, for the login ci:secret."""

    def do_GET(self) -> None:
        given, status, body = self.headers.get("Authorization"), 401, b""
        if self.path.startswith("/token?") and given == f"Basic {b64(b'ci:secret')}":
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


class Admission(ServerTest):
    flags = ("--profile=standard",)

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

    def test_verify_images(self) -> None:
        digest = self.start("admitted", verifying(attestors=by_key("ours")))
        claiming = pod("unsigned")
        claiming["metadata"]["annotations"] = {
            "kyverno.io/verify-images": json.dumps({f"{registry.host}/unsigned:1": "pass"})
        }
        self.assertIn("no signatures found", self.create(claiming, code=1))
        self.assertIn("failed to verify image", self.create(pod("admitted", f"127.0.0.1:{free_port()}"), code=1))
        created, pinned = json.loads(self.create(pod("admitted"))), f"{registry.host}/admitted:1@{digest}"
        self.assertEqual(created["spec"]["containers"][0]["image"], pinned)
        noted = json.loads(created["metadata"]["annotations"]["kyverno.io/verify-images"])
        self.assertEqual(noted, {f"{registry.host}/admitted@{digest}": "pass"})
        self.kubectl("label pod web team=web")
        self.assertIn("no signatures found", self.kubectl(f"set image pod/web main={registry.host}/unsigned:1", code=1))
        self.assertIn(
            "autogen-signed", self.kubectl(f"create deployment web --image={registry.host}/unsigned:1", code=1)
        )

    def test_image_validating_policy(self) -> None:
        digest = self.start("by-cel", with_cel("verifyImageSignatures(image, [attestors.ours, attestors.theirs]) == 1"))
        self.assertIn("not good enough", self.create(pod("unsigned"), code=1))
        self.assertIn("images", self.create(pod("by-cel", f"127.0.0.1:{free_port()}"), code=1))
        self.assertIn(f"by-cel:1@{digest}", self.create(pod("by-cel")))
        self.assertIn(
            "not good enough", self.kubectl(f"create deployment web --image={registry.host}/unsigned:1", code=1)
        )

    def test_fields_without_effect_are_named(self) -> None:
        policy = with_cel("true")
        self.assertIn("Warning: spec.validationConfigurations.required has no effect", self.create(policy))
        self.kubectl("delete imagevalidatingpolicy images")
        policy["spec"] |= {"validationConfigurations": {"required": False}, "credentials": {"providers": ["amazon"]}}
        self.assertEqual(re.findall(r"Warning: (\S+)", self.create(policy)), ["spec.credentials.providers"])

    def test_keys_from_secrets(self) -> None:
        def from_secret(**key: object) -> dict:
            return verifying(attestors=[{"entries": [{"keys": {**key, "rekor": {"ignoreTlog": True}}}]}])

        def put_key(name: str) -> None:
            self.kubectl("-n kyverno delete secret key --ignore-not-found")
            self.kubectl(f"-n kyverno create secret generic key --from-file=cosign.pub={registry.dir / name}.pub")

        self.start("keyed", from_secret(secret={"namespace": "kyverno", "name": "key"}))
        self.ensure("Namespace", "kyverno")
        self.assertIn("no cosign.pub in a Secret kyverno/key", self.create(pod("keyed"), code=1))
        put_key("ours")
        self.assertIn("keyed:1@sha256:", self.create(pod("keyed")))
        self.kubectl("delete pod web")
        put_key("theirs")
        self.assertIn("no matching signatures", self.create(pod("keyed"), code=1))

        put_key("ours")
        referring = from_secret(publicKeys="k8s://kyverno/key")
        self.kubectl("apply -f -", stdin=json.dumps(referring))
        self.assertIn("keyed:1@sha256:", self.create(pod("keyed")))
        self.kubectl("delete pod/web clusterpolicy/images")
        self.create({**referring, "kind": "Policy"})
        self.assertIn("cannot read a key from namespace kyverno", self.create(pod("keyed"), code=1))

    def test_signed_manifests(self) -> None:
        self.create(of_manifests("ours"))
        self.assertIn("manifest verification failed", self.create(SETTINGS, code=1))
        self.kubectl("apply -f -", stdin=json.dumps(with_signature(SETTINGS)))
        changing = json.dumps({"data": {"mode": "wild"}})
        self.assertIn("data.mode", self.kubectl("patch configmap settings -p", changing, code=1))

    def test_pull_secrets(self) -> None:
        gate = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), TokenGate))
        threading.Thread(target=gate.serve_forever, daemon=True).start()
        self.addCleanup(gate.shutdown)
        host = f"127.0.0.1:{gate.server_port}"
        self.start("private", verifying(attestors=by_key("ours"), imageRegistryCredentials={"secrets": ["pull"]}))
        self.assertIn("no pull secret covers it", self.create(pod("private", host), code=1))
        self.ensure("Namespace", "kyverno")
        self.kubectl(
            f"-n kyverno create secret docker-registry pull --docker-server={host} "
            "--docker-username=ci --docker-password=secret"
        )
        self.assertIn("private:1@sha256:", self.create(pod("private", host)))
