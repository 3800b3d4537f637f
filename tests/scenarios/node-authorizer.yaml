# What a kubelet may read follows from the pods that are bound to its node.
flags: [--disable-admission-plugins=ServiceAccount]
steps:
- {request: POST /api/v1/namespaces/default/secrets, body: {metadata: {name: mine}}, only: []}
- {request: GET /api/v1/namespaces/default/secrets/mine, as: node}
- request: POST /api/v1/namespaces/default/pods
  body: {metadata: {name: a}, spec: {nodeName: node-1, containers: [{name: a, image: a, envFrom: [{configMapRef: {name: settings}}]}], volumes: [{name: a, secret: {secretName: mine}}]}}
  only: []
- {request: GET /api/v1/namespaces/default/secrets/mine, as: node, until: {code: 200}, only: [kind]}
- {request: GET /api/v1/namespaces/default/configmaps/settings, as: node}
- {request: GET /api/v1/namespaces/default/secrets/other, as: node}
- {request: GET /api/v1/namespaces/default/secrets, as: node}
- {request: DELETE /api/v1/namespaces/default/secrets/mine, as: node}
- {request: "GET /api/v1/pods?fieldSelector=spec.nodeName=node-1", as: node, only: [items.*.metadata.name]}
- {request: GET /api/v1/pods, as: node}
- {request: GET /api/v1/nodes/node-2, as: node}
- {request: GET /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/node-1, as: node}
- {request: GET /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/node-2, as: node}
- {request: "DELETE /api/v1/namespaces/default/pods/a?gracePeriodSeconds=0", only: []}
- {request: GET /api/v1/namespaces/default/secrets/mine, as: node, until: {code: 403}}
