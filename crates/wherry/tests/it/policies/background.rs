//! Generating, mutating existing objects, and cleaning up.

use super::*;

const NAMESPACES: &str = "/api/v1/namespaces";
const COPY: &str = "/api/v1/namespaces/shop/configmaps/copy";

fn generating(rest: &str) -> String {
    let target = "apiVersion: v1, kind: ConfigMap, name: copy, namespace: '{{ request.object.metadata.name }}'";
    classic("copies", "Namespace", &format!("generate: {{{target}, {rest}}}"))
        .replace("[Namespace]", "[Namespace], selector: {matchLabels: {tenant: 'yes'}}")
}

fn tenant(name: &str) -> String {
    format!("metadata: {{name: {name}, labels: {{tenant: 'yes'}}}}")
}

fn has_colour(colour: &str) -> impl Fn(&Value) -> bool {
    move |object| object["data"]["colour"] == colour
}

fn paint(colour: &str) -> impl Fn(&mut Value) {
    move |object| object.set("data", value!({"colour": colour}))
}

#[test]
fn synchronized_data_follows_its_rule_and_its_trigger() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &generating("synchronize: true, data: {data: {colour: red}}"));
    api.create(NAMESPACES, &tenant("shop"));
    assert_eq!(api.until(COPY, has_colour("red")).metadata()["labels"]["generate.kyverno.io/policy-name"], "copies");
    api.edit(COPY, paint("blue"));
    api.until(COPY, has_colour("red"));
    api.delete(COPY);
    api.until(COPY, has_colour("red"));
    api.edit(&format!("{CLASSIC}/copies"), |it| {
        paint("green")(it.entry("spec").entry("rules").make_list().make_mut()[0].entry("generate").entry("data"))
    });
    api.until(COPY, has_colour("green"));
    api.edit("/api/v1/namespaces/shop", |it| it.entry("metadata").entry("labels").set("tenant", "no"));
    api.until(COPY, Value::is_null);
    api.edit("/api/v1/namespaces/shop", |it| it.entry("metadata").entry("labels").set("tenant", "yes"));
    api.until(COPY, has_colour("green"));
    api.delete(&format!("{CLASSIC}/copies"));
    api.until(COPY, Value::is_null);
}

#[test]
fn what_is_orphaned_cloned_or_not_synchronized_outlives_its_policy() {
    for rest in [
        "synchronize: true, orphanDownstreamOnPolicyDelete: true, data: {data: {colour: red}}",
        "synchronize: true, clone: {namespace: default, name: source}",
        "data: {data: {colour: red}}",
    ] {
        let api = &mut Api::start(&[]);
        api.create(MAPS, "{metadata: {name: source}, data: {colour: red}}");
        api.create(NAMESPACES, &tenant("shop"));
        api.create(CLASSIC, &generating(&format!("generateExisting: true, {rest}")));
        api.until(COPY, has_colour("red"));
        api.delete(&format!("{CLASSIC}/copies"));
        api.settle();
        assert!(has_colour("red")(&api.get(COPY)), "{rest}");
    }
}

#[test]
fn a_clone_waits_for_its_source_and_then_follows_it() {
    let (api, source) = (&mut Api::start(&[]), &format!("{MAPS}/source"));
    api.create(CLASSIC, &generating("synchronize: true, clone: {namespace: default, name: source}"));
    api.create(NAMESPACES, &tenant("shop"));
    api.until(REQUESTS, |list| {
        list["items"][0]["status"]["message"].text().contains("ConfigMap/default/source not found")
    });
    api.create(MAPS, "{metadata: {name: source}, data: {colour: red}}");
    api.until(COPY, has_colour("red"));
    api.edit(source, paint("blue"));
    api.until(COPY, has_colour("blue"));
    api.delete(source);
    api.until(COPY, Value::is_null);
}

#[test]
fn forged_labels_make_no_trigger() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &generating("synchronize: true, data: {data: {colour: red}}"));
    api.create(NAMESPACES, &tenant("shop"));
    let mut labels = api.until(COPY, has_colour("red")).metadata()["labels"].clone();
    labels.set("generate.kyverno.io/trigger-uid", api.get("/api/v1/namespaces/default").uid());
    api.create(MAPS, &value!({"metadata": {"name": "forged", "labels": labels}}).to_string());
    api.delete(&format!("{MAPS}/forged"));
    api.settle();
    assert!(api.get(&format!("{MAPS}/copy")).is_null());
}

#[test]
fn a_generating_policy_keeps_its_objects_in_step() {
    let api = &mut Api::start(&[]);
    api.create(MAPS, "{metadata: {name: copy}, data: {colour: red}}");
    let apply = "generator.Apply(object.metadata.name, [resource.Get(\"v1\", \"configmaps\", \"default\", \"copy\")])";
    let rest = format!("evaluation: {{synchronize: {{enabled: true}}}}, generate: [{{expression: '{apply}'}}]");
    api.create(&format!("{CEL}/generatingpolicies"), &cel("copies", "namespaces", &rest));
    api.create(NAMESPACES, &tenant("shop"));
    api.until(COPY, has_colour("red"));
    api.edit(&format!("{MAPS}/copy"), paint("blue"));
    api.until(COPY, has_colour("blue"));
    api.delete(&format!("{CEL}/generatingpolicies/copies"));
    api.until(COPY, Value::is_null);
}

#[test]
fn work_that_is_owed_survives_a_crash() {
    let (folder, flags) = (tempfile::TempDir::new().unwrap(), &["--profile=standard"]);
    let mut api = Api::of(Cluster::wherry_in(folder.path(), flags));
    // Without `generateExisting`, only the queue knows of these triggers. The absent source keeps it full.
    api.create(CLASSIC, &generating("clone: {namespace: default, name: source}"));
    (0..30).for_each(|number| _ = api.create(NAMESPACES, &tenant(&format!("tenant-{number}"))));
    (0..3).for_each(|round| {
        api.edit("/api/v1/namespaces/tenant-0", |it| {
            it.entry("metadata").set("annotations", value!({"round": round.to_string()}))
        })
    });
    assert_eq!(api.get(REQUESTS)["items"].items().len(), 30);
    api.cluster.process.0.kill().unwrap();
    drop(api);

    let api = &mut Api::of(Cluster::wherry_in(folder.path(), flags));
    api.create(MAPS, "metadata: {name: source}");
    api.settle();
    assert_eq!(api.get("/api/v1/configmaps?fieldSelector=metadata.name=copy")["items"].items().len(), 30);
}

#[test]
fn a_policy_that_triggers_itself_is_stopped() {
    let api = &mut Api::start(&[]);
    let again = "skipBackgroundRequests: false, generate: {apiVersion: v1, kind: ConfigMap, name: '{{ request.name }}x', namespace: default, data: {}}";
    api.create(CLASSIC, &classic("loops", "ConfigMap", again).replace("[ConfigMap]", "[ConfigMap], names: ['seed*']"));
    api.create(MAPS, "metadata: {name: seed}");
    api.until("/apis/events.k8s.io/v1/events", |list| {
        list["items"].items().iter().any(|it| it["note"].text().contains("stopped after 8 rules"))
    });
    api.settle();
    assert_eq!(api.get(MAPS)["items"].items().iter().filter(|it| it.name().starts_with("seed")).count(), 9);
}

#[test]
fn existing_objects_are_mutated_on_a_trigger_and_on_a_new_policy() {
    let (api, target) = (&mut Api::start(&[]), &format!("{MAPS}/target"));
    api.create(MAPS, "metadata: {name: target}");
    let rule = "mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: 'tar*'}], patchStrategicMerge: {data: {colour: '{{ request.object.metadata.name }}'}}}";
    api.create(CLASSIC, &classic("paints", "Namespace", rule));
    api.create(NAMESPACES, "metadata: {name: red}");
    api.until(target, has_colour("red"));
    let patch = "mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: {\"colour\": \"blue\"}}'}}]";
    api.create(
        &format!("{CEL}/mutatingpolicies"),
        &cel("paints", "configmaps", &format!("evaluation: {{mutateExisting: {{enabled: true}}}}, {patch}")),
    );
    api.until(target, has_colour("blue"));
}

#[test]
fn objects_are_deleted_on_a_schedule_and_when_their_time_is_over() {
    let api = &mut Api::start(&[]);
    let cleanup = "{metadata: {name: a}, spec: {schedule: '@every 1s', match: {any: [{resources: {kinds: [ConfigMap], names: [classic]}}]}}}";
    assert!(
        api.refusal("/apis/kyverno.io/v2/clustercleanuppolicies", cleanup)
            .contains("no permission to delete kind ConfigMap")
    );
    api.grant("cleanup", "configmaps");
    api.create("/apis/kyverno.io/v2/clustercleanuppolicies", cleanup);
    let rest = "schedule: '@every 1s', conditions: [{name: a, expression: 'object.metadata.name == \"cel\"'}]";
    api.create(&format!("{CEL}/deletingpolicies"), &cel("a", "configmaps", rest));
    api.create(MAPS, "metadata: {name: kept, labels: {cleanup.kyverno.io/ttl: 1d}}");
    for (name, labels) in [("classic", ""), ("cel", ""), ("brief", "cleanup.kyverno.io/ttl: 1s")] {
        api.create(MAPS, &format!("metadata: {{name: {name}, labels: {{{labels}}}}}"));
        api.until(&format!("{MAPS}/{name}"), Value::is_null);
    }
    assert!(!api.get(&format!("{MAPS}/kept")).is_null());
    api.until("/apis/kyverno.io/v2/clustercleanuppolicies/a", |it| !it["status"]["lastExecutionTime"].is_null());
}
