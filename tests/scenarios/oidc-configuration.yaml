# OpenID Connect and anonymous requests, configured by a file.
masks: ['127\.0\.0\.1:\d+']
webhooks:
  .well-known/openid-configuration: {body: {issuer: "${webhooks.url}", jwks_uri: "${webhooks.url}/keys"}}
  keys: {body: {keys: ["${signer}"]}}
flags: ["--authentication-config=${files}/authentication.yaml"]
files:
  authentication.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AuthenticationConfiguration
    anonymous: {enabled: true, conditions: [{path: /livez}]}
    jwt:
    - issuer: {url: "${webhooks.url}", certificateAuthority: "${webhooks.pem}", audiences: [harbour, port], audienceMatchPolicy: MatchAny}
      claimValidationRules:
      - {claim: tenant, requiredValue: north}
      - {expression: "claims.?email_verified.orValue(true) && claims.level >= 2.0", message: too low}
      claimMappings:
        username: {expression: "claims.email.split('@')[0]"}
        groups: {expression: "claims.roles.split(',').map(role, role)"}
        uid: {claim: sub}
        extra: [{key: example.com/shift, valueExpression: "claims.?shift.orValue('')"}]
      userValidationRules: [{expression: "!user.username.startsWith('system:') && user.groups.all(g, !g.startsWith('system:'))"}]
steps:
- {request: GET /livez, as: anonymous}
- {request: GET /readyz, as: anonymous}
- {name: good, sign: &good {iss: "${webhooks.url}", aud: port, exp: 4000000000, sub: "7", email: carol@example.com, tenant: north, level: 2, roles: "pilots,,crew"}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${good.text}", until: {code: 201}}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${good.text}"}}, only: [status]}
- {name: it, sign: {<<: *good, shift: night}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, shift: [day, night]}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, shift: 3}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, level: 1}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, email_verified: false}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, email: "system:admin@example.com"}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, email: "@example.com"}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, roles: "system:masters"}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, roles: null}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, tenant: south}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
- {name: it, sign: {<<: *good, aud: bank}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${it.text}"}
