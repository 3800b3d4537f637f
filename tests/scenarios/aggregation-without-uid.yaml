# With its gate off, the aggregator does not pass on a user's UID.
certificates: {proxies: {aggregator: none}}
flags:
- --proxy-client-cert-file=${files}/aggregator.crt
- --proxy-client-key-file=${files}/aggregator.key
- --feature-gates=RemoteRequestHeaderUID=false
webhooks:
  apis/boats.example.com/v1: {body: {kind: APIResourceList, apiVersion: v1, groupVersion: boats.example.com/v1, resources: []}}
  apis/boats.example.com/v1/boats: {echo: true}
steps:
- {request: POST /api/v1/namespaces/default/services, body: {metadata: {name: hook}, spec: {type: ExternalName, externalName: localhost}}, only: []}
- request: POST /apis/apiregistration.k8s.io/v1/apiservices
  body: {metadata: {name: v1.boats.example.com}, spec: {group: boats.example.com, version: v1, groupPriorityMinimum: 1000, versionPriority: 10,
    caBundle: "${webhooks.ca}", service: {namespace: default, name: hook, port: "${webhooks.port}"}}}
  only: []
- {request: GET /apis/boats.example.com/v1/boats, until: {code: 200}}
