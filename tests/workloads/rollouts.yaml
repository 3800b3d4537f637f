# A Deployment's rolling update, rollbacks, pause and history.
compare: [deployments, replicasets]
steps:
- request: POST deployments
  body:
    metadata: {name: web, annotations: {team: shop}}
    spec:
      replicas: 3
      revisionHistoryLimit: 2
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
- {request: PATCH deployments/web, body: &image {spec: {template: {spec: {containers: [{name: main, image: "web:2"}]}}}}}
- {request: PATCH deployments/web, body: *image, set: {spec.template.spec.containers.0.image: "web:unready"}}
- {request: PATCH deployments/web, body: *image}
- {request: PATCH deployments/web/scale, body: {spec: {replicas: 1}}}
- {request: PATCH deployments/web, body: {metadata: {annotations: {deprecated.deployment.rollback.to: "1"}}}}
- {request: PATCH deployments/web, body: {metadata: {annotations: {deprecated.deployment.rollback.to: "99"}}}}
- {request: PATCH deployments/web, body: *image, set: {spec.paused: true, spec.template.spec.containers.0.image: "web:3"}}
- {request: PATCH deployments/web/scale, body: {spec: {replicas: 2}}}
- {request: PATCH deployments/web, body: {spec: {paused: false}}}
- {request: DELETE deployments/web, body: {propagationPolicy: Foreground}}
