"""Suites for routes, ingresses, external addresses and endpoints."""

from typing import Any

from openshift.suite import RBAC, Dice, Step, Suite, grant, post, project, try_patch, try_post, user

ROUTES = "/apis/route.openshift.io/v1/namespaces/routes/routes"
INGRESSES = "/apis/networking.k8s.io/v1/namespaces/routes/ingresses"
SERVICES = "/api/v1/namespaces/network/services"
ENDPOINTS = "/api/v1/namespaces/network/endpoints"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/network/endpointslices"
ADDRESSES = ["192.0.2.1", "192.0.2.9", "192.0.2.200", "198.51.100.1", "10.96.0.9", "10.128.0.1", "10.200.0.1"]
HOSTS = ["a.example", "b.example", "A_b.example", "a" * 64 + ".example", "*.example", ""]
HEADER = {"name": "X-A", "action": {"type": "Set", "set": {"value": "a"}}}
ROUTE: dict[str, list[Any]] = {
    "host": HOSTS,
    "subdomain": ["a", "a.b", "A_"],
    "path": ["/a", "a", "/a#b"],
    "wildcardPolicy": ["None", "Subdomain", "All"],
    "port": [{"targetPort": 80}, {"targetPort": "web"}, {"targetPort": 0}, {}],
    "to": [
        {"name": "a", "weight": 0},
        {"kind": "Pod", "name": "a"},
        {"kind": "Service", "name": "a", "weight": 300},
        {"name": ""},
    ],
    "alternateBackends": [[{"kind": "Service", "name": name} for name in names] for names in ("b", "bcde")],
    # With one list alone, the CRD that stands in for the kind refuses every route.
    "httpHeaders": [
        {"actions": {"request": [it], "response": [HEADER]}}
        for it in (HEADER, {**HEADER, "name": "Cookie"}, {**HEADER, "action": {"type": "Set"}})
    ],
}
TLS: dict[str, list[Any]] = {
    "insecureEdgeTerminationPolicy": ["None", "Allow", "Redirect", "Other"],
    "certificate": ["a"],
    "key": ["b"],
    "destinationCACertificate": ["c"],
}


def route_spec(dice: Dice) -> dict[str, Any]:
    tls = {"termination": dice.choice(["edge", "passthrough", "reencrypt"]), **dice.some(TLS, 0.2)}
    return {**dice.some(ROUTE, 0.12), **dice.some({"host": HOSTS[:2], "tls": [tls]}, 0.4)}


def route(name: str, spec: dict[str, Any]) -> dict[str, Any]:
    spec = {"to": {"kind": "Service", "name": "a"}, **spec}
    return {"apiVersion": "route.openshift.io/v1", "kind": "Route", "metadata": {"name": name}, "spec": spec}


def ingress(name: str, hosts: list[str]) -> dict[str, Any]:
    backend = {"service": {"name": "a", "port": {"number": 80}}}
    return {"metadata": {"name": name}, "spec": {"defaultBackend": backend, "rules": [{"host": it} for it in hosts]}}


def routes(_: Dice) -> list[Step]:
    steps = project("routes")
    for name, verbs in (("creator", ["create"]), ("changer", ["create", "update"])):
        rule = {"apiGroups": ["route.openshift.io"], "resources": ["routes/custom-host"], "verbs": verbs}
        steps += grant("routes", name, user(name), [rule])
    secure = {"host": "a.example", "tls": {"termination": "edge", "certificate": "x", "key": "y"}}
    stored: dict[str, Any] = {"generated": {}, "named": {"host": "a.example"}, "secure": secure}
    stored["sub"] = {"subdomain": "a"}
    steps += [post(ROUTES, route(name, spec)) for name, spec in stored.items()]
    return [*steps, post(INGRESSES, ingress("named", ["a.example"]))]


def someone(dice: Dice) -> str:
    return dice.choice(["alice", "creator", "changer"])


def route_case(dice: Dice) -> Step:
    kept = (someone(dice), "spec", "metadata.annotations")
    if dice.random() < 0.6:
        return try_post(ROUTES, route(dice.choice(["a", "a.b"]), route_spec(dice)), *kept)
    return try_patch(
        f"{ROUTES}/{dice.choice(['generated', 'named', 'secure', 'sub'])}", {"spec": route_spec(dice)}, *kept
    )


def ingress_case(dice: Dice) -> Step:
    made = ingress("a", dice.few(["a.example", "b.example", ""], 2))
    if dice.random() < 0.5:
        return try_post(INGRESSES, made, someone(dice))
    return try_patch(f"{INGRESSES}/named", {"spec": made["spec"]}, someone(dice))


def service(name: str, addresses: list[str]) -> dict[str, Any]:
    return {"metadata": {"name": name}, "spec": {"ports": [{"port": 80}], "externalIPs": addresses}}


def endpoints(name: str, ready: list[str], others: list[str], port: dict[str, Any]) -> dict[str, Any]:
    subset = {
        "addresses": [{"ip": it} for it in ready],
        "notReadyAddresses": [{"ip": it} for it in others],
        "ports": [port],
    }
    # As Go's clients do. To the real server, an empty list in place of none is a change.
    return {"metadata": {"name": name}, "subsets": [{key: it for key, it in subset.items() if it}]}


def endpoint_slice(name: str, addresses: list[str], port: dict[str, Any]) -> dict[str, Any]:
    members = [{"addresses": [it]} for it in addresses]
    return {"metadata": {"name": name}, "addressType": "IPv4", "endpoints": members, "ports": [port]}


def network(_: Dice) -> list[Step]:
    rules = [
        {"apiGroups": ["network.openshift.io"], "resources": ["service/externalips"], "verbs": ["create"]},
        {
            "apiGroups": ["", "discovery.k8s.io"],
            "resources": ["endpoints/restricted", "endpointslices/restricted"],
            "verbs": ["create"],
        },
    ]
    role = {"kind": "ClusterRole", "name": "network"}
    binding = {"metadata": {"name": "network"}, "roleRef": role, "subjects": [user("operator")]}
    return [
        *project("network"),
        *grant("network", "trusted", user("trusted"), rules),
        post(f"/apis/{RBAC}/v1/clusterroles", {"metadata": {"name": "network"}, "rules": rules}),
        post(f"/apis/{RBAC}/v1/clusterrolebindings", binding),
        post(SERVICES, service("old", [ADDRESSES[3]])),
        post(ENDPOINTS, endpoints("old", ["10.96.0.9"], [], {"port": 80})),
        post(SLICES, endpoint_slice("old", ["10.96.0.9"], {"port": 80})),
    ]


def external_address(dice: Dice) -> Step:
    who, made = dice.mostly("alice", "trusted", "operator"), service("a", dice.few(ADDRESSES[:4], 2))
    if dice.random() < 0.6:
        return try_post(SERVICES, made, who)
    return try_patch(f"{SERVICES}/old", dice.mostly({"spec": made["spec"]}, {"metadata": {"labels": {"a": "b"}}}), who)


def endpoint(dice: Dice) -> Step:
    who, addresses = dice.mostly("alice", "trusted", "operator"), dice.few(ADDRESSES, 2, 1)
    port = {"port": dice.mostly(80, 22623, 22624), "protocol": dice.mostly("TCP", "UDP")}
    path, made = dice.choice(
        [
            (ENDPOINTS, endpoints("a", addresses[:1], addresses[1:], port)),
            (SLICES, endpoint_slice("a", addresses, port)),
        ]
    )
    if dice.random() < 0.6:
        return try_post(path, made, who)
    return try_patch(f"{path}/old", dice.mostly({**made, "metadata": {}}, {"metadata": {"labels": {"a": "b"}}}), who)


SUITES = [Suite("Routes and their hosts", route_case, routes, compares_messages=False)]
CONFIGURED_SUITES = [
    Suite("IngressAdmission", ingress_case, routes),
    Suite("ExternalIPRanger", external_address, network),
    Suite("RestrictedEndpointsAdmission", endpoint),
]
