# Order, partitions, rollback, ordinals, and the claims' retention.
compare: [statefulsets, controllerrevisions, persistentvolumeclaims]
steps:
- request: POST statefulsets
  body: &set
    metadata: {name: db}
    spec:
      replicas: 3
      serviceName: db
      revisionHistoryLimit: 1
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: {nodeName: a, containers: [{name: main, image: "db:1"}]}}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- request: PATCH statefulsets/db
  body: &image {spec: {updateStrategy: {rollingUpdate: {partition: 2}}, template: {spec: {containers: [{name: main, image: "db:2"}]}}}}
- {request: DELETE pods/db-0}
- {request: PATCH statefulsets/db, body: *image, set: {spec.updateStrategy.rollingUpdate.partition: 0}}
- {request: PATCH statefulsets/db, body: {spec: {template: {spec: {containers: [{name: main, image: "db:1"}]}}}}}
- {request: PATCH statefulsets/db/scale, body: {spec: {replicas: 1}}, linger: true}
- {}
- {request: PATCH statefulsets/db, body: {spec: {replicas: 2, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}}}}
- {request: PATCH statefulsets/db/scale, body: {spec: {replicas: 1}}}
- {pod: app=db, exit: 1}
- {request: PATCH statefulsets/db, body: {spec: {replicas: 3, template: {spec: {containers: [{name: main, image: "db:unready"}]}}}}}
- {request: DELETE statefulsets/db}
