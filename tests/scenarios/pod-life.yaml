# A pod from its creation to its end: binding, updates, status, subresources and graceful deletion.
masks: ['kube-api-access-\w{5}']
steps:
- {request: POST /api/v1/namespaces, body: {metadata: {name: p}}, only: []}
- {request: POST /api/v1/namespaces/p/pods, body: {metadata: {name: a}, spec: {containers: [{name: app, image: "web:1"}]}}}
- {request: POST /api/v1/namespaces/p/serviceaccounts, body: {metadata: {name: default}, imagePullSecrets: [{name: pull}]}, only: []}
- request: POST /api/v1/namespaces/p/pods
  name: pod
  body:
    metadata: {name: a, labels: {app: web}}
    spec:
      schedulingGates: [{name: one}, {name: two}]
      nodeSelector: {pool: a}
      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
      initContainers:
      - {name: setup, image: "setup:1", resources: {requests: {cpu: 100m}}}
      - {name: proxy, image: "proxy:1", restartPolicy: Always, resources: {requests: {cpu: 100m}}}
      containers: [{name: app, image: "web:1", resources: {requests: {cpu: 100m}, limits: {memory: 64Mi, ephemeral-storage: 1Gi}}}]
- {request: GET /api/v1/namespaces/p/pods, accept: Table, only: [rows.*.cells]}
- {request: POST /api/v1/namespaces/p/pods/a/binding, body: {metadata: {name: a}, target: {name: node-1}}}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {schedulingGates: [{name: three}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {nodeSelector: {pool: b}}}}
- request: PATCH /api/v1/namespaces/p/pods/a
  body: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: b, operator: Exists}]}]}}}}}
  only: &causes [details.causes.*.field, details.causes.*.reason]
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {affinity: null}}, only: *causes}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {nodeSelector: {zone: a}, schedulingGates: null}}, only: [metadata.generation, spec.nodeSelector]}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {nodeSelector: {more: a}}}, only: *causes}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {activeDeadlineSeconds: 100}}, only: [metadata.generation]}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {activeDeadlineSeconds: 200}}}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {spec: {activeDeadlineSeconds: null}}}
- {request: PATCH /api/v1/namespaces/p/pods/a, body: {metadata: {annotations: {kubernetes.io/config.mirror: a, container.apparmor.security.beta.kubernetes.io/app: unconfined}}}}

- {request: POST /api/v1/namespaces/p/pods/a/binding, body: {metadata: {name: b}, target: {name: node-1}}}
- {request: POST /api/v1/namespaces/p/pods/a/binding, body: {metadata: {name: a}, target: {kind: Pod}}}
- {request: POST /api/v1/namespaces/p/pods/a/binding, body: {metadata: {name: a, uid: other}, target: {name: node-1}}}
- {request: POST /api/v1/namespaces/p/pods/b/binding, body: {metadata: {name: b}, target: {name: node-1}}}
- {request: POST /api/v1/namespaces/p/bindings, body: {target: {name: node-1}}}
- {request: "POST /api/v1/namespaces/p/bindings?dryRun=All", body: {metadata: {name: a}, target: {name: node-2}}}
- {request: POST /api/v1/namespaces/p/bindings, body: {metadata: {name: a, labels: {by: hand}, annotations: {by: hand}}, target: {kind: Node, name: node-1}}}
- {request: POST /api/v1/namespaces/p/pods/a/binding, body: {metadata: {name: a}, target: {name: node-2}}}
- {request: GET /api/v1/namespaces/p/pods/a, only: [metadata, spec.nodeName, status]}
- {request: "GET /api/v1/pods?fieldSelector=spec.host=node-1,status.phase=Pending,spec.hostNetwork=false", only: [items.*.metadata.name]}
- {request: "GET /api/v1/pods?fieldSelector=status.podIPs=", only: [items.*.metadata.name]}
- {request: "GET /api/v1/pods?fieldSelector=spec.priority=0"}

- request: PATCH /api/v1/namespaces/p/pods/a/status
  body: {status: {initContainerStatuses: [{name: setup, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}}]}}
  only: []
- {request: GET /api/v1/namespaces/p/pods, accept: Table, only: [rows.*.cells]}
- request: PATCH /api/v1/namespaces/p/pods/a/status
  body:
    spec: {nodeName: other}
    status:
      phase: Running
      podIPs: [{ip: 192.0.2.04}]
      initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}, {name: proxy, started: true, ready: true, restartCount: 1, state: {running: {}}}]
      containerStatuses: [{name: app, ready: true, state: {running: {}}}]
  only: [spec.nodeName, status]
- {request: GET /api/v1/namespaces/p/pods, accept: Table, only: [rows.*.cells]}
- {request: PATCH /api/v1/namespaces/p/pods/a/status, body: {status: {qosClass: Guaranteed, observedGeneration: -1}}}

- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: &grow {spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/status, body: {status: {containerStatuses: [{name: app, resources: {}, state: {running: {}}}]}}, only: []}
- {request: PATCH /api/v1/namespaces/p/pods/a, type: strategic, body: *grow, only: *causes}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: *grow, only: [metadata, spec.containers]}
- request: PATCH /api/v1/namespaces/p/pods/a/resize
  type: strategic
  body: {metadata: {labels: {more: a}}, spec: {containers: [{name: app, image: other, resources: {limits: {memory: 32Mi}, requests: {memory: 32Mi}}}]}}
  only: [metadata.labels, metadata.generation, spec.containers]
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {containers: [{name: app, resources: {requests: {cpu: null}, limits: {memory: null}}}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {containers: [{name: app, resources: {limits: {ephemeral-storage: 2Gi}}}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {containers: [{name: app, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {initContainers: [{name: proxy, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {containers: [{name: more, image: a}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: json, body: [{op: replace, path: /spec/containers/0/name, value: other}]}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {initContainers: [{name: setup, resources: {requests: {cpu: "1"}}}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {initContainers: [{name: proxy, resources: {requests: {ephemeral-storage: "1"}}}]}}}
- {request: PATCH /api/v1/namespaces/p/pods/a/resize, type: strategic, body: {spec: {initContainers: [{name: proxy, resources: {requests: {cpu: "1"}}}]}}, only: [spec.initContainers]}

- request: PATCH /api/v1/namespaces/p/pods/a/ephemeralcontainers
  body: {spec: {ephemeralContainers: [{name: app, image: " a", targetContainerName: none, ports: [{containerPort: 1}], resources: {limits: {cpu: "1"}}, lifecycle: {}, volumeMounts: [{name: none, mountPath: /a, subPath: a}]}]}}
- request: PATCH /api/v1/namespaces/p/pods/a/ephemeralcontainers
  body: {spec: {hostname: other, ephemeralContainers: [{name: debug, image: busybox, targetContainerName: app}]}}
  only: [metadata, spec.hostname, spec.ephemeralContainers]
- {request: PATCH /api/v1/namespaces/p/pods/a/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: debug, image: other}]}}, only: *causes}
- {request: PATCH /api/v1/namespaces/p/pods/a/ephemeralcontainers, body: {spec: {ephemeralContainers: null}}}

- {request: DELETE /api/v1/namespaces/p/pods/a, only: &deletion [metadata.deletionGracePeriodSeconds, metadata.generation]}
- {request: GET /api/v1/namespaces/p/pods, accept: Table, only: [rows.*.cells]}
- {request: "DELETE /api/v1/namespaces/p/pods/a?gracePeriodSeconds=60", only: *deletion}
- {request: "DELETE /api/v1/namespaces/p/pods/a?gracePeriodSeconds=20", only: *deletion}
- {request: "DELETE /api/v1/namespaces/p/pods/a?gracePeriodSeconds=0", only: *deletion}
- {request: GET /api/v1/namespaces/p/pods/a}

- {request: POST /api/v1/namespaces/p/pods, body: {metadata: {name: b}, spec: {nodeName: node-1, restartPolicy: OnFailure, containers: [{name: app, image: a}]}}, only: [status]}
- {request: PATCH /api/v1/namespaces/p/pods/b/resize, type: strategic, body: *grow}
- {request: PATCH /api/v1/namespaces/p/pods/b/status, body: {status: {containerStatuses: [{name: app, state: {terminated: {exitCode: 1}}}]}}, only: []}
- {request: "PATCH /api/v1/namespaces/p/pods/b/status?dryRun=All", body: &restarted {status: {containerStatuses: [{name: app, state: {running: {}}}]}}, only: []}
- {request: PATCH /api/v1/namespaces/p/pods/b/status, body: {status: {phase: Succeeded, containerStatuses: [{name: app, state: {terminated: {exitCode: 0, reason: Completed}}}]}}, only: []}
- {request: PATCH /api/v1/namespaces/p/pods/b/status, body: *restarted}
- {request: GET /api/v1/namespaces/p/pods, accept: Table, only: [rows.*.cells, rows.*.conditions]}
- {request: DELETE /api/v1/namespaces/p/pods/b, only: *deletion}
- {request: GET /api/v1/namespaces/p/pods/b}

- {request: POST /api/v1/namespaces/p/pods, body: {metadata: {name: c}, spec: {resources: {limits: {cpu: "1"}}, containers: [{name: app, image: a}]}}, only: [spec.resources, status]}
- {request: PATCH /api/v1/namespaces/p/pods/c/resize, type: strategic, body: *grow}
- {request: POST /api/v1/namespaces/p/pods, body: {metadata: {name: d, annotations: {kubernetes.io/config.mirror: a}}, spec: {nodeName: node-1, containers: [{name: app, image: a}]}}, only: [spec]}
- {request: PATCH /api/v1/namespaces/p/pods/d/resize, type: strategic, body: *grow}
- {request: PATCH /api/v1/namespaces/p/pods/d/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: debug, image: a}]}}}
