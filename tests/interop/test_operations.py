"""An aggregated server, a KMS plugin, an OTLP collector and promtool, all built on upstream's code."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from cluster import Cluster, free_port
from harness.api import Api
from peers import eventually, listens, program, running
from support import ROOT, WHERRY, ServerTest


def promtool() -> str:
    """conda-forge's Prometheus lacks it, so without one on the path it is unpacked from Debian's package."""
    folder = ROOT / "target/prometheus"
    unpacked = folder / "usr/bin/promtool"
    if not shutil.which("promtool") and not unpacked.exists():
        folder.mkdir(exist_ok=True)
        download = "apt-get -qq download prometheus"
        script = f"({download} || (apt-get -qq update && {download})) && dpkg -x prometheus_*.deb ."
        subprocess.run(script, shell=True, cwd=folder, check=True)
    return shutil.which("promtool") or str(unpacked)


class Metrics(ServerTest):
    def test_promtool_parses_them(self) -> None:
        self.kubectl("create configmap a")
        Api(self.cluster, "alice-token").call("GET", "/api/v1/pods")
        metrics = self.kubectl("get --raw /metrics")
        self.assertIn('apiserver_request_total{code="201",component="apiserver",dry_run="",group="",', metrics)
        checked = subprocess.run([promtool(), "check", "metrics"], input=metrics, text=True, capture_output=True)
        # Upstream's name for this counter is against promtool's taste.
        remarks = [line for line in checked.stderr.splitlines() if not line.startswith("authentication_attempts ")]
        self.assertEqual(remarks, [])


class WithFiles(ServerTest):
    """Starts no server, since each test needs files and peers first."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *flags: str) -> None:
        self.flags = flags
        super().setUp()

    def configuration(self, kind: str, **fields: object) -> Path:
        path = self.folder / kind
        path.write_text(json.dumps({"apiVersion": "apiserver.config.k8s.io/v1", "kind": kind, **fields}))
        return path

    def test_an_aggregated_server(self) -> None:
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout proxy.key "
                       "-out proxy.crt -subj /CN=proxy".split(), cwd=self.folder, check=True, capture_output=True)
        certificate, port = self.folder / "proxy.crt", free_port()
        self.start(f"--proxy-client-cert-file={certificate}", f"--proxy-client-key-file={self.folder / 'proxy.key'}",
                   f"--requestheader-client-ca-file={certificate}", "--requestheader-allowed-names=proxy",
                   "--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
                   "--requestheader-extra-headers-prefix=X-Remote-Extra-")
        peer = self.enterContext(running(program(), "aggregated", port, self.cluster.dir, stderr=subprocess.DEVNULL))
        eventually(lambda: listens(port))
        self.kubectl("create service externalname boats --external-name=localhost")
        spec = {"group": "boats.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10,
                "insecureSkipTLSVerify": True, "service": {"namespace": "default", "name": "boats", "port": port}}
        Api(self.cluster).must("POST", "/apis/apiregistration.k8s.io/v1/apiservices",
                               {"metadata": {"name": "v1.boats.example.com"}, "spec": spec})
        self.kubectl("wait --for=condition=Available apiservice/v1.boats.example.com --timeout=60s")

        self.assertEqual(self.kubectl("get boat ark -o jsonpath={.captain}"), "admin")
        self.assertIn("Forbidden", self.kubectl("get boat ark --as=noah", code=1))
        self.kubectl("create clusterrole sailor --verb=get --resource=boats")
        self.kubectl("create clusterrolebinding noah --clusterrole=sailor --user=noah")
        self.assertEqual(self.kubectl("get boat ark --as=noah -o jsonpath={.captain}"), "noah")
        for output in ("plaintext", "plaintext-openapiv2"):
            self.assertIn("Who steers.", self.kubectl(f"explain boat.captain --output={output}"))

        peer.kill()
        peer.wait()
        self.assertIn("ServiceUnavailable", self.kubectl("get --raw /apis/boats.example.com/v1/boats/ark", code=1))
        self.assertIn("kube-system", self.kubectl("get namespaces"))

    def test_a_kms_plugin(self) -> None:
        (self.folder / "key-id").write_text("first-key")
        self.enterContext(running(program(), "kms", self.folder))
        eventually((self.folder / "kms.sock").exists)
        kms = {"apiVersion": "v2", "name": "test", "endpoint": f"unix://{self.folder}/kms.sock"}
        path = self.configuration("EncryptionConfiguration",
                                  resources=[{"resources": ["configmaps"], "providers": [{"kms": kms}]}])
        self.start(f"--encryption-provider-config={path}")
        self.kubectl("create configmap a --from-literal=word=swordfish")
        self.assertIn("[+]kms-providers ok", self.kubectl("get --raw /readyz?verbose"))

        self.cluster.kill()
        (self.folder / "key-id").write_text("second-key")
        self.cluster.start()
        self.assertEqual(self.kubectl("get configmap a -o jsonpath={.data.word}"), "swordfish")
        stored = on_disk(self.cluster)
        self.assertEqual([word in stored for word in (b"k8s:enc:kms:v2:test:", b"swordfish")], [True, False])
        if WHERRY != "reference":
            self.assertEqual([word in stored for word in (b"first-key", b"second-key")], [False, True])

    def test_a_trace_collector(self) -> None:
        port, trace, parent = free_port(), "ab" * 16, "cd" * 8
        collector = self.enterContext(running(program(), "collector", port, stdout=subprocess.PIPE))
        eventually(lambda: listens(port))
        self.start(f"--tracing-config-file={self.configuration('TracingConfiguration', endpoint=f'127.0.0.1:{port}')}")
        Api(self.cluster, "alice-token").call("GET", "/version", traceparent=f"00-{'ef' * 16}-{parent}-01")
        Api(self.cluster).must("GET", "/api/v1/pods", traceparent=f"00-{trace}-{parent}-01")
        assert collector.stdout
        self.assertTrue(collector.stdout.readline().startswith(trace))


def on_disk(cluster: Cluster) -> bytes:
    files = (path for folder in ("data", "etcd") for path in (cluster.dir / folder).rglob("*"))
    return b"".join(path.read_bytes() for path in files if path.is_file())
