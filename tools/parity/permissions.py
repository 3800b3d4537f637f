"""Ask the reference what each bootstrap identity may do to each resource, and print the table that the tests replay.

    PYTHONPATH=tools python3 -m parity.permissions > crates/apiserver/auth/tests/recorded/permissions.txt
"""

from cluster import Cluster
from harness.api import Api

RBAC = "/apis/rbac.authorization.k8s.io/v1"
VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
NAMESPACE = "kube-system"


def identities(api: Api) -> list[tuple[str, str]]:
    """A user and one group for each subject of a binding."""
    found = {("system:node:a", "system:nodes")}
    for binding in (item for kind in ("clusterrolebindings", "rolebindings")
                    for item in api.must("GET", f"{RBAC}/{kind}")["items"]):
        for subject in binding.get("subjects", []):
            name = subject["name"]
            account = f"system:serviceaccount:{subject.get('namespace')}:{name}"
            found.add({"User": (name, "-"), "Group": ("-", name)}.get(subject["kind"], (account, "-")))
    return sorted(found)


def resources(api: Api) -> list[tuple[str, str, bool]]:
    """Each with its group, and whether it is namespaced."""
    groups = [(group["name"], f"/apis/{group['preferredVersion']['groupVersion']}")
              for group in api.must("GET", "/apis")["groups"]]
    return [(resource["name"], group, resource["namespaced"])
            for group, path in [("", "/api/v1"), *groups] for resource in api.must("GET", path)["resources"]]


def main() -> None:
    with Cluster("reference") as cluster:
        api, targets = Api(cluster), {}
        for name, group, is_namespaced in resources(api):
            resource, _, subresource = name.partition("/")
            namespace = NAMESPACE if is_namespaced else ""
            target = f"{resource}.{group}".rstrip(".") + f"/{subresource}".rstrip("/") + f" {namespace}/"
            targets[target] = {"group": group, "resource": resource, "subresource": subresource, "namespace": namespace}
            print("on", target)
        for user, group in identities(api):
            print("as", user, group)
            for target, attributes in targets.items():
                def allows(verb: str) -> bool:
                    spec = {"user": user, "groups": [group], "resourceAttributes": {**attributes, "verb": verb}}
                    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
                    return bool(api.must("POST", path, {"spec": spec})["status"]["allowed"])

                if allowed := ",".join(filter(allows, VERBS)):
                    print(" ", allowed, target)


if __name__ == "__main__":
    main()
