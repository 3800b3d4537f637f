use wherry_auth::rbac::{Rule, Uncovered, covers};
use wherry_auth::{Attributes, Authorizer, Mode, User, bootstrap};
use wherry_object::{Value, json, value};
use wherry_release::Release;
use wherry_store::{Draft, Expect, Key, Store, Write};

const BINDINGS: &str = "clusterrolebindings.rbac.authorization.k8s.io";

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| json::parse(line.as_bytes()).unwrap()).collect()
}

async fn put(store: &Store, resource: &str, object: &Value, delete: bool) {
    let (collection, key) = (store.collection(resource), Key::new(object.namespace(), object.name()));
    let expect =
        collection.get(&key.namespace, &key.name).map_or(Expect::Absent, |old| Expect::Revision(old.revision()));
    let mut object = object.clone();
    object.set("_revision", "");
    let json = json::to_vec(&object);
    let draft = Draft { json, revision_at: r#"{"_revision":""#.len(), ..Draft::default() };
    store.write(Write { expect, delete, ..Write::putting(&collection, key, draft, None) }).await.unwrap();
}

async fn bootstrapped() -> Store {
    let store = Store::in_memory();
    for object in bootstrap::objects(recorded_release()) {
        put(&store, &format!("{}s.rbac.authorization.k8s.io", object.kind().to_lowercase()), &object, false).await;
    }
    store
}

async fn recorded_cluster() -> (Store, Authorizer) {
    let store = bootstrapped().await;
    for entry in json_lines(include_str!("../recorded/objects.jsonl")) {
        put(&store, entry[0].text(), &entry[1], false).await;
    }
    let authorizer = Authorizer::new(&store, recorded_release(), &[Mode::Node, Mode::Rbac]);
    (store, authorizer)
}

fn request<'a>(user: &'a User, verb: &'a str, target: &'a str) -> Attributes<'a> {
    let split = |text: &'a str, separator| text.split_once(separator).unwrap_or((text, ""));
    if target.starts_with('/') {
        return Attributes::for_path(user, verb, target);
    }
    let (resource, rest) = split(target, ' ');
    let ((resource, subresource), (key, field_selector)) = (split(resource, '/'), split(rest, ' '));
    let ((resource, group), (namespace, name)) = (split(resource, '.'), split(key, '/'));
    Attributes { subresource, namespace, name, field_selector, ..Attributes::for_resource(user, verb, group, resource) }
}

fn cluster_binding(role: &str, user: &str) -> Value {
    value!({
        "metadata": {"name": "extra"},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": user}, {"kind": "User", "name": user}],
    })
}

#[test]
fn bootstrap_objects_equal_the_references() {
    let (ours, recorded) =
        (bootstrap::objects(recorded_release()), json_lines(include_str!("../recorded/bootstrap.jsonl")));
    assert_eq!(recorded.iter().find(|object| !ours.contains(object)), None);
    assert_eq!(ours.len(), recorded.len());
}

#[tokio::test]
async fn decisions_and_reasons_equal_the_references() {
    let (_store, authorizer) = recorded_cluster().await;
    let (mut user, mut target, mut differences) = (User::default(), "", Vec::new());
    for line in include_str!("../recorded/decisions.txt").lines() {
        match line.trim_start().split_once(' ').unwrap() {
            ("as", who) => user = who.split_once(' ').map(|(name, group)| User::new(name, [group])).unwrap(),
            ("on", what) => target = what,
            (verbs, expected) => {
                for verb in verbs.split(',') {
                    let decision = authorizer.authorize(&request(&user, verb, target)).await;
                    let ours =
                        format!("{} {}", if decision.is_allowed() { "allowed" } else { "refused" }, decision.reason());
                    if ours.trim_end() != expected {
                        differences.push(format!("{} {verb} {target}: {ours:?}, not {expected:?}", user.name));
                    }
                }
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[tokio::test]
async fn every_bootstrap_identity_may_do_what_it_may_on_the_reference() {
    let authorizer = Authorizer::new(&bootstrapped().await, recorded_release(), &[Mode::Node, Mode::Rbac]);
    let mut sections = include_str!("../recorded/permissions.txt").trim_end().split("\nas ");
    let targets = Vec::from_iter(sections.next().unwrap().lines().map(|line| line.strip_prefix("on ").unwrap()));
    assert!(targets.len() > 100 && sections.clone().count() > 40);
    for section in sections {
        let (who, recorded) = section.split_once('\n').unwrap_or((section, ""));
        let (user, mut ours) = (who.split_once(' ').map(|(name, group)| User::new(name, [group])).unwrap(), Vec::new());
        for target in &targets {
            let mut allowed = Vec::new();
            for verb in ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"] {
                allowed.extend(authorizer.authorize(&request(&user, verb, target)).await.is_allowed().then_some(verb));
            }
            ours.extend((!allowed.is_empty()).then(|| format!("  {} {target}", allowed.join(","))));
        }
        assert_eq!(ours, Vec::from_iter(recorded.lines()), "{who}");
    }
}

#[tokio::test]
async fn a_write_counts_at_once() {
    let (store, authorizer) = recorded_cluster().await;
    let may = async |name: &str, target: &str| {
        authorizer.authorize(&request(&User::new(name, ["system:nodes"]), "get", target)).await.is_allowed()
    };
    for (holder, delete, expected) in
        [("dan", false, [true, false]), ("eve", false, [false, true]), ("eve", true, [false; 2])]
    {
        put(&store, BINDINGS, &cluster_binding("prober", holder), delete).await;
        assert_eq!([may("dan", "/exact").await, may("eve", "/exact").await], expected);
        let holds = |name| authorizer.rbac().held_roles(&User::new(name, [""; 0]), "").1 == ["prober"];
        assert_eq!([holds("dan"), holds("eve")], expected);
    }
    assert!(may("alice", "/exact").await);
    put(&store, "clusterroles.rbac.authorization.k8s.io", &value!({"metadata": {"name": "prober"}}), false).await;
    assert!(!may("alice", "/exact").await);

    assert!(may("system:node:n1", "secrets kube-public/stage").await);
    put(&store, "persistentvolumes", &value!({"metadata": {"name": "mine"}}), false).await;
    assert!(!may("system:node:n1", "secrets kube-public/stage").await);
    put(&store, "pods", &value!({"metadata": {"namespace": "default", "name": "mine"}}), true).await;
    assert!(!may("system:node:n1", "secrets default/mine").await);
}

#[tokio::test]
async fn escalation_is_refused_in_the_references_words() {
    let (store, authorizer) = recorded_cluster().await;
    put(&store, BINDINGS, &cluster_binding("gone", "alice"), false).await;
    let alice = User::new("alice", ["developers"]).authenticated();
    let wanted = Rule::all_of(&value!({"rules": [
        {"apiGroups": ["", "apps"], "resources": ["pods"], "verbs": ["get", "watch"]},
        {"apiGroups": [""], "resources": ["nodes"], "resourceNames": ["a"], "verbs": ["get", "list"]},
        {"nonResourceURLs": ["/x", "/logs/a"], "verbs": ["get", "put"]},
    ]}));
    let expected = r#"user "alice" (groups=["developers" "system:authenticated"]) is attempting to grant RBAC permissions not currently held:
{APIGroups:[""], Resources:["nodes"], ResourceNames:["a"], Verbs:["get" "list"]}
{APIGroups:[""], Resources:["pods"], Verbs:["get" "watch"]}
{APIGroups:["apps"], Resources:["pods"], Verbs:["get"]}
{NonResourceURLs:["/logs/a"], Verbs:["put"]}
{NonResourceURLs:["/x"], Verbs:["get"]}
{NonResourceURLs:["/x"], Verbs:["put"]}; resolution errors: [clusterroles.rbac.authorization.k8s.io "gone" not found]"#;
    let rbac = authorizer.rbac();
    assert_eq!(rbac.confirm_holds(&alice, "", &wanted).unwrap_err(), expected);

    let reader = rbac.rules_of(&value!({"kind": "Role", "name": "reader"}), "default").unwrap();
    assert_eq!(rbac.confirm_holds(&alice, "default", &reader), Ok(()));
    assert!(rbac.confirm_holds(&alice, "other", &reader).is_err());
}

#[test]
fn a_multiplying_rule_is_refused_without_being_expanded() {
    let many = || (0..10_000).map(|number| number.to_string().into()).collect();
    let huge = [Rule { verbs: many(), api_groups: many(), resources: many(), ..Rule::default() }];
    assert_eq!(covers(&[], &huge), Err(Uncovered::TooMany));
    assert_eq!(covers(&Rule::everything(), &huge), Ok(()));
}

#[test]
fn refusals_read_as_the_references() {
    let bob = User::new("bob", ["auditors"]);
    let message = |verb, target| request(&bob, verb, target).forbidden("").message.clone();
    assert_eq!(
        message("get", "pods/log a/<b>"),
        r#"pods "<b>" is forbidden: User "bob" cannot get resource "pods/log" in API group "" in the namespace "a""#
    );
    assert_eq!(message("get", "/metrics<a>&"), r#"forbidden: User "bob" cannot get path "/metrics&lt;a&gt;&amp;""#);
    assert_eq!(
        message("list", "deployments.apps /"),
        r#"deployments.apps is forbidden: User "bob" cannot list resource "deployments" in API group "apps" at the cluster scope"#
    );
}

fn recorded_release() -> Release {
    Release::new(wherry_release::Version::V1_34)
}
