use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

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

#[test]
fn the_two_programs_start_as_envtest_starts_them() {
    let folder = TempDir::new().unwrap();
    let assets = assets(folder.path());
    assert_eq!(assets, self::assets(folder.path()));
    let program = |name| {
        let mut command = Command::new(assets.join(name));
        command.current_dir(&folder);
        command
    };
    for name in ["etcd", "kube-apiserver"] {
        let help = program(name).arg("--help").output().unwrap();
        assert!(help.status.success() && String::from_utf8(help.stdout).unwrap().contains("embedded store"));
    }

    let etcd_address = free_address();
    let flags = ["listen-client-urls", "advertise-client-urls", "listen-peer-urls"];
    let flags = flags.map(|flag| format!("--{flag}=http://{etcd_address}"));
    let mut etcd = Running(program("etcd").args(flags).arg("--data-dir=etcd").spawn().unwrap());
    wait_until_listening_is(true, etcd_address);
    assert_eq!(status_of(TcpStream::connect(etcd_address).unwrap(), "/health", ""), 200);

    fs::write(folder.path().join("sa.key"), wherry_transport::generate_key().unwrap()).unwrap();
    let flags = "--bind-address=127.0.0.1 --secure-port=0 --cert-dir=certs --authorization-mode=RBAC \
        --allow-privileged=true --disable-admission-plugins=ServiceAccount --service-cluster-ip-range=10.0.0.0/24 \
        --service-account-issuer=https://127.0.0.1/ --service-account-key-file=sa.key \
        --service-account-signing-key-file=sa.key";
    let mut first_authority = None;
    for _ in 0..2 {
        let etcd_servers = format!("--etcd-servers=http://{etcd_address}");
        let (mut server, address) = start(program("kube-apiserver").arg(etcd_servers).args(flags.split_whitespace()));
        let authority =
            first_authority.get_or_insert(fs::read_to_string(folder.path().join("certs/apiserver.crt")).unwrap());
        assert_eq!(
            Client { address, authority: authority.clone(), certificate: None, token: None }.status_of("/healthz"),
            200
        );
        assert!(server.terminate().success());
    }
    assert!(etcd.terminate().success() && !folder.path().join(".wherry").exists());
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
fn real_programs_are_not_overwritten() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("etcd"), "real").unwrap();
    assert!(failure(wherry(folder.path()).args(["envtest", "--dir=."])).contains("etcd would be overwritten"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
