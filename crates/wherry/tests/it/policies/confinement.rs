//! Writing a policy gives nobody more than Kyverno's identities have, and a namespaced one less.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use super::*;

/// Denies every request, with the value of a context entry as its message.
pub fn showing(entry: &str) -> String {
    classic(
        "shows",
        "ConfigMap",
        &format!(
            "context: [{{name: found, {entry}}}], validate: {{failureAction: Enforce, message: 'saw {{{{ found }}}}', deny: {{conditions: {{all: [{{key: '{{{{ found }}}}', operator: NotEquals, value: x}}]}}}}}}"
        ),
    )
}

#[test]
fn secrets_are_out_of_reach_until_they_are_granted() {
    let api = &mut Api::start(&[]);
    api.create("/api/v1/namespaces/default/secrets", "{metadata: {name: key}, data: {word: b3Blbg==}}");
    api.create(CLASSIC, &showing("apiCall: {urlPath: /api/v1/namespaces/default/secrets/key, jmesPath: data.word}"));
    let refusal = api.refusal(MAPS, "metadata: {name: a}");
    assert!(refusal.contains("kyverno-admission-controller") && !refusal.contains("b3Blbg"), "{refusal}");
    api.grant("admission", "secrets");
    assert!(api.refusal(MAPS, "metadata: {name: a}").contains("saw b3Blbg=="));

    let secret = "generate: {apiVersion: v1, kind: Secret, name: a, namespace: default, data: {}}";
    assert!(
        api.refusal(CLASSIC, &classic("a", "Namespace", secret))
            .contains("requires permissions get,create for resource v1/Secret")
    );
}

#[test]
fn a_generated_binding_cannot_escalate() {
    let api = &mut Api::start(&[]);
    let binding = "generate: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, name: boss, namespace: default, data: {roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: alice}]}}";
    api.create(CLASSIC, &classic("a", "Namespace", binding));
    api.create("/api/v1/namespaces", "metadata: {name: shop}");
    api.until(REQUESTS, |list| {
        list["items"][0]["status"]["message"].text().contains("attempting to grant RBAC permissions")
    });
    assert!(api.get("/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/boss").is_null());
}

#[test]
fn a_namespaced_policy_reads_only_its_namespace() {
    for entry in [
        "configMap: {namespace: kyverno, name: kyverno}",
        "apiCall: {urlPath: /api/v1/namespaces/kyverno/configmaps/kyverno}",
        "apiCall: {urlPath: /apis/rbac.authorization.k8s.io/v1/namespaces/default/clusterroles}",
    ] {
        let api = &mut Api::start(&[]);
        let (code, answer) = api.post(NAMESPACED, &showing(entry));
        let refusal =
            if code == 201 { api.refusal(MAPS, "metadata: {name: a}") } else { answer["message"].text().into() };
        assert!(refusal.contains("namespace") && !refusal.contains("saw"), "{entry}: {refusal}");
    }
}

/// A URL on loopback that gives `answer` to everybody, and the requests that it got.
pub(super) fn mock(answer: &'static str) -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/data", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = stream.read(&mut request).unwrap();
            _ = sender.send(String::from_utf8_lossy(&request[..length]).to_lowercase());
            _ = stream.write_all(answer.as_bytes());
        }
    });
    (url, requests)
}

fn calling(flags: &[&str], policies: &str, url: &str) -> String {
    let api = &mut Api::start(flags);
    api.create(policies, &showing(&format!("apiCall: {{service: {{url: '{url}'}}}}")));
    api.refusal(MAPS, "metadata: {name: a}").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn outgoing_calls_are_limited() {
    const OPEN: &str = "--httpBlocklist=";
    let (url, requests) = mock("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n\"hello\"");
    assert!(calling(&[], CLASSIC, &url).contains("--httpBlocklist"));
    assert!(calling(&[], CLASSIC, &url.replace("127.0.0.1", "localhost")).contains("--httpBlocklist"));
    assert!(calling(&[OPEN], NAMESPACED, &url).contains("--allowHTTPInNamespacedPolicies"));
    assert!(calling(&[OPEN, &format!("--httpAllowlist={url}/below")], CLASSIC, &url).contains("--httpAllowlist"));
    assert!(requests.try_recv().is_err());

    assert!(calling(&[OPEN], CLASSIC, &url).contains("saw hello"));
    assert!(!requests.recv().unwrap().contains("authorization"));
    assert!(calling(&[OPEN, "--maxAPICallResponseLength=3"], CLASSIC, &url).contains("length limit"));

    let (url, _requests) = mock("HTTP/1.1 302 Found\r\nLocation: /other\r\nConnection: close\r\n\r\nprivate");
    let refusal = calling(&[OPEN], CLASSIC, &url);
    assert!(refusal.contains("HTTP 302") && !refusal.contains("private"), "{refusal}");
}
