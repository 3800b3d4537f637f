//! What the CEL kinds do in a server, beyond what one evaluation shows.

use wherry_object::time::{self, Timestamp};

use super::confinement::mock;
use super::*;

const NAMESPACES: &str = "/api/v1/namespaces";
const COPY: &str = "/api/v1/namespaces/shop/configmaps/copy";
const AUDITS: &str = "validationActions: [Audit], validations: [expression: 'false']";

fn copying(evaluation: &str) -> String {
    let text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: copy, namespace: (( object.metadata.name ))}, data: {by: policy}}";
    cel(
        "copies",
        "namespaces",
        &format!("evaluation: {evaluation}, generate: [template: {{interpolate: cel, value: '{text}'}}]"),
    )
}

fn labelling(rest: &str) -> String {
    let patch = r#"Object{metadata: Object.metadata{labels: {"seen": "yes"}}}"#;
    format!("{rest}, mutations: [{{patchType: ApplyConfiguration, applyConfiguration: {{expression: '{patch}'}}}}]")
}

#[test]
fn a_generating_policy_leaves_an_object_of_somebody_elses_alone() {
    let api = &mut Api::start(&[]);
    api.create(NAMESPACES, "metadata: {name: shop}");
    api.create("/api/v1/namespaces/shop/configmaps", "{metadata: {name: copy}, data: {by: user}}");
    api.create(
        &format!("{CEL}/generatingpolicies"),
        &copying("{synchronize: {enabled: true}, generateExisting: {enabled: true}}"),
    );
    api.until(&format!("{MAPS}/copy"), |it| it["data"]["by"] == "policy");
    api.settle();
    assert_eq!(api.get(COPY)["data"]["by"], "user");
}

#[test]
fn the_engines_own_writes_are_mutated_only_on_request() {
    for skips in [true, false] {
        let api = &mut Api::start(&[]);
        let rest = labelling(&format!("evaluation: {{skipBackgroundRequests: {skips}}}"));
        api.create(&format!("{CEL}/mutatingpolicies"), &cel("labels", "configmaps", &rest));
        api.create(&format!("{CEL}/generatingpolicies"), &copying("{}"));
        api.create(NAMESPACES, "metadata: {name: shop}");
        assert_eq!(api.until(COPY, |it| !it.is_null()).labels().contains_key("seen"), !skips);
    }
}

#[test]
fn a_target_is_changed_through_its_subresource() {
    let api = &mut Api::start(&[]);
    api.grant("background", "services");
    api.grant("background", "services/status");
    let services = "/api/v1/namespaces/default/services";
    api.create(services, "{metadata: {name: web}, spec: {type: LoadBalancer, ports: [port: 80]}}");
    let rest = r#"evaluation: {mutateExisting: {enabled: true}},
        targetMatchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [services/status], operations: [UPDATE]}]},
        targetMatchConditions: [{name: named, expression: 'object.metadata.name == request.name'}],
        mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "add", path: "/status/loadBalancer/ingress", value: [{"hostname": "a.test"}]}]'}}]"#;
    api.create(&format!("{CEL}/mutatingpolicies"), &cel("addresses", "configmaps", rest));
    api.until(&format!("{services}/web"), |it| it["status"]["loadBalancer"]["ingress"][0]["hostname"] == "a.test");
}

#[test]
fn a_report_and_a_native_policy_follow_an_exception_that_expires() {
    let api = &mut Api::start(&["--enablePolicyException", "--exceptionNamespace=*"]);
    let object = api.create(MAPS, "metadata: {name: a}");
    let rest = format!("{AUDITS}, autogen: {{validatingAdmissionPolicy: {{enabled: true}}}}");
    api.create(&format!("{CEL}/validatingpolicies"), &cel("audits", "configmaps", &rest));
    let exceptions = format!("{CEL}/namespaces/default/policyexceptions");
    let spec =
        "{policyRefs: [{kind: ValidatingPolicy, name: audits}], matchConditions: [{name: all, expression: 'true'}]}";
    api.create(&exceptions, &format!("{{metadata: {{name: brief}}, spec: {spec}}}"));
    let report = format!("/apis/wgpolicyk8s.io/v1alpha2/namespaces/default/policyreports/{}", object.uid());
    let native = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/vpol-audits";
    api.until(&report, |it| it["results"][0]["result"] == "skip");
    api.until(native, |it| !it["spec"]["matchConditions"].is_zero());
    let end = time::format_seconds(Timestamp::now() + Duration::from_secs(3));
    api.edit(&format!("{exceptions}/brief"), |it| it.entry("spec").set("expiresAt", &end));
    api.until(&report, |it| it["results"][0]["result"] == "fail");
    api.until(native, |it| it["spec"]["matchConditions"].is_zero());
}

#[test]
fn reports_go_to_openreports_on_request_and_leave_out_what_does_not_match() {
    const REPORTS: &str = "/apis/openreports.io/v1alpha1/namespaces/default/reports";
    assert!(!Api::start(&[]).get("/apis").to_string().contains("openreports.io"));
    let api = &mut Api::start(&["--openreportsEnabled"]);
    let unmatched = format!("{AUDITS}, matchConditions: [{{name: none, expression: 'false'}}]");
    api.create(&format!("{CEL}/validatingpolicies"), &cel("unmatched", "configmaps", &unmatched));
    api.create(&format!("{CEL}/validatingpolicies"), &cel("audits", "configmaps", AUDITS));
    let object = api.create(MAPS, "metadata: {name: a}");
    let report = api.until(&format!("{REPORTS}/{}", object.uid()), |it| !it.is_null());
    assert_eq!((report.kind(), report["results"].items().len()), ("Report", 1));
    assert!(api.get("/apis/wgpolicyk8s.io/v1alpha2/policyreports")["items"].is_zero());
}

#[test]
fn an_expression_gets_the_status_of_an_answer() {
    let (url, _requests) = mock("HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n[1]");
    let api = &mut Api::start(&["--httpBlocklist="]);
    let rest =
        format!(r#"validations: [{{expression: 'false', messageExpression: 'json.marshal(http.get("{url}"))'}}]"#);
    let policy = cel("calls", "configmaps", &rest);
    let refusal = api.refusal(&format!("{CEL}/namespaces/default/namespacedvalidatingpolicies"), &policy);
    assert!(refusal.contains("--allowHTTPInNamespacedPolicies"), "{refusal}");
    api.create(&format!("{CEL}/validatingpolicies"), &policy);
    let refusal = api.refusal(MAPS, "metadata: {name: a}");
    assert!(refusal.ends_with(r#"{"body":[1],"statusCode":404}"#), "{refusal}");
}

#[test]
fn a_call_ends_at_its_timeout() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let api = &mut Api::start(&["--httpBlocklist=", "--apiCallTimeout=50ms"]);
    let rest = format!(r#"validations: [expression: 'http.get("http://{}").ok']"#, silent.local_addr().unwrap());
    api.create(&format!("{CEL}/validatingpolicies"), &cel("calls", "configmaps", &rest));
    assert!(api.refusal(MAPS, "metadata: {name: a}").contains("deadline exceeded"));
}

#[test]
fn global_context_entries_beyond_the_limit_wait_for_room() {
    const ENTRIES: &str = "/apis/kyverno.io/v2/globalcontextentries";
    let api = &mut Api::start(&["--maxGlobalContextEntries=1"]);
    let entry = |name| {
        format!("{{metadata: {{name: {name}}}, spec: {{kubernetesResource: {{version: v1, resource: configmaps}}}}}}")
    };
    let says = |text: &'static str| move |it: &Value| it["status"]["conditions"][0]["message"].text().contains(text);
    api.create(ENTRIES, &entry("first"));
    api.until(&format!("{ENTRIES}/first"), says("Ready"));
    api.create(ENTRIES, &entry("second"));
    api.until(&format!("{ENTRIES}/second"), says("--maxGlobalContextEntries"));
    api.delete(&format!("{ENTRIES}/first"));
    api.until(&format!("{ENTRIES}/second"), says("Ready"));
}

#[test]
fn only_the_chosen_successes_have_events() {
    let api = &mut Api::start(&["--omitEvents="]);
    api.edit("/api/v1/namespaces/kyverno/configmaps/kyverno", |it| {
        it.entry("data").set("generateSuccessEvents", "true");
        it.entry("data").set("successEventActions", "Resource Mutated");
    });
    api.create(&format!("{CEL}/validatingpolicies"), &cel("passes", "secrets", "validations: [expression: 'true']"));
    api.create(&format!("{CEL}/mutatingpolicies"), &cel("labels", "configmaps", &labelling("failurePolicy: Fail")));
    api.create("/api/v1/namespaces/default/secrets", "metadata: {name: a}");
    api.create(MAPS, "metadata: {name: a}");
    let events = api.until("/api/v1/events?fieldSelector=reason=PolicyApplied", |it| !it["items"].is_zero());
    assert!(events["items"].items().iter().all(|event| event["action"] == "Resource Mutated"), "{events}");
}

#[test]
fn each_sort_has_metrics_of_its_own() {
    let api = &mut Api::start(&[]);
    api.create(&format!("{CEL}/generatingpolicies"), &copying("{}"));
    api.create(&format!("{CEL}/validatingpolicies"), &cel("audits", "namespaces", AUDITS));
    api.create(NAMESPACES, "metadata: {name: shop}");
    api.until(COPY, |it| !it.is_null());
    let answer = api.connection.send("GET /metrics", &[], Vec::new()).unwrap();
    let text = String::from_utf8_lossy(answer.body());
    for (sort, result) in [("validating", "fail"), ("generating", "pass")] {
        let name = format!("kyverno_{sort}_policy_results_total{{");
        assert!(text.lines().any(|it| it.starts_with(&name) && it.contains(&format!("result=\"{result}\""))), "{sort}");
    }
}

#[test]
fn what_is_generated_has_kyvernos_labels_until_a_namesake_needs_one_more() {
    const NAMESPACE_LABEL: &str = "generate.kyverno.io/policy-namespace";
    let api = &mut Api::start(&[]);
    let synchronized = copying("{synchronize: {enabled: true}}");
    api.create(&format!("{CEL}/generatingpolicies"), &synchronized);
    api.create(NAMESPACES, "metadata: {name: shop}");
    let copy = api.until(COPY, |it| !it.is_null());
    let own = Vec::from_iter(copy.labels().keys().filter_map(|key| key.strip_prefix("generate.kyverno.io/")));
    let of_trigger = ["group", "kind", "name", "namespace", "uid", "version"].map(|it| format!("trigger-{it}"));
    assert_eq!((own[0], &own[1..]), ("policy-name", &of_trigger.each_ref().map(String::as_str)[..]));

    let local = format!("{CEL}/namespaces/shop/namespacedgeneratingpolicies");
    let namesake = synchronized.replace("namespaces", "services").replace("name: copy", "name: local");
    api.create(&local, &namesake.replace("object.metadata.name", "object.metadata.namespace"));
    api.create("/api/v1/namespaces/shop/services", "{metadata: {name: web}, spec: {ports: [port: 80]}}");
    let made = "/api/v1/namespaces/shop/configmaps/local";
    assert_eq!(api.until(made, |it| !it.is_null()).metadata()["labels"][NAMESPACE_LABEL], "shop");
    api.delete(&format!("{local}/copies"));
    api.until(made, Value::is_null);
    api.settle();
    assert_eq!(api.get(COPY).uid(), copy.uid());
}
