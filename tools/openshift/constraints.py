"""Suites for SecurityContextConstraints, and for Pod Security beside them."""

from typing import Any

from openshift.suite import Dice, Step, Suite, grant, pod, pods_in, post, project, try_patch, try_post, user

GROUP = "security.openshift.io"
CONSTRAINTS = f"/apis/{GROUP}/v1/securitycontextconstraints"
STOCK = [[], ["anyuid"], ["nonroot-v2"], ["hostnetwork-v2"], ["hostaccess"], ["privileged"]]
CUSTOM_COUNT, STORED_PODS = 40, 30
IDS = [0, 1001, 2000, 65534, 1000650000, 1000660000]
SECCOMP = [{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "a.json"}]
SELINUX = [{"level": "s0:c26,c5"}, {"level": "s0:c1,c2"}, {"type": "spc_t"}, {"user": "u", "role": "r"}]
COMMON: dict[str, list[Any]] = {
    "runAsUser": IDS,
    "runAsNonRoot": [True, False],
    "seccompProfile": SECCOMP,
    "seLinuxOptions": SELINUX,
}
POD: dict[str, list[Any]] = {
    **COMMON,
    "fsGroup": IDS,
    "supplementalGroups": [[0], [1500], [5, 1000650000]],
    "sysctls": [[{"name": name, "value": "1"}] for name in ("net.ipv4.tcp_syncookies", "kernel.msgmax")],
}
CONTAINER: dict[str, list[Any]] = {
    **COMMON,
    "privileged": [True, False],
    "allowPrivilegeEscalation": [True, False],
    "readOnlyRootFilesystem": [True, False],
    "capabilities": [{"drop": ["ALL"]}, {"add": ["NET_BIND_SERVICE"]}, {"add": ["NET_ADMIN"], "drop": ["KILL"]}],
}
VOLUMES: list[dict[str, Any]] = [
    {"emptyDir": {}},
    {"hostPath": {"path": "/var"}},
    {"secret": {"secretName": "s"}},
    {"flexVolume": {"driver": "a/b"}},
    {"nfs": {"server": "nfs.example", "path": "/"}},
]
SPEC: dict[str, list[Any]] = {
    "hostNetwork": [True],
    "hostPID": [True],
    "hostIPC": [True],
    "hostUsers": [False, True],
    "volumes": [[{"name": "v", **volume}] for volume in VOLUMES],
    "automountServiceAccountToken": [False],
}
GROUP_STRATEGIES = [
    {"type": "RunAsAny"},
    {"type": "MustRunAs"},
    {"type": "MustRunAs", "ranges": [{"min": 1000, "max": 2000}]},
]
SWITCHES = [
    "allowHostDirVolumePlugin",
    "allowHostIPC",
    "allowHostNetwork",
    "allowHostPID",
    "allowHostPorts",
    "allowPrivilegedContainer",
    "readOnlyRootFilesystem",
]
VALID: dict[str, list[Any]] = {
    "runAsUser": [
        {"type": "RunAsAny"},
        {"type": "MustRunAsNonRoot"},
        {"type": "MustRunAs", "uid": 1001},
        {"type": "MustRunAsRange"},
        {"type": "MustRunAsRange", "uidRangeMin": 1000, "uidRangeMax": 2000},
    ],
    "seLinuxContext": [
        {"type": "RunAsAny"},
        {"type": "MustRunAs"},
        {"type": "MustRunAs", "seLinuxOptions": {"type": "spc_t", "level": "s0:c1,c2"}},
    ],
    "fsGroup": GROUP_STRATEGIES,
    "supplementalGroups": GROUP_STRATEGIES,
    "priority": [None, 0, 5],
    "allowPrivilegeEscalation": [None, True, False],
    "defaultAllowPrivilegeEscalation": [None, False],
    "allowedCapabilities": [None, ["NET_BIND_SERVICE"], ["NET_ADMIN"]],
    "defaultAddCapabilities": [None, None, ["CHOWN"]],
    "requiredDropCapabilities": [None, ["ALL"], ["KILL", "MKNOD"]],
    "volumes": [None, ["*"], ["none"], ["emptyDir", "secret"], ["flexVolume", "projected", "nfs"]],
    "seccompProfiles": [None, ["*"], ["runtime/default"], ["localhost/a.json", "unconfined"], ["docker/default", "*"]],
    "allowedUnsafeSysctls": [None, None, ["kernel.msg*"]],
    "forbiddenSysctls": [None, None, ["net.*"]],
    "userNamespaceLevel": ["AllowHostLevel"] * 5 + ["RequirePodLevel"],
}
DOUBTFUL: dict[str, list[Any]] = {
    "runAsUser": [
        {},
        {"type": "Other"},
        {"type": "MustRunAs", "uid": -1},
        {"type": "MustRunAsRange", "uidRangeMin": 5},
    ],
    "seLinuxContext": [{}, {"type": "Other"}],
    "fsGroup": [{}, {"type": "Other"}, {"type": "MustRunAs", "ranges": [{"min": 5, "max": 1}]}],
    "supplementalGroups": [{"type": "MustRunAs", "ranges": [{"min": -1, "max": -1}]}, None],
    "priority": [-1],
    "defaultAllowPrivilegeEscalation": [True],
    "allowedCapabilities": [["*"], ["KILL"]],
    "defaultAddCapabilities": [["KILL"]],
    "volumes": [[], ["none", "secret"], ["hostPath"], ["other"], ["*", "hostPath"]],
    "allowedFlexVolumes": [[{"driver": "a/b"}], [{"driver": ""}]],
    "users": [["a"], None],
    "allowedUnsafeSysctls": [["*"], [""], ["a..b"], ["net.core.a"]],
    "forbiddenSysctls": [["*"], ["kernel.msgmax"], ["A B"]],
}


def constraint(dice: Dice, name: str, doubt: float = 0) -> dict[str, Any]:
    fields = {**dice.some(VALID, 1), **{name: dice.random() < 0.35 for name in SWITCHES}, **dice.some(DOUBTFUL, doubt)}
    return {"apiVersion": f"{GROUP}/v1", "kind": "SecurityContextConstraints", "metadata": {"name": name}, **fields}


def container(dice: Dice, name: str, chance: float) -> dict[str, Any]:
    return {"name": name, "image": "a:1", "securityContext": dice.some(CONTAINER, chance)}


def some_pod(dice: Dice, chance: float, name: str = "a") -> dict[str, Any]:
    containers = [container(dice, "a", chance)]
    return pod(name, containers=containers, securityContext=dice.some(POD, chance), **dice.some(SPEC, chance))


def allow(namespace: str, subject: dict[str, str], names: list[str]) -> list[Step]:
    rule = {"apiGroups": [GROUP], "resources": ["securitycontextconstraints"], "verbs": ["use"], "resourceNames": names}
    return grant(namespace, f"scc-{subject['name']}", subject, [rule]) if names else []


def with_stock_grants(prefix: str) -> list[Step]:
    steps: list[Step] = []
    for number, names in enumerate(STOCK):
        steps += project(f"{prefix}-{number}")
        steps += allow(f"{prefix}-{number}", {"kind": "ServiceAccount", "name": "default"}, names)
    return steps


def template(dice: Dice) -> Step:
    made = {"metadata": {"labels": {"a": "b"}}, "spec": some_pod(dice, 0.07)["spec"]}
    body = {"metadata": {"name": "a"}, "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": made}}
    return try_post(f"/apis/apps/v1/namespaces/templates-{dice.randrange(len(STOCK))}/deployments", body, "alice")


def stored_pods(dice: Dice) -> list[Step]:
    """A user for each stock grant, and pods that the last of them has made. The real server refuses some."""
    steps = project("stored")
    for number, names in enumerate(STOCK):
        steps += allow("stored", user(f"user-{number}"), names)
    makers = [f"user-{dice.choice([0, 1, 5, 5])}" for _ in range(STORED_PODS)]
    for number, maker in enumerate(makers):
        made = some_pod(dice, 0.06, f"p{number}")
        made["spec"] |= dice.some({"schedulingGates": [[{"name": "a.test/b"}]]}, 0.5)
        steps.append(post(pods_in("stored"), made, maker))
    return steps


def stored_pod_and_user(dice: Dice) -> tuple[str, str]:
    return f"{pods_in('stored')}/p{dice.randrange(STORED_PODS)}", f"user-{dice.randrange(len(STOCK))}"


def update(dice: Dice) -> Step:
    path, who = stored_pod_and_user(dice)
    patch = dice.choice(
        [
            {"metadata": {"labels": {"a": "b"}}},
            {"metadata": {"finalizers": ["a.test/b"]}},
            {"metadata": {"annotations": {"k8s.ovn.org/pod-networks": "{}"}}},
            {"metadata": {"annotations": {"a": "b"}}},
            {"metadata": {"annotations": {"openshift.io/required-scc": "anyuid"}}},
            {"metadata": {"annotations": {"openshift.io/scc": "privileged"}}},
            {"spec": {"activeDeadlineSeconds": 5}},
            {"spec": {"schedulingGates": None}},
            [{"op": "replace", "path": "/spec/containers/0/image", "value": "a:2"}],
        ]
    )
    return try_patch(path, patch, who, "metadata.annotations", "spec")


def ephemeral_container(dice: Dice) -> Step:
    path, who = stored_pod_and_user(dice)
    patch = {"spec": {"ephemeralContainers": [container(dice, "debug", 0.12)]}}
    return try_patch(f"{path}/ephemeralcontainers", patch, who, "metadata.annotations", "spec")


def connection(dice: Dice) -> Step:
    """No pod has a node, so one that is admitted ends there."""
    path, who = stored_pod_and_user(dice)
    return {"request": f"POST {path}/{dice.choice(['exec', 'attach'])}?stdout=true", "as": who}


def custom_constraints(dice: Dice) -> list[Step]:
    steps = project("custom")
    for number in range(CUSTOM_COUNT):
        steps.append(post(CONSTRAINTS, constraint(dice, f"custom-{number}")))
        others = [f"custom-{dice.randrange(CUSTOM_COUNT)}" for _ in range(number % 3)]
        steps += allow("custom", user(f"user-{number}"), [f"custom-{number}", *others])
    return steps


def pod_under_custom(dice: Dice) -> Step:
    number, made = dice.randrange(CUSTOM_COUNT), some_pod(dice, 0.08)
    if dice.random() < 0.7:
        made["metadata"]["annotations"] = {"openshift.io/required-scc": f"custom-{number}"}
    return try_post(pods_in("custom"), made, f"user-{number}", "metadata.annotations", "spec")


def new_constraint(dice: Dice) -> Step:
    return try_post(CONSTRAINTS, constraint(dice, "a", 0.08), "", *VALID, *SWITCHES, "users", "groups")


# The custom constraints come last, since every later refusal would list them.
SUITES = [
    Suite("PodSecurity on templates", template, lambda _: with_stock_grants("templates")),
    Suite("SCC on updates", update, stored_pods),
    Suite("SCC on ephemeral containers", ephemeral_container),
    Suite("SCCExecRestrictions", connection),
    Suite("SCC validation and defaults", new_constraint),
    Suite("SCC with custom constraints", pod_under_custom, custom_constraints),
]
