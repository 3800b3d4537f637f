"""The server starts with all the flags that installers give kube-apiserver, on an etcd that demands TLS.

`kubeadm-flags.txt` is what `kubeadm init phase control-plane apiserver` 1.34.3 writes. `openshift-flags.txt` is every
flag, set or default, of the kube-apiserver 1.20 on an OpenShift bootstrap node.
"""

import json
import re
from pathlib import Path

from harness.api import Api
from support import ServerTest

FILES = {
    "policy.yaml": {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]},
    "kubeapiserver-admission-config.yaml": {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
    },
    "kube-apiserver-config.yaml": {
        "apiVersion": "kubecontrolplane.config.openshift.io/v1",
        "kind": "KubeAPIServerConfig",
        "apiServerArguments": {"secure-port": ["1"], "strict-transport-security-directives": ["max-age=60"]},
    },
}


class Installers(ServerTest):
    def start(self, installer, *more):
        """With the test's own files, etcd and address in place of the installer's. Gives the warnings."""
        folder, etcd = self.cluster.dir, self.etcd_with_tls()
        for name, contents in FILES.items():
            (folder / name).write_text(json.dumps(contents))

        def local(path):
            return str(folder / {"crt": "tls.crt", "pub": "tls.crt", "key": "tls.key"}.get(path[2], path[1]))

        text = (Path(__file__).parent / f"installers/{installer}-flags.txt").read_text()
        text = re.sub(r"(?:/etc|/var|/tmp|openshift\.local)[\w./-]*/([\w-]+\.(\w+))", local, text)
        own = ["--bind-address=127.0.0.1", f"--secure-port={self.cluster.port}", "--token-auth-file=tokens.csv"]
        self.cluster.kill()
        self.cluster.flags = [*re.sub(r"--etcd-servers=.*", etcd.flag, text).splitlines(), *own, *more]
        self.cluster.start()
        Api(self.cluster).must("POST", "/api/v1/namespaces", {"metadata": {"name": "kept"}})
        self.assertFalse((folder / ".wherry").exists())
        # The test's certificate lasts two days.
        return [line for line in (folder / "server.log").read_text().splitlines()
                if "WARN" in line and "expires at" not in line]

    def test_kubeadms_flags_need_no_warning(self):
        self.assertEqual(self.start("kubeadm"), [])
        codes = [Api(self.cluster, token).raw("GET", "/api/v1/nodes")[0] for token in ("admin-token", "alice-token")]
        self.assertEqual(codes, [200, 403])

    def test_openshifts_flags_are_honoured_or_named(self):
        warnings = "\n".join(self.start("openshift", "--profile=openshift"))
        for part in ("--log-file has no effect", "SCTPSupport has no effect", "v1alpha1 has no effect",
                     "TLS_RSA_WITH_AES_256_CBC_SHA"):
            self.assertIn(part, warnings)
        connection = Api(self.cluster).connection
        connection.request("GET", "/readyz")
        self.assertEqual(connection.getresponse().headers["Strict-Transport-Security"], "max-age=60")
        self.assertIn("/readyz", (self.cluster.dir / "audit.log").read_text())
