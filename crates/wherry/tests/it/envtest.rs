use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;
use wherry_object::{Value, value};

use crate::api::{Connection, TOKENS};
use crate::support::*;

fn assets(folder: &Path) -> PathBuf {
    let output = wherry(folder).arg("envtest").env("XDG_CACHE_HOME", folder).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

fn wait_until_listening_is(wanted: bool, address: SocketAddr) {
    let reached = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        TcpStream::connect(address).is_ok() == wanted
    });
    assert!(reached, "{address} never came to listening={wanted}");
}

/// The two programs, started as envtest starts them.
struct Plane {
    folder: TempDir,
    assets: PathBuf,
    etcd: Running,
    etcd_address: SocketAddr,
}

impl Plane {
    fn new(etcd_flags: &[&str]) -> Plane {
        let folder = TempDir::new().unwrap();
        let (assets, etcd_address) = (assets(folder.path()), free_address());
        let urls = ["listen-client-urls", "advertise-client-urls", "listen-peer-urls"];
        let mut etcd = Command::new(assets.join("etcd"));
        etcd.current_dir(&folder).args(urls.map(|flag| format!("--{flag}=http://{etcd_address}")));
        let etcd = Running(etcd.args(["--data-dir=etcd", "--unsafe-no-fsync=true"]).args(etcd_flags).spawn().unwrap());
        wait_until_listening_is(true, etcd_address);
        fs::write(folder.path().join("sa.key"), wherry_transport::generate_key().unwrap()).unwrap();
        fs::write(folder.path().join("tokens.csv"), TOKENS).unwrap();
        Plane { folder, assets, etcd, etcd_address }
    }

    fn start_server(&self) -> (Running, Connection) {
        let flags = "--bind-address=127.0.0.1 --secure-port=0 --cert-dir=certs --authorization-mode=RBAC \
            --allow-privileged=true --disable-admission-plugins=ServiceAccount --service-cluster-ip-range=10.0.0.0/24 \
            --service-account-issuer=https://127.0.0.1/ --service-account-key-file=sa.key \
            --service-account-signing-key-file=sa.key --token-auth-file=tokens.csv";
        let mut command = Command::new(self.assets.join("kube-apiserver"));
        command.current_dir(&self.folder).arg(format!("--etcd-servers=http://{}", self.etcd_address));
        let (server, address) = start(command.args(flags.split_whitespace()));
        let authority = fs::read_to_string(self.folder.path().join("certs/apiserver.crt")).unwrap();
        (server, Connection::open(&Client { address, authority, certificate: None, token: None }).unwrap())
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn objects_survive_a_restart_of_the_server_alone() {
    let mut plane = Plane::new(&["--election-timeout", "5000", "-auto-compaction-retention=1m"]);
    assert_eq!(plane.assets, assets(plane.folder.path()));
    assert_eq!(status_of(TcpStream::connect(plane.etcd_address).unwrap(), "/health", ""), 200);
    let (killed, mut api) = plane.start_server();
    let created = api.must("POST /api/v1/namespaces", &value!({"metadata": {"name": "shop"}}));
    drop(killed);

    let (mut server, mut api) = plane.start_server();
    assert_eq!(api.must("GET /api/v1/namespaces/shop", Value::null()), created);
    assert!(server.terminate().success() && plane.etcd.terminate().success());
    assert!(!plane.folder.path().join(".wherry").exists());
}

#[test]
fn both_programs_say_what_they_are() {
    let folder = TempDir::new().unwrap();
    let ask = |name, flag| output(Command::new(assets(folder.path()).join(name)).arg(flag));
    assert!(ask("kube-apiserver", "--help").contains("embedded store"));
    assert!(ask("etcd", "--help").lines().any(|line| line.trim_start().starts_with("--unsafe-no-fsync")));
    assert!(ask("etcd", "--version").starts_with("etcd Version: 3."));
}

/// The sizes and messages are the reference's.
#[test]
fn an_object_too_large_for_etcd_is_refused() {
    let create = |api: &mut Connection, bytes: usize| {
        let container = value!({"name": "a", "image": "a", "args": ["x".repeat(bytes)]});
        let object =
            value!({"metadata": {"name": bytes.to_string()}, "template": {"spec": {"containers": [container]}}});
        let (code, answer) = api.call("POST /api/v1/namespaces/default/podtemplates", &object).unwrap();
        (code, answer["message"].text().to_owned())
    };
    let plane = Plane::new(&[]);
    let (_server, api) = &mut plane.start_server();
    assert_eq!(create(api, 1_572_300).0, 201);
    assert_eq!(create(api, 1_572_700), (500, "etcdserver: request is too large".into()));

    let plane = Plane::new(&["--max-request-bytes=10000000"]);
    let (_server, api) = &mut plane.start_server();
    assert_eq!(create(api, 1_572_700).0, 201);
    assert!(create(api, 2_200_000).1.contains("ResourceExhausted desc = trying to send message larger than max"));
}

#[test]
fn a_command_gets_wherry_in_the_release_of_the_server_that_it_asks_for() {
    let folder = TempDir::new().unwrap();
    let run = |flags: &[&str], script: &str| {
        let mut command = wherry(folder.path());
        output(command.env("XDG_CACHE_HOME", folder.path()).arg("envtest").args(flags).args(["--", "sh", "-c", script]))
    };
    let own = assets(folder.path());
    assert_eq!(run(&[], "echo $KUBEBUILDER_ASSETS $ENVTEST_USE_ENV"), format!("{} true\n", own.display()));
    let downloaded = own.file_name().unwrap().to_str().unwrap().replace("1.36.3", "1.34.1");
    let script = format!("KUBEBUILDER_ASSETS=bin/k8s/{downloaded} $TEST_ASSET_KUBE_APISERVER --version");
    assert!(run(&[], &script).starts_with("Kubernetes v1.34."));
    assert!(run(&["--kubernetes-version=1.35"], &script).starts_with("Kubernetes v1.35."));
}

#[test]
fn a_store_of_setup_envtest_gets_the_folder_that_it_would_choose() {
    let folder = TempDir::new().unwrap();
    let prepare = |version: &str| {
        let mut command = wherry(folder.path());
        command.args(["envtest", "--bin-dir=bin", "--kubernetes-version", version]);
        command
    };
    let pinned = PathBuf::from(output(&mut prepare("1.35.0")).trim_end());
    assert!(pinned.to_str().unwrap().contains("/bin/k8s/1.35.0-"));
    assert!(output(Command::new(pinned.join("kube-apiserver")).arg("--version")).starts_with("Kubernetes v1.35."));

    fs::create_dir(pinned.to_str().unwrap().replace("1.35.0", "1.35.99")).unwrap();
    assert!(failure(&mut prepare("1.35")).contains("would go on using bin/k8s/1.35.99-"));
    output(&mut prepare("1.36"));
}

#[test]
fn kubectl_is_looked_for_when_a_test_runs_it() {
    let folder = TempDir::new().unwrap();
    let assets = assets(folder.path());
    let mut kubectl = Command::new(assets.join("kubectl"));
    kubectl.arg("hello").env("PATH", std::env::join_paths([&assets, folder.path()]).unwrap());
    assert!(failure(&mut kubectl).contains("put one on PATH"));
    symlink("/bin/echo", folder.path().join("kubectl")).unwrap();
    assert_eq!(output(&mut kubectl), "hello\n");
}

#[cfg(target_os = "linux")]
#[test]
fn the_cause_of_a_failed_start_reaches_a_suite_that_discards_it() {
    let folder = TempDir::new().unwrap();
    let server = assets(folder.path()).join("kube-apiserver");
    // Under a shell of its own, whose errors stay where they were.
    let script = r#"(exec "$0" --no-such-flag 2>/dev/null); exit 1"#;
    assert!(failure(Command::new("sh").args(["-c", script]).arg(server)).contains("--no-such-flag"));
}

#[test]
fn the_stand_in_does_not_outlive_its_suite() {
    let folder = TempDir::new().unwrap();
    let (etcd, address) = (assets(folder.path()).join("etcd"), free_address());
    let script = format!(r#""$0" --listen-client-urls=http://{address} & read never"#);
    let suite = Running(Command::new("sh").args(["-c", &script]).arg(etcd).stdin(Stdio::piped()).spawn().unwrap());
    wait_until_listening_is(true, address);
    drop(suite);
    wait_until_listening_is(false, address);
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    let mut prepare = wherry(folder.path());
    prepare.args(["envtest", "--dir=."]);
    fs::write(path("etcd"), "real").unwrap();
    assert!(failure(&mut prepare).contains("etcd would be overwritten"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    fs::rename(path("etcd"), path("kubectl")).unwrap();
    symlink("/opt/kube-apiserver", path("kube-apiserver")).unwrap();
    assert!(failure(&mut prepare).contains("kube-apiserver would be overwritten"));

    fs::remove_file(path("kube-apiserver")).unwrap();
    output(&mut prepare);
    output(&mut prepare);
    assert_eq!(fs::read_to_string(path("kubectl")).unwrap(), "real");
}
