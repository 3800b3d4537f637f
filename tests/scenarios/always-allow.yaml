# The AlwaysAllow authorizer, which turns anonymous requests off.
flags: [--authorization-mode=AlwaysAllow]
steps:
- {request: GET /api/v1/secrets, as: alice, only: [kind]}
- {request: GET /livez, as: anonymous}
- {request: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, as: alice, body: {spec: {namespace: default}}, only: [status]}
- {request: "GET /healthz?verbose"}
