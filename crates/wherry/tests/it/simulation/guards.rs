//! A simulation is never taken for the real thing. Should a guard fail, all that these tests dial is on loopback.

use std::io::ErrorKind;
use std::net::TcpListener;

use tempfile::TempDir;
use wherry_object::value;

use super::*;
use crate::support::{failure, serve};

const CAUSE: &str = "is simulated: no container runs";
const SERVICE_CAUSE: &str = "the pods of service default/hook are simulated";

#[track_caller]
fn assert_says(answer: &Value, cause: &str) {
    assert!(answer["message"].text().contains(cause), "{answer}");
}

#[test]
fn a_bad_script_is_refused_wherever_it_is_written() {
    let mut it = Simulation::new(1, &[]);
    let metadata = value!({"annotations": {"wherry.io/script": "exitcode: 1"}});
    for path in [it.pod("web", "", ""), "/api/v1/namespaces/default".into(), format!("{NODES}/simulated-0")] {
        let (code, answer) = it.try_patch(&path, &value!({"metadata": &metadata}));
        assert_eq!(code, 422);
        assert_says(&answer, "metadata.annotations[wherry.io/script]: Invalid value: \"exitcode: 1\": unknown field");
    }
    let spec = parse("{restartPolicy: Never, containers: [{name: main, image: i}]}");
    let job = value!({"metadata": {"name": "a"}, "spec": {"template": {"metadata": metadata, "spec": spec}}});
    let (_, answer) = it.api.call("POST /apis/batch/v1/namespaces/default/jobs", &job).unwrap();
    assert_says(&answer, "spec.template.metadata.annotations[wherry.io/script]");
}

#[test]
fn a_real_kubelet_and_a_simulation_exclude_each_other() {
    let node = "{metadata: {name: node-1}, status: {nodeInfo: {kubeletVersion: v1.34.3}}}";
    let as_kubelet = [("authorization", "Bearer node-token")];
    let register = |api: &mut Connection| api.send(&format!("POST {NODES}"), &as_kubelet, json::to_vec(&parse(node)));
    assert_eq!(register(&mut Simulation::new(1, &[]).api).unwrap().status(), 403);

    let folder = TempDir::new().unwrap();
    assert_eq!(register(&mut Cluster::wherry_in(folder.path(), &[]).connect()).unwrap().status(), 201);
    let refusal = failure(serve(folder.path()).env("WHERRY_SIMULATE_NODES", "2"));
    assert!(refusal.contains("a real kubelet has registered the node \"node-1\""), "{refusal}");
}

#[test]
fn nothing_is_dialled_for_a_simulated_node() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut it = Simulation::new(1, &[]);
    let (pod, port) = (it.pod("web", "", ""), listener.local_addr().unwrap().port());
    let addresses = "[{type: Hostname, address: 127.0.0.1}, {$patch: replace}]";
    let status = format!("status: {{addresses: {addresses}, daemonEndpoints: {{kubeletEndpoint: {{Port: {port}}}}}}}");
    it.patch(&format!("{NODES}/simulated-0/status"), &status);
    it.until_running(&pod);
    let streams = ["log", "exec?command=ls&stdout=1", "attach?stdout=1", "portforward?ports=80"];
    for path in streams.map(|it| format!("{pod}/{it}")).into_iter().chain([format!("{NODES}/simulated-0/proxy/pods")]) {
        assert_says(&it.api.call(&format!("GET {path}"), &Value::Null).unwrap().1, CAUSE);
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn nothing_is_dialled_behind_a_service() {
    let listener = TcpListener::bind("127.0.0.9:0").unwrap();
    let mut it = Simulation::new(1, &["--service-cluster-ip-range=127.0.0.0/24"]);
    let port = listener.local_addr().unwrap().port();
    let spec = format!("{{clusterIP: 127.0.0.9, selector: {{app: none}}, ports: [{{port: {port}}}]}}");
    it.create("/api/v1/namespaces/default/services", &format!("{{metadata: {{name: hook}}, spec: {spec}}}"));
    let service = format!("service: {{namespace: default, name: hook, port: {port}}}");

    let rule = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]}";
    let hook = format!(
        "{{name: a.test.io, rules: [{rule}], sideEffects: None, admissionReviewVersions: [v1], clientConfig: {{{service}}}}}"
    );
    let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    it.create(configurations, &format!("{{metadata: {{name: a}}, webhooks: [{hook}]}}"));
    let refusal = it.api.call("POST /api/v1/namespaces/default/secrets", &parse("metadata: {name: a}")).unwrap();
    assert_says(&refusal.1, SERVICE_CAUSE);

    let version = |name, is_stored| {
        format!("{{name: {name}, served: true, storage: {is_stored}, schema: {{openAPIV3Schema: {{type: object}}}}}}")
    };
    let conversion =
        format!("{{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {{{service}}}}}}}");
    let versions = format!("[{}, {}]", version("v1", true), version("v2", false));
    let spec = format!(
        "{{group: test.io, scope: Cluster, names: {{kind: Boat, plural: boats}}, versions: {versions}, conversion: {conversion}}}"
    );
    it.create(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        &format!("{{metadata: {{name: boats.test.io}}, spec: {spec}}}"),
    );
    it.create("/apis/test.io/v1/boats", "{apiVersion: test.io/v1, kind: Boat, metadata: {name: a}}");
    assert_says(&it.api.call("GET /apis/test.io/v2/boats/a", &Value::Null).unwrap().1, SERVICE_CAUSE);

    let services = "/apis/apiregistration.k8s.io/v1/apiservices";
    let spec = format!("{{group: more.io, version: v1, groupPriorityMinimum: 9, versionPriority: 9, {service}}}");
    it.create(services, &format!("{{metadata: {{name: v1.more.io}}, spec: {spec}}}"));
    let unavailable = it.until(&format!("{services}/v1.more.io"), "status.conditions.0.status: 'False'");
    assert_says(condition(&unavailable, "Available"), SERVICE_CAUSE);

    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
