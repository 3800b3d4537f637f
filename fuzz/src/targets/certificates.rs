//! A chain of certificates from a client or a server. Nobody but the authority's key can make one that is believed.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use wherry_transport::{TrustedAuthorities, Verifier, pem};

pub const TARGET: crate::Target = crate::Target { name: "certificates", check, examples, words: "" };

macro_rules! fixtures {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../../crates/base/transport/tests/certificates/", $name, ".crt")).as_slice())),*]
    };
}

const FIXTURES: [(&str, &[u8]); 11] = fixtures![
    "root",
    "v1",
    "plain",
    "middle",
    "below-middle",
    "too-deep",
    "below-v1",
    "below-plain",
    "sha1",
    "server-only",
    "critical"
];
/// Those that may identify a client, given the right intermediates.
const GOOD_CLIENTS: [&str; 5] = ["root", "v1", "plain", "middle", "below-middle"];
const CHAINS: [&[&str]; 4] = [
    &["below-middle", "plain", "middle"],
    &["too-deep", "below-middle", "middle"],
    &["below-v1", "v1"],
    &["below-plain", "plain", "root"],
];
/// In 2050, within the fixtures' century.
const NOW: Duration = Duration::from_secs(80 * 365 * 24 * 60 * 60);
/// Between the certificates of an input.
const SEPARATOR: &[u8] = b"NEXT";

struct Fixed {
    authorities: TrustedAuthorities,
    verifier: Arc<Verifier>,
    good_clients: Vec<Vec<u8>>,
}

static FIXED: LazyLock<Fixed> = LazyLock::new(|| Fixed {
    authorities: trusting(&der("root")).unwrap(),
    verifier: Verifier::new(vec![der("root")]).unwrap(),
    good_clients: GOOD_CLIENTS.map(|name| signed_part(&der(name))).into(),
});

fn der(name: &str) -> CertificateDer<'static> {
    let (_, text) = FIXTURES.iter().find(|(known, _)| *known == name).unwrap();
    pem::certificates(text).unwrap().remove(0)
}

/// Of a certificate that Go would parse too.
fn signed_part(der: &[u8]) -> Vec<u8> {
    let (rest, certificate) = x509_parser::parse_x509_certificate(der).unwrap();
    assert!(rest.is_empty(), "bytes follow the certificate");
    assert_eq!(certificate.signature_algorithm, certificate.tbs_certificate.signature);
    certificate.tbs_certificate.as_ref().to_vec()
}

fn trusting(authority: &[u8]) -> Option<TrustedAuthorities> {
    let text = format!(
        "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
        wherry_schema::encode_bytes(authority).text()
    );
    let mut authorities = TrustedAuthorities::default();
    authorities.add_pem(text.as_bytes()).ok().map(|()| authorities)
}

fn examples() -> Vec<Vec<u8>> {
    let chain = |names: &[&str]| Vec::from_iter(names.iter().map(|name| der(name).to_vec())).join(SEPARATOR);
    FIXTURES.iter().map(|(name, _)| chain(&[name])).chain(CHAINS.map(chain)).collect()
}

fn split(mut input: &[u8]) -> Vec<CertificateDer<'_>> {
    let mut chain = Vec::new();
    while let Some(end) = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR) {
        chain.push(input[..end].into());
        input = &input[end + SEPARATOR.len()..];
    }
    chain.push(input.into());
    chain
}

fn check(input: &[u8]) {
    let chain = split(input);
    let (leaf, intermediates) = chain.split_first().unwrap();
    let now = SystemTime::UNIX_EPOCH + NOW;
    if let Ok(subject) = FIXED.authorities.verify(&chain, now) {
        assert!(FIXED.good_clients.contains(&signed_part(leaf)), "a forged certificate identifies {subject:?}");
        assert!(subject.valid_until >= now);
    }
    let name = ServerName::try_from("stranger.test").unwrap();
    let time = UnixTime::since_unix_epoch(NOW);
    assert!(FIXED.verifier.verify_server_cert(leaf, intermediates, &name, &[], time).is_err());

    // As its own authority a certificate needs no signature, so the checks behind that one are reached too.
    if let Some(Ok(subject)) = trusting(leaf).map(|authorities| authorities.verify(&chain, now)) {
        assert!(subject.valid_until >= now);
    }
    if let Ok(verifier) = Verifier::new(vec![leaf.clone().into_owned()]) {
        let _ = verifier.verify_server_cert(leaf, intermediates, &name, &[], time);
    }
}
