# OpenID Connect, configured by flags.
masks: ['127\.0\.0\.1:\d+']
webhooks:
  .well-known/openid-configuration: {body: {issuer: "${webhooks.url}", jwks_uri: "${webhooks.url}/keys"}}
  keys: {body: {keys: ["${signer}"]}}
files: {issuer.crt: "${webhooks.pem}"}
flags:
- --oidc-issuer-url=${webhooks.url}
- --oidc-client-id=harbour
- --oidc-ca-file=${files}/issuer.crt
- --oidc-signing-algs=ES256
- --oidc-groups-claim=roles
- "--oidc-groups-prefix=id:"
- --oidc-required-claim=tenant=north
steps:
- {name: good, sign: &good {iss: "${webhooks.url}", aud: harbour, exp: 4000000000, sub: carol, tenant: north, roles: [pilots, crew], jti: "12"}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${good.text}", until: {code: 201}}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${good.text}"}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${good.text}", audiences: [harbour]}}, only: [status.authenticated]}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${good.unsigned}"}
- {name: it, sign: *good, forged: true}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, roles: pilots}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, roles: 7}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, aud: [bank, harbour]}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, aud: bank}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, exp: 1700000000}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, exp: null}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, nbf: 3900000000}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, tenant: south}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, sub: 7}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, iss: "https://127.0.0.1:1"}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
