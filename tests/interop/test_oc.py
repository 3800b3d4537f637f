"""Stock `oc` on the openshift profile."""

import json

from cluster import conda_tools
from support import ServerTest

ROOT_POD = json.dumps({
    "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "root"},
    "spec": {"containers": [{"name": "a", "image": "a", "securityContext": {"runAsUser": 0}}]}})


class Oc(ServerTest):
    flags = ("--profile=openshift",)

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
