//! What policies cost is bounded, and nothing is dropped unseen.

use super::*;

const REPORTS: &str = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/default/policyreports";
const EVENTS: &str = "/apis/events.k8s.io/v1/namespaces/default/events";

fn policy(name: &str, rules: impl Iterator<Item = Value>) -> Value {
    value!({"apiVersion": "kyverno.io/v1", "kind": "Policy", "metadata": {"name": name}, "spec": {"rules": Value::from_iter(rules)}})
}

fn about_maps(names: &str) -> Value {
    value!({"any": [{"resources": {"kinds": ["ConfigMap"], "names": [names]}}]})
}

fn count(list: &Value) -> i64 {
    list["items"].items().len() as i64 + list.metadata()["remainingItemCount"].as_int().unwrap_or(0)
}

#[test]
fn a_costly_scan_leaves_the_server_to_others_also_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Api::of(Cluster::wherry_in(folder.path(), &["--profile=standard"]));
    let mut api = start();
    let numbers = Vec::from_iter((0..250).map(|number| number.to_string())).join(",");
    for number in 0..8 {
        api.create(MAPS, &format!("{{metadata: {{name: m{number}}}, data: {{l: '{numbers}'}}}}"));
    }
    let test =
        value!({"expression": "object.data.l.split(',').all(x, object.data.l.split(',').all(y, x + y != 'no'))"});
    let validate = value!({"failureAction": "Audit", "cel": {"expressions": vec![test; 20]}});
    let rules =
        (0..20).map(|number| value!({"name": format!("r{number}"), "match": about_maps("m*"), "validate": &validate}));
    api.connection.must(&format!("POST {NAMESPACED}"), &policy("slow", rules));
    api.create("/api/v1/namespaces/kube-public/configmaps", "metadata: {name: before}");
    drop(api);

    let mut api = start();
    api.create("/api/v1/namespaces", "metadata: {name: b}");
    api.create(
        "/apis/kyverno.io/v1/namespaces/b/policies",
        &classic("a", "ServiceAccount", "validate: {pattern: {kind: '*'}}"),
    );
    api.until("/apis/wgpolicyk8s.io/v1alpha2/namespaces/b/policyreports", |list| count(list) == 1);
    api.delete(&format!("{NAMESPACED}/slow"));
}

#[test]
fn look_ups_are_not_all_kept() {
    let api = &mut Api::start(&[]);
    api.connection
        .must(&format!("POST {MAPS}"), &value!({"metadata": {"name": "big"}, "data": {"a": "x".repeat(1_000_000)}}));
    let call = value!({"urlPath": format!("{MAPS}?labelSelector=x!={{{{ element }}}}"), "jmesPath": "length(items)"});
    let deny = value!({"conditions": {"all": [{"key": "{{ n }}", "operator": "Equals", "value": 0}]}});
    let each = value!({"list": "split(request.object.data.l, ',')", "context": [{"name": "n", "apiCall": call}], "deny": deny});
    let rule =
        value!({"name": "r", "match": about_maps("t"), "validate": {"failureAction": "Enforce", "foreach": [each]}});
    api.connection.must(&format!("POST {NAMESPACED}"), &policy("a", [rule].into_iter()));
    // Together the answers are larger than a request's memory.
    let numbers = Vec::from_iter((0..300).map(|number| number.to_string())).join(",");
    api.create(MAPS, &format!("{{metadata: {{name: t}}, data: {{l: '{numbers}'}}}}"));
}

#[test]
fn a_patch_cannot_multiply_a_large_value() {
    let variable = value!({"name": "A", "value": "x".repeat(1_000_000)});
    let patch = |key: &str, name: &str| value!({"spec": {"containers": [{(key): name, "env": [&variable]}]}});
    let each =
        value!({"list": "request.object.spec.containers", "patchStrategicMerge": patch("name", "{{ element.name }}")});
    for mutate in [value!({"patchStrategicMerge": patch("(name)", "*")}), value!({"foreach": [each]})] {
        let api = &mut Api::start(&[]);
        let rule = value!({"name": "r", "match": {"resources": {"kinds": ["Pod"]}}, "mutate": mutate});
        api.connection.must(&format!("POST {NAMESPACED}"), &policy("a", [rule].into_iter()));
        let containers = Value::from_iter((0..1000).map(|number| value!({"name": format!("c{number}"), "image": "a"})));
        let pod = value!({"metadata": {"name": "a"}, "spec": {"containers": containers}});
        let (_, refusal) = api.connection.call("POST /api/v1/namespaces/default/pods", &pod).unwrap();
        assert!(refusal["message"].text().contains("too much work or memory"), "{}", refusal["message"]);
    }
}

#[test]
fn a_policy_with_too_much_pending_work_is_stopped_and_says_so() {
    let api = &mut Api::start(&["--genWorkers=1"]);
    api.create("/api/v1/namespaces/default/resourcequotas", "{metadata: {name: q}, spec: {hard: {secrets: '0'}}}");
    api.grant("background", "secrets");
    let rules = (0..500).map(|number| {
        let generate = value!({"apiVersion": "v1", "kind": "Secret", "namespace": "default", "name": format!("{{{{ request.name }}}}-{number}"), "data": {}});
        value!({"name": format!("r{number}"), "match": about_maps("t*"), "generate": generate})
    });
    api.connection.must(&format!("POST {NAMESPACED}"), &policy("storm", rules));
    for number in 0..18 {
        api.create(MAPS, &format!("metadata: {{name: t{number}}}"));
    }
    // The bound, and the record of the stop.
    assert_eq!(count(&api.get(&format!("{REQUESTS}?limit=1"))), 8001);
    let is_stopped = |policy: &Value| policy["status"]["conditions"][0]["message"].text().contains("limit of 8000");
    api.until(&format!("{NAMESPACED}/storm"), is_stopped);
}

#[test]
fn failed_work_for_a_trigger_that_is_gone_ends() {
    let api = &mut Api::start(&[]);
    let rule = "generate: {apiVersion: v1, kind: ConfigMap, name: gone, namespace: absent, data: {}}";
    api.create(CLASSIC, &classic("a", "ConfigMap], operations: [DELETE", rule));
    api.create(MAPS, "metadata: {name: a}");
    api.delete(&format!("{MAPS}/a"));
    assert_eq!(count(&api.get(REQUESTS)), 1);
    api.settle();
    api.until(EVENTS, |list| list.to_string().contains("gave up, since the trigger is gone"));
}

#[test]
fn the_update_that_removes_the_last_finalizer_queues_its_work() {
    let api = &mut Api::start(&[]);
    api.create(MAPS, "metadata: {name: tally}");
    api.create("/api/v1/namespaces/default/serviceaccounts", "metadata: {name: a, finalizers: [example.com/hold]}");
    api.delete("/api/v1/namespaces/default/serviceaccounts/a");
    let rule = "mutate: {targets: [{apiVersion: v1, kind: ConfigMap, name: tally, namespace: default}], patchStrategicMerge: {data: {last: '{{ request.name }}'}}}";
    api.create(CLASSIC, &classic("a", "ServiceAccount], operations: [UPDATE", rule));
    api.edit("/api/v1/namespaces/default/serviceaccounts/a", |account| _ = account.metadata_mut().remove("finalizers"));
    api.until(&format!("{MAPS}/tally"), |tally| tally["data"]["last"] == "a");
}

#[test]
fn a_repeated_event_is_counted_in_one_object() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &classic("a", "Secret", "validate: {failureAction: Enforce, deny: {}}"));
    for _ in 0..50 {
        api.refusal("/api/v1/namespaces/default/secrets", "metadata: {name: a}");
    }
    let events = api.until(EVENTS, |list| list["items"][0]["series"]["count"].as_int() == Some(50));
    assert_eq!(count(&events), 1);
}

#[test]
fn a_new_policy_rescans_only_what_it_can_match() {
    let api = &mut Api::start(&[]);
    api.create("/api/v1/namespaces", "metadata: {name: b}");
    let passes = "validate: {pattern: {kind: '*'}}";
    api.create("/apis/kyverno.io/v1/namespaces/b/policies", &classic("theirs", "ServiceAccount", passes));
    api.until("/apis/wgpolicyk8s.io/v1alpha2/namespaces/b/policyreports", |list| count(list) == 1);
    // A second report shows that the scans of the start are over.
    api.create("/api/v1/namespaces/b/serviceaccounts", "metadata: {name: second}");
    api.until("/apis/wgpolicyk8s.io/v1alpha2/namespaces/b/policyreports", |list| count(list) == 2);
    let scans = |api: &mut Api| {
        let text = api.connection.send("GET /metrics", &[], Vec::new()).unwrap().into_body();
        let is_wanted = |line: &&str| line.starts_with("kyverno_policy_results_total") && line.contains("theirs");
        Vec::from_iter(String::from_utf8_lossy(&text).lines().filter(is_wanted).map(String::from))
    };
    let before = scans(api);
    api.create(NAMESPACED, &classic("ours", "ServiceAccount", passes));
    api.until(REPORTS, |list| count(list) == 1);
    assert!(!before.is_empty());
    assert_eq!(scans(api), before);
}

#[test]
fn reports_of_other_tools_are_durable_and_count_against_quotas() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Api::of(Cluster::wherry_in(folder.path(), &["--profile=standard"]));
    let mut api = start();
    let quota = "{metadata: {name: q}, spec: {hard: {count/policyreports.wgpolicyk8s.io: '1'}}}";
    api.create("/api/v1/namespaces/default/resourcequotas", quota);
    api.until("/api/v1/namespaces/default/resourcequotas/q", |quota| !quota["status"]["used"].is_zero());
    api.create(REPORTS, "{metadata: {name: first}, results: [{policy: p, message: kept}]}");
    assert!(api.refusal(REPORTS, "metadata: {name: second}").contains("exceeded quota"));
    drop(api);

    let mut api = start();
    assert_eq!(api.get(&format!("{REPORTS}/first"))["results"][0]["message"], "kept");
    api.delete(&format!("{REPORTS}/first"));
    api.until("/api/v1/namespaces/default/resourcequotas/q", |quota| {
        quota["status"]["used"].to_string().contains("\"0\"")
    });
    api.create(REPORTS, "metadata: {name: second}");
}
