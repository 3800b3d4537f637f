//! Authentication and authorization.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("anonymous-auth=true", access.anonymous = boolean,
        "Treat a request without credentials as the user system:anonymous."),
    honoured!("client-ca-file FILE", access.client_ca_file = path,
        "The authorities for client certificates, whose common name is the user and whose organizations are groups."),
    honoured!("token-auth-file FILE", access.token_file = path,
        "Static bearer tokens, as CSV: token,user,uid,\"group,group\"."),
    honoured!("authorization-mode MODES=Node,RBAC", access.modes += list::<String>,
        "The authorizers, in order, out of Node, RBAC, AlwaysAllow and AlwaysDeny."),
    honoured!("service-account-issuer URL=https://kubernetes.default.svc", service_accounts.issuers += one::<String>,
        "The issuer of service account tokens. If repeated, the first issues and all are accepted."),
    honoured!("service-account-key-file FILE", service_accounts.key_files += path,
        "Keys or certificates that verify service account tokens. May be repeated."),
    honoured!("service-account-signing-key-file FILE", service_accounts.signing_key_file = path,
        "The key that signs service account tokens. Without this flag, one is made in the data folder."),
    refused("authentication by OpenID Connect", &[
        "authentication-config FILE", "oidc-issuer-url URL", "oidc-client-id ID", "oidc-ca-file FILE",
        "oidc-username-claim CLAIM", "oidc-username-prefix PREFIX", "oidc-groups-claim CLAIM",
        "oidc-groups-prefix PREFIX", "oidc-required-claim CLAIM", "oidc-signing-algs NAMES",
    ]),
    refused("authentication by webhook", &[
        "authentication-token-webhook-config-file FILE", "authentication-token-webhook-cache-ttl DURATION",
        "authentication-token-webhook-version VERSION",
    ]),
    refused("authentication by a front proxy", &[
        "requestheader-client-ca-file FILE", "requestheader-allowed-names NAMES", "requestheader-username-headers NAMES",
        "requestheader-uid-headers NAMES", "requestheader-group-headers NAMES",
        "requestheader-extra-headers-prefix PREFIXES",
    ]),
    refused("authentication by bootstrap token", &["enable-bootstrap-token-auth"]),
    refused("adjusting service account tokens", &[
        "api-audiences NAMES", "service-account-lookup=true", "service-account-extend-token-expiration=true",
        "service-account-max-token-expiration DURATION", "service-account-jwks-uri URL",
        "service-account-signing-endpoint SOCKET",
    ]),
    refused("authorization by webhook or from a file", &[
        "authorization-config FILE", "authorization-policy-file FILE", "authorization-webhook-config-file FILE",
        "authorization-webhook-version VERSION", "authorization-webhook-cache-authorized-ttl DURATION",
        "authorization-webhook-cache-unauthorized-ttl DURATION",
    ]),
];
