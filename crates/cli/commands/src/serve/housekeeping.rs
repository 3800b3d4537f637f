//! Wires the controllers that stand in for kube-controller-manager's.

use std::sync::Arc;

use anyhow::Result;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use wherry_auth::Authenticator;
use wherry_cluster::Runner;
use wherry_housekeeping::{Selection, Setup, TokenSigner};
use wherry_quota::Turns;
use wherry_transport::pem;

use super::files::load;
use crate::options::Options;

pub fn start(
    options: &Options,
    runner: &Runner,
    authenticator: &Arc<Authenticator>,
    quota_turns: Turns,
    root_ca: fn(&Options) -> Result<String>,
) -> Result<()> {
    let usual = if options.has_usual_controllers() { Selection::all() } else { Selection::default() };
    let selection = options.housekeeping.controllers.as_ref().unwrap_or(&usual);
    if !selection.is_empty() {
        let authenticator = Arc::clone(authenticator);
        let sign_token: TokenSigner =
            Arc::new(move |account, secret| authenticator.service_accounts.as_ref()?.issue_legacy(account, secret));
        selection.start(&Setup { runner: runner.clone(), sign_token, root_ca: root_ca(options)?, quota_turns });
    }
    Ok(())
}

/// The certificates alone, since a file may hold its key too. Of the server's own chain, the top.
pub fn root_ca(options: &Options) -> Result<String> {
    let (serving, given) = (&options.serving, &options.housekeeping.root_ca_file);
    let in_cert_dir = serving.cert_dir.as_ref().map(|dir| dir.join("apiserver.crt"));
    let path = given.clone().or(serving.cert_file.clone()).or(in_cert_dir);
    let mut certificates =
        load("root-ca-file", &path.unwrap_or_else(|| options.storage.folder().join("ca.crt")), pem::certificates)?;
    if given.is_none() {
        certificates.drain(..certificates.len().saturating_sub(1));
    }
    let mut bundle = String::new();
    for certificate in certificates {
        let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
        bundle += &format!("-----BEGIN CERTIFICATE-----\n{}-----END CERTIFICATE-----\n", String::from_iter(lines));
    }
    Ok(bundle)
}
