# Values that are easily lost or changed on their way through the server.
masks: ['10\.96\.\d+\.\d+']
steps:
- request: POST /apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers
  body:
    metadata: {name: web}
    spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, behavior: {scaleDown: {policies: []}}}
- request: POST /api/v1/namespaces/default/configmaps?fieldValidation=Strict
  body: '{"zebra": 1, "metadata": {"name": "a", "name": "a", "size": 2}, "colour": 1, "immutable": true, "immutable": false}'
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: db}, spec: {type: ExternalName, externalName: db.example.com, internalTrafficPolicy: Local}}
- request: GET /api/v1/namespaces/default/services?fieldSelector=metadata.name=db
  only: [items.*.spec]
- request: PATCH /api/v1/namespaces/default/services/db
  body: {spec: {type: ClusterIP, externalName: null, ports: [{port: 80}]}}
- request: POST /apis/coordination.k8s.io/v1/namespaces/default/leases
  body: {metadata: {name: forever}, spec: {renewTime: '9999-12-31T23:59:59.999999Z'}}
  name: lease
# The answers' times are masked, so an error has to show this one.
- request: PATCH /apis/coordination.k8s.io/v1/namespaces/default/leases/forever
  type: json
  body: [{op: test, path: /spec/renewTime, value: '9999-12-31T23:59:59.999999Z'}]
  only: []
- request: POST /apis/networking.k8s.io/v1/namespaces/default/networkpolicies
  body: {metadata: {name: closed}}
- request: PATCH /apis/networking.k8s.io/v1/namespaces/default/networkpolicies/closed
  body: {spec: {egress: []}}
