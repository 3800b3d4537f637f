"""Stock `oc` on the openshift profile."""

import json

from cluster import conda_tools
from harness.api import Api
from support import ServerTest

ROOT_POD = json.dumps({
    "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "root"},
    "spec": {"containers": [{"name": "a", "image": "a", "securityContext": {"runAsUser": 0}}]}})
TEMPLATE = """
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: till}
parameters:
- {name: IMAGE, required: true}
- {name: COUNT, value: "2"}
- {name: KEY, generate: expression, from: "[a-z]{12}"}
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: till}
  spec:
    replicas: ${{COUNT}}
    selector: {matchLabels: {app: till}}
    template:
      metadata: {labels: {app: till}}
      spec: {containers: [{name: a, image: "${IMAGE}", env: [{name: KEY, value: "${KEY}"}]}]}
"""


class Oc(ServerTest):
    flags = ("--profile=openshift", "--simulate-nodes=1")

    def oc(self, words: str, says: str, stdin: str = "", code: int = 0) -> None:
        output = self.run_tool(str(conda_tools("openshift-cli") / "oc"), *words.split(), stdin=stdin, code=code)
        self.assertRegex(output, says)

    def test_a_developers_day(self) -> None:
        alice = "--token=alice-token"
        self.oc(f"{alice} whoami", "^alice\n")
        self.oc(f"{alice} new-project shop", "You may not request a new project", code=1)
        self.oc("adm policy add-cluster-role-to-group self-provisioner developers", "added")
        self.oc(f"{alice} new-project shop --display-name=Shop --skip-config-write", 'Project "shop" created')
        self.oc("new-project annex", 'Now using project "annex"')
        self.oc("project shop", 'Now using project "shop"')
        self.oc(f"{alice} projects -q", "^shop\n$")
        self.oc("version", "Server Version: 4.21")
        self.oc("wait --for=create serviceaccount/default", "condition met")

        self.oc("get scc", r"restricted-v2 +false +\[\"NET_BIND_SERVICE\"\] +MustRunAs +MustRunAsRange")
        self.oc("describe scc anyuid", r"Priority:\s+10")
        self.oc(f"{alice} create -f -", "unable to validate against any security context constraint", ROOT_POD, 1)
        self.oc(f"{alice} adm policy scc-subject-review -f -", r"Pod/root +<none>", ROOT_POD)
        self.oc("adm policy add-scc-to-user anyuid -z default", "system:openshift:scc:anyuid added")
        account = "system:serviceaccount:shop:default"
        self.oc(f"adm policy scc-subject-review -u {account} -f -", r"Pod/root +anyuid", ROOT_POD)
        self.oc("adm policy scc-review -f -", r"Pod/root +default +anyuid", ROOT_POD)
        self.oc(f"{alice} create -f -", "pod/root created", ROOT_POD)
        self.oc("adm policy who-can use scc anyuid", account)

        self.oc("create user carol", "created")
        self.oc("adm groups new staff carol", "group.user.openshift.io/staff created")
        self.oc("adm groups add-users staff dan", "added")
        self.oc("get groups", "staff +carol, dan")
        self.oc("adm policy add-role-to-user view carol", "added")

        self.oc("create clusterresourcequota alices --project-annotation-selector=openshift.io/requester=alice "
                "--hard=pods=5", "created")
        self.oc("wait clusterquota/alices --for=jsonpath={.status.total.used.pods}=1", "condition met")
        self.oc(f"{alice} describe appliedclusterresourcequota", r"pods\s+1\s+5")

        self.oc(f"{alice} create service clusterip web --tcp=80:8080", "created")
        self.oc(f"{alice} expose service web", "route.route.openshift.io/web exposed")
        self.oc(f"{alice} create route edge secure --service=web --insecure-policy=Redirect", "created")
        self.oc(f"{alice} get routes", r"secure +secure-shop.apps.cluster.test +web +80-8080 +edge/Redirect +None")
        self.oc(f"{alice} delete project shop --wait=false", "deleted")

    def test_applications_from_a_template_and_from_an_image_stream(self) -> None:
        self.oc("adm policy add-cluster-role-to-group self-provisioner developers", "added")
        self.oc("login --token=alice-token", 'as "alice" using the token')
        self.oc("new-project shop", 'Now using project "shop"')
        self.oc("process -f -", "parameter IMAGE is required", TEMPLATE, 1)
        self.oc("process -f - -p IMAGE=a:1", r'(?s)"value": "[a-z]{12}".*"image": "a:1"', TEMPLATE)
        (self.cluster.dir / "till.yaml").write_text(TEMPLATE)
        self.oc(f"new-app -f {self.cluster.dir}/till.yaml -p IMAGE=a:1", 'deployment.apps "till" created')
        self.oc("rollout status deployment/till --timeout=60s", "successfully rolled out")
        self.oc("get pods -o jsonpath={..openshift\\.io/scc}", "^restricted-v2 restricted-v2$")

        self.oc("create imagestream web", "created")
        digest = "sha256:" + "1" * 64
        image = {"metadata": {"name": digest}, "dockerImageReference": f"registry.example/web@{digest}",
                 "dockerImageMetadata": {"Config": {"ExposedPorts": {"8080/tcp": {}}}}}
        head = {"apiVersion": "image.openshift.io/v1", "kind": "ImageStreamMapping", "metadata": {"name": "web"}}
        mappings = "/apis/image.openshift.io/v1/namespaces/shop/imagestreammappings"
        Api(self.cluster).must("POST", mappings, {**head, "tag": "latest", "image": image})
        self.oc("new-app --image-stream=web", '(?s)deployment.apps "web" created.*service "web" created')
        self.oc("rollout status deployment/web --timeout=60s", "successfully rolled out")
        self.oc("get deployment web -o jsonpath={..image}", f"^registry.example/web@{digest}$")

    def test_a_watch_follows_which_projects_are_visible(self) -> None:
        self.oc("new-project shop", "Now using")
        alice = Api(self.cluster).connection
        headers = {"Authorization": "Bearer alice-token"}
        alice.request("GET", "/apis/project.openshift.io/v1/projects?watch=1", None, headers)
        events = alice.getresponse()
        for words, expected in (("add-role-to-user", "ADDED"), ("remove-role-from-user", "DELETED")):
            self.oc(f"adm policy {words} view alice", "view")
            event = json.loads(events.readline())
            self.assertEqual((event["type"], event["object"]["metadata"]["name"]), (expected, "shop"))
        alice.close()
