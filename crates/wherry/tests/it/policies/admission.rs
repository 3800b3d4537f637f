//! What requests meet.

use super::*;

const NEEDS_TEAM: &str =
    "validate: {failureAction: Enforce, message: Name a team, pattern: {metadata: {labels: {team: '?*'}}}}";

#[test]
fn a_policy_holds_from_the_next_request_until_it_is_deleted() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &classic("teams", "ConfigMap", NEEDS_TEAM));
    let refusal = api.refusal(MAPS, "metadata: {name: a}");
    let start = "admission webhook \"validate.kyverno.svc-fail\" denied the request: \n\nresource ConfigMap/default/a was blocked";
    assert!(
        refusal.starts_with(start) && refusal.contains("teams:\n  rule: 'validation error: Name a team."),
        "{refusal}"
    );
    api.create(MAPS, "metadata: {name: b, labels: {team: red}}");
    api.until(&format!("{CLASSIC}/teams"), |it| it["status"]["conditions"][0]["status"] == "True");
    let events = api.until("/apis/events.k8s.io/v1/events", |list| !list["items"].is_zero());
    assert!(events["items"][0]["note"].text().starts_with("ConfigMap default/a: [rule] fail (blocked)"), "{events}");
    api.delete(&format!("{CLASSIC}/teams"));
    api.create(MAPS, "metadata: {name: a}");
}

#[test]
fn mutations_come_before_validations() {
    let api = &mut Api::start(&[]);
    api.create(
        CLASSIC,
        &classic("adds", "ConfigMap", "mutate: {patchStrategicMerge: {data: {+(by): '{{ request.name }}'}}}"),
    );
    let patch = "mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: {\"cel\": object.data.by}}'}}]";
    api.create(&format!("{CEL}/mutatingpolicies"), &cel("copies", "configmaps", patch));
    let check = "validations: [{expression: 'object.data.cel == \"a\"', message: only a}]";
    api.create(&format!("{CEL}/validatingpolicies"), &cel("checks", "configmaps", check));
    assert_eq!(api.create(MAPS, "metadata: {name: a}")["data"], value!({"by": "a", "cel": "a"}));
    assert!(
        api.refusal(MAPS, "metadata: {name: b}")
            .ends_with("svc-fail\" denied the request: Policy checks failed: only a")
    );
    api.until(&format!("{CEL}/validatingpolicies/checks"), |it| {
        it["status"]["conditionStatus"]["ready"] == value!(true)
    });
}

#[test]
fn another_version_is_no_way_around_a_policy() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &classic("teams", "autoscaling/v2/HorizontalPodAutoscaler", NEEDS_TEAM));
    let scaler = "{metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}";
    assert!(
        api.refusal("/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers", scaler).contains("Name a team")
    );
}

#[test]
fn a_malformed_policy_is_refused_with_its_path() {
    let api = &mut Api::start(&[]);
    let refusal =
        api.refusal(&format!("{CEL}/validatingpolicies"), &cel("a", "pods", "validations: [{expression: '1 +'}]"));
    assert!(
        refusal.contains("validate-policy.kyverno.svc") && refusal.contains("spec.validations[0].expression"),
        "{refusal}"
    );
    assert!(api.refusal(CLASSIC, &classic("a", "Pod", "validate: {message: nothing}")).contains("spec.rules[0]"));
    assert!(
        api.refusal(&format!("{CEL}/deletingpolicies"), &cel("a", "pods", "schedule: often")).contains("spec.schedule")
    );
}

#[test]
fn an_error_follows_the_failure_policy() {
    for (failure_policy, code) in [("Fail", 400), ("Ignore", 201)] {
        let api = &mut Api::start(&[]);
        let rest = format!("failurePolicy: {failure_policy}, validations: [{{expression: 'object.absent == 1'}}]");
        api.create(&format!("{CEL}/validatingpolicies"), &cel("a", "configmaps", &rest));
        assert_eq!(api.post(MAPS, "metadata: {name: a}").0, code);
    }
}

#[test]
fn the_config_map_is_read_live() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &classic("teams", "ConfigMap", NEEDS_TEAM));
    api.create("/api/v1/namespaces/kube-system/configmaps", "metadata: {name: a}");
    api.edit("/api/v1/namespaces/kyverno/configmaps/kyverno", |it| {
        it.set("data", value!({"resourceFilters": "[*,default,a]"}))
    });
    api.create(MAPS, "metadata: {name: a}");
    api.refusal("/api/v1/namespaces/kube-system/configmaps", "metadata: {name: b}");
}

#[test]
fn exceptions_count_only_in_their_namespace() {
    let api = &mut Api::start(&["--enablePolicyException", "--exceptionNamespace=kyverno"]);
    api.create(CLASSIC, &classic("teams", "ConfigMap", NEEDS_TEAM));
    let exception = "{metadata: {name: a}, spec: {exceptions: [{policyName: teams, ruleNames: [rule]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}}}";
    api.create("/apis/kyverno.io/v2/namespaces/default/policyexceptions", exception);
    api.refusal(MAPS, "metadata: {name: a}");
    api.create("/apis/kyverno.io/v2/namespaces/kyverno/policyexceptions", exception);
    api.create(MAPS, "metadata: {name: a}");
}

#[test]
fn an_administrator_can_delete_a_policy_that_blocks_everything() {
    let api = &mut Api::start(&[]);
    let everything = "{apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: ['*']}";
    let wall = format!(
        "{{metadata: {{name: wall}}, spec: {{matchConstraints: {{resourceRules: [{everything}]}}, validations: [{{expression: 'false'}}]}}}}"
    );
    api.create(&format!("{CEL}/validatingpolicies"), &wall);
    api.refusal(MAPS, "metadata: {name: a}");
    api.delete(&format!("{CEL}/validatingpolicies/wall"));
    api.create(MAPS, "metadata: {name: a}");
}

#[test]
fn a_global_context_entry_follows_its_resource() {
    let api = &mut Api::start(&[]);
    let entry = "{metadata: {name: maps}, spec: {kubernetesResource: {version: v1, resource: configmaps, namespace: default}, projections: [{name: names, jmesPath: '[].metadata.name'}]}}";
    api.create("/apis/kyverno.io/v2/globalcontextentries", entry);
    let check = "validations: [{expression: '!(\"frozen\" in globalContext.Get(\"maps\", \"names\"))'}]";
    api.create(&format!("{CEL}/validatingpolicies"), &cel("a", "configmaps", check));
    api.create(MAPS, "metadata: {name: frozen}");
    assert!(api.refusal(MAPS, "metadata: {name: b}").contains("Policy a failed"));
}

#[test]
fn a_native_policy_is_generated_and_goes_with_its_owner() {
    let (api, native) = (
        &mut Api::start(&[]),
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/vpol-a-binding",
    );
    let rest = "autogen: {validatingAdmissionPolicy: {enabled: true}}, validations: [{expression: 'false'}]";
    api.create(&format!("{CEL}/validatingpolicies"), &cel("a", "configmaps", rest));
    api.until(native, |it| it["spec"]["policyName"] == "vpol-a");
    assert!(api.refusal(MAPS, "metadata: {name: a}").contains("ValidatingAdmissionPolicy 'vpol-a'"));
    api.delete(&format!("{CEL}/validatingpolicies/a"));
    api.until(native, Value::is_null);
}

#[test]
fn a_mutating_policy_in_error_follows_its_failure_policy() {
    for (failure_policy, code) in [("Fail", 400), ("Ignore", 201)] {
        let mut api = Api::start(&[]);
        let rule = "{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}";
        let mutation =
            "{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: object.absent}'}}";
        let spec = format!(
            "{{failurePolicy: {failure_policy}, matchConstraints: {{resourceRules: [{rule}]}}, mutations: [{mutation}]}}"
        );
        api.create(&format!("{CEL}/mutatingpolicies"), &format!("{{metadata: {{name: copy}}, spec: {spec}}}"));
        let (answered, answer) = api.post(MAPS, "metadata: {name: a}");
        assert_eq!(answered, code, "{answer}");
    }
}
