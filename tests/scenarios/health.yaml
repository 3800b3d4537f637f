# Health checks, the index, and the headers for browsers.
flags: ['--cors-allowed-origins=^https://console\.example$', "--strict-transport-security-directives=max-age=60,preload"]
steps:
- {request: "GET /readyz?verbose"}
- {request: "GET /livez?verbose", as: anonymous}
- {request: "GET /healthz?verbose&exclude=etcd&exclude=nothing,log"}
- {request: "GET /readyz?exclude=nothing"}
- {request: GET /readyz/shutdown}
- {request: GET /healthz/poststarthook/rbac/bootstrap-roles}
- {request: GET /livez/shutdown, only: []}
- {request: GET /readyz/etcd, as: anonymous}
- {request: GET /}
- {request: GET /metrics, as: alice}
- request: OPTIONS /api
  as: anonymous
  headers: {origin: "https://console.example"}
  answerHeaders: &browser [access-control-allow-origin, access-control-allow-methods, access-control-allow-headers, access-control-expose-headers, access-control-allow-credentials, strict-transport-security]
- {request: GET /livez, headers: {origin: "https://console.example"}, answerHeaders: *browser}
- {request: OPTIONS /api, as: anonymous, headers: {origin: "https://console.example.net"}, answerHeaders: *browser}
