# ResourceQuota admission. No controller runs, so the steps write each status themselves.
flags: [--disable-admission-plugins=ServiceAccount, '--admission-control-config-file=${files}/admission.yaml']
files:
  admission.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins:
    - name: ResourceQuota
      configuration:
        apiVersion: apiserver.config.k8s.io/v1
        kind: ResourceQuotaConfiguration
        limitedResources:
        - {resource: pods, matchScopes: [{scopeName: PriorityClass, operator: In, values: [rare]}]}
        - {resource: persistentvolumeclaims, matchContains: [.storageclass.storage.k8s.io/requests.storage]}
steps:
- request: POST /api/v1/namespaces
  body: {metadata: {name: compute}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: others}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: scoped}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: uncounted}}
  only: [message]
- request: POST /api/v1/namespaces/compute/resourcequotas
  body: {metadata: {name: q}, spec: {hard: {pods: 3, count/pods: 9, cpu: 2, requests.memory: 1Gi, limits.memory: 2Gi, limits.ephemeral-storage: 1Gi, requests.a.test/gpu: 1, hugepages-2Mi: 4Mi}}}
  only: [message]
- request: PATCH /api/v1/namespaces/compute/resourcequotas/q/status
  body: {status: {hard: {pods: 3, count/pods: 9, cpu: 2, requests.memory: 1Gi, limits.memory: 2Gi, limits.ephemeral-storage: 1Gi, requests.a.test/gpu: 1, hugepages-2Mi: 4Mi}, used: {pods: 0, count/pods: 0, cpu: 0, requests.memory: 0, limits.memory: 0, limits.ephemeral-storage: 0, requests.a.test/gpu: 0, hugepages-2Mi: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/compute/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a}, {name: b, image: a, resources: {requests: {cpu: 1}}}], initContainers: [{name: i, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/compute/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 512Mi}}}]}}
  only: [message]
- request: GET /api/v1/namespaces/compute/resourcequotas/q
  only: [status]
- request: POST /api/v1/namespaces/compute/pods
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: &id001 {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 512Mi}}}], initContainers: [{name: s, image: a, restartPolicy: Always, resources: *id001}, {name: i, image: a, resources: {requests: {cpu: 700m, memory: 1Mi}, limits: {memory: 1Mi}}}]}}
  only: [message]
- request: GET /api/v1/namespaces/compute/resourcequotas/q
  only: [status]
- request: POST /api/v1/namespaces/compute/pods?dryRun=All
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi, a.test/gpu: 2, hugepages-2Mi: 8Mi, ephemeral-storage: 2Gi}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/compute/pods
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a}], resources: {requests: {cpu: 100m, memory: 1Mi}, limits: {memory: 1Mi}}}}
  only: [message]
- request: GET /api/v1/namespaces/compute/resourcequotas/q
  only: [status]
- request: POST /api/v1/namespaces/compute/pods
  body: {metadata: {name: c}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 512Mi}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/compute/pods?dryRun=All
  body: {metadata: {name: d}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 512Mi}}}]}}
  only: [message]
- request: PATCH /api/v1/namespaces/compute/pods/c/resize
  body: {spec: {containers: [{name: a, resources: {requests: {cpu: 600m}}}]}}
  only: [message]
  type: strategic
- request: PATCH /api/v1/namespaces/compute/pods/c/resize
  body: {spec: {containers: [{name: a, resources: {requests: {cpu: '2'}}}]}}
  only: [message]
  type: strategic
- request: GET /api/v1/namespaces/compute/resourcequotas/q
  only: [status]
- request: POST /api/v1/namespaces/others/resourcequotas
  body: {metadata: {name: q}, spec: {hard: {configmaps: 1, count/deployments.apps: 0, services: 3, services.nodeports: 3, services.loadbalancers: 1, requests.storage: 3Gi, persistentvolumeclaims: 5, gold.storageclass.storage.k8s.io/requests.storage: 1Gi, gold.storageclass.storage.k8s.io/persistentvolumeclaims: 2, count/events: 0, gpu.deviceclass.resource.k8s.io/devices: 3}}}
  only: [message]
- request: PATCH /api/v1/namespaces/others/resourcequotas/q/status
  body: {status: {hard: {configmaps: 1, count/deployments.apps: 0, services: 3, services.nodeports: 3, services.loadbalancers: 1, requests.storage: 3Gi, persistentvolumeclaims: 5, gold.storageclass.storage.k8s.io/requests.storage: 1Gi, gold.storageclass.storage.k8s.io/persistentvolumeclaims: 2, count/events: 0, gpu.deviceclass.resource.k8s.io/devices: 3}, used: {configmaps: 0, count/deployments.apps: 0, services: 0, services.nodeports: 0, services.loadbalancers: 0, requests.storage: 0, persistentvolumeclaims: 0, gold.storageclass.storage.k8s.io/requests.storage: 0, gold.storageclass.storage.k8s.io/persistentvolumeclaims: 0, count/events: 0, gpu.deviceclass.resource.k8s.io/devices: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/others/configmaps
  body: {metadata: {name: a}}
  only: [message]
- request: POST /api/v1/namespaces/others/configmaps
  body: {metadata: {name: b}}
  only: [message]
- request: POST /api/v1/namespaces/others/configmaps?dryRun=All
  body: {metadata: {name: b}}
  only: [message]
- request: PATCH /api/v1/namespaces/others/configmaps/a
  body: {data: {a: b}}
  only: [message]
- request: POST /apis/apps/v1/namespaces/others/deployments
  body: {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}
  only: [message]
- request: POST /api/v1/namespaces/others/services
  body: {metadata: {name: a}, spec: {ports: [{name: p0, port: 80}, {name: p1, port: 81}], type: NodePort}}
  only: [message]
- request: POST /api/v1/namespaces/others/services
  body: {metadata: {name: b}, spec: {ports: [{name: p0, port: 80}, {name: p1, port: 81}], type: LoadBalancer}}
  only: [message]
- request: POST /api/v1/namespaces/others/services
  body: {metadata: {name: b}, spec: {ports: [{name: p0, port: 80}, {name: p1, port: 81}], type: LoadBalancer, allocateLoadBalancerNodePorts: false}}
  only: [message]
- request: POST /api/v1/namespaces/others/services
  body: {metadata: {name: c}, spec: {ports: [{name: p0, port: 80}]}}
  only: [message]
- request: PATCH /api/v1/namespaces/others/services/c
  body: {spec: {type: LoadBalancer}}
  only: [message]
- request: PATCH /api/v1/namespaces/others/services/c
  body: {spec: {type: NodePort}}
  only: [message]
- request: POST /api/v1/namespaces/others/persistentvolumeclaims
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: gold}}
  only: [message]
- request: POST /api/v1/namespaces/others/persistentvolumeclaims
  body: {metadata: {name: b}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}, storageClassName: gold}}
  only: [message]
- request: POST /api/v1/namespaces/others/persistentvolumeclaims
  body: {metadata: {name: b}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1500m}}}}
  only: [message]
- request: POST /api/v1/namespaces/others/persistentvolumeclaims
  body: {metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}
  only: [message]
- request: POST /api/v1/namespaces/others/events
  body: {metadata: {name: a}, involvedObject: {namespace: others}}
  only: [message]
- request: POST /apis/resource.k8s.io/v1/namespaces/others/resourceclaims
  body: {metadata: {name: a}, spec: {devices: {requests: [{name: a, firstAvailable: [{name: a, deviceClassName: gpu, count: 2}, {name: b, deviceClassName: gpu}]}]}}}
  only: [message]
- request: POST /apis/resource.k8s.io/v1/namespaces/others/resourceclaims
  body: {metadata: {name: b}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu, allocationMode: All}}]}}}
  only: [message]
- request: GET /api/v1/namespaces/others/resourcequotas/q
  only: [status]
- request: POST /apis/scheduling.k8s.io/v1/priorityclasses
  body: {metadata: {name: high}, value: 1}
  only: [message]
- request: POST /apis/scheduling.k8s.io/v1/priorityclasses
  body: {metadata: {name: rare}, value: 1}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: lazy}, spec: {hard: {pods: 9}, scopes: [BestEffort]}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/lazy/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: busy}, spec: {hard: {pods: 9}, scopes: [NotBestEffort]}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/busy/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: ending}, spec: {hard: {pods: 9}, scopes: [Terminating]}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/ending/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: lasting}, spec: {hard: {pods: 9}, scopes: [NotTerminating]}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/lasting/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: high}, spec: {hard: {pods: 9}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/high/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: not-high}, spec: {hard: {pods: 9}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [high]}]}}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/not-high/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: across}, spec: {hard: {pods: 9}, scopeSelector: {matchExpressions: [{scopeName: CrossNamespacePodAffinity, operator: Exists}]}}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/across/status
  body: {status: {hard: {pods: 9}, used: {pods: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/resourcequotas
  body: {metadata: {name: fast}, spec: {hard: {persistentvolumeclaims: 1}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [fast]}]}}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/resourcequotas/fast/status
  body: {status: {hard: {persistentvolumeclaims: 1}, used: {persistentvolumeclaims: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/pods
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/pods
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 512Mi}}}], activeDeadlineSeconds: 5, priorityClassName: high}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/pods
  body: {metadata: {name: c}, spec: {containers: [{name: a, image: a}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaceSelector: {}}]}}}}
  only: [message]
- request: PATCH /api/v1/namespaces/scoped/pods/a
  body: {spec: {activeDeadlineSeconds: 9}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/persistentvolumeclaims
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/persistentvolumeclaims
  body: {metadata: {name: b}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: fast}}
  only: [message]
- request: POST /api/v1/namespaces/scoped/persistentvolumeclaims
  body: {metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: fast}}
  only: [message]
- request: GET /api/v1/namespaces/scoped/resourcequotas
  only: [items.*.status]
- request: POST /api/v1/namespaces/uncounted/resourcequotas
  body: {metadata: {name: q}, spec: {hard: {configmaps: 1, count/configmaps: 1}}}
  only: [message]
- request: PATCH /api/v1/namespaces/uncounted/resourcequotas/q/status
  body: {status: {hard: {configmaps: 1, count/configmaps: 1}, used: {configmaps: 0}}}
  only: [message]
- request: POST /api/v1/namespaces/uncounted/configmaps
  body: {metadata: {name: a}}
  only: [message]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], priorityClassName: rare}}
  only: [message]
- request: POST /api/v1/namespaces/default/persistentvolumeclaims
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: gold}}
  only: [message]
