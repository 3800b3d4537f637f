"""`wherry check` and `policy apply` on repositories with charts, kustomizations, Flux and Argo CD."""

import http.server
import json
import os
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from cluster import tools
from support import WHERRY

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
spec:
  replicas: 1
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec:
      containers:
      - name: a
        image: till
        resources:
          limits:
            memory: 64Mi
"""
NEEDS_TEAM = """
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: team}
spec:
  rules:
  - name: team
    match: {any: [{resources: {kinds: [Deployment]}}]}
    validate: {failureAction: Enforce, message: name a team, pattern: {metadata: {labels: {team: "?*"}}}}
"""
CHART = {
    "chart/Chart.yaml": "{apiVersion: v2, name: till, version: 1.0.0}",
    "chart/values.yaml": "memory: 64Mi",
    "chart/templates/till.yaml": "{{- /* A comment. */}}\n" + DEPLOYMENT.replace("64Mi", "{{ .Values.memory }}"),
}
TEMPLATE = """\
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: till}
parameters: [{name: HOST, required: true}, {name: ROOT, value: "false"}]
objects:
- {apiVersion: v1, kind: Route, metadata: {name: till}, spec: {host: "${HOST}", to: {name: till}}}
- apiVersion: v1
  kind: DeploymentConfig
  metadata: {name: till}
  spec:
    replicas: 1
    triggers:
    - {type: ImageChange, imageChangeParams: {containerNames: [a], from: {name: "till:1"}}}
    template:
      metadata: {labels: {app: till}}
      spec:
        containers:
        - name: a
          image: " "
          securityContext:
            privileged: ${{ROOT}}
"""
BASE = {"base/kustomization.yaml": "resources: [till.yaml]", "base/till.yaml": DEPLOYMENT}


def manifest(version, kind, name, spec, namespace="deployer"):
    return json.dumps(
        {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}
    )


def flux(name, path, **more):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}, **more}
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec)


class Repository(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def wherry(self, *words, path=None):
        env = {**os.environ, "PATH": path or f"{tools()}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run([WHERRY, *words], cwd=self.folder, env=env, capture_output=True, text=True, timeout=120)

    def report(self, *flags):
        done = self.wherry("check", ".", "-o", "json", *flags)
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def errors(self, *flags):
        report = self.report(*flags)
        self.assertEqual(report["unreadable"], [])
        return [
            (it["file"], it["line"], each["unit"])
            for each in report["objects"]
            for it in each["findings"]
            if it["severity"] == "error"
        ]

    def test_overlays_are_checked_apart_and_findings_name_the_base(self):
        self.write(
            {
                **BASE,
                "prod/kustomization.yaml": "{resources: [../base], labels: [{pairs: {team: a}}]}",
                "staging/kustomization.yaml": "{resources: [../base], namePrefix: new-}",
                "policies/team.yaml": NEEDS_TEAM,
            }
        )
        before = sorted(self.folder.rglob("*"))
        self.assertEqual(self.errors(), [("base/till.yaml", 3, "staging")])
        applied = self.wherry("policy", "apply", "policies", "-r", ".")
        self.assertIn("pass: 1, fail: 1", applied.stdout)
        self.assertIn("at base/till.yaml:1", applied.stdout)
        self.assertEqual(sorted(self.folder.rglob("*")), before)

    def test_a_misspelt_kind_does_not_pass_in_silence(self):
        self.write({"till.yaml": DEPLOYMENT.replace("Deployment", "DEPLOYMENT"), "team.yaml": NEEDS_TEAM})
        applied = self.wherry("policy", "apply", "team.yaml", "-r", "till.yaml")
        self.assertIn('till.yaml:1: apps/v1 has no kind "DEPLOYMENT"', applied.stderr)

    def test_a_charts_finding_names_the_line_of_its_template(self):
        self.write(CHART)
        self.assertEqual(self.errors(), [])
        self.write({"large.yaml": "memory: 5GB"})
        self.assertEqual(self.errors("--values=large.yaml"), [("chart/templates/till.yaml", 17, "chart")])
        annotation = self.wherry("check", ".", "--values=large.yaml", "-o", "github").stdout
        self.assertRegex(annotation, r"^::error file=chart/templates/till.yaml,line=17,col=13,title=decoding::")

    def test_a_chart_is_told_what_the_release_serves(self):
        name = '{{ if .Capabilities.APIVersions.Has "apiregistration.k8s.io/v1/APIService" }}a{{ else }}B{{ end }}'
        self.write({**CHART, "chart/templates/a.yaml": f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}"})
        self.assertEqual(self.errors(), [])

    def test_a_template_is_expanded_and_its_deployment_configs_pods_are_tried(self):
        self.write({"till.yaml": TEMPLATE})
        self.assertEqual(self.errors("--profile=openshift"), [])
        self.assertEqual(self.errors("--profile=openshift", "--var=ROOT=true"), [("till.yaml", 21, None)])

    def test_without_its_tool_nothing_passes(self):
        self.write({**CHART, **BASE})
        done = self.wherry("check", ".", path=str(self.folder))
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, r"(?s)(?=.*needs helm)(?=.*needs kustomize or kubectl)")

    def test_flux_is_followed_with_its_variables_and_values(self):
        chart = {"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
        self.write(
            {
                **CHART,
                "apps/till.yaml": DEPLOYMENT.replace("64Mi", "${MEMORY}").replace(
                    "replicas: 1", "replicas: ${COUNT:=2}"
                ),
                "releases/till.yaml": manifest(
                    "helm.toolkit.fluxcd.io/v2",
                    "HelmRelease",
                    "till",
                    {"chart": {"spec": chart}, "values": {"memory": "1GB"}},
                ),
                "clusters/a/apps.yaml": flux(
                    "a", "./apps", targetNamespace="a", postBuild={"substitute": {"MEMORY": "1Gi"}}
                ),
                "clusters/b/apps.yaml": flux(
                    "b", "./apps", targetNamespace="b", postBuild={"substitute": {"MEMORY": "1GB"}}
                ),
                "clusters/b/releases.yaml": flux("releases", "./releases"),
            }
        )
        self.assertEqual(
            sorted(self.errors()),
            [
                ("apps/till.yaml", 16, "apps for Kustomization deployer/b"),
                ("chart/templates/till.yaml", 17, "chart for HelmRelease deployer/till"),
            ],
        )

    def test_argo_cd_is_followed(self):
        def application(name, **source):
            spec = {"source": {"repoURL": "https://git.invalid/a", **source}, "destination": {"namespace": name}}
            return manifest("argoproj.io/v1alpha1", "Application", name, spec)

        self.write(
            {
                **CHART,
                **BASE,
                "apps/a.yaml": application(
                    "a", path="chart", helm={"parameters": [{"name": "memory", "value": "1GB"}]}
                ),
                "apps/b.yaml": application("b", path="base", kustomize={"namePrefix": "Bad_"}),
                "apps/c.yaml": application("c", path="elsewhere"),
            }
        )
        self.assertEqual(sorted(it[0] for it in self.errors()), ["base/till.yaml", "chart/templates/till.yaml"])
        self.assertIn('whose path "elsewhere" is not in this repository', "\n".join(self.report()["leftOut"]))

    def test_nothing_is_fetched_or_run_unless_asked(self):
        asked = []

        class Base(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200)
                self.end_headers()
                self.wfile.write(b"{apiVersion: v1, kind: ConfigMap, metadata: {name: fetched}}")

            def log_message(self, *_):
                pass

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Base))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        function = {"config.kubernetes.io/function": "exec: {path: ./plugin.sh}"}
        self.write(
            {
                "a/kustomization.yaml": f"resources: [till.yaml, 'http://127.0.0.1:{server.server_port}/a.yaml']",
                "a/till.yaml": DEPLOYMENT,
                "b/kustomization.yaml": "{resources: [till.yaml], generators: [plugin.yaml]}",
                "b/till.yaml": DEPLOYMENT,
                "b/plugin.yaml": json.dumps(
                    {"apiVersion": "a.test/v1", "kind": "Maker", "metadata": {"name": "a", "annotations": function}}
                ),
                "b/plugin.sh": f"#!/bin/sh\ntouch {self.folder}/ran\n",
            }
        )
        (self.folder / "b/plugin.sh").chmod(0o755)
        report = self.report()
        self.assertEqual((len(report["objects"]), asked, (self.folder / "ran").exists()), (2, [], False))
        self.assertRegex("\n".join(report["leftOut"]), r"(?s)--allow-remote fetches.*--allow-plugins runs")
        self.assertIn("ConfigMap default/fetched", [it["object"] for it in self.report("--allow-remote")["objects"]])
