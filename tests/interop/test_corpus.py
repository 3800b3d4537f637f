"""Other projects' CRDs, from a folder that is no part of this one: WHERRY_CORPUS, or ../shared/corpus."""

import json
import re
from pathlib import Path

from harness.api import Api
from harness.definitions import CRDS, is_established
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
    def test_every_crd_becomes_established(self) -> None:
        corpus(self)
        admin = Api(self.cluster)
        found = definitions()
        self.assertTrue(found, "the corpus has no CRD")
        for document, file in found.items():
            with self.subTest(str(file.relative_to(CORPUS))):
                status, answer = admin.raw("POST", CRDS, document, content_type="application/yaml")
                self.assertEqual(status, 201, answer)
                # No instance is made, so no conversion webhook is called.
                path = f"{CRDS}/{json.loads(answer)['metadata']['name']}"
                self.assertTrue(eventually(lambda: is_established(admin.must("GET", path))))
                # Several files define the same name.
                admin.must("DELETE", path)
                self.assertTrue(eventually(lambda: admin.raw("GET", path)[0] == 404))
