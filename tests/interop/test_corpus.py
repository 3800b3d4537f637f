"""Other projects' CRDs, from a folder that is no part of this one: WHERRY_CORPUS, or ../shared/corpus."""

import json
import re
import sys
from functools import cached_property
from pathlib import Path

from api import Api
from bench_crds import CRDS, is_established
from cluster import Cluster
from support import CORPUS, ServerTest, corpus, eventually


def definitions() -> dict[bytes, Path]:
    """Each different YAML document that is a CRD with a group. Those without are other tests' assertions."""
    found: dict[bytes, Path] = {}
    for file in sorted(file for file in CORPUS.rglob("*") if file.suffix in (".yaml", ".yml") and file.is_file()):
        for document in re.split(rb"(?m)^---.*$", file.read_bytes()):
            if re.search(rb"""(?m)^kind: *["']?CustomResourceDefinition\b""", document) and b"group:" in document:
                found.setdefault(document.strip() + b"\n", file)
    return found


class Corpus(ServerTest):
    @cached_property
    def reference(self) -> Cluster:
        return self.enterContext(Cluster("reference"))

    def create(self, cluster: Cluster, document: bytes, query: str = "") -> tuple[int, bytes]:
        return Api(cluster).raw("POST", CRDS + query, document, content_type="application/yaml")

    def test_every_crd_becomes_established(self) -> None:
        corpus(self)
        admin, found, established, refused = Api(self.cluster), definitions(), 0, 0
        for document, file in found.items():
            with self.subTest(str(file.relative_to(CORPUS))):
                status, answer = self.create(self.cluster, document)
                if status != 201:
                    self.assertEqual(self.create(self.reference, document, "?dryRun=All")[0], status, answer)
                    refused += 1
                    continue
                # No instance is made, so no conversion webhook is called.
                path = f"{CRDS}/{json.loads(answer)['metadata']['name']}"
                self.assertTrue(eventually(lambda: is_established(admin.must("GET", path))))
                established += 1
                # Several files define the same name.
                admin.must("DELETE", path)
                self.assertTrue(eventually(lambda: admin.raw("GET", path)[0] == 404))
        print(f"\n{established} of {len(found)} CRDs established; the reference refuses {refused} too", file=sys.stderr)
        self.assertGreater(established, 0)
