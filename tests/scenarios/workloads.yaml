# Scaling, generations, what may change, and how workloads are deleted.
steps:
- {request: POST /api/v1/namespaces, body: {metadata: {name: w}}, only: []}
- request: POST /apis/apps/v1/namespaces/w/deployments
  body: &workload
    metadata: {name: a}
    spec: {selector: {matchLabels: {app: a}}, template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: a}]}}}
  only: []
- {request: POST /apis/apps/v1/namespaces/w/replicasets, body: *workload, only: []}
- {request: POST /apis/apps/v1/namespaces/w/statefulsets, body: *workload, only: []}
- {request: POST /apis/apps/v1/namespaces/w/daemonsets, body: *workload, only: [metadata]}
- {request: POST /api/v1/namespaces/w/replicationcontrollers, body: {metadata: {name: a}, spec: {template: *template}}, only: [metadata, spec.selector]}
- {request: PATCH /apis/apps/v1/namespaces/w/deployments/a/scale, body: &three {spec: {replicas: 3}}}
- {request: PATCH /apis/apps/v1/namespaces/w/replicasets/a/scale, body: *three}
- {request: PATCH /apis/apps/v1/namespaces/w/statefulsets/a/scale, body: *three}
- {request: PATCH /api/v1/namespaces/w/replicationcontrollers/a/scale, body: *three}
- {request: PATCH /apis/apps/v1/namespaces/w/deployments/a/scale, body: {spec: {replicas: -1}}}
- {request: PATCH /apis/apps/v1/namespaces/w/deployments/a, body: {metadata: {annotations: {a: b}}}, only: [metadata.generation, spec.replicas]}
- {request: PATCH /apis/apps/v1/namespaces/w/deployments/a/status, body: {metadata: {labels: {a: b}}, status: {collisionCount: 2}}, only: [metadata, status]}
- {request: PATCH /apis/apps/v1/namespaces/w/deployments/a/status, body: {status: {collisionCount: 1}}}
- {request: PATCH /apis/apps/v1/namespaces/w/daemonsets/a, body: {spec: {minReadySeconds: 1}}, only: &counters [metadata.generation, metadata.annotations]}
- {request: PATCH /apis/apps/v1/namespaces/w/daemonsets/a, body: {spec: {template: {spec: {hostname: a}}}}, only: *counters}
- {request: PATCH /apis/apps/v1/namespaces/w/daemonsets/a/status, body: {metadata: {annotations: null}}, only: *counters}
- {request: PATCH /apis/apps/v1/namespaces/w/statefulsets/a, body: {spec: {serviceName: other, template: {spec: {dnsPolicy: other}}}}}
- {request: PATCH /apis/apps/v1/namespaces/w/statefulsets/a, body: {spec: {revisionHistoryLimit: -1}}, only: [metadata.generation]}
- {request: "GET /apis/apps/v1/replicasets?fieldSelector=status.replicas=0", only: [items.*.metadata.name]}
- {request: "GET /api/v1/replicationcontrollers?fieldSelector=status.replicas=0", only: [items.*.metadata.name]}
- {request: "GET /apis/apps/v1/statefulsets?fieldSelector=status.successful=0", only: [items.*.metadata.name, message]}
- {request: "GET /api/v1/persistentvolumeclaims?fieldSelector=name=a", only: [items, message]}
- {request: DELETE /apis/apps/v1/namespaces/w/deployments/a}
- {request: DELETE /api/v1/namespaces/w/replicationcontrollers/a, only: [metadata.finalizers]}
- {request: POST /api/v1/namespaces/w/podtemplates, body: {metadata: {name: a}, template: *template}, only: []}
- {request: DELETE /api/v1/namespaces/w/podtemplates/a, only: [kind]}

- request: POST /api/v1/namespaces/w/persistentvolumeclaims
  body: &claim {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}, dataSource: {kind: Other, name: a}}}
  only: [spec]
- {request: "POST /api/v1/namespaces/w/persistentvolumeclaims?dryRun=All", body: *claim, set: {metadata.name: b, spec.dataSource: null, spec.dataSourceRef: {kind: PersistentVolumeClaim, name: a, namespace: other}}, only: [spec]}
- {request: &edit PATCH /api/v1/namespaces/w/persistentvolumeclaims/a, body: &grown {spec: {resources: {requests: {storage: 4Gi}}}}, only: &causes [details.causes.*.field, details.causes.*.reason]}
- {request: *edit, body: {spec: {volumeName: a, storageClassName: fast}}, only: [spec]}
- {request: *edit, body: {spec: {storageClassName: slow}}, only: *causes}
- {request: *edit, body: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: slow}}}}
- {request: POST /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: fast}, provisioner: a, allowVolumeExpansion: true}, only: []}
- {request: PATCH /api/v1/namespaces/w/persistentvolumeclaims/a/status, body: {status: {phase: Bound, capacity: {storage: 2Gi}, currentVolumeAttributesClassName: gold}}, only: [status]}
- {request: *edit, body: *grown, only: [spec.resources]}
- {request: *edit, body: {spec: {resources: {requests: {storage: 3Gi}}, volumeAttributesClassName: gold}}, only: [spec]}
- {request: *edit, body: {spec: {resources: {requests: {storage: 2Gi}}, volumeAttributesClassName: null}}}
- {request: *edit, body: {spec: {volumeAttributesClassName: ""}}}
- {request: DELETE /api/v1/namespaces/w/persistentvolumeclaims/a, only: [kind, metadata.finalizers]}
- {request: GET /api/v1/namespaces/w/persistentvolumeclaims, accept: Table, only: [rows.*.cells]}
