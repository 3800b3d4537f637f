# The plugins that shape a new pod, node or volume.
masks: ['kube-api-access-\w{5}']
steps:
- {request: POST /api/v1/namespaces, body: {metadata: {name: a}}, only: []}
- {request: POST /api/v1/namespaces/a/serviceaccounts, body: {metadata: {name: default}, automountServiceAccountToken: false}, only: []}
- request: POST /api/v1/namespaces/a/serviceaccounts
  body: {metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}, secrets: [{name: listed}]}
  only: []
- {request: &try "POST /api/v1/namespaces/a/pods?dryRun=All", body: &pod {metadata: {name: a}, spec: {containers: [{name: app, image: a}]}}, only: [spec]}
- {request: *try, body: *pod, set: {spec.automountServiceAccountToken: true, spec.volumes: [{name: kube-api-access-mine1}]}, only: [spec]}
- {request: *try, body: *pod, set: {spec.serviceAccountName: strict, spec.volumes: [{name: a, secret: {secretName: listed}}]}, only: []}
- {request: *try, body: *pod, set: {spec.serviceAccountName: strict, spec.volumes: [{name: a, secret: {secretName: other}}]}}
- {request: *try, body: *pod, set: {spec.serviceAccountName: strict, spec.imagePullSecrets: [{name: other}]}}
- {request: *try, body: *pod, set: {spec.serviceAccountName: strict, spec.initContainers: [{name: b, image: a, envFrom: [{secretRef: {name: other}}]}]}}
- {request: *try, body: *pod, set: {spec.serviceAccountName: strict, spec.containers: [{name: b, image: a, env: [{name: A, valueFrom: {secretKeyRef: {name: other, key: a}}}]}]}}
- {request: *try, body: &mirror {metadata: {name: a, annotations: {kubernetes.io/config.mirror: a}}, spec: {containers: [{name: app, image: a}]}}}
- {request: *try, body: *mirror, set: {spec.serviceAccountName: default}}
- {request: *try, body: *mirror, set: {spec.volumes: [{name: a, cephfs: {monitors: [a], secretRef: {name: a}}}]}}
- {request: *try, body: *mirror, set: {spec.volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: a}}]}}]}}

- {request: *try, body: *pod, set: {spec.priorityClassName: none}}
- {request: *try, body: *pod, set: {spec.priority: 5}}
- {request: *try, body: *pod, set: {spec.preemptionPolicy: Never}}
- {request: POST /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: usual}, value: 10, globalDefault: true, preemptionPolicy: Never}, only: []}
- {request: POST /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: rival}, value: 5, globalDefault: true}}
- {request: PATCH /apis/scheduling.k8s.io/v1/priorityclasses/usual, body: {description: a}, only: []}
- {request: *try, body: *pod, set: {spec.tolerations: [{operator: Exists}]}, only: [spec]}

- {request: *try, body: *pod, set: {spec.runtimeClassName: kata}}
- {request: *try, body: *pod, set: {spec.overhead: {cpu: "1"}}}
- request: POST /apis/node.k8s.io/v1/runtimeclasses
  body:
    metadata: {name: kata}
    handler: kata
    overhead: {podFixed: {cpu: 250m}}
    scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}, {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]}
  only: []
- {request: *try, body: *pod, set: {spec.runtimeClassName: kata, spec.tolerations: [{key: kata, operator: Equal, value: a}]}, only: [spec]}
- {request: *try, body: *pod, set: {spec.runtimeClassName: kata, spec.overhead: {cpu: "1"}}}
- {request: *try, body: *pod, set: {spec.runtimeClassName: kata, spec.nodeSelector: {runtime: other}}}

- {request: POST /api/v1/nodes, body: {metadata: {name: a}}, only: [spec]}
- {request: POST /apis/storage.k8s.io/v1/volumeattributesclasses, body: {metadata: {name: a}, driverName: a, parameters: {a: b}}, only: [metadata.finalizers]}
