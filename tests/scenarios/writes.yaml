# Create and update, with their options and their errors.
steps:
- {request: POST /api/v1/namespaces/default/configmaps, name: a, body: {metadata: {name: a, uid: mine, creationTimestamp: "2020-01-01T00:00:00Z"}, data: {k: v}}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {name: a}}}
- {request: "POST /api/v1/namespaces/default/configmaps?dryRun=All", body: {metadata: {name: a}}}
- {request: "POST /api/v1/namespaces/default/configmaps?dryRun=Some&fieldValidation=Loose", body: {metadata: {name: b}}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {generateName: generated-}}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {name: b, resourceVersion: "5"}}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {name: b, namespace: other}}}
- {request: POST /api/v1/namespaces/nowhere/configmaps, body: {metadata: {name: b}}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {kind: Secret}}
- {request: POST /api/v1/namespaces/default/configmaps, body: {kind: Boat, apiVersion: v1}}
- {request: POST /api/v1/namespaces/default/configmaps, body: "{x"}
- {request: POST /api/v1/namespaces/default/configmaps, body: {metadata: {name: b}, data: {k: 1}}}
- {request: POST /api/v1/namespaces/default/configmaps, body: x, type: text/plain}
- {request: "POST /api/v1/namespaces/default/configmaps?dryRun=All", body: '{"metadata":{"name":"b","name":"c"},"colour":1}'}
- {request: "POST /api/v1/namespaces/default/configmaps?fieldValidation=Strict", body: '{"metadata":{"name":"b","name":"c"},"x":1}'}
- {request: "POST /api/v1/namespaces/default/configmaps?fieldValidation=Ignore&dryRun=All", body: {metadata: {name: b}, colour: 1}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  type: application/yaml
  accept: application/yaml
  body: "\uFEFFmetadata:\r\n  name: y1\r\n  labels: &shared {a: b}\r\n  annotations: {<<: *shared, c: d}\r\nimmutable: yes\r\n"
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: b, ownerReferences: [&owner {apiVersion: v1, kind: Pod, name: p, uid: u}, *owner]}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: "${a}", name: same}
- {request: "PUT /api/v1/namespaces/default/configmaps/a?fieldManager=editor", body: "${a}", set: {data.k: w}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: "${a}", set: {data.k: stale}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: {metadata: {name: a}, data: {k: blind}}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: {metadata: {name: a, uid: other}}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: {metadata: {name: a, resourceVersion: x}}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: {metadata: {name: b}}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: {metadata: {name: a, deletionTimestamp: "2020-01-01T00:00:00Z"}}}
- {request: PUT /api/v1/namespaces/default/configmaps/a, body: {metadata: {name: a, managedFields: []}}}
- {request: PUT /api/v1/namespaces/default/configmaps/absent, body: {metadata: {name: absent}}}
- {request: PUT /apis/coordination.k8s.io/v1/namespaces/default/leases/l, body: {metadata: {name: l}}}
- {request: PUT /apis/coordination.k8s.io/v1/namespaces/default/leases/l, body: {metadata: {name: l}}}
- {request: PUT /apis/coordination.k8s.io/v1/namespaces/default/leases/m, body: {metadata: {name: m, uid: gone}}}
- {request: POST /api/v1/configmaps, body: {}}
- {request: GET /api/v1/configmaps/a}
- {request: GET /api/v1/namespaces/default/configmaps/a/status}
- {request: GET /api/v1/namespaces/default/configmaps/a%25b}
- {request: GET /apis/nothing.example.com/v1/boats}
