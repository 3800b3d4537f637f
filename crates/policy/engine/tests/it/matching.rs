use crate::support::{create_pod, policy, validate};

/// Whether a rule with this `match` and `exclude` is about the request of [`create_pod`].
#[track_caller]
fn check(selection: &str, matches: bool) {
    let policy = policy(&format!("{{{selection}, validate: {{deny: {{}}}}}}"));
    assert_eq!(validate(&policy, &create_pod("{}")).is_some(), matches);
}

#[test]
fn kinds() {
    check("match: {any: [resources: {kinds: [Pod]}]}", true);
    check("match: {any: [resources: {kinds: [v1/Pod]}]}", true);
    check("match: {any: [resources: {kinds: ['*']}]}", true);
    check("match: {any: [resources: {kinds: [Service]}]}", false);
    check("match: {any: [resources: {kinds: [example.com/v1/Pod]}]}", false);
    check("match: {any: [resources: {kinds: [Pod/exec]}]}", false);
}

#[test]
fn the_fields_of_one_block_must_all_match() {
    check("match: {any: [resources: {kinds: [Pod], names: [db, 'w*']}]}", true);
    check("match: {any: [resources: {kinds: [Pod], names: [db]}]}", false);
    check("match: {any: [resources: {kinds: [Pod], namespaces: ['sho?']}]}", true);
    check("match: {any: [resources: {kinds: [Pod], namespaces: [bank]}]}", false);
    check("match: {any: [resources: {kinds: [Pod], operations: [CREATE]}]}", true);
    check("match: {any: [resources: {kinds: [Pod], operations: [UPDATE]}]}", false);
    check("match: {any: [resources: {kinds: [Pod], selector: {matchLabels: {app: 'w*'}}}]}", true);
    check("match: {any: [resources: {kinds: [Pod], selector: {matchLabels: {app: db}}}]}", false);
    check("match: {any: [resources: {kinds: [Pod], namespaceSelector: {matchLabels: {stage: live}}}]}", true);
    check("match: {any: [resources: {kinds: [Pod], namespaceSelector: {matchLabels: {stage: test}}}]}", false);
    check("match: {any: [resources: {kinds: [Pod], annotations: {note: '*'}}]}", false);
}

#[test]
fn any_and_all() {
    check("match: {any: [resources: {kinds: [Service]}, resources: {kinds: [Pod]}]}", true);
    check("match: {all: [resources: {kinds: [Service]}, resources: {kinds: [Pod]}]}", false);
    check("exclude: {any: [resources: {names: [db]}, resources: {namespaces: [shop]}]}", false);
    check("exclude: {all: [resources: {names: [db]}, resources: {namespaces: [shop]}]}", true);
}

#[test]
fn requesters() {
    check("exclude: {any: [subjects: [{kind: User, name: alice}]]}", false);
    check("exclude: {any: [subjects: [{kind: User, name: bob}]]}", true);
    check("exclude: {any: [subjects: [{kind: Group, name: developers}]]}", false);
    check("exclude: {any: [subjects: [{kind: ServiceAccount, namespace: shop, name: alice}]]}", true);
    check("exclude: {any: [clusterRoles: [edit]]}", false);
    check("exclude: {any: [clusterRoles: [admin]]}", true);
}
