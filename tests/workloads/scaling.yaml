# A Deployment that is scaled in the middle of a rollout, runs into its deadline, and recreates its pods.
compare: [deployments, replicasets]
reasonsOnly: [ScalingReplicaSet]
steps:
- request: POST deployments
  body:
    metadata: {name: web}
    spec:
      replicas: 5
      strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 1}}
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
- {request: PATCH deployments/web, body: &image {spec: {template: {spec: {containers: [{name: main, image: "web:unready"}]}}}}}
- {request: PATCH deployments/web/scale, body: {spec: {replicas: 10}}}
- {request: PATCH deployments/web/scale, body: {spec: {replicas: 3}}}
- {request: PATCH deployments/web, body: {spec: {progressDeadlineSeconds: 1}}}
- request: PATCH deployments/web
  body: *image
  set: {spec.strategy: {type: Recreate, rollingUpdate: null}, spec.progressDeadlineSeconds: 600, spec.template.spec.containers.0.image: "web:2"}
  linger: true
- {}
- {request: PATCH deployments/web, body: {spec: {minReadySeconds: 500}}}
- {request: PATCH deployments/web, body: {spec: {minReadySeconds: 1}}}
- {request: PATCH deployments/web/scale, body: {spec: {replicas: 0}}}
