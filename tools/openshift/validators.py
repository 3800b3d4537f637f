"""Suites for the validators of the config kinds, of cluster quotas and of binding restrictions."""

from collections.abc import Callable
from typing import Any

from openshift.suite import Dice, Step, Suite, post, project, try_patch, try_post

CONFIG = "/apis/config.openshift.io/v1"
INTERNAL = "https://api-int.example:6443"
REDIRECT = "https://a.example/authorize?${query}"
Spec = Callable[[Dice], dict[str, Any]]


def named(dice: Dice) -> dict[str, str]:
    return {"name": dice.mostly("a", "", "A_b", "a" * 254)}


def url(dice: Dice) -> str:
    return str(dice.mostly("https://a.example/b", "", "http://a.example", "a b", "https://a.example/?b#c"))


def api_server(dice: Dice) -> dict[str, Any]:
    ciphers = dice.few(["ECDHE-RSA-AES128-GCM-SHA256", "AES128-SHA", "TLS_AES_128_GCM_SHA256", "other"], 2)
    custom = {"ciphers": ciphers, "minTLSVersion": dice.choice(["VersionTLS11", "VersionTLS12", "VersionTLS13"])}
    kind = dice.choice(["Old", "Intermediate", "Modern", "Custom", "Custom"])
    profile = {"type": kind, kind.lower(): custom if kind == "Custom" else {}}
    names = dice.few(["a.example", "api-int.example", INTERNAL, "*.example", "https://api-int.*"], 2)
    return dice.some(
        {
            "additionalCORSAllowedOrigins": [["//a\\.example(:|$)"], ["("]],
            "clientCA": [named(dice)],
            "tlsSecurityProfile": [profile, profile, {"type": kind}, {"old": {}}, {}],
            "encryption": [{"type": "aescbc"}, {"type": "a"}],
            "servingCerts": [{"namedCertificates": [{"names": names, "servingCertificate": named(dice)}]}],
            "audit": [
                {"profile": "None"},
                {"profile": "Some"},
                {"customRules": [{"group": "a", "profile": "Default"}]},
            ],
        },
        0.3,
    )


def authentication(dice: Dice) -> dict[str, Any]:
    return dice.some(
        {
            "type": ["", "None", "IntegratedOAuth", "OIDC", "Other"],
            "oauthMetadata": [named(dice)],
            "serviceAccountIssuer": ["a"],
            "webhookTokenAuthenticator": [{"kubeConfig": named(dice)}],
            "webhookTokenAuthenticators": [[{"kubeConfig": named(dice)}]],
        },
        0.4,
    )


def provider(dice: Dice) -> dict[str, Any]:
    client = {"clientID": dice.mostly("a", ""), "clientSecret": named(dice)}
    kind, field, settings = dice.choice(
        [
            ("HTPasswd", "htpasswd", {"fileData": named(dice)}),
            (
                "BasicAuth",
                "basicAuth",
                {"url": url(dice), **dice.some({"tlsClientCert": [named(dice)], "ca": [named(dice)]}, 0.2)},
            ),
            (
                "GitHub",
                "github",
                {
                    **client,
                    **dice.some(
                        {"organizations": [["a"], [""]], "teams": [["a/b"], ["a"]], "hostname": ["a.example"]}, 0.5
                    ),
                },
            ),
            ("GitLab", "gitlab", {**client, "url": url(dice)}),
            ("Google", "google", {**client, **dice.some({"hostedDomain": ["a.example"]}, 0.7)}),
            ("Keystone", "keystone", {"url": url(dice), "domainName": dice.mostly("a", "")}),
            (
                "LDAP",
                "ldap",
                {
                    "url": dice.mostly("ldap://a.example/b", "", "https://a.example", "ldaps://a.example"),
                    "attributes": {"id": dice.mostly(["dn"], [])},
                    **dice.some(
                        {"insecure": [True], "bindDN": ["a"], "bindPassword": [named(dice)], "ca": [named(dice)]}, 0.25
                    ),
                },
            ),
            (
                "OpenID",
                "openID",
                {**client, "issuer": url(dice), **dice.some({"claims": [{"email": ["a"]}, {"name": [""]}]}, 0.3)},
            ),
            (
                "RequestHeader",
                "requestHeader",
                {
                    "ca": named(dice),
                    "headers": dice.mostly(["X-User"], []),
                    **dice.some({"challengeURL": [url(dice), REDIRECT], "loginURL": [url(dice), REDIRECT]}, 0.6),
                },
            ),
        ]
    )
    method = dice.some({"mappingMethod": ["add", "claim", "lookup", "generate"]}, 0.3)
    return {
        "name": dice.mostly(kind, "", "a:b", "a/b"),
        "type": dice.mostly(kind, kind, "Other"),
        field: settings,
        **method,
    }


def oauth(dice: Dice) -> dict[str, Any]:
    tokens = dice.some(
        {"accessTokenMaxAgeSeconds": [-1, 0, 60], "accessTokenInactivityTimeout": ["1m", "5m", "1h"]}, 0.5
    )
    others = dice.some({"tokenConfig": [tokens], "templates": [{"login": named(dice)}]}, 0.2)
    return {"identityProviders": [provider(dice) for _ in range(dice.mostly(1, 0, 2))], **others}


def choosing(chance: float, **choices: list[Any]) -> Spec:
    return lambda dice: dice.some(choices, chance)


KINDS: dict[str, tuple[str, Spec]] = {
    "APIServer": ("apiservers", api_server),
    "Authentication": ("authentications", authentication),
    "Console": (
        "consoles",
        choosing(0.7, authentication=[{"logoutRedirect": it} for it in ("", "https://a.example", "a b")]),
    ),
    "FeatureGate": (
        "featuregates",
        choosing(
            0.6,
            featureSet=["", "TechPreviewNoUpgrade", "CustomNoUpgrade", "Other"],
            customNoUpgrade=[{"enabled": ["A"]}, {"disabled": ["a b"]}],
        ),
    ),
    "Image": (
        "images",
        choosing(
            0.5,
            externalRegistryHostnames=[["a.example"]],
            additionalTrustedCA=[{"name": "a"}, {}],
            registrySources=[
                {"allowedRegistries": ["a"]},
                {"allowedRegistries": ["a"], "blockedRegistries": ["b"]},
                {"containerRuntimeSearchRegistries": []},
            ],
        ),
    ),
    "Network": (
        "networks",
        choosing(
            0.7,
            serviceNodePortRange=["30000-32767", "20000-40000", "31000-32767", "30000-31000", "5-1", "a", "1-70000"],
            networkType=["A"],
        ),
    ),
    "OAuth": ("oauths", oauth),
    "Project": (
        "projects",
        choosing(
            0.6,
            projectRequestMessage=["a", "a" * 5000],
            projectRequestTemplate=[{"name": it} for it in ("a", "", "A_b")],
        ),
    ),
    "Scheduler": (
        "schedulers",
        choosing(
            0.4,
            defaultNodeSelector=["a=b", "a"],
            policy=[{"name": it} for it in ("a", "", "A_b")],
            profile=["", "NoScoring", "Other"],
        ),
    ),
}


def config(kind: str, name: str, spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def config_suite(kind: str) -> Suite:
    plural, spec = KINDS[kind]

    def set_up(_: Dice) -> list[Step]:
        status = {
            "request": f"PATCH {CONFIG}/infrastructures/cluster/status",
            "body": {"status": {"apiServerInternalURI": INTERNAL}},
        }
        infrastructure = [post(f"{CONFIG}/infrastructures", config("Infrastructure", "cluster", {})), status]
        return [post(f"{CONFIG}/{plural}", config(kind, "cluster", {})), *infrastructure * (kind == "APIServer")]

    def case(dice: Dice) -> Step:
        if dice.random() < 0.1:
            return try_post(f"{CONFIG}/{plural}", config(kind, "other", spec(dice)))
        return try_patch(
            f"{CONFIG}/{plural}/cluster", [{"op": "add", "path": "/spec", "value": spec(dice)}], "", "spec"
        )

    return Suite(f"Validate{kind}", case, set_up, compares_messages=False)


def deletion(dice: Dice) -> Step:
    plural = dice.choice([*(plural for plural, _ in KINDS.values()), "infrastructures"])
    return {"request": f"DELETE {CONFIG}/{plural}/{dice.mostly('cluster', 'other')}?dryRun=All"}


def cluster_quota(dice: Dice) -> Step:
    selector = dice.some(
        {
            "labels": [
                {"matchLabels": {"a": "b"}},
                {},
                {"matchLabels": {"a b": "c"}},
                {"matchExpressions": [{"key": "a", "operator": "In"}]},
            ],
            "annotations": [{"a": "b"}, {}, {"a b": "c"}],
        },
        0.7,
    )
    hard = dice.some({"pods": ["1", "1", "-1", "0.5"], "cpu": ["1"], "other": ["1"], "count/a.b": ["2"]}, 0.3)
    quota = {"hard": hard, **dice.some({"scopes": [["BestEffort"], ["Other"], ["Terminating", "NotTerminating"]]}, 0.2)}
    body = {"apiVersion": "quota.openshift.io/v1", "kind": "ClusterResourceQuota", "metadata": {"name": "a"}}
    return try_post(
        "/apis/quota.openshift.io/v1/clusterresourcequotas", {**body, "spec": {"selector": selector, "quota": quota}}
    )


def restriction(dice: Dice) -> Step:
    labels = dice.mostly([{"matchLabels": {"a": "b"}}], [{"matchLabels": {"a b": "c"}}], [])
    spec = dice.some(
        {
            "userrestriction": [{"users": ["a"]}, {"groups": ["a"]}, {"labels": labels}, {}, {"users": ["a/b"]}],
            "grouprestriction": [{"groups": ["a"]}, {"labels": labels}, {}, {"groups": ["a/b"]}],
            "serviceaccountrestriction": [{"namespaces": ["a"]}, {"serviceaccounts": [{"name": "a"}]}, {}],
        },
        0.35,
    )
    body = {
        "apiVersion": "authorization.openshift.io/v1",
        "kind": "RoleBindingRestriction",
        "metadata": {"name": "a"},
        "spec": spec,
    }
    return try_post("/apis/authorization.openshift.io/v1/namespaces/restricted/rolebindingrestrictions", body)


SUITES = [
    *map(config_suite, KINDS),
    Suite("DenyDeleteClusterConfiguration", deletion),
    Suite("ValidateClusterResourceQuota", cluster_quota, compares_messages=False),
    Suite("ValidateRoleBindingRestriction", restriction, lambda _: project("restricted"), compares_messages=False),
]
