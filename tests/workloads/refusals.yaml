# Pods and ReplicaSets that a quota or Pod Security refuses.
compare: [deployments, replicasets, jobs, statefulsets, daemonsets, controllerrevisions]
steps:
- {request: POST resourcequotas, body: {metadata: {name: small}, spec: {hard: {pods: "1", count/replicasets.apps: "1"}}}, wait: 2}
- request: POST deployments
  body: &web
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: &spec {containers: [{name: main, image: "web:1"}]}}
- {request: POST deployments, body: *web, set: {metadata.name: second, spec.selector.matchLabels.app: second, spec.template.metadata.labels.app: second}}
- {request: DELETE deployments/second}
- {request: PATCH deployments/web/scale, body: {spec: {replicas: 1}}}
- {request: DELETE resourcequotas/small}
- {request: PATCH /api/v1/namespaces/shop, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
- request: POST jobs
  body: {metadata: {name: work}, spec: {template: {spec: {hostPID: true, restartPolicy: Never, containers: [{name: main, image: "work:1"}]}}}}
- {request: POST statefulsets, body: *web, set: {metadata.name: db, spec.selector.matchLabels.app: db, spec.template.metadata.labels.app: db, spec.template.spec.hostPID: true}}
- request: POST daemonsets
  body:
    metadata: {name: agent}
    spec:
      selector: {matchLabels: {app: agent}}
      template: {metadata: {labels: {app: agent}}, spec: {hostPID: true, containers: [{name: main, image: "agent:1"}]}}
