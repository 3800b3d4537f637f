# The tokens with which nodes join.
flags: [--enable-bootstrap-token-auth]
steps:
- {request: POST /api/v1/namespaces/kube-system/secrets, only: [], body: {metadata: {name: bootstrap-token-expire}, type: bootstrap.kubernetes.io/token,
    stringData: {<<: {token-id: expire, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}, expiration: "2020-01-01T00:00:00Z"}}}
- {request: POST /api/v1/namespaces/kube-system/secrets, only: [], body: {metadata: {name: bootstrap-token-unused}, type: bootstrap.kubernetes.io/token,
    stringData: {<<: {token-id: unused, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}, usage-bootstrap-authentication: "false"}}}
- {request: POST /api/v1/namespaces/kube-system/secrets, only: [], body: {metadata: {name: bootstrap-token-master}, type: bootstrap.kubernetes.io/token,
    stringData: {<<: {token-id: master, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}, auth-extra-groups: "system:masters"}}}
- {request: POST /api/v1/namespaces/kube-system/secrets, only: [], body: {metadata: {name: bootstrap-token-wrongi}, type: bootstrap.kubernetes.io/token,
    stringData: {<<: {token-id: wrongi, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}, token-id: others}}}
- {request: POST /api/v1/namespaces/kube-system/secrets, only: [], body: {metadata: {name: bootstrap-token-opaque}, type: Opaque,
    stringData: {<<: {token-id: opaque, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}}}}
- {request: POST /api/v1/namespaces/kube-system/secrets, only: [], body: {metadata: {name: bootstrap-token-joiner}, type: bootstrap.kubernetes.io/token,
    stringData: {<<: {token-id: joiner, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}, expiration: "2099-01-01T00:00:00Z", auth-extra-groups: "system:bootstrappers:b,system:bootstrappers:a"}}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: joiner.0123456789abcdef, until: {code: 201}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: joiner.0123456789abcdee}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: joiner.0123}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: absent.0123456789abcdef}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: expire.0123456789abcdef}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: unused.0123456789abcdef}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: master.0123456789abcdef}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: wrongi.0123456789abcdef}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: opaque.0123456789abcdef}
