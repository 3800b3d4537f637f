# A StatefulSet with parallel pods, its own first ordinal, and updates on deletion.
compare: [statefulsets, controllerrevisions]
steps:
- request: POST statefulsets
  body: &set
    metadata: {name: db, annotations: {team: shop}}
    spec:
      replicas: 3
      podManagementPolicy: Parallel
      ordinals: {start: 5}
      updateStrategy: {type: OnDelete}
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "db:unready"}]}}
- {request: PATCH statefulsets/db, body: {spec: {template: {spec: {containers: [{name: main, image: "db:2"}]}}}}}
- {request: DELETE pods/db-6}
- {request: PATCH statefulsets/db, body: {spec: {ordinals: {start: 6}}}}
- {request: PATCH statefulsets/db, body: {spec: {updateStrategy: {type: RollingUpdate}}}}
- {request: PATCH pods/db-6, body: {metadata: {labels: {statefulset.kubernetes.io/pod-name: other}}}}
- {request: DELETE statefulsets/db, body: {propagationPolicy: Orphan}}
- {request: POST statefulsets, body: *set, set: {spec.template.spec.containers.0.image: "db:2", spec.minReadySeconds: 500}}
