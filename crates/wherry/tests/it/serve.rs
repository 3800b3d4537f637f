use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;
use wherry_transport::Authority;

use crate::support::*;

#[test]
fn it_needs_no_flags_and_keeps_its_authority_across_a_restart() {
    let folder = TempDir::with_prefix("with space").unwrap();
    let data = folder.path().canonicalize().unwrap().join(".wherry");
    let (mut server, _) = start(&mut serve(folder.path()));
    let admin = Client::from_kubeconfig(&data.join("kubeconfig"));
    assert_eq!(admin.status_of("/readyz"), 200);
    for path in fs::read_dir(&data).unwrap().map(|entry| entry.unwrap().path()).chain([data.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?} is not private");
    }

    let mut unfinished = admin.connect();
    unfinished.write_all(b"GET /readyz HTTP/1.1\r\n").unwrap();
    assert!(server.terminate().success());
    let mut printed = String::new();
    server.0.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    assert_eq!(printed, format!("export KUBECONFIG='{}/kubeconfig'\n", data.display()));

    let (_server, address) = start(serve(folder.path()).arg("--anonymous-auth=false"));
    assert_eq!(Client { address, ..admin.clone() }.status_of("/readyz"), 200);
    assert_eq!(Client { address, certificate: None, ..admin }.status_of("/readyz"), 401);
}

#[test]
fn supplied_credentials_are_the_only_ones() {
    let folder = TempDir::new().unwrap();
    let authority = Authority::generate("test").unwrap();
    let served = authority.issue_server("test", vec!["127.0.0.1".into()]).unwrap();
    let files = [
        ("tls-cert-file", served.certificate.as_str()),
        ("tls-private-key-file", &served.key),
        ("client-ca-file", &authority.pem().certificate),
        ("token-auth-file", "secret,admin,1,system:masters\n"),
        ("service-account-key-file", &served.certificate),
        ("service-account-signing-key-file", &served.key),
    ];
    let flags = files.map(|(flag, contents)| {
        fs::write(folder.path().join(flag), contents).unwrap();
        format!("--{flag}={flag}")
    });
    let (_server, address) = start(serve(folder.path()).arg("--in-memory").args(flags));
    assert!(!folder.path().join(".wherry").exists());

    let status = |issuer: Option<&Authority>, token| {
        let certificate = issuer.map(|issuer| issuer.issue_client("alice", "system:masters").unwrap());
        Client { address, authority: authority.pem().certificate.clone(), certificate, token }.status_of("/healthz")
    };
    let stranger = Authority::generate("test").unwrap();
    assert_eq!([status(None, None), status(None, Some("secret")), status(Some(&authority), None)], [200; 3]);
    assert_eq!([status(None, Some("wrong")), status(Some(&stranger), None)], [401; 2]);
}

#[test]
fn a_refused_start_says_why_and_changes_nothing() {
    let (folder, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let tokens = elsewhere.path().join("tokens");
    fs::write(&tokens, "secret,admin\n").unwrap();
    let _holder = start(serve(elsewhere.path()).arg("--data-dir=held"));
    let cases = [
        (format!("--secure-port={}", busy.local_addr().unwrap().port()), "another program is using that port"),
        (format!("--data-dir={}/held", elsewhere.path().display()), "is in use by another process"),
        (format!("--token-auth-file={}", tokens.display()), "tokens: record 1 must have at least 3 columns"),
        ("--client-ca-file=absent".into(), "--client-ca-file absent: No such file"),
        ("--etcd-servers=ftp://127.0.0.1".into(), "is not an http:// or https:// URL"),
        ("--from-snapshot=absent".into(), "--from-snapshot absent: No such file"),
    ];
    let kubeconfig = || fs::read(elsewhere.path().join("held/kubeconfig")).unwrap();
    let before = kubeconfig();
    for (flag, expected) in cases {
        let message = failure(serve(folder.path()).arg(flag));
        assert!(message.contains(expected) && message.lines().count() == 1 && !message.contains("secret"), "{message}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
    assert!(kubeconfig() == before);
}
