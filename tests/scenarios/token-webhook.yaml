# Tokens that a webhook reviews.
flags:
- --authentication-token-webhook-config-file=${files}/kubeconfig
- --authentication-token-webhook-version=v1
files:
  kubeconfig: {apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {token: t}}],
    clusters: [{name: a, cluster: {server: "${webhooks.url}/review", certificate-authority-data: "${webhooks.ca}"}}]}
webhooks:
  review:
    body: &no {apiVersion: authentication.k8s.io/v1, kind: TokenReview, status: {}}
    cases:
    - {when: {spec.token: carol}, body: {<<: *no, status: {authenticated: true, user: {username: carol, uid: "7", groups: [pilots], extra: {shift: [night]}}}}}
    - {when: {spec.token: banker}, body: {<<: *no, status: {authenticated: true, user: {username: dave}, audiences: [bank]}}}
    - {when: {spec.token: lapsed}, body: {<<: *no, status: {error: the subscription has ended}}}
    - {when: {spec.token: garbled}, body: "<html>"}
    - {when: {spec.token: refused}, code: 403, body: "no"}
steps:
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: carol, reviews: ['0']}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: carol, reviews: ['*']}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], as: alice, reviews: ['*']}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: unknown, reviews: ['*.spec']}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: banker}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: garbled}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: refused}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: banker, audiences: [bank, vault]}}, only: [status], reviews: ['*.spec']}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: carol, audiences: [bank]}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: lapsed}}, only: [status]}
