"""The kinds and objects that come with the binary, beside the upstream files in the corpus."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.api import Api
from support import ServerTest, corpus

# Upstream has CRDs for these too, which users can install.
NOT_BUNDLED = {
    "builds",
    "clusterimagepolicies",
    "imagecontentpolicies",
    "imagedigestmirrorsets",
    "imagepolicies",
    "imagetagmirrorsets",
    "nodes",
    "operatorhubs",
}
KEEPS_ALL = "x-kubernetes-preserve-unknown-fields"


def differences(ours: Any, theirs: Any, path: str, keywords: tuple[str, ...]) -> Iterator[str]:
    given_anyway = {"apiVersion", "kind", "metadata"} if "." not in path else set()
    for keyword in keywords:
        given = [
            set(it.get(keyword, [])) - given_anyway if keyword in ("enum", "required") else it.get(keyword)
            for it in (ours, theirs)
        ]
        if given[0] != given[1]:
            yield f"{path}: {keyword} is {ours.get(keyword)}, not {theirs.get(keyword)}"
    own, wanted = (
        {**it.get("properties", {}), "[]": it.get("items"), "*": it.get("additionalProperties")}
        for it in (ours, theirs)
    )
    for name in (own.keys() | wanted.keys()) - given_anyway:
        if own.get(name) and wanted.get(name):
            yield from differences(own[name], wanted[name], f"{path}.{name}", keywords)
        elif (own.get(name) or wanted.get(name)) and not ours.get(KEEPS_ALL):
            yield f"{path}.{name} is {'missing' if wanted.get(name) else 'not upstream'}"


class BundledKinds(ServerTest):
    flags = ("--profile=openshift",)

    def documents(self, folder: Path) -> Iterator[Any]:
        for file in sorted(folder.glob("*.yaml")):
            yield json.loads(self.kubectl("annotate --local -o json read- -f", str(file)))

    def check_schemas(self, folder: Path, keywords: tuple[str, ...]) -> None:
        admin, compared = Api(self.cluster), 0
        faults: list[str] = []
        for spec in (crd["spec"] for crd in self.documents(folder)):
            names = spec["names"]
            for version in (it for it in spec["versions"] if it["served"] and names["plural"] not in NOT_BUNDLED):
                api = f"{spec['group']}/{version['name']}"
                served = {it["name"]: it for it in admin.must("GET", f"/apis/{api}")["resources"]}
                resource = served[names["plural"]]
                self.assertEqual(resource["namespaced"], spec["scope"] == "Namespaced")
                self.assertLessEqual(set(names.get("shortNames", [])), set(resource.get("shortNames", [])))
                self.assertEqual(f"{names['plural']}/status" in served, "status" in version.get("subresources", {}))
                schemas = admin.must("GET", f"/openapi/v3/apis/{api}")["components"]["schemas"]
                ours = schemas[".".join([*reversed(spec["group"].split(".")), version["name"], names["kind"]])]
                # A Route is checked by code, with OpenShift's messages, rather than by its schema.
                faults += differences(
                    ours,
                    version["schema"]["openAPIV3Schema"],
                    f"{names['kind']} {version['name']}",
                    ("type",) if names["kind"] == "Route" else keywords,
                )
                compared += 1
        self.assertEqual(faults, [])
        self.assertGreater(compared, 0)

    def test_kyvernos_schemas(self) -> None:
        self.check_schemas(
            corpus(self) / "kyverno-1.19/crds", ("type", "default", "enum", "required", "oneOf", KEEPS_ALL)
        )

    def test_openshifts_schemas(self) -> None:
        self.check_schemas(corpus(self) / "openshift/crds", ("type", "default", "required"))

    def test_openshifts_default_objects(self) -> None:
        def essence(document: Any) -> Any:
            defaults: tuple[Any, ...] = (None, [], "AllowHostLevel")
            return {key: value for key, value in document.items() if key != "metadata" and value not in defaults}

        for folder in ("scc", "rbac"):
            for theirs in self.documents(corpus(self) / "openshift" / folder):
                ours = json.loads(self.kubectl(f"get -o json {theirs['kind']} {theirs['metadata']['name']}"))
                self.assertEqual(essence(ours), essence(theirs))
