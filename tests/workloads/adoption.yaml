# Adoption, release, the order of deletion, and a collision of hashes.
compare: [deployments, replicasets, replicationcontrollers]
steps:
- {request: POST pods, body: {metadata: {name: stray, labels: {app: web}}, spec: &spec {containers: [{name: main, image: "web:1"}]}}}
- request: POST replicasets
  body: &set
    metadata: {name: web}
    spec: &replicas {replicas: 3, selector: {matchLabels: {app: web}}, template: &template {metadata: {labels: {app: web, tier: front}}, spec: *spec}}
- {request: PATCH pods/stray, body: {metadata: {labels: {app: other}}}}
- {pod: app=web, request: PATCH pods/$pod, body: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "5"}}}}
- {request: PATCH replicasets/web, body: {spec: {replicas: 4, template: {spec: {containers: [{name: main, image: "web:unready"}]}}}}}
- {request: PATCH replicasets/web/scale, body: {spec: {replicas: 3}}}
- {request: PATCH replicasets/web/scale, body: {spec: {replicas: 1}}}
- {request: DELETE replicasets/web, body: {propagationPolicy: Orphan}}
- {request: POST replicationcontrollers, body: {metadata: {name: old}, spec: {replicas: 1, template: *template}}}
- {pod: app=web, exit: 1}
- {request: DELETE replicationcontrollers/old, body: {propagationPolicy: Background}}
- {request: POST deployments, body: *set, set: {spec.replicas: 1}}
- {request: DELETE deployments/web, body: {propagationPolicy: Orphan}}
- {request: POST deployments, body: *set, set: {spec.replicas: 1}}
- {request: DELETE deployments/web, body: {propagationPolicy: Orphan}}
- {pod: app=web, request: PATCH replicasets/$owner, body: {metadata: {labels: {app: other}}}}
- {request: POST deployments, body: *set, set: {spec.replicas: 1}}
