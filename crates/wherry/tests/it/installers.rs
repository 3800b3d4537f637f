//! The server starts with the flags that installers give kube-apiserver.

use regex::{Captures, Regex};

use crate::observed::*;
use crate::scenarios::stage::Stage;
use crate::tls::write_pair;

const FILES: &str = r#"
files:
  policy.yaml: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}
  kubeapiserver-admission-config.yaml: {apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration}
  kube-apiserver-config.yaml:
    apiVersion: kubecontrolplane.config.openshift.io/v1
    kind: KubeAPIServerConfig
    apiServerArguments: {secure-port: ["1"], strict-transport-security-directives: [max-age=60]}
"#;

/// With every path in the stage's folder, on loopback, and on the embedded store in place of etcd.
fn start<'a>(stage: &'a Stage, recorded: &str, more: &str) -> Observed<'a> {
    write_pair(stage, "serving", &["127.0.0.1"]);
    let path = Regex::new(r"(/etc|/var|/tmp|openshift\.local)[\w./-]*/([\w-]+)\.(\w+)").unwrap();
    let local = path.replace_all(recorded, |found: &Captures<'_>| match &found[3] {
        "crt" | "pub" => "serving.crt".into(),
        "key" => "serving.key".into(),
        extension => format!("{}.{extension}", &found[2]),
    });
    let of_etcd = ["--etcd-servers=", "--etcd-cafile=", "--etcd-certfile=", "--etcd-keyfile="];
    let flags = Vec::from_iter(local.lines().filter(|flag| !of_etcd.iter().any(|name| flag.starts_with(name))));
    Observed::start(
        stage,
        &format!("{} --bind-address=127.0.0.1 --secure-port=0 --token-auth-file=tokens.csv {more}", flags.join(" ")),
    )
}

#[test]
fn kubeadms_flags_need_no_warning() {
    let stage = stage("{}");
    let server = start(&stage, include_str!("../recorded/kubeadm-flags.txt"), "");
    assert_eq!(["admin-token", "alice-token"].map(|token| server.code(token, "GET /api/v1/nodes")), [200, 403]);
    assert_eq!(stage.read("log").lines().find(|line| line.contains("WARN")), None);
}

#[test]
fn openshifts_flags_are_honoured_or_named() {
    let stage = stage(FILES);
    let server = start(&stage, include_str!("../recorded/openshift-flags.txt"), "--profile=openshift");
    let answer = server.connect().send("GET /readyz", &[], Vec::new()).unwrap();
    assert_eq!(
        (answer.status().as_u16(), answer.headers()["strict-transport-security"].as_bytes()),
        (200, &b"max-age=60"[..])
    );
    assert!(stage.read("audit.log").contains("/readyz"));
    for warning in [
        "--log-file has no effect",
        "SCTPSupport has no effect",
        "v1alpha1 has no effect",
        "TLS_RSA_WITH_AES_256_CBC_SHA",
    ] {
        server.logged(warning);
    }
}
