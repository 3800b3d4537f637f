"""The kinds that sequences write, and for some of their fields the values to choose from."""

from typing import Any, NamedTuple

Json = Any
Choices = dict[str, list[Json]]  # by dotted path
GROUP = "demo.example.com"
STRING, INTEGER = {"type": "string"}, {"type": "integer"}
ANY = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


class Kind(NamedTuple):
    versions: list[str]
    plural: str
    base: Json
    fields: Choices
    status: Choices = {}
    scale: bool = False
    namespaced: bool = True

    def collection(self, api: str) -> str:
        return f"/{'api' if api == 'v1' else 'apis'}/{api}/{'namespaces/seq/' if self.namespaced else ''}{self.plural}"


def obj(extra: Json = None, **properties: Json) -> Json:
    return {"type": "object", "properties": properties, **(extra or {})}


def version(name: str, spec: Json, storage: bool, status: Json, **more: Json) -> Json:
    schema = {"openAPIV3Schema": obj(spec=spec, status=status)}
    return {"name": name, "served": True, "storage": storage, "schema": schema, **more}


TIME = "2020-01-02T03:04:05Z"
META: Choices = {
    "metadata.labels": [{"a": "1"}, {"a": "2", "b": "1"}, {"c": ""}, {}],
    "metadata.annotations": [{"x": "1"}, {"y": "2"}, {}],
    "metadata.finalizers": [["example.com/a"], ["example.com/b", "example.com/a"], []],
    "metadata.ownerReferences": [
        [{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": u, **m}]
        for u, m in (("u1", {}), ("u1", {"controller": True}), ("u2", {}))
    ],
}


def under(prefix: str, fields: Choices) -> Choices:
    return {f"{prefix}.{path}": values for path, values in fields.items()}


def box(name: str = "app", **more: Json) -> Json:
    return {"name": name, "image": "app:1", **more}


def conditions(*types: str, **more: Json) -> list[Json]:
    return [
        [{"type": t, "status": s, "reason": "Because", "message": "m", "lastTransitionTime": TIME, **more}]
        for t in types
        for s in ("True", "False")
    ] + [[]]


POD: Choices = {
    "containers": [
        [box()],
        [box(image="app:2")],
        [box(), box("side")],
        [box("side"), box()],
        [{"name": "app", "args": ["x"]}],
        [box(env=[{"name": "A", "value": "1"}, {"name": "B", "value": "2"}])],
        [box(env=[{"name": "B", "value": ""}])],
        [box(env=[{"name": "A", "value": "1"}, {"name": "A", "value": "2"}])],
        [box(env=[])],
        [box(env=[{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}])],
        [box(ports=[{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}])],
        [box(ports=[{"containerPort": 53, "name": "dns"}])],
        [box(resources={"limits": {"cpu": "1000m", "memory": "1024Mi"}})],
        [box(resources={"requests": {"cpu": 0.5}})],
        [box(resources={})],
        [box(readinessProbe={"httpGet": {"port": 80}})],
        [box(readinessProbe={"exec": {"command": ["true"]}})],
        [box(securityContext={})],
    ],
    "volumes": [[{"name": "v", "emptyDir": {}}], [{"name": "v", "configMap": {"name": "c"}}], [{"name": "w"}], []],
    "tolerations": [[{"key": "k", "operator": "Exists"}], []],
    "nodeSelector": [{"z": "1"}, {"y": "1"}, {}],
    "serviceAccountName": ["default", ""],
    "serviceAccount": ["default"],
    "securityContext": [{}, {"runAsUser": 0}, {"fsGroup": 5}],
    "imagePullSecrets": [[{"name": "s"}], [{"name": "t"}, {"name": "s"}], [{}]],
    "hostNetwork": [True, False],
    "affinity": [{}, {"nodeAffinity": {}}],
}
TEMPLATE: Choices = {
    **under("spec.template.spec", POD),
    "spec.template.metadata.annotations": [{}, {"r": "1"}],
    "spec.template.metadata.creationTimestamp": [None],
}
LABELLED = {"metadata": {"labels": {"app": "x"}}, "spec": {"containers": [box()]}}
WORKLOAD = {"spec": {"selector": {"matchLabels": {"app": "x"}}, "template": LABELLED}}
JOB = {"template": {"spec": {"restartPolicy": "Never", "containers": [box()]}}}
REPLICAS = {"spec.replicas": [0, 1, 3]}
COUNTS: Choices = {
    "status.replicas": [0, 2],
    "status.observedGeneration": [1, 2],
    "status.conditions": conditions("Available", "Other"),
}
KEYED = {"type": "array", "x-kubernetes-list-type": "map"}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def custom_spec(size: str) -> Json:
    return obj(
        {"x-kubernetes-validations": [{"rule": "!has(oldSelf.fixed) || has(self.fixed)"}]},
        **{size: INTEGER},
        replicas={**INTEGER, "default": 1},
        fixed={**STRING, "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
        maybe={**STRING, "nullable": True, "default": "d"},
        nested=obj(a=STRING, b={**INTEGER, "default": 7}),
        plain=obj(a=STRING, b=STRING),
        open=ANY,
        ratio={"type": "number"},
        soft=obj({"nullable": True}, a=STRING),
        whole=obj({"x-kubernetes-map-type": "atomic"}, a=STRING, b=STRING),
        table={"type": "object", "additionalProperties": obj(v=INTEGER)},
        port={"x-kubernetes-int-or-string": True},
        tags={"type": "array", "items": STRING, "x-kubernetes-list-type": "set"},
        order={"type": "array", "items": STRING},
        ports={
            **KEYED,
            "x-kubernetes-list-map-keys": ["port", "proto"],
            "items": obj({"required": ["port"]}, port=INTEGER, proto={**STRING, "default": "TCP"}, note=STRING),
        },
        inner={**ANY, "x-kubernetes-embedded-resource": True},
    )


def custom_versions(second: str) -> list[Json]:
    status = obj(
        replicas=INTEGER,
        phase={**STRING, "default": "New"},
        conditions={
            **KEYED,
            "x-kubernetes-list-map-keys": ["type"],
            "items": {**ANY, "required": ["type"], "properties": {"type": STRING}},
        },
    )
    sub = {"status": {}, "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}}
    return [
        version("v1", custom_spec("size"), True, status, subresources=sub),
        version("v2", custom_spec(second), False, status, subresources=sub),
    ]


CUSTOM = under(
    "spec",
    {
        "size": [1, 2],
        "replicas": [0, 3],
        "fixed": ["p", "q"],
        "maybe": [None, "m"],
        "nested": [{}, {"a": "1"}, {"b": 0}],
        "plain": [{}, {"a": "1"}, {"b": "1"}],
        "open": [
            {},
            {"k": None},
            {"k": {"l": [1, {"m": 2}]}},
            {"k": []},
            {"k": "s", "big": 9007199254740993},
            {"k": {}},
        ],
        "ratio": [1, 1.0, 0.5],
        "soft": [None, {}, {"a": "1"}],
        "whole": [{"a": "1"}, {"b": "1"}, {}],
        "table": [{"p": {"v": 1}}, {"q": {}}, {"p": None}, {}],
        "port": [80, "http"],
        "tags": [["a"], ["c", "b"], ["b", "a"], []],
        "order": [["a"], ["b", "a"], []],
        "ports": [
            [{"port": 1}],
            [{"port": 1, "proto": "UDP"}, {"port": 2, "note": "n"}],
            [{"port": 2}, {"port": 1, "note": "o"}],
            [],
        ],
        "inner": [
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "i", "labels": {"l": "1"}}},
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"creationTimestamp": None}, "data": {"k": "v"}},
        ],
    },
)
CUSTOM_STATUS: Choices = {
    "status.replicas": [0, 2],
    "status.phase": ["Done"],
    "status.conditions": conditions("Ready", "Other"),
}
KINDS = {
    "ConfigMap": Kind(
        ["v1"],
        "configmaps",
        {},
        {
            "data": [{"k": "1"}, {"k": "2", "l": ""}, {}],
            "binaryData": [{"b": "AA=="}, {"k": "AA=="}],
            "immutable": [False, False, True],
        },
    ),
    "Secret": Kind(
        ["v1"],
        "secrets",
        {},
        {"data": [{"k": "MQ=="}, {"l": ""}, {}], "stringData": [{"k": "2"}, {"m": "3"}], "type": ["Opaque"]},
    ),
    "ServiceAccount": Kind(
        ["v1"],
        "serviceaccounts",
        {},
        {
            "secrets": [[{"name": "a"}], [{"name": "b", "namespace": "n"}], []],
            "imagePullSecrets": [[{"name": "a"}], []],
            "automountServiceAccountToken": [True, False],
        },
    ),
    "Service": Kind(
        ["v1"],
        "services",
        {"spec": {"ports": [{"name": "a", "port": 80}]}},
        under(
            "spec",
            {
                "type": ["ClusterIP", "NodePort", "LoadBalancer", "LoadBalancer", "ExternalName"],
                "externalName": ["db.example.com"],
                "clusterIP": ["", "", "None"],
                "ports": [
                    [{"name": "a", "port": 80, "targetPort": "web"}],
                    [{"name": "a", "port": 81}],
                    [{"name": "a", "port": 80}, {"name": "b", "port": 80, "protocol": "UDP"}],
                    [{"name": "c", "port": 443}],
                ],
                "selector": [{"a": "1"}, {"b": "1"}, {}],
                "externalTrafficPolicy": ["Local", "Cluster"],
                "sessionAffinity": ["ClientIP", "None"],
                "internalTrafficPolicy": ["Local"],
                "allocateLoadBalancerNodePorts": [False, True],
                "ipFamilyPolicy": ["PreferDualStack", "SingleStack"],
            },
        ),
        {"status.loadBalancer": [{}, {"ingress": [{"ip": "192.0.2.1"}]}], "status.conditions": conditions("Ready")},
    ),
    "Deployment": Kind(
        ["apps/v1"],
        "deployments",
        WORKLOAD,
        {
            **TEMPLATE,
            **REPLICAS,
            "spec.paused": [True, False],
            "spec.strategy": [
                {},
                {"type": "Recreate"},
                {"type": "Recreate", "rollingUpdate": None},
                {"rollingUpdate": {"maxSurge": 2}},
            ],
        },
        COUNTS,
        True,
    ),
    "StatefulSet": Kind(
        ["apps/v1"],
        "statefulsets",
        WORKLOAD,
        {
            **TEMPLATE,
            **REPLICAS,
            "spec.volumeClaimTemplates": [[{"metadata": {"name": "d"}, "spec": CLAIM}], []],
            "spec.updateStrategy": [
                {},
                {"type": "OnDelete"},
                {"type": "RollingUpdate"},
                {"rollingUpdate": {"partition": 1}},
            ],
            "spec.persistentVolumeClaimRetentionPolicy": [{"whenDeleted": "Delete"}, {}],
        },
        COUNTS,
        True,
    ),
    "DaemonSet": Kind(
        ["apps/v1"],
        "daemonsets",
        WORKLOAD,
        {**TEMPLATE, "spec.updateStrategy": [{}, {"type": "OnDelete"}], "spec.minReadySeconds": [0, 5]},
        {"status.numberReady": [0, 1], "status.conditions": conditions("Other")},
    ),
    "ReplicationController": Kind(
        ["v1"],
        "replicationcontrollers",
        {"spec": {"template": LABELLED}},
        {**TEMPLATE, **REPLICAS, "spec.selector": [{"app": "x"}, {}]},
        COUNTS,
        True,
    ),
    "Job": Kind(
        ["batch/v1"],
        "jobs",
        {"spec": JOB},
        under(
            "spec",
            {
                "suspend": [True, True, False],
                "parallelism": [0, 2],
                "completions": [2],
                "completionMode": ["Indexed"],
                "backoffLimit": [0, 3],
                "ttlSecondsAfterFinished": [0, 9],
                "template.spec.nodeSelector": [{"z": "1"}, {}],
                "template.metadata.labels": [{"l": "1"}],
            },
        ),
        {
            "status.active": [0, 1],
            "status.succeeded": [1, 2],
            "status.startTime": [TIME],
            "status.conditions": conditions("Suspended", "FailureTarget"),
        },
    ),
    "CronJob": Kind(
        ["batch/v1"],
        "cronjobs",
        {"spec": {"schedule": "@daily", "jobTemplate": {"spec": JOB}}},
        {
            **under("spec.jobTemplate.spec.template.spec", POD),
            "spec.suspend": [True, False],
            "spec.jobTemplate.metadata": [{}, {"creationTimestamp": None}],
        },
        {"status.lastScheduleTime": [TIME], "status.active": [[{"name": "j"}], []]},
    ),
    "Pod": Kind(
        ["v1"],
        "pods",
        {"spec": {"containers": [box()], "automountServiceAccountToken": False}},
        under(
            "spec",
            {
                "containers": POD["containers"][:2],
                "nodeName": ["n"],
                "activeDeadlineSeconds": [50, 20],
                "schedulingGates": [[{"name": "g"}], []],
                "tolerations": [[{"operator": "Exists"}]],
                "terminationGracePeriodSeconds": [600],
            },
        ),
        {
            "status.phase": ["Running", "Succeeded"],
            "status.podIP": ["192.0.2.1", "192.0.2.2"],
            "status.podIPs": [[{"ip": "192.0.2.2"}], []],
            "status.conditions": conditions("Ready", "Other"),
        },
    ),
    "PersistentVolumeClaim": Kind(
        ["v1"],
        "persistentvolumeclaims",
        {"spec": CLAIM},
        {
            "spec.resources.requests.storage": ["1024Mi", "2Gi"],
            "spec.volumeName": ["v"],
            "spec.storageClassName": ["", "s"],
            "spec.dataSource": [{"kind": "PersistentVolumeClaim", "name": "o"}],
        },
        {
            "status.phase": ["Bound"],
            "status.capacity": [{"storage": "1Gi"}],
            "status.conditions": conditions("Resizing"),
        },
    ),
    "HorizontalPodAutoscaler": Kind(
        ["autoscaling/v2", "autoscaling/v1"],
        "horizontalpodautoscalers",
        {"spec": {"maxReplicas": 5, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "d"}}},
        under(
            "spec",
            {
                "minReplicas": [1, 2],
                "targetCPUUtilizationPercentage": [50, 60],
                "behavior": [{}, {"scaleDown": {"stabilizationWindowSeconds": 9}}],
                "metrics": [
                    [
                        {
                            "type": "Resource",
                            "resource": {"name": n, "target": {"type": "Utilization", "averageUtilization": 70}},
                        }
                    ]
                    for n in ("cpu", "memory")
                ]
                + [[]],
            },
        ),
        {
            "status.desiredReplicas": [1, 2],
            "status.currentReplicas": [1],
            "status.conditions": conditions("AbleToScale"),
        },
    ),
    "PodDisruptionBudget": Kind(
        ["policy/v1"],
        "poddisruptionbudgets",
        {},
        under(
            "spec",
            {
                "minAvailable": [1, "50%"],
                "maxUnavailable": [0],
                "selector": [{}, {"matchLabels": {"a": "1"}}, {"matchLabels": {"b": "1"}}],
            },
        ),
        {"status.disruptionsAllowed": [0, 1], "status.conditions": conditions("DisruptionAllowed")},
    ),
    "NetworkPolicy": Kind(
        ["networking.k8s.io/v1"],
        "networkpolicies",
        {},
        under(
            "spec",
            {
                "podSelector": [{}, {"matchLabels": {"a": "1"}}],
                "ingress": [[], [{}], [{"from": []}], [{"from": [{"namespaceSelector": {}}]}]],
                "egress": [[], [{}], [{"ports": [{"port": 53}]}]],
                "policyTypes": [[], ["Egress"], ["Ingress", "Egress"]],
            },
        ),
    ),
    "Role": Kind(
        ["rbac.authorization.k8s.io/v1"],
        "roles",
        {},
        {
            "rules": [
                [],
                [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}],
                [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "resourceNames": []}],
            ]
        },
    ),
    "RoleBinding": Kind(
        ["rbac.authorization.k8s.io/v1"],
        "rolebindings",
        {"roleRef": {"kind": "Role", "name": "r"}},
        {
            "subjects": [
                [],
                [{"kind": "User", "name": "u"}],
                [{"kind": "ServiceAccount", "name": "s", "apiGroup": ""}],
            ],
            "roleRef.apiGroup": ["rbac.authorization.k8s.io"],
        },
    ),
    "ResourceQuota": Kind(
        ["v1"],
        "resourcequotas",
        {},
        {
            "spec.hard": [
                {"count/things.example.org": "1"},
                {"count/things.example.org": "2000m", "count/others.example.org": 3},
                {},
            ]
        },
        {"status.used": [{"count/things.example.org": "0"}, {}]},
    ),
    "Namespace": Kind(
        ["v1"],
        "namespaces",
        {},
        {"spec.finalizers": [[], ["example.com/n"]], "spec": [{}]},
        {"status.phase": ["Active", "Terminating"], "status.conditions": conditions("Other")},
        False,
        False,
    ),
    "Node": Kind(
        ["v1"],
        "nodes",
        {},
        under(
            "spec",
            {
                "unschedulable": [True, False],
                "taints": [[], [{"key": "k", "effect": "NoSchedule"}]],
                "podCIDR": ["192.0.2.0/24"],
                "podCIDRs": [["192.0.2.0/24"]],
                "providerID": ["p"],
            },
        ),
        {
            "status.capacity": [{"cpu": "2"}, {"cpu": "4", "pods": "9"}],
            "status.addresses": [
                [{"type": "InternalIP", "address": a} for a in group]
                for group in (["192.0.2.1"], ["192.0.2.2", "192.0.2.1"])
            ],
            "status.conditions": conditions("Ready"),
        },
        False,
        False,
    ),
    "Widget": Kind([f"{GROUP}/v1", f"{GROUP}/v2"], "widgets", {}, CUSTOM, CUSTOM_STATUS, True),
    "Gadget": Kind([f"{GROUP}/v1", f"{GROUP}/v2"], "gadgets", {}, CUSTOM, CUSTOM_STATUS, True),
}
WEIGHTS = {"Widget": 4, "Gadget": 4, "Deployment": 3, "Service": 3, "HorizontalPodAutoscaler": 2, "Pod": 2}
