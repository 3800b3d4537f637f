# For each kind: whether an update creates, needs a version and rechecks the metadata, and what a delete answers.
steps:

# endpoints
- request: PUT /api/v1/namespaces/default/endpoints/a
  body: {metadata: {name: "a"}}
  only: []
- request: POST /api/v1/namespaces/default/endpoints
  body: {metadata: {name: "a"}}
  only: []
- request: PUT /api/v1/namespaces/default/endpoints/a
  body: {metadata: {name: "a", labels: {a: b}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /api/v1/namespaces/default/endpoints/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /api/v1/namespaces/default/endpoints/a
  only: [kind]

# limitranges
- request: PUT /api/v1/namespaces/default/limitranges/a
  body: {metadata: {name: "a"}}
  only: []
- request: POST /api/v1/namespaces/default/limitranges
  body: {metadata: {name: "a"}}
  only: []
- request: PUT /api/v1/namespaces/default/limitranges/a
  body: {metadata: {name: "a", labels: {a: b}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /api/v1/namespaces/default/limitranges/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /api/v1/namespaces/default/limitranges/a
  only: [kind]

# resourcequotas
- request: PUT /api/v1/namespaces/default/resourcequotas/a
  body: {metadata: {name: "a"}, spec: {hard: {pods: "2"}}}
  only: []
- request: POST /api/v1/namespaces/default/resourcequotas
  body: {metadata: {name: "a"}, spec: {hard: {pods: "2"}}}
  only: []
- request: PUT /api/v1/namespaces/default/resourcequotas/a
  body: {metadata: {name: "a", labels: {a: b}}, spec: {hard: {pods: "2"}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /api/v1/namespaces/default/resourcequotas/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: PATCH /api/v1/namespaces/default/resourcequotas/a/status
  body: {metadata: {labels: {c: d}}, spec: {hard: {pods: "9"}}, status: {hard: {pods: "2", limits.cpu: "1"}, used: {pods: "1"}}}
  only: [metadata.labels, metadata.generation, spec, status, message, details.causes]
- request: GET /api/v1/namespaces/default/resourcequotas/a
  accept: Table
  only: [rows.*.cells]
- request: DELETE /api/v1/namespaces/default/resourcequotas/a
  only: [kind]

# nodes
- request: PUT /api/v1/nodes/a
  body: {metadata: {name: "a"}}
  only: []
- request: POST /api/v1/nodes
  body: {metadata: {name: "a"}}
  only: []
- request: PUT /api/v1/nodes/a
  body: {metadata: {name: "a", labels: {a: b}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /api/v1/nodes/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: PATCH /api/v1/nodes/a
  body: {spec: {unschedulable: true, podCIDRs: [10.0.0.0/24, "fd00::/64"], providerID: "kind://a"}}
  only: [spec.podCIDR, spec.podCIDRs]
- request: PATCH /api/v1/nodes/a
  body: {spec: {podCIDR: 10.0.1.0/24, providerID: "kind://b"}}
- request: PATCH /api/v1/nodes/a/status
  body: {metadata: {labels: {c: d}}, status: {capacity: {cpu: "2"}, config: {error: x}}}
  only: [metadata.labels, status]
- request: GET /api/v1/nodes?fieldSelector=spec.unschedulable=true
  only: [items.*.metadata.name, message]
- request: GET /api/v1/nodes?fieldSelector=spec.unschedulable=false
  only: [items.*.metadata.name, message]
- request: PATCH /api/v1/nodes/a?dryRun=All
  body: {metadata: {annotations: {scheduler.alpha.kubernetes.io/taints: '[{"key": "a b"}]'}}}
  only: [details.causes.*.field]
- request: PATCH /api/v1/nodes/a?dryRun=All
  body: {metadata: {annotations: {scheduler.alpha.kubernetes.io/taints: '{}'}}}
  only: [details.causes.*.field]
- request: PATCH /api/v1/nodes/a?dryRun=All
  body: {metadata: {annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods": [{}]}'}}}
  only: [details.causes.*.field]
- request: PATCH /api/v1/nodes/a?dryRun=All
  body: {metadata: {annotations: {scheduler.alpha.kubernetes.io/preferAvoidPods: '['}}}
  only: [details.causes.*.field]
- request: DELETE /api/v1/nodes/a
  only: [kind]

# ingresses
- request: PUT /apis/networking.k8s.io/v1/namespaces/default/ingresses/a
  body: {metadata: {name: "a"}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  only: []
- request: POST /apis/networking.k8s.io/v1/namespaces/default/ingresses
  body: {metadata: {name: "a"}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  only: []
- request: PUT /apis/networking.k8s.io/v1/namespaces/default/ingresses/a
  body: {metadata: {name: "a", labels: {a: b}}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/networking.k8s.io/v1/namespaces/default/ingresses/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: PATCH /apis/networking.k8s.io/v1/namespaces/default/ingresses/a/status
  body: {metadata: {labels: {c: d}}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  only: [metadata.labels, metadata.generation, spec, status, message, details.causes]
- request: DELETE /apis/networking.k8s.io/v1/namespaces/default/ingresses/a
  only: [kind]

# ingressclasses
- request: PUT /apis/networking.k8s.io/v1/ingressclasses/a
  body: {metadata: {name: "a"}, spec: {controller: example.com/c}}
  only: []
- request: POST /apis/networking.k8s.io/v1/ingressclasses
  body: {metadata: {name: "a"}, spec: {controller: example.com/c}}
  only: []
- request: PUT /apis/networking.k8s.io/v1/ingressclasses/a
  body: {metadata: {name: "a", labels: {a: b}}, spec: {controller: example.com/c}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/networking.k8s.io/v1/ingressclasses/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: PATCH /apis/networking.k8s.io/v1/ingressclasses/a
  body: {metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}
  only: []
- request: GET /apis/networking.k8s.io/v1/ingressclasses/a
  accept: Table
  only: [rows.*.cells]
- request: DELETE /apis/networking.k8s.io/v1/ingressclasses/a
  only: [kind]

# networkpolicies
- request: PUT /apis/networking.k8s.io/v1/namespaces/default/networkpolicies/a
  body: {metadata: {name: "a"}}
  only: []
- request: POST /apis/networking.k8s.io/v1/namespaces/default/networkpolicies
  body: {metadata: {name: "a"}}
  only: []
- request: PUT /apis/networking.k8s.io/v1/namespaces/default/networkpolicies/a
  body: {metadata: {name: "a", labels: {a: b}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/networking.k8s.io/v1/namespaces/default/networkpolicies/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/networking.k8s.io/v1/namespaces/default/networkpolicies/a
  only: [kind]

# ipaddresses
- request: PUT /apis/networking.k8s.io/v1/ipaddresses/192.0.2.1
  body: {metadata: {name: "192.0.2.1"}, spec: {parentRef: {resource: gateways, name: a}}}
  only: []
- request: POST /apis/networking.k8s.io/v1/ipaddresses
  body: {metadata: {name: "192.0.2.1"}, spec: {parentRef: {resource: gateways, name: a}}}
  only: []
- request: PUT /apis/networking.k8s.io/v1/ipaddresses/192.0.2.1
  body: {metadata: {name: "192.0.2.1", labels: {a: b}}, spec: {parentRef: {resource: gateways, name: a}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/networking.k8s.io/v1/ipaddresses/192.0.2.1?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/networking.k8s.io/v1/ipaddresses/192.0.2.1
  only: [kind]

# servicecidrs
- request: PUT /apis/networking.k8s.io/v1/servicecidrs/a
  body: {metadata: {name: "a"}, spec: {cidrs: [192.0.2.0/24]}}
  only: []
- request: POST /apis/networking.k8s.io/v1/servicecidrs
  body: {metadata: {name: "a"}, spec: {cidrs: [192.0.2.0/24]}}
  only: []
- request: PUT /apis/networking.k8s.io/v1/servicecidrs/a
  body: {metadata: {name: "a", labels: {a: b}}, spec: {cidrs: [192.0.2.0/24]}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/networking.k8s.io/v1/servicecidrs/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/networking.k8s.io/v1/servicecidrs/a
  only: [kind]

# endpointslices
- request: PUT /apis/discovery.k8s.io/v1/namespaces/default/endpointslices/a
  body: {metadata: {name: "a"}, addressType: IPv4}
  only: []
- request: POST /apis/discovery.k8s.io/v1/namespaces/default/endpointslices
  body: {metadata: {name: "a"}, addressType: IPv4}
  only: []
- request: PUT /apis/discovery.k8s.io/v1/namespaces/default/endpointslices/a
  body: {metadata: {name: "a", labels: {a: b}}, addressType: IPv4}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/discovery.k8s.io/v1/namespaces/default/endpointslices/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/discovery.k8s.io/v1/namespaces/default/endpointslices/a
  only: [kind]

# priorityclasses
- request: PUT /apis/scheduling.k8s.io/v1/priorityclasses/a
  body: {metadata: {name: "a"}, value: 1}
  only: []
- request: POST /apis/scheduling.k8s.io/v1/priorityclasses
  body: {metadata: {name: "a"}, value: 1}
  only: []
- request: PUT /apis/scheduling.k8s.io/v1/priorityclasses/a
  body: {metadata: {name: "a", labels: {a: b}}, value: 1}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/scheduling.k8s.io/v1/priorityclasses/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: GET /apis/scheduling.k8s.io/v1/priorityclasses
  only: [items.*.metadata.name, items.*.value]
- request: DELETE /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical
- request: POST /apis/scheduling.k8s.io/v1/priorityclasses
  body: {metadata: {name: system-node-critical}, value: 1}
- request: POST /apis/scheduling.k8s.io/v1/priorityclasses
  body: {metadata: {name: system-other}}
- request: DELETE /apis/scheduling.k8s.io/v1/priorityclasses/a
  only: [kind]

# runtimeclasses
- request: PUT /apis/node.k8s.io/v1/runtimeclasses/a
  body: {metadata: {name: "a"}, handler: runc}
  only: []
- request: POST /apis/node.k8s.io/v1/runtimeclasses
  body: {metadata: {name: "a"}, handler: runc}
  only: []
- request: PUT /apis/node.k8s.io/v1/runtimeclasses/a
  body: {metadata: {name: "a", labels: {a: b}}, handler: runc}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/node.k8s.io/v1/runtimeclasses/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/node.k8s.io/v1/runtimeclasses/a
  only: [kind]

# storageclasses
- request: PUT /apis/storage.k8s.io/v1/storageclasses/a
  body: {metadata: {name: "a"}, provisioner: example.com/disk}
  only: []
- request: POST /apis/storage.k8s.io/v1/storageclasses
  body: {metadata: {name: "a"}, provisioner: example.com/disk}
  only: []
- request: PUT /apis/storage.k8s.io/v1/storageclasses/a
  body: {metadata: {name: "a", labels: {a: b}}, provisioner: example.com/disk}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/storage.k8s.io/v1/storageclasses/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/storage.k8s.io/v1/storageclasses/a
  only: [kind]

# volumeattributesclasses
- request: PUT /apis/storage.k8s.io/v1/volumeattributesclasses/a
  body: {metadata: {name: "a"}, driverName: disk.example.com, parameters: {iops: "3000"}}
  only: []
- request: POST /apis/storage.k8s.io/v1/volumeattributesclasses
  body: {metadata: {name: "a"}, driverName: disk.example.com, parameters: {iops: "3000"}}
  only: []
- request: PUT /apis/storage.k8s.io/v1/volumeattributesclasses/a
  body: {metadata: {name: "a", labels: {a: b}}, driverName: disk.example.com, parameters: {iops: "3000"}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/storage.k8s.io/v1/volumeattributesclasses/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/storage.k8s.io/v1/volumeattributesclasses/a
  only: [kind]

# csidrivers
- request: PUT /apis/storage.k8s.io/v1/csidrivers/a
  body: {metadata: {name: "a"}}
  only: []
- request: POST /apis/storage.k8s.io/v1/csidrivers
  body: {metadata: {name: "a"}}
  only: []
- request: PUT /apis/storage.k8s.io/v1/csidrivers/a
  body: {metadata: {name: "a", labels: {a: b}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/storage.k8s.io/v1/csidrivers/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: PATCH /apis/storage.k8s.io/v1/csidrivers/a
  body: {spec: {podInfoOnMount: true}}
  only: [metadata.labels, metadata.generation, spec, status, message, details.causes]
- request: DELETE /apis/storage.k8s.io/v1/csidrivers/a
  only: [kind]

# csinodes
- request: PUT /apis/storage.k8s.io/v1/csinodes/a
  body: {metadata: {name: "a"}}
  only: []
- request: POST /apis/storage.k8s.io/v1/csinodes
  body: {metadata: {name: "a"}}
  only: []
- request: PUT /apis/storage.k8s.io/v1/csinodes/a
  body: {metadata: {name: "a", labels: {a: b}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/storage.k8s.io/v1/csinodes/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/storage.k8s.io/v1/csinodes/a
  only: [kind]

# csistoragecapacities
- request: PUT /apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities/a
  body: {metadata: {name: "a"}, storageClassName: fast}
  only: []
- request: POST /apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities
  body: {metadata: {name: "a"}, storageClassName: fast}
  only: []
- request: PUT /apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities/a
  body: {metadata: {name: "a", labels: {a: b}}, storageClassName: fast}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: DELETE /apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities/a
  only: [kind]

# volumeattachments
- request: PUT /apis/storage.k8s.io/v1/volumeattachments/a
  body: {metadata: {name: "a"}, spec: {attacher: disk.example.com, nodeName: node-1, source: {persistentVolumeName: pv}}}
  only: []
- request: POST /apis/storage.k8s.io/v1/volumeattachments
  body: {metadata: {name: "a"}, spec: {attacher: disk.example.com, nodeName: node-1, source: {persistentVolumeName: pv}}}
  only: []
- request: PUT /apis/storage.k8s.io/v1/volumeattachments/a
  body: {metadata: {name: "a", labels: {a: b}}, spec: {attacher: disk.example.com, nodeName: node-1, source: {persistentVolumeName: pv}}}
  only: [metadata.generation, message, details.causes]
- request: PATCH /apis/storage.k8s.io/v1/volumeattachments/a?dryRun=All
  body: {metadata: {finalizers: [hold], generateName: Not_Valid}}
  only: [details.causes.*.field]
- request: PATCH /apis/storage.k8s.io/v1/volumeattachments/a/status
  body: {metadata: {labels: {c: d}}, status: {attached: true, detachError: {message: busy, errorCode: 3}}}
- request: DELETE /apis/storage.k8s.io/v1/volumeattachments/a
  only: [kind]
