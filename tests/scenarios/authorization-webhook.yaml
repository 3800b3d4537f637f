# The Webhook authorizer, configured by flags.
flags:
- --authorization-mode=Node,RBAC,Webhook
- --authorization-webhook-config-file=${files}/kubeconfig
files:
  kubeconfig: {apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {token: t}}],
    clusters: [{name: a, cluster: {server: "${webhooks.url}/decide", certificate-authority-data: "${webhooks.ca}"}}]}
webhooks:
  decide:
    body: &no {apiVersion: authorization.k8s.io/v1beta1, kind: SubjectAccessReview, status: {allowed: false, reason: not listed}}
    cases:
    - {when: {spec.resourceAttributes.resource: pods}, body: {<<: *no, status: {allowed: true, reason: pods are public}}}
    - {when: {spec.resourceAttributes.resource: secrets}, body: {<<: *no, status: {allowed: false, denied: true, reason: never}}}
    - {when: {spec.resourceAttributes.resource: services}, body: {<<: *no, status: {allowed: true, denied: true}}}
    - {when: {spec.resourceAttributes.resource: nodes}, code: 403, body: "no"}
steps:
- {request: "GET /api/v1/namespaces/default/pods?labelSelector=a=b,!c&fieldSelector=spec.nodeName!=x", as: alice, only: [kind], reviews: ['0']}
- {request: "GET /api/v1/namespaces/default/pods?labelSelector=a=b,!c&fieldSelector=spec.nodeName!=x", as: alice, only: [kind], reviews: ['*']}
- {request: GET /api/v1/namespaces/default/secrets/a, as: alice}
- {request: GET /api/v1/namespaces/default/configmaps, as: alice}
- {request: GET /api/v1/namespaces/default/services, as: alice, only: []}
- {request: GET /api/v1/nodes, as: alice, only: []}
- {request: GET /metrics, as: bob, reviews: ['0.spec']}
- {request: GET /api/v1/secrets, only: [kind], reviews: ['*']}
- {request: POST /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {spec: {user: carol, resourceAttributes: {verb: get, resource: secrets}}}, only: [status]}
- {request: POST /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {spec: {user: carol, resourceAttributes: {verb: get, resource: services}}}, only: [status]}
- {request: POST /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {spec: {user: carol, resourceAttributes: {verb: list, resource: pods, labelSelector: {requirements: [{key: a, operator: In, values: [b]}]}}}}, only: [status], reviews: ['0.spec']}
- {request: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, as: alice, body: {spec: {namespace: default}}, only: [status.incomplete, status.evaluationError]}
# An expression can tell a refusal from a failure.
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  body:
    metadata: {name: asks}
    spec:
      matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [configmaps]}]}
      validations: [{expression: "!authorizer.serviceAccount('default', 'robot').group('').resource(object.metadata.name).check('get').errored()"}]
  only: []
- {request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings, body: {metadata: {name: asks}, spec: {policyName: asks, validationActions: [Deny]}}, only: []}
- {request: "POST /api/v1/namespaces/default/configmaps?dryRun=All", body: {metadata: {name: nodes}}, until: {code: 422}, only: []}
- {request: "POST /api/v1/namespaces/default/configmaps?dryRun=All", body: {metadata: {name: secrets}}, only: []}
