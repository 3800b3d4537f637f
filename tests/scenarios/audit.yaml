# Audit events at each level and stage.
flags: ["--audit-policy-file=${files}/policy.yaml", "--audit-log-path=${files}/audit.log"]
masks: ['meta\.k8s\.io/(__internal|v1)']
files:
  policy.yaml:
    apiVersion: audit.k8s.io/v1
    kind: Policy
    omitManagedFields: true
    rules:
    - {level: None, users: ["system:apiserver"]}
    - {level: None, nonResourceURLs: ["/readyz*"]}
    - {level: Metadata, resources: [{resources: [secrets]}]}
    - {level: Request, verbs: [patch, delete], omitStages: [RequestReceived]}
    - {level: RequestResponse, resources: [{resources: [configmaps], resourceNames: [full]}], omitManagedFields: false, omitStages: [RequestReceived]}
    - {level: RequestResponse, namespaces: [default], resources: [{resources: [configmaps]}, {group: apps, resources: ["*/scale"]}], omitStages: [RequestReceived]}
    - {level: Metadata, userGroups: [developers]}
    - {level: Metadata, omitStages: [RequestReceived]}
steps:
- {request: POST /api/v1/namespaces/default/secrets, body: {metadata: {name: a}, stringData: {key: hidden}}, only: [], audit: 2}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {name: a}, data: {a: b}}, name: a, only: [], audit: 1}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {name: a}}, only: [], audit: 1}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: "${a}", set: {data.a: c}, only: [], audit: 1}
- {request: PATCH /api/v1/namespaces/default/configmaps/a, body: {data: {a: d}}, only: [], audit: 1}
- {request: "PATCH /api/v1/namespaces/default/configmaps/full?fieldManager=m", type: apply, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: full}, data: {a: b}}, only: [], audit: 1}
- {request: GET /api/v1/namespaces/default/configmaps/full, only: [], audit: 1}
- {request: "GET /api/v1/namespaces/default/configmaps?limit=5", only: [], audit: 1}
- {request: GET /api/v1/namespaces/default/configmaps/a, accept: PartialObjectMetadata, only: [], audit: 1}
- {request: "GET /api/v1/namespaces/default/configmaps?watch=1&timeoutSeconds=1&fieldSelector=metadata.name=a", only: [], audit: 2}
- {request: DELETE /api/v1/namespaces/default/configmaps/a, body: {propagationPolicy: Background}, only: [], audit: 1}
- {request: GET /apis/apps/v1/namespaces/default/deployments/a/scale, only: [], audit: 1}
- {request: GET /api/v1/pods, as: alice, only: [], audit: 2}
- {request: GET /api, as: alice, only: [], audit: 2, headers: {x-forwarded-for: "192.0.2.1, 192.0.2.2", x-real-ip: 192.0.2.3, audit-id: chosen}, answerHeaders: [audit-id]}
- {request: GET /api/v1/nodes, headers: {impersonate-user: carol, impersonate-group: pilots}, only: [], audit: 1}
- {request: GET /api/v1/nodes, as: bob, headers: {impersonate-user: carol}, only: [], audit: 1}
- {request: GET /api/v1/nodes, as: stranger, only: [], audit: 1}
- {request: GET /nowhere, only: [], audit: 1}
- {request: GET /readyz/ping, audit: 0}
