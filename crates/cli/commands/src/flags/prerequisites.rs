//! Flags that tune something which another flag turns on.

use crate::options::{Options, Profile};

/// For a flag that has been changed from its default, if what it tunes is off.
pub(super) fn warning(name: &str, options: &Options) -> Option<String> {
    let Options { access, audit, storage, .. } = options;
    let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let (needed, is_there) = match name {
        // Kyverno's flags, which alone are in camel case.
        _ if name.contains(char::is_uppercase) && options.profile == Profile::Bare => {
            return Some(format!("--{name} has no effect: the bare profile has no policies"));
        }
        _ if starts_with(&["enableTuf", "tuf"]) && options.policy.images.trust_root.is_some() => {
            return Some(format!("--{name} has no effect beside --sigstoreTrustedRoot"));
        }
        "exceptionNamespace" => ("enablePolicyException", options.policy.enables_exceptions),
        "encryption-provider-config-automatic-reload" => {
            ("encryption-provider-config", storage.encryption_file.is_some())
        }
        _ if starts_with(&["etcd-", "storage-media-type", "lease-reuse-"]) => {
            ("etcd-servers", !storage.etcd.servers.is_empty())
        }
        _ if starts_with(&["oidc-"]) => ("oidc-issuer-url", !access.oidc.issuer.is_empty()),
        _ if starts_with(&["requestheader-"]) => ("requestheader-client-ca-file", access.front_proxy_ca_file.is_some()),
        _ if starts_with(&["authentication-token-webhook-"]) => {
            ("authentication-token-webhook-config-file", access.token_webhook_file.is_some())
        }
        _ if starts_with(&["authorization-webhook-"]) => {
            ("authorization-webhook-config-file", access.webhook_file.is_some())
        }
        _ if starts_with(&["audit-log-"]) => ("audit-log-path", audit.log_path.is_some()),
        _ if starts_with(&["audit-webhook-"]) => ("audit-webhook-config-file", audit.webhook_file.is_some()),
        _ => return None,
    };
    (!is_there).then(|| format!("--{name} has no effect without --{needed}"))
}
