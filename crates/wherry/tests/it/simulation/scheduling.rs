use wherry_object::value;

use super::*;
use crate::api::workspace;

/// `tools/parity/scheduling.py` has recorded the stock scheduler's answers.
#[test]
fn a_pod_fares_as_under_the_stock_scheduler() {
    let recorded = std::fs::read_to_string(workspace().join("tests/scheduling/recorded.jsonl")).unwrap();
    let mut lines = recorded.lines().map(|line| json::parse(line.as_bytes()).unwrap());
    let mut it = Simulation::new(1, &[]);
    it.delete(&format!("{NODES}/simulated-0"));
    for request in lines.next().unwrap().items() {
        match request[0].text() {
            "PATCH" => assert_eq!(it.try_patch(request[1].text(), &request[2]).0, 200),
            method => _ = it.api.must(&format!("{method} {}", request[1].text()), &request[2]),
        }
    }
    let phases = "items.*.status.phase: [Pending, Bound, Pending, Pending, Bound]";
    it.until("/api/v1/namespaces/default/persistentvolumeclaims", phases);
    it.until("/api/v1/persistentvolumes/local", "status.phase: Available");
    let new = format!("{PODS}/new");
    for case in lines {
        for pod in case["placed"].items().iter().chain([&case["pod"]]) {
            it.api.must(&format!("POST {PODS}"), pod);
        }
        let wanted = &case["outcome"];
        if let Some(message) = wanted.get("message") {
            it.until(&new, &format!("status.conditions.0.message: {message}, status.nominatedNodeName: null"));
        } else if let Some(node) = wanted.get("nominated") {
            it.until(&new, &format!("status.nominatedNodeName: {node}"));
            let names = case["placed"].items().iter().map(Value::name).collect::<std::collections::BTreeSet<_>>();
            let grace = |name: &&str| wanted["victims"].items().contains(&value!(*name)).then_some(30);
            let graces = Value::from_iter([None].into_iter().chain(names.iter().map(grace)));
            it.until(PODS, &format!("items.*.metadata.deletionGracePeriodSeconds: {graces}"));
        } else {
            it.until(&new, "status.conditions.0.status: 'True'");
        }
        it.delete(&format!("{new}?gracePeriodSeconds=0"));
        it.delete(&format!("{PODS}?gracePeriodSeconds=0"));
    }
}

#[test]
fn a_pod_waits_for_its_gates_for_room_and_for_its_own_scheduler() {
    let mut it = Simulation::new(1, &[]);
    let large = "resources: {requests: {cpu: '20'}}";
    let [foreign, gated] = [("foreign", "schedulerName: other"), ("gated", "schedulingGates: [{name: test.io/hold}]")]
        .map(|(name, spec)| it.pod(name, "", &format!("{spec}, {large}")));
    let first = it.pod("first", "", large);
    it.until_running(&first);
    it.patch(&gated, "spec: {schedulingGates: null}");
    it.until(&gated, "status.conditions.0.reason: Unschedulable");
    let event = it.until_event("gated", "FailedScheduling");
    assert!(event["message"].text().starts_with("0/1 nodes are available: 1 Insufficient cpu."), "{event}");
    it.delete(&first);
    it.until_running(&gated);
    assert!(it.get(&foreign)["status"]["conditions"].is_null());
}

#[test]
fn an_important_pod_takes_the_place_of_another() {
    let mut it = Simulation::new(1, &[]);
    it.create("/apis/scheduling.k8s.io/v1/priorityclasses", "{metadata: {name: high}, value: 9}");
    let large = "resources: {requests: {cpu: '20'}}";
    let victim = it.pod("victim", "stopAfter: 100ms", large);
    it.until_running(&victim);
    let next = it.pod("next", "", large);
    let urgent = it.pod("urgent", "", &format!("priorityClassName: high, {large}"));
    it.until_running(&urgent);
    it.until_gone(&victim);
    it.until_event("victim", "Preempted");
    assert!(it.get(&next)["spec"]["nodeName"].is_null());
}

#[test]
fn pods_spread_out_unless_they_prefer_a_place() {
    let mut it = Simulation::new(3, &[]);
    let mut node_of = |name: &str, spec: &str| {
        let pod = it.pod(name, "", spec);
        it.until_running(&pod)["spec"]["nodeName"].text().to_owned()
    };
    let prefer = |kind: &str, term: &str| {
        format!("affinity: {{{kind}: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, {term}}}]}}}}")
    };
    let in_zone =
        "preference: {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-b]}]}";
    let others = "podAffinityTerm: {labelSelector: {}, topologyKey: kubernetes.io/hostname}";
    assert_eq!(node_of("a", &prefer("nodeAffinity", in_zone)), "simulated-1");
    assert_eq!(node_of("b", &prefer("podAffinity", others)), "simulated-1");
    let mut rest = [node_of("c", &prefer("podAntiAffinity", others)), node_of("d", &prefer("podAntiAffinity", others))];
    rest.sort();
    assert_eq!(rest, ["simulated-0", "simulated-2"]);
}

#[test]
fn a_refused_binding_is_reported_and_tried_again() {
    let mut it = Simulation::new(1, &[]);
    let base = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
    let rule = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}";
    let check = "{expression: \"request.userInfo.username != 'system:kube-scheduler'\", message: closed}";
    let spec = format!("{{matchConstraints: {{resourceRules: [{rule}]}}, validations: [{check}]}}");
    it.create(&format!("{base}ies"), &format!("{{metadata: {{name: a}}, spec: {spec}}}"));
    it.create(&format!("{base}ybindings"), "{metadata: {name: a}, spec: {policyName: a, validationActions: [Deny]}}");
    let pod = it.pod("web", "", "resources: {requests: {cpu: '20'}}");
    let refused = it.until(&pod, "status.conditions.0.reason: SchedulerError");
    assert!(condition(&refused, "PodScheduled")["message"].text().ends_with("closed"), "{refused}");
    it.delete(&format!("{base}ybindings/a"));
    it.until_running(&pod);
}
