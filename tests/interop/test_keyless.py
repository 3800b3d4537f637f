"""Certificates, logs, timestamps and trusted roots, from a Sigstore of the tests' own."""

import json
import time
from http.server import BaseHTTPRequestHandler

from image_support import SCAN, AdmissionTest, CommandTest, open_registry, pod, registry, serve, verifying, with_cel
from private_sigstore import HOUR, ISSUER, Sigstore
from signing import Stamp, b64

services: dict[str, Sigstore] = {}
DEV = {"issuer": ISSUER, "subject": "dev@example.com"}
UNLOGGED = {"rekor": {"ignoreTlog": True}}


def setUpModule() -> None:
    open_registry()
    services["past"] = Sigstore(registry, "past", time.time() - 5 * HOUR)
    services["present"] = Sigstore(registry, "present", time.time() - 60)
    services["rsa"] = Sigstore(registry, "rsa", time.time() - 60, timestamp_key="RSA")


def attestors(sort: str = "keyless", **terms: object) -> list[dict]:
    own = {**DEV, "rekor": {"url": f"http://{registry.host}"}} if sort == "keyless" else {}
    return [{"entries": [{sort: own | terms}]}]


def signed_by(sort: str = "keyless", **terms: object) -> dict:
    return verifying(attestors=attestors(sort, **terms))


def by_cosign(**cosign: object) -> dict:
    attestor = {"name": "ci", "cosign": {"keyless": {"identities": [DEV]}, **cosign}}
    return with_cel("verifyImageSignatures(image, [attestors.ci]) > 0", attestors=[attestor])


def trusting(sigstore: Sigstore, **replaced: list) -> tuple[str, str]:
    return "--sigstore-trusted-root", registry.write("root.json", sigstore.trusted_root(**replaced))


def push_bundled(name: str, sigstore: Sigstore, rekor: int = 1, stamped_by: "Sigstore | None" = None) -> str:
    image = registry.push(name)
    sigstore.attach(name, image, sigstore.bundle(image["digest"], rekor, stamped_by))
    return name


def push_tagged(name: str, sigstore: Sigstore, logged: bool = True, stamped_by: "Sigstore | None" = None) -> str:
    sigstore.sign_under_tag(name, registry.push(name)["digest"], logged, stamped_by)
    return name


class Keyless(CommandTest):
    def test_an_expired_certificate_counts_by_the_logs_time(self) -> None:
        past, other = services["past"], json.loads(services["present"].trusted_root())
        for name in (push_tagged("logged-tag", past), push_bundled("logged-bundle", past)):
            self.check(signed_by(), name, "", *trusting(past))
            self.check(signed_by(), name, "(?i)log")
            self.check(signed_by(subject="ops@example.com"), name, "subject mismatch", *trusting(past))
            self.check(signed_by(issuer="https://example.org"), name, "issuer mismatch", *trusting(past))
            self.check(signed_by(**UNLOGGED), name, "not valid at that time", *trusting(past))
            for part, refusal in (("tlogs", "log"), ("ctlogs", "SCT"), ("certificateAuthorities", "UnknownIssuer")):
                self.check(signed_by(), name, refusal, *trusting(past, **{part: other[part]}))
            self.check(signed_by(ctlog={"ignoreSCT": True}), name, "", *trusting(past, ctlogs=[]))

            logs = {"rekor": {"pubkey": past.public_pem("rekor")}, "ctlog": {"pubkey": past.public_pem("ct")}}
            self.check(signed_by(roots=past.pem("ca"), **logs), name)
            self.check(signed_by("certificates", certChain=past.pem("ca"), **logs), name)
            self.check(signed_by("certificates", cert=past.pem("dev"), certChain=past.pem("ca"), **logs), name)
            self.check(signed_by("certificates", certChain=past.pem("tsa-root"), **logs), name, "not trusted")
            self.check(signed_by("keys", publicKeys=past.public_pem("dev"), **logs), name)
            self.check(signed_by("keys", publicKeys=past.public_pem("ca"), **logs), name, "invalid signature")

    def test_a_signature_outside_the_log(self) -> None:
        present = services["present"]
        for name in (push_tagged("unlogged-tag", present, False), push_bundled("unlogged-bundle", present, 0)):
            self.check(signed_by(), name, "no promise from a transparency log", *trusting(present))
            self.check(signed_by(**UNLOGGED), name, "", *trusting(present))

    def test_an_entry_counts_only_for_its_own_signature(self) -> None:
        past, image = services["past"], registry.push("swapped")
        bundle = past.bundle(image["digest"], 1)
        bundle["verificationMaterial"] = past.bundle(image["digest"], 1)["verificationMaterial"]
        past.attach("swapped", image, bundle)
        self.check(signed_by(), "swapped", "does not match", *trusting(past))

    def test_an_attestation_of_cosign_1(self) -> None:
        past = services["past"]
        past.attest_under_tag("attested", registry.push("attested")["digest"], SCAN)
        self.check(verifying(attestations=[{"type": SCAN, "attestors": attestors()}]), "attested", "", *trusting(past))

    def test_rekor_2_needs_a_timestamp(self) -> None:
        past, present = services["past"], services["present"]
        self.check(signed_by(), push_bundled("second", present, 2, present), "", *trusting(present))
        self.check(signed_by(), "second", "log", *trusting(present, tlogs=json.loads(past.trusted_root())["tlogs"]))
        self.check(signed_by(), push_bundled("untimed", present, 2), "timestamp", *trusting(present))
        self.check(signed_by(), push_bundled("mistimed", present, 2, past), "timestamp", *trusting(present))
        self.check(signed_by(), push_bundled("late", past, 2, past), "expired", *trusting(past))

    def test_timestamps(self) -> None:
        past, present = services["past"], services["present"]

        def stamped(chain: str) -> dict:
            return signed_by(**UNLOGGED, ctlog={"tsaCertChain": chain})

        for name in (push_tagged("stamped-tag", present, False, past), push_bundled("stamped", present, 0, past)):
            self.check(stamped(past.pem("tsa-root", "tsa")), name, "", *trusting(present))
            self.check(stamped(present.pem("tsa", "tsa-root")), name, "timestamp is not trusted", *trusting(present))
            self.check(stamped(past.pem("tsa-root")), name, "", *trusting(present))
        by_rsa = push_bundled("stamped-by-rsa", present, 1, services["rsa"])
        self.check(signed_by(ctlog={"tsaCertChain": services["rsa"].pem("tsa-root")}), by_rsa, "", *trusting(present))
        unstamped = push_tagged("unstamped", present, False)
        self.check(stamped(past.pem("tsa", "tsa-root")), unstamped, "no RFC 3161 timestamp", *trusting(present))
        self.check(signed_by(), push_tagged("late-tag", past, True, past), "not valid at that time", *trusting(past))
        self.check(signed_by(), push_bundled("foreign-stamp", past, 1, present), "", *trusting(past))

    def test_notarys_timestamps(self) -> None:
        rsa, authority = services["rsa"], registry.new_authority("notary")
        registry.certify("builder", "notary", "ci@example.com", "none", key="rsa:2048")

        def check(refusal: str, stamp: Stamp, trusted: Sigstore = rsa) -> None:
            registry.notarize("notarized", registry.push("notarized"), "builder", stamp=stamp)
            notary = {"certs": {"value": authority}, "tsaCerts": {"value": trusted.pem("tsa-root")}}
            named = [{"name": "ci", "notary": notary}]
            policy = with_cel("verifyImageSignatures(image, [attestors.ci]) > 0", attestors=named)
            self.check(policy, "notarized", refusal)

        check("", lambda signature: rsa.timestamp(signature, only_token=True))
        check("not good enough", lambda signature: rsa.timestamp(signature, only_token=True), services["past"])
        check("not good enough", lambda _: rsa.timestamp(b"another", only_token=True))
        check("not good enough", None)

    def test_the_fields_of_an_image_validating_policy(self) -> None:
        past = services["past"]
        name, root = push_bundled("by-fields", past), {"value": past.trusted_root()}

        def check(refusal: str, identity: dict = DEV, **keyless: object) -> None:
            self.check(by_cosign(trustedRoot=root, keyless={"identities": [identity], **keyless}), name, refusal)

        check("")
        self.check(by_cosign(), name, "not good enough")
        self.check(by_cosign(trustedRoot={"value": "{}"}), name, "the trustedRoot cannot be read: its mediaType")
        self.check(by_cosign(trustedRoot={"expression": f"r'{past.trusted_root()}'"}), name)
        check("", additionalExtensions={"githubWorkflowRepository": "acme/web"})
        check("not good enough", additionalExtensions={"githubWorkflowRepository": "acme/db"})
        check("", {"issuer": ISSUER, "subjectExpression": "'^d' + object.metadata.name.charAt(1) + 'v@'"})
        check("not good enough", {"issuer": ISSUER, "subjectExpression": "'^' + object.metadata.name + '@'"})
        check("must give a string that is not empty", {"issuer": ISSUER, "subjectExpression": "''"})


class Tuf(AdmissionTest):
    def setUp(self) -> None:
        self.sigstore = services["past"]
        self.files = self.sigstore.tuf_files(self.sigstore.trusted_root())
        self.asked: list[str] = []
        test = self

        class Mirror(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                test.asked.append(self.path)
                body = test.files.get(self.path.removeprefix("/"), b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        self.mirror = f"http://{serve(self, Mirror)}"
        self.root = b64(self.files["1.root.json"])
        self.pod = pod(push_bundled("by-tuf", self.sigstore))

    def serve_with(self, *flags: str) -> None:
        self.flags = (*AdmissionTest.flags, *flags)
        super().setUp()
        self.ensure("ServiceAccount", "default")

    def test_the_servers_repository(self) -> None:
        self.serve_with("--enableTuf", f"--tufMirror={self.mirror}", f"--tufRootRaw={self.root}")
        self.create(signed_by())
        self.assertEqual(self.asked, [])
        intact, target = dict(self.files), max(self.files, key=len)
        for broken, refusal in [
            ({"2.root.json": services["present"].tuf_files("")["2.root.json"]}, "threshold"),
            ({"timestamp.json": b"<html>"}, "JSON"),
            ({target: intact[target].replace(b"log.", b"LOG.")}, "integrity"),
        ]:
            self.files = intact | broken
            self.admit(self.pod, f"cannot get the trusted root.*{refusal}")
        self.files = intact
        self.admit(self.pod)
        self.asked.clear()
        self.admit(pod(push_tagged("by-tuf-again", self.sigstore)))
        self.assertEqual(self.asked, [])

    def test_expired_metadata(self) -> None:
        self.files = self.sigstore.tuf_files(self.sigstore.trusted_root(), lifetime=-60)
        self.serve_with(f"--tufMirror={self.mirror}/", f"--tufRoot={self.mirror}/1.root.json")
        self.create(signed_by())
        self.admit(self.pod, "timestamp metadata expired")

    def test_a_mirror_without_a_root_must_be_of_the_public_repository(self) -> None:
        self.serve_with(f"--tufMirror={self.mirror}")
        self.create(signed_by())
        self.admit(self.pod, "threshold not met")

    def test_a_policys_mirror_is_held_to_the_block_list(self) -> None:
        self.serve_with()
        for root in ({"data": self.root}, {"path": f"{self.mirror}/1.root.json"}):
            self.replace(by_cosign(tuf={"mirror": self.mirror, "root": root}))
            self.admit(self.pod, "--httpBlocklist")
        self.replace(by_cosign(tuf={"mirror": f"file://{registry.dir}", "root": {"data": self.root}}))
        self.admit(self.pod, "cannot get the trusted root.*URL")
        self.assertEqual(self.asked, [])

    def test_a_policys_repository(self) -> None:
        self.serve_with("--httpBlocklist=")
        path = registry.write("1.root.json", self.files["1.root.json"].decode())
        for root, refusal in (({"data": self.root}, "--allowHTTPInNamespacedPolicies"), ({"path": path}, "no file")):
            policy = by_cosign(tuf={"mirror": self.mirror, "root": root})
            self.replace(policy)
            self.admit(self.pod)
            self.replace(policy | {"kind": "NamespacedImageValidatingPolicy"})
            self.admit(self.pod, refusal)

    def test_an_attestors_expressions_are_checked(self) -> None:
        self.serve_with()
        both = {"identities": [{"subjectRegExp": ".", "subjectExpression": "'.'"}]}
        self.assertIn("mutually exclusive", self.create(by_cosign(keyless=both), code=1))
        broken = by_cosign(trustedRoot={"expression": "1"})
        self.assertIn("spec.attestors[0].cosign.trustedRoot.expression", self.create(broken, code=1))
