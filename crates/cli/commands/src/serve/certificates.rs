//! Reads the certificates that flags name, and warns about those that are about to expire.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use wherry_transport::{ClientIdentity, Identity, pem};

use super::files::load;
use super::reload::Reloads;
use crate::options::Options;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The contents of a file that holds at least one certificate.
pub fn bundle(flag: &str, path: &Path) -> Result<Vec<u8>> {
    let bundle = load(flag, path, |bundle| pem::certificates(bundle).map(|_| bundle.to_vec()))?;
    report_expiry(flag, path, &bundle);
    Ok(bundle)
}

pub fn identity([certificate_flag, key_flag]: [&str; 2], certificate: &Path, key: &Path) -> Result<Identity> {
    let chain = bundle(certificate_flag, certificate)?;
    load(key_flag, key, |key| Identity::from_pem(&chain, key))
}

/// One that follows its files.
pub fn client_identity(
    flags: [&'static str; 2],
    files: [&Option<PathBuf>; 2],
    reloads: &mut Reloads,
) -> Result<Option<ClientIdentity>> {
    let [Some(certificate), Some(key)] = files.map(Clone::clone) else { return Ok(None) };
    let shared = ClientIdentity::new(identity(flags, &certificate, &key)?);
    let handle = shared.clone();
    reloads
        .follow(files.into_iter().flatten(), move || identity(flags, &certificate, &key).map(|it| handle.replace(it)));
    Ok(Some(shared))
}

fn report_expiry(flag: &str, path: &Path, bundle: &[u8]) {
    for ailment in wherry_insight::expiry(&format!("--{flag} {}", path.display()), bundle) {
        tracing::warn!("{}", ailment.problem);
    }
}

/// Every file that holds certificates, with its flag.
pub fn files(Options { serving, access, outgoing, storage, .. }: &Options) -> Vec<(&'static str, PathBuf)> {
    let single = [
        ("tls-cert-file", &serving.cert_file),
        ("client-ca-file", &access.client_ca_file),
        ("requestheader-client-ca-file", &access.front_proxy_ca_file),
        ("oidc-ca-file", &access.oidc.ca_file),
        ("kubelet-certificate-authority", &outgoing.kubelet_ca_file),
        ("kubelet-client-certificate", &outgoing.kubelet_cert_file),
        ("proxy-client-cert-file", &outgoing.proxy_cert_file),
        ("etcd-cafile", &storage.etcd.ca_file),
        ("etcd-certfile", &storage.etcd.cert_file),
    ];
    let mut files = Vec::from_iter(single.into_iter().filter_map(|(flag, path)| Some((flag, path.clone()?))));
    files.extend(
        serving
            .cert_dir
            .iter()
            .filter(|_| serving.cert_file.is_none())
            .map(|dir| ("cert-dir", dir.join("apiserver.crt"))),
    );
    files.extend(serving.named_certificates.iter().map(|named| ("tls-sni-cert-key", named.cert_file.clone())));
    files
}

/// A server may run for longer than the notice, so each file is looked at again daily.
pub fn keep_reporting_expiry(options: &Options) {
    let files = files(options);
    tokio::spawn(async move {
        while !files.is_empty() {
            tokio::time::sleep(DAY).await;
            files.iter().for_each(|(flag, path)| report_expiry(flag, path, &std::fs::read(path).unwrap_or_default()));
        }
    });
}
