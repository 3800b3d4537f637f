//! The rules that concern several flags or values at once.

use anyhow::{Result, bail, ensure};
use wherry_audit::Mode;

use crate::options::{Options, Profile};

pub(super) fn settle(options: &mut Options, warnings: &mut Vec<String>) -> Result<()> {
    check_release(options)?;
    check_pairs(options)?;
    settle_profile(options, warnings)?;
    settle_serving(options, warnings)?;
    settle_access(options, warnings)?;
    check_audit(options, warnings)?;
    let Options { admission, cluster, .. } = options;
    ensure!(
        admission.only.is_empty() || admission.enable.is_empty() && admission.disable.is_empty(),
        "--admission-control cannot be combined with --enable-admission-plugins or --disable-admission-plugins"
    );
    if let Some(plugin) = admission.enable.iter().find(|plugin| admission.disable.contains(plugin)) {
        bail!("{plugin:?} is in both --enable-admission-plugins and --disable-admission-plugins");
    }
    ensure!(
        (1..cluster.lease_seconds).contains(&cluster.lease_renewal_seconds),
        "--identity-lease-renew-interval-seconds must be above 0 and below --identity-lease-duration-seconds"
    );
    Ok(())
}

/// The stored state is not open yet, so this refuses only what no release that it may record would take.
fn check_release(options: &mut Options) -> Result<()> {
    let usual = options.choose_release(None).map(drop);
    let is_rescued = usual.is_err()
        && wherry_release::Version::ALL.into_iter().any(|stored| options.choose_release(Some(stored)).is_ok());
    if is_rescued { Ok(()) } else { usual }
}

fn settle_profile(options: &mut Options, warnings: &mut Vec<String>) -> Result<()> {
    if options.admission.openshift_file.is_some() {
        let is_other = options.given.contains("profile") && options.profile != Profile::OpenShift;
        ensure!(!is_other, "--openshift-config needs --profile=openshift");
        options.profile = Profile::OpenShift;
        warnings.push("Flag --openshift-config has been deprecated, to be removed".into());
    }
    // There the SCCs decide who may have a privileged pod.
    if options.profile == Profile::OpenShift && !options.given.contains("allow-privileged") {
        options.cluster.allow_privileged = true;
    }
    Ok(())
}

fn check_pairs(Options { serving, outgoing, access, storage, .. }: &Options) -> Result<()> {
    let has_webhook_mode = access.modes.iter().any(|mode| mode == "Webhook");
    let pairs = [
        ("tls-cert-file", serving.cert_file.is_some(), "tls-private-key-file", serving.key_file.is_some()),
        (
            "kubelet-client-certificate",
            outgoing.kubelet_cert_file.is_some(),
            "kubelet-client-key",
            outgoing.kubelet_key_file.is_some(),
        ),
        (
            "proxy-client-cert-file",
            outgoing.proxy_cert_file.is_some(),
            "proxy-client-key-file",
            outgoing.proxy_key_file.is_some(),
        ),
        ("etcd-certfile", storage.etcd.cert_file.is_some(), "etcd-keyfile", storage.etcd.key_file.is_some()),
        ("oidc-issuer-url", !access.oidc.issuer.is_empty(), "oidc-client-id", !access.oidc.client_id.is_empty()),
        (
            "authorization-mode=Webhook",
            has_webhook_mode,
            "authorization-webhook-config-file",
            access.webhook_file.is_some(),
        ),
    ];
    for (first, has_first, second, has_second) in pairs {
        ensure!(has_first == has_second, "--{first} and --{second} must be given together");
    }
    Ok(())
}

fn settle_serving(Options { serving, .. }: &mut Options, warnings: &mut Vec<String>) -> Result<()> {
    ensure!(
        !serving.is_fair || serving.most_reads > 0 || serving.most_writes > 0,
        "--max-requests-inflight and --max-mutating-requests-inflight leave no seats for --enable-priority-and-fairness"
    );
    let left_out =
        Vec::from_iter(serving.cipher_suites.extract_if(.., |name| !wherry_transport::is_supported_suite(name)));
    let is_weak = |name: &str| name.starts_with("TLS_RSA_") || name.contains("_CBC_") || name.contains("_RC4_");
    if let Some(unknown) = left_out.iter().find(|name| !is_weak(name)) {
        bail!("--tls-cipher-suites: {unknown:?} is unknown");
    }
    if !left_out.is_empty() {
        ensure!(
            !serving.cipher_suites.is_empty(),
            "--tls-cipher-suites names only weak suites, which are not supported"
        );
        warnings.push(format!("--tls-cipher-suites: these are weak, and are left out: {}", left_out.join(", ")));
    }
    Ok(())
}

fn settle_access(
    Options { access, service_accounts, given, .. }: &mut Options,
    warnings: &mut Vec<String>,
) -> Result<()> {
    if access.authorization_file.is_some() {
        ensure!(
            !given.contains("authorization-mode"),
            "--authorization-config and --authorization-mode exclude each other"
        );
        access.modes.clear();
    } else {
        ensure!(!access.modes.is_empty(), "--authorization-mode must name at least one mode");
    }
    ensure!(
        access.modes.iter().enumerate().all(|(position, mode)| !access.modes[..position].contains(mode)),
        "--authorization-mode names a mode twice"
    );
    ensure!(
        access.authentication_file.is_none() || access.oidc.issuer.is_empty(),
        "--authentication-config and --oidc-issuer-url exclude each other"
    );
    ensure!(!service_accounts.issuers.is_empty(), "--service-account-issuer must not be empty");
    ensure!(
        service_accounts.jwks_uri.as_ref().is_none_or(|url| url.starts_with("https://")),
        "--service-account-jwks-uri must be an https URL"
    );
    let named = std::mem::take(&mut service_accounts.audiences);
    for audience in if named.is_empty() { &service_accounts.issuers } else { &named } {
        service_accounts.audiences.extend((!service_accounts.audiences.contains(audience)).then(|| audience.clone()));
    }
    if access.anonymous && access.modes.iter().any(|mode| mode == "AlwaysAllow") {
        access.anonymous = false;
        warnings
            .push("--anonymous-auth is turned off, because the AlwaysAllow mode would let anyone do anything".into());
    }
    Ok(())
}

fn check_audit(Options { audit, .. }: &Options, warnings: &mut Vec<String>) -> Result<()> {
    match (audit.policy_file.is_some(), audit.log_path.is_some() || audit.webhook_file.is_some()) {
        (false, true) => warnings.push("nothing is audited, because there is no --audit-policy-file".into()),
        (true, false) => {
            warnings.push("nothing is audited without --audit-log-path or --audit-webhook-config-file".into())
        }
        _ => {}
    }
    for (backend, delivery) in [("log", &audit.log), ("webhook", &audit.webhook)] {
        let has_rate = !delivery.throttles || delivery.batches_per_second > 0.0 && delivery.burst > 0;
        ensure!(
            delivery.mode != Mode::Batch || delivery.buffer_size > 0 && delivery.batch_size > 0 && has_rate,
            "the sizes and rates of --audit-{backend}-batch-* must be above 0"
        );
        ensure!(
            delivery.most_event_bytes <= delivery.most_batch_bytes,
            "--audit-{backend}-truncate-max-event-size must not be above --audit-{backend}-truncate-max-batch-size"
        );
    }
    Ok(())
}
