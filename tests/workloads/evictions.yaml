# Disruption budgets, and the evictions that they allow.
compare: [poddisruptionbudgets]
reasonsOnly: [UnmanagedPods]
steps:
- {request: POST poddisruptionbudgets, body: {metadata: {name: web}, spec: {maxUnavailable: 1, selector: &selector {matchLabels: {app: web}}}}}
- request: POST deployments
  body:
    metadata: {name: web}
    spec: {replicas: 3, selector: *selector, template: {metadata: {labels: {app: web}}, spec: &spec {containers: [{name: main, image: "web:1"}]}}}
- &evict {pod: app=web, request: POST pods/$pod/eviction, body: &eviction {apiVersion: policy/v1, kind: Eviction, metadata: {name: $pod}}}
- {request: PATCH /api/v1/nodes/a, body: &cordon {spec: {unschedulable: true}}}
- {request: PATCH /api/v1/nodes/b, body: *cordon}
- {request: PATCH /api/v1/nodes/c, body: *cordon}
- *evict
- {pod: app=web, request: POST pods/$pod/eviction, body: *eviction, refused: true}
- {request: PATCH poddisruptionbudgets/web, body: {spec: {maxUnavailable: null, minAvailable: 30%}}}
- {request: POST pods, body: {metadata: {name: stray, labels: {app: web}}, spec: *spec}}
- {request: PATCH poddisruptionbudgets/web, body: {spec: {minAvailable: 2}}}
