"""Records what the stock kube-scheduler does with random pods, for `cargo test` to replay.

    PYTHONPATH=tools python3 -m parity.scheduling [--cases N] [--seed N] > tests/scheduling/recorded.jsonl

The first line has the requests that build a cluster of three nodes. Each other line is a case: the pods that are on the
nodes, one more pod, and what became of it. Which of several nodes a pod gets is random upstream, and is not recorded.
"""

import argparse
import json
import random
import time
from typing import Any

from cluster import Cluster, tools
from harness.api import Api

Json = dict[str, Any]
PODS = "/api/v1/namespaces/default/pods"
CLAIM_PATH = "/api/v1/namespaces/default/persistentvolumeclaims"
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
NODES = ["a", "b", "c"]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CLAIMS = ["zonal", "single", "waiting", "too-large", "immediate", "absent"]
PRIORITIES = range(1, 8)


def storage() -> list[tuple[str, str, Json]]:
    def volume(name: str, mode: str, node: str, **spec: Any) -> tuple[str, str, Json]:
        term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}
        return "POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": {
            "accessModes": [mode], "capacity": {"storage": "1Gi"}, "csi": {"driver": "disk.test", "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}, **spec}}

    def claim(name: str, mode: str, size: str, **spec: Any) -> tuple[str, str, Json]:
        return "POST", CLAIM_PATH, {"metadata": {"name": name}, "spec": {
            "accessModes": [mode], "resources": {"requests": {"storage": size}}, "storageClassName": "", **spec}}

    once, single = "ReadWriteOnce", "ReadWriteOncePod"
    return [
        ("POST", "/apis/storage.k8s.io/v1/storageclasses", {
            "metadata": {"name": "local"}, "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer"}),
        volume("zonal", once, "a"), volume("single", single, "b"), volume("local", once, "b", storageClassName="local"),
        claim("zonal", once, "1Gi", volumeName="zonal"), claim("single", single, "1Gi", volumeName="single"),
        claim("waiting", once, "1Gi", storageClassName="local"), claim("immediate", once, "5Gi"),
        claim("too-large", once, "5Gi", storageClassName="local"),
    ]


def world() -> list[tuple[str, str, Json]]:
    requests = [("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": f"p{it}"}, "value": it})
                for it in PRIORITIES]
    labels: list[Json] = [{ZONE: "east", "cores": "4"}, {ZONE: "west", "cores": "8"}, {"cores": "2"}]
    for name, own in zip(NODES, labels):
        room = {"cpu": "2", "memory": "2Gi", "pods": "3"} | ({"disk.test/gpu": "1"} if name == "b" else {})
        taints = [{"key": "team", "value": "red", "effect": "NoSchedule"}] if name == "c" else None
        requests += [
            ("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": {HOST: name, **own}},
                                       "status": {"capacity": room, "allocatable": room}}),
            ("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": taints}}),
        ]
    return requests + storage()


class Pods:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def sometimes(self, chance: float, fields: Json) -> Json:
        return fields if self.random.random() < chance else {}

    def term(self) -> Json:
        app, key = self.random.choice("xy"), self.random.choice([HOST, ZONE])
        return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}

    def container(self, name: str) -> Json:
        pick, gpu = self.random.choice, {"disk.test/gpu": "1"}
        requests = {"cpu": pick(["100m", "500m", "1"])} | self.sometimes(0.2, {"memory": pick(["1Gi", "3Gi"])})
        return {"name": name, "image": "i", "resources": {"requests": requests} | self.sometimes(0.1, {"limits": gpu})}

    def pod(self, name: str, priority: int, spec: Json, affinity: Json) -> Json:
        address = self.sometimes(0.4, {"hostIP": self.random.choice(["::1", "::2"])})
        port = {"containerPort": 80, "hostPort": 80, **address}
        return {"metadata": {"name": name, "labels": {"app": self.random.choice("xy")}}, "spec": {
            "containers": [self.container("main") | self.sometimes(0.25, {"ports": [port]})],
            "priorityClassName": f"p{priority}",
            **self.sometimes(0.2, {"initContainers": [
                self.container("first") | self.sometimes(0.5, {"restartPolicy": "Always"}), self.container("second")]}),
            "affinity": affinity | self.sometimes(0.2, {"podAntiAffinity": {REQUIRED: [self.term()]}}), **spec}}

    def node_term(self) -> Json:
        pick = self.random.choice
        return pick([
            {"matchExpressions": [{"key": "cores", "operator": pick(["Gt", "Lt"]), "values": ["4"]}]},
            {"matchExpressions": [{"key": ZONE, "operator": pick(["In", "NotIn"]), "values": ["east"]}]},
            {"matchFields": [{"key": "metadata.name", "operator": pick(["In", "NotIn"]), "values": [pick(NODES)]}]},
        ])

    def case(self) -> tuple[list[Json], Json]:
        """No two pods have the same priority, so that it is not left to chance which are preempted."""
        def mounting(claim: str) -> Json:
            return {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]}

        pick = self.random.choice
        own, *others = self.random.sample(PRIORITIES, self.random.randint(2, len(PRIORITIES)))
        placed = [self.pod(f"placed-{it}", it, {"nodeName": pick(NODES)}, {}) for it in others]
        placed[0]["spec"] |= self.sometimes(0.4, mounting("single"))
        spread = {**self.term(), "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule",
                  **self.sometimes(0.3, {"minDomains": 3}), **self.sometimes(0.3, {"nodeTaintsPolicy": "Honor"}),
                  **self.sometimes(0.3, {"nodeAffinityPolicy": "Ignore"})}
        spec = (self.sometimes(0.4, {"topologySpreadConstraints": [spread]})
                | self.sometimes(0.5, {"tolerations": [{"key": "team", "value": pick(["red", "red", "blue"])}]})
                | self.sometimes(0.15, {"nodeSelector": {ZONE: pick(["east", "west"])}})
                | self.sometimes(0.1, {"resources": {"requests": {"cpu": "3"}}})
                | self.sometimes(0.25, mounting(pick(CLAIMS))))
        affinity = (self.sometimes(0.25, {"podAffinity": {REQUIRED: [self.term()]}})
                    | self.sometimes(0.3, {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [self.node_term()]}}}))
        return placed, self.pod("new", own, spec, affinity)


def outcome(api: Api) -> Json:
    while True:
        new = api.must("GET", f"{PODS}/new")
        if new["spec"].get("nodeName"):
            return {"scheduled": True}
        if nominated := new["status"].get("nominatedNodeName"):
            time.sleep(0.3)
            victims = [it["metadata"]["name"] for it in api.must("GET", PODS)["items"]
                       if "deletionTimestamp" in it["metadata"]]
            return {"nominated": nominated, "victims": victims}
        if conditions := new["status"].get("conditions"):
            return {"message": conditions[0]["message"]}
        time.sleep(0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with Cluster("reference") as cluster:
        api, pods = Api(cluster), Pods(args.seed)
        for program, *flags in (["kube-scheduler"], [
                "kube-controller-manager", "--controllers=persistentvolume-binder,serviceaccount",
                f"--flex-volume-plugin-dir={cluster.dir}/flex"]):
            cluster._spawn(program, [tools() / program, f"--kubeconfig={cluster.kubeconfig}", "--secure-port=0",
                                     "--leader-elect=false", *flags])
        for method, path, body in world():
            kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
            api.must(method, path, body, content_type=kind)
        print(json.dumps(world(), separators=(",", ":")))
        for name in ("zonal", "single"):
            while api.must("GET", f"{CLAIM_PATH}/{name}")["status"]["phase"] != "Bound":
                time.sleep(0.2)
        for _ in range(args.cases):
            placed, pod = pods.case()
            for other in placed:
                api.must("POST", PODS, other)
            time.sleep(0.1)
            api.must("POST", PODS, pod)
            print(json.dumps({"placed": placed, "pod": pod, "outcome": outcome(api)}, separators=(",", ":")))
            api.must("DELETE", f"{PODS}/new?gracePeriodSeconds=0")
            api.must("DELETE", f"{PODS}?gracePeriodSeconds=0")


if __name__ == "__main__":
    main()
