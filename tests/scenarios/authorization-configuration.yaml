# A chain of authorizers from a file: conditions, failure policies and order.
flags: ["--authorization-config=${files}/authorization.yaml"]
files:
  guard: {apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {token: t}}],
    clusters: [{name: a, cluster: {server: "${webhooks.url}/guard", certificate-authority-data: "${webhooks.ca}"}}]}
  broken: {apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {token: t}}],
    clusters: [{name: a, cluster: {server: "${webhooks.url}/broken", certificate-authority-data: "${webhooks.ca}"}}]}
  authorization.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AuthorizationConfiguration
    authorizers:
    - type: Webhook
      name: guard
      webhook: &webhook
        {timeout: 10s, subjectAccessReviewVersion: v1, matchConditionSubjectAccessReviewVersion: v1, failurePolicy: Deny, cacheUnauthorizedRequests: false,
         connectionInfo: {type: KubeConfigFile, kubeConfigFile: "${files}/guard"},
         matchConditions: [{expression: "has(request.nonResourceAttributes)"}, {expression: "'auditors' in request.groups"}]}
    - type: Webhook
      name: lenient
      webhook: {<<: *webhook, failurePolicy: NoOpinion, connectionInfo: &broken {type: KubeConfigFile, kubeConfigFile: "${files}/broken"},
        matchConditions: [{expression: "request.user == 'alice'"}]}
    - type: Webhook
      name: strict
      webhook: {<<: *webhook, connectionInfo: *broken, matchConditions: [{expression: "request.user.startsWith('system:node:')"}]}
    - {type: RBAC, name: rbac}
    - {type: AlwaysDeny, name: alwaysdeny}
webhooks:
  guard: {body: {apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, status: {allowed: false, denied: true, reason: auditors stay out}}}
  broken: {code: 400, body: "no"}
steps:
- {request: GET /livez, as: bob, reviews: ['0']}
- {request: GET /livez, as: bob, reviews: ['*.webhook']}
- {request: GET /api/v1/pods, as: bob, reviews: ['*.webhook']}
- {request: GET /livez, as: alice, reviews: ['*.webhook']}
- {request: GET /api/v1/pods, as: alice, only: []}
- {request: GET /livez, as: node, only: []}
- {request: POST /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {spec: {user: "system:node:a", nonResourceAttributes: {verb: get, path: /livez}}}, only: [status.allowed, status.denied]}
