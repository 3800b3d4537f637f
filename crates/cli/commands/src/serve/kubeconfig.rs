use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wherry_auth::user::MASTERS;
use wherry_transport::Authority;

use super::files::write_private;

const FILE: &str = "kubeconfig";

/// Writes an administrator's kubeconfig that needs no other file, and returns its absolute path.
pub fn write(folder: &Path, authority: &Authority, mut address: SocketAddr) -> Result<PathBuf> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let admin = authority.issue_client("admin", MASTERS)?;
    let [trusted, certificate, key] =
        [&authority.pem().certificate, &admin.certificate, &admin.key].map(|pem| BASE64_STANDARD.encode(pem));
    let contents = format!(
        r#"apiVersion: v1
kind: Config
current-context: wherry
contexts:
- name: wherry
  context:
    cluster: wherry
    user: wherry-admin
clusters:
- name: wherry
  cluster:
    server: https://{address}
    certificate-authority-data: {trusted}
users:
- name: wherry-admin
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
"#
    );
    write_private(folder, FILE, &contents)?;
    Ok(std::path::absolute(folder.join(FILE))?)
}
