"""The client libraries of other languages, each telling the same short story."""

import sys

from support import ROOT, ServerTest

STORY = "ADDED low\nMODIFIED high\nDELETED high\n404\n"


class Libraries(ServerTest):
    def test_python(self) -> None:
        environment = ROOT / "target/python-client"
        self.run_tool(sys.executable, "-m", "venv", str(environment))
        self.run_tool(f"{environment}/bin/pip", "install", "--quiet", "kubernetes==34.*")
        self.assertEqual(self.run_tool(f"{environment}/bin/python", f"{ROOT}/tests/interop/python_client.py"), STORY)

    def test_kube_rs(self) -> None:
        self.run_tool("cargo", "build", "--locked", f"--manifest-path={ROOT}/tests/interop/kube-rs/Cargo.toml",
                      f"--target-dir={ROOT}/target/kube-rs")
        self.assertEqual(self.run_tool(f"{ROOT}/target/kube-rs/debug/kube-rs-client"), STORY)
