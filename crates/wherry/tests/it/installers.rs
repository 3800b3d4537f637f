//! The server starts with the flags that installers give kube-apiserver.

use regex::{Captures, Regex};

use crate::observed::*;
use crate::scenarios::stage::Stage;
use crate::tls::write_pair;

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
