//! A namespaced policy does only what its author could.

use super::confinement::showing;
use super::*;

const QUOTAS: &str = "/api/v1/namespaces/default/resourcequotas";
const RAISES_QUOTA: &str = "mutate: {targets: [{apiVersion: v1, kind: ResourceQuota, name: q, namespace: default}], patchStrategicMerge: {spec: {hard: {pods: '9999'}}}}";

fn with_alice() -> Api {
    let mut api = Api::start(&[]);
    api.bind_alice("admin", "default");
    api
}

#[track_caller]
fn create_as_alice(api: &mut Api, path: &str, text: &str) -> Value {
    let (code, answer) = api.post_as("alice", path, text);
    assert_eq!(code, 201, "{answer}");
    answer
}

#[test]
fn a_rule_that_its_author_could_not_carry_out_is_refused() {
    let api = &mut with_alice();
    let limits =
        "generate: {apiVersion: v1, kind: LimitRange, name: l, namespace: default, data: {spec: {limits: []}}}";
    for rule in [RAISES_QUOTA, limits] {
        let (code, refusal) = api.post_as("alice", NAMESPACED, &classic("a", "ConfigMap", rule));
        assert!(code >= 400 && refusal["message"].text().contains("only what its author may"), "{refusal}");
    }
    api.create(NAMESPACED, &classic("a", "ConfigMap", RAISES_QUOTA));
}

#[test]
fn a_kind_that_is_known_only_later_is_checked_then() {
    let api = &mut with_alice();
    api.create(QUOTAS, "{metadata: {name: q}, spec: {hard: {pods: '1'}}}");
    let rule = "generate: {apiVersion: v1, kind: '{{ request.object.data.kind }}', name: more, namespace: default, data: {spec: {hard: {pods: '9'}}}}";
    if api.post_as("alice", NAMESPACED, &classic("a", "ConfigMap", rule)).0 == 201 {
        create_as_alice(api, MAPS, "{metadata: {name: go}, data: {kind: ResourceQuota}}");
        api.until(REQUESTS, |list| list.to_string().contains("only what its author may"));
    }
    assert!(api.get(&format!("{QUOTAS}/more")).is_null());
}

#[test]
fn the_administrators_own_write_is_not_turned_against_him() {
    let api = &mut with_alice();
    let raises = "mutate: {patchStrategicMerge: {spec: {hard: {pods: '9999'}}}}";
    create_as_alice(api, NAMESPACED, &classic("raises", "ResourceQuota", raises));
    create_as_alice(
        api,
        NAMESPACED,
        &classic("refuses", "ResourceQuota", "validate: {failureAction: Enforce, deny: {}}"),
    );
    assert_eq!(api.create(QUOTAS, "{metadata: {name: q}, spec: {hard: {pods: '1'}}}")["spec"]["hard"]["pods"], "1");
}

#[test]
fn the_author_is_recorded_by_the_server_and_can_lose_her_rights() {
    let api = &mut with_alice();
    let rule =
        "generate: {apiVersion: v1, kind: ConfigMap, name: 'for-{{ request.name }}', namespace: default, data: {}}";
    let forged =
        r#"metadata: {annotations: {wherry.io/author: '{"username": "admin", "groups": ["system:masters"]}'}, "#;
    let stored = create_as_alice(api, NAMESPACED, &classic("a", "ServiceAccount", rule).replace("metadata: {", forged));
    let author = json::parse(stored.metadata()["annotations"]["wherry.io/author"].text().as_bytes()).unwrap();
    assert_eq!(author["username"], "alice");

    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    api.create(accounts, "metadata: {name: one}");
    api.until(&format!("{MAPS}/for-one"), |found| !found.is_null());
    api.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/alice");
    api.create(accounts, "metadata: {name: two}");
    api.until("/api/v1/namespaces/default/events", |list| list.to_string().contains("not triggered"));
    assert!(api.get(&format!("{MAPS}/for-two")).is_null());
}

#[test]
fn no_route_leads_out_of_the_namespace() {
    let api = &mut with_alice();
    api.create("/api/v1/namespaces", "metadata: {name: b, annotations: {note: hidden}}");
    api.create("/api/v1/namespaces/b/configmaps", "{metadata: {name: private}, data: {note: hidden}}");
    let entry =
        "{metadata: {name: all}, spec: {kubernetesResource: {version: v1, resource: configmaps, namespace: b}}}";
    api.create("/apis/kyverno.io/v2/globalcontextentries", entry);
    let mut policies = Vec::from(
        [
            "globalReference: {name: all, jmesPath: '[0].data.note'}",
            "apiCall: {urlPath: /api/v1/namespaces/default/namespaces/b, jmesPath: metadata.annotations.note}",
            "apiCall: {urlPath: /api/v1/namespaces/default/../b/configmaps/private, jmesPath: data.note}",
        ]
        .map(|entry| (NAMESPACED.to_owned(), showing(entry))),
    );
    for expression in [
        "globalContext.Get('all', '')[0].data.note",
        "resource.Get('v1', 'configmaps', 'b', 'private').data.note",
        "resource.Get('v1', 'namespaces', 'b').metadata.annotations.note",
    ] {
        let rest = format!(
            r#"validationActions: [Deny], validations: [{{expression: 'false', messageExpression: "string({expression})"}}]"#
        );
        policies.push((
            format!("{CEL}/namespaces/default/namespacedvalidatingpolicies"),
            cel("shows", "configmaps", &rest),
        ));
    }
    for (path, policy) in policies {
        let (code, mut answer) = api.post_as("alice", &path, &policy);
        if code == 201 {
            answer = api.post_as("alice", MAPS, "metadata: {name: a}").1;
            api.delete(&format!("{path}/shows"));
        }
        assert!(answer.kind() == "Status" && !answer.to_string().contains("hidden"), "{policy}: {answer}");
    }
}

#[test]
fn a_cluster_role_counts_only_where_it_is_bound() {
    let api = &mut with_alice();
    api.create("/api/v1/namespaces", "metadata: {name: shop}");
    api.bind_alice("edit", "shop");
    let rule = "exclude: {any: [{clusterRoles: [admin]}]}, validate: {failureAction: Enforce, deny: {}}";
    api.create(CLASSIC, &classic("a", "Secret", rule).replace("spec: {", "spec: {background: false, "));
    let codes = ["default", "shop"]
        .map(|it| api.post_as("alice", &format!("/api/v1/namespaces/{it}/secrets"), "metadata: {name: a}").0);
    assert_eq!(codes, [201, 400]);
}
