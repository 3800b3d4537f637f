use std::net::TcpStream;

use rustls::{CipherSuite, ClientConfig, ClientConnection, RootCertStore};
use wherry_transport::{Authority, crypto, pem};

use crate::api::Connection;
use crate::observed::*;
use crate::scenarios::stage::Stage;
use crate::support::Client;

/// Writes `NAME.crt` and `NAME.key`, and returns the authority that vouches for them and for nothing else.
pub fn write_pair(stage: &Stage, name: &str, hosts: &[&str]) -> String {
    let authority = Authority::generate(name).unwrap();
    let pair = authority.issue_server(name, hosts.iter().map(|host| host.to_string()).collect()).unwrap();
    stage.write(&format!("{name}.crt"), &(pair.certificate + &authority.pem().certificate));
    stage.write(&format!("{name}.key"), &pair.key);
    authority.pem().certificate.clone()
}

/// The suite of a TLS 1.2 handshake that asks for `name`, if `authority` vouches for the server.
fn handshake(server: &Observed<'_>, name: &'static str, authority: &str) -> Option<CipherSuite> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(pem::certificates(authority.as_bytes()).unwrap());
    let config =
        ClientConfig::builder_with_provider(crypto()).with_protocol_versions(&[&rustls::version::TLS12]).unwrap();
    let config = config.with_root_certificates(roots).with_no_client_auth();
    let mut session = ClientConnection::new(config.into(), name.try_into().unwrap()).unwrap();
    session.complete_io(&mut TcpStream::connect(server.client.address).unwrap()).ok()?;
    Some(session.negotiated_cipher_suite()?.suite())
}

#[test]
fn the_certificate_follows_the_name_and_the_suite_the_flag() {
    let stage = stage("{}");
    let usual = write_pair(&stage, "usual", &["other.test"]);
    let wild = write_pair(&stage, "wild", &["*.harbour.test"]);
    let named = write_pair(&stage, "serving", &["a.harbour.test", "127.0.0.1"]);
    let server = Observed::start(
        &stage,
        "--in-memory --tls-cert-file=usual.crt --tls-private-key-file=usual.key --tls-sni-cert-key=wild.crt,wild.key \
         --tls-sni-cert-key=serving.crt,serving.key:a.harbour.test,127.0.0.1 \
         --tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    );
    for (name, authority) in
        [("other.test", &usual), ("b.harbour.test", &wild), ("a.harbour.test", &named), ("127.0.0.1", &named)]
    {
        assert_eq!(
            handshake(&server, name, authority),
            Some(CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256),
            "{name}"
        );
    }
    assert!(server.logged("weak").ends_with("TLS_RSA_WITH_AES_128_CBC_SHA"));
}

#[test]
fn certificates_and_authorities_are_reloaded_unless_they_are_unreadable() {
    let stage = stage(r#"certificates: {old: {carol: "system:masters"}, new: {dave: "system:masters"}}"#);
    write_pair(&stage, "serving", &["127.0.0.1"]);
    stage.write("clients.crt", &stage.read("old.crt"));
    let mut server = Observed::start(
        &stage,
        "--in-memory --tls-cert-file=serving.crt --tls-private-key-file=serving.key --client-ca-file=clients.crt",
    );
    let holder = |server: &Observed<'_>, name: &str| Client {
        certificate: Some(stage.certificates[name].clone()),
        token: None,
        ..server.client.clone()
    };
    let mut earlier = Connection::open(&holder(&server, "carol")).unwrap();
    assert_eq!(["carol", "dave"].map(|name| holder(&server, name).status_of("/api")), [200, 401]);

    stage.write("clients.crt", &stage.read("new.crt"));
    eventually(|| earlier.send("GET /api", &[("authorization", "")], Vec::new()).err());
    assert_eq!(["carol", "dave"].map(|name| holder(&server, name).status_of("/api")), [401, 200]);
    let published = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
    eventually(|| (parse(&server.text(published))["data"]["client-ca-file"] == &*stage.read("new.crt")).then_some(()));

    server.client.authority = write_pair(&stage, "serving", &["127.0.0.1"]);
    eventually(|| handshake(&server, "127.0.0.1", &server.client.authority));
    stage.write("serving.crt", "half written");
    server.logged("stays in force: --tls-cert-file serving.crt: no PEM-encoded certificate");
    assert_eq!(server.client.status_of("/api"), 200);
}

#[test]
fn an_expired_certificate_is_named() {
    let stage = stage("certificates: {clients: {}}");
    let mut lapsed = rcgen::CertificateParams::default();
    lapsed.not_after = rcgen::date_time_ymd(2021, 2, 3);
    let lapsed = lapsed.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
    stage.write("clients.crt", &(stage.read("clients.crt") + &lapsed));
    let server = Observed::start(&stage, "--in-memory --client-ca-file=clients.crt");
    let line = server.logged("--client-ca-file clients.crt");
    assert!(
        line.ends_with(r#"the certificate of "CN=rcgen self signed cert" has expired at 2021-02-03T00:00:00Z"#),
        "{line}"
    );
}
