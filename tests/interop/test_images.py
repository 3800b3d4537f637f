"""Image verification against a real registry, with signatures by the real cosign."""

import json

from cluster import free_port
from image_support import (
    SCAN,
    AdmissionTest,
    CommandTest,
    by_key,
    classic,
    keys,
    open_registry,
    pod,
    registry,
    verifying,
    with_cel,
    with_signature,
)

setUpModule = open_registry
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"mode": "safe"}}


def push_scanned(name: str, critical: int, bundle: bool = False) -> None:
    registry.push(name)
    scan = registry.write("scan.json", json.dumps({"critical": critical}))
    registry.sign(name, "ours", f"--predicate {scan} --type {SCAN}", "attest", bundle)


def of_manifests(signer: str) -> dict:
    return classic("ConfigMap", validate={"failureAction": "Enforce", "manifests": {"attestors": by_key(signer)}})


class Verification(CommandTest):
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
        annotated = json.loads(json.dumps(cel))
        annotated["spec"]["attestors"][0]["cosign"]["annotations"] = {"team": "web"}
        self.check(annotated, "clean-bundle", "not good enough")
        self.check(policy, "holed", "attestation checks failed")
        self.check(cel, "holed", "not good enough")
        self.check(verifying(attestations=[{"type": SCAN, "attestors": by_key("theirs")}]), "clean", "no matching")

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
        cel["spec"]["validationConfigurations"] = {"required": False}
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


class Admission(AdmissionTest):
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

    def test_a_rule_without_attestors_believes_only_the_clusters_other_rules(self) -> None:
        catch_all = verifying() | {"metadata": {"name": "catch-all"}}
        verifier = verifying(attestors=by_key("ours"))
        digest = self.start("relied-on", catch_all)
        self.admit(pod("relied-on"), "unverified image")
        self.replace(catch_all, verifier)
        self.admit(pod("relied-on"))
        self.replace(catch_all | {"kind": "Policy"}, verifier | {"kind": "Policy"})
        self.admit(pod("relied-on"))
        self.replace(catch_all, verifier | {"kind": "Policy"})
        self.admit(pod("relied-on"), "unverified image")

        self.replace(catch_all)
        planted = pod("uncovered", "localhost")
        claim = json.dumps({f"{registry.host}/relied-on@{digest}": "pass"})
        planted["metadata"]["annotations"] = {"kyverno.io/verify-images": claim}
        self.create(planted)
        self.assertIn("unverified image", self.kubectl(f"set image pod/web main={registry.host}/relied-on:1", code=1))

    def test_image_validating_policy(self) -> None:
        digest = self.start("by-cel", with_cel("verifyImageSignatures(image, [attestors.ours, attestors.theirs]) == 1"))
        self.assertIn("not good enough", self.create(pod("unsigned"), code=1))
        self.assertIn("images", self.create(pod("by-cel", f"127.0.0.1:{free_port()}"), code=1))
        self.assertIn(f"by-cel:1@{digest}", self.create(pod("by-cel")))
        self.assertIn(
            "not good enough", self.kubectl(f"create deployment web --image={registry.host}/unsigned:1", code=1)
        )

    def test_required(self) -> None:
        verifier = with_cel("verifyImageSignatures(image, [attestors.ours]) >= 0")
        self.start("required", verifier)
        self.admit(pod("required"))
        self.admit(pod("unsigned"), "failed signature or attestation verification")
        with_init = pod("required")
        with_init["spec"]["initContainers"] = [{"name": "first", "image": f"{registry.host}/unsigned:1"}]
        self.admit(with_init, "unsigned:1@sha256:\\w+ is not verified: no policy performed")
        with_init["spec"]["initContainers"][0]["image"] = "localhost/uncovered:1"
        self.admit(with_init)

        self.replace(with_cel("true", validationConfigurations={"required": False}))
        self.admit(pod("unsigned"))
        for name in ("a-catch-all", "z-catch-all"):
            catch_all = with_cel("true") | {"metadata": {"name": name}}
            self.replace(catch_all)
            self.admit(pod("required"), "no policy performed")
            self.replace(catch_all, verifier | {"kind": "NamespacedImageValidatingPolicy"})
            self.admit(pod("required"), f"Policy {name} failed.*no policy performed")
            self.replace(catch_all, verifier)
            self.admit(pod("required"))
            self.replace(catch_all | {"kind": "NamespacedImageValidatingPolicy"}, verifier)
            self.admit(pod("required"))

    def test_digests(self) -> None:
        def policy(mutates: bool, verifies: bool, **spec: object) -> dict:
            settings = {"mutateDigest": mutates, "verifyDigest": verifies, "required": False}
            return with_cel("true", validationConfigurations=settings, **spec)

        digest = self.start("digests", policy(False, True))
        self.admit(pod("digests"), "digests:1 does not have a digest")
        self.replace(policy(False, False))
        self.assertNotIn(digest, self.admit(pod("digests")))
        self.replace(policy(True, False))
        self.assertIn(digest, self.admit(pod("digests")))
        self.admit(pod("absent"), "does not have a digest: MANIFEST_UNKNOWN")
        away = pod("digests", f"127.0.0.1:{free_port()}")
        self.admit(away, "failed to update digest")

        self.replace(policy(True, True, failurePolicy="Ignore"))
        away["spec"]["containers"].append({"name": "second", "image": f"{registry.host}/digests:1"})
        self.assertIn(digest, self.admit(away))

        extractors = [{"name": "extra", "expression": "[object.metadata.annotations.extra]"}]
        conditions = [{"name": "annotated", "expression": "has(object.metadata.annotations)"}]
        self.replace(policy(True, True, images=extractors, matchConditions=conditions))
        annotated = pod("digests")
        self.admit(annotated)
        annotated["metadata"]["annotations"] = {"extra": f"{registry.host}/unsigned:1"}
        self.admit(annotated, "unsigned:1 does not have a digest")

    def test_images_holds_only_what_the_policy_covers(self) -> None:
        self.start("covered", with_cel("verifyImageSignatures(image, [attestors.ours]) > 0"))
        with_sidecar = pod("covered")
        with_sidecar["spec"]["containers"].append({"name": "sidecar", "image": "localhost/uncovered:1"})
        self.assertIn('"localhost/uncovered:1"', self.admit(with_sidecar))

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
