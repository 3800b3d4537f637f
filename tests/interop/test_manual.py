"""Every command in the manual is run, or is listed here with the reason and has its names checked.

A page is one session in a temporary folder, beside a running server. A line must exit with 0, unless its comment says
`exits with N`. A server that it starts goes to the background, on a free port of loopback.
"""

import json
import re
import shutil
import subprocess

import manual
from bench import chart
from cluster import conda_tools
from support import ROOT, WHERRY, ServerTest, eventually

NOT_RUN = {
    "cargo test ": "CI runs the tests before this one",
    "cargo install ": "a release build",
    "wherry envtest -- make ": "it needs an operator's Makefile",
    "cargo xtask bench": "a release build, and a benchmark",
    "cargo xtask robustness": "a release build, and many minutes of faults",
    "cargo xtask record ": "it rewrites the recordings",
    "cargo xtask webhook ": "its tests are no part of this project",
    "cargo xtask takeover ": "Kyverno is no part of this project",
    "cargo xtask openshift ": "OpenShift's server is no part of this project",
    "cargo xtask chainsaw ": "its tests are no part of this project",
}
# Those of etcd and of Kubernetes' own tests.
FOREIGN_FLAGS = {"--max-request-bytes", "--unsafe-no-fsync", "--ginkgo"}


class Session(ServerTest):
    flags = ("--profile=standard",)

    def setUp(self):
        super().setUp()
        self.folder, programs = self.cluster.dir / "reader", self.cluster.dir / "bin"
        self.folder.mkdir()
        programs.mkdir()
        (programs / "wherry").symlink_to(WHERRY)
        (programs / "oc").symlink_to(conda_tools("openshift-cli") / "oc")
        self.env["PATH"] = f"{programs}:{self.env['PATH']}"
        self.env["GOCACHE"] = self.run_tool("go", "env", "GOCACHE").strip()
        self.env["XDG_CACHE_HOME"] = str(self.cluster.dir)
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (self.folder / "tools").symlink_to(ROOT / "tools")

    def lay_out_the_readers_own_things(self, text):
        """A chart, an operator, keys and an etcd."""
        shutil.copytree(ROOT / "tests/interop/chart", self.folder / "chart")
        shutil.copytree(ROOT / "go/operator", self.folder / "operator")
        for name in ("go.mod", "go.sum"):
            shutil.copy(ROOT / "go" / name, self.folder)
        for name, ending in re.findall(r"=([\w-]+\.(crt|key))\b", text):
            shutil.copy(self.cluster.dir / f"tls.{ending}", self.folder / name)
        if "$ETCD_URLS" in text:
            self.env["ETCD_URLS"] = self.etcd_with_tls().urls[0]

    def follow(self, line):
        self.assertNotRegex(line, r"://(?!127\.0\.0\.1\b)", "a command in the manual may reach only loopback")
        command, _, comment = line.replace("cargo run --release --", "wherry").partition(" #")
        self.assertNotRegex(command, r"\bcargo ", "list it in NOT_RUN, with the reason")
        if re.match(r"(\w+=\S+ )*wherry serve\b", command):
            return self.start_server(command)
        exported = self.cluster.dir / "exported"
        script = f"trap 'env -0 > {exported}' EXIT; cd {self.folder}; {command}"
        code = re.search(r"exits with (\d+)", comment)
        self.run_tool("bash", "-o", "pipefail", "-ec", script, code=int(code[1]) if code else 0)
        self.env = dict(entry.split("=", 1) for entry in exported.read_text().split("\0") if entry)

    def start_server(self, command):
        log = self.cluster.dir / "started.log"
        with log.open("w") as output:
            script = f"exec env {command} --bind-address=127.0.0.1 --secure-port=0"
            server = subprocess.Popen(script, shell=True, cwd=self.folder, env=self.env, stdout=output, stderr=output)
        self.enterContext(server)
        self.addCleanup(server.kill)
        eventually(lambda: "serving on" in log.read_text() or server.poll() is not None)
        self.assertIn("serving on", log.read_text(), command)
        if (self.folder / ".wherry/kubeconfig").exists():
            # From here on, the page must point its clients at its own server.
            self.cluster.kill()


def session_of(page):
    def test(self):
        self.lay_out_the_readers_own_things(page.read_text())
        for line in manual.commands(page):
            if re.sub(r"^([A-Z_]+=\S+ )+", "", line).startswith(tuple(NOT_RUN)):
                self.assertEqual(manual.unknown_names(line), [], line)
            else:
                self.follow(line)

    return test


class Pages(Session):
    def test_a_wrong_command_fails(self):
        for line in ("wherry check -f absent | cat", "wherry serve --absent", "cargo xtask dist"):
            self.assertRaises(AssertionError, self.follow, line)
        for line in ("wherry absent", "wherry why --absent", "cargo xtask absent", "cargo xtask bench --only absent",
                     "cargo xtask record absent", "cargo xtask parity --absent", "tools/absent.py"):
            self.assertIn("absent", "".join(manual.unknown_names(line)), line)

    def test_what_the_prose_names_exists(self):
        known = manual.own_flags() | FOREIGN_FLAGS
        for page in manual.pages():
            for span in manual.mentions(page):
                with self.subTest(page=page.name, span=span):
                    if span.startswith("--") and page.name != "flags.md":
                        self.assertEqual(manual.unknown_flags(span.split(), known), [])
                    elif re.match(r"(\w+=\S+ )*(wherry |cargo |kubectl |tools/|\.ci/)", span):
                        self.assertEqual(manual.unknown_names(span), [])

    def test_the_chart_shows_the_table(self):
        self.assertEqual(chart.CHART.read_text(), chart.draw(chart.PAGE.read_text()), "run `cargo xtask chart`")

    def test_the_servers_of_the_dockerfile_and_the_unit(self):
        """Docker and systemd themselves would need root."""
        dockerfile, unit = ((ROOT / "examples" / name).read_text() for name in ("Dockerfile", "wherry.service"))
        install = re.search(r"RUN (cargo .*)", dockerfile)[1].replace("/source/", "")
        self.assertEqual(manual.unknown_names(install), [])
        words = [word for part in re.findall(r"(?m)^(?:ENTRYPOINT|CMD) (.*)", dockerfile) for word in json.loads(part)]
        started = re.search(r"ExecStart=/usr/local/bin/(.*)", unit)[1]
        for text, command in ((dockerfile, " ".join(words)), (unit, started)):
            self.follow(command.replace("--data-dir=/", "--data-dir=./"))
            self.follow(f"wherry doctor --kubeconfig=.{re.search(r'kubeconfig is then (/[a-z/]+)', text)[1]}")


for each in filter(manual.commands, manual.pages()):
    setattr(Pages, "test_" + re.sub(r"\W", "_", str(each.relative_to(ROOT))), session_of(each))
