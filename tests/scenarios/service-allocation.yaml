# Explicit addresses and ports lie in the static bands, so the masks hit only those that the server picks.
masks: ['10\.96\.[1-9]\d*\.\d+', '\b3(0(08[6-9]|09\d|[1-9]\d\d)|1\d\d\d|2[0-6]\d\d|27[0-5]\d|276[0-7])\b']
steps:
- request: GET /api/v1/namespaces/default/services/kubernetes
  only: [metadata.labels, spec.clusterIPs, spec.ipFamilies, spec.ipFamilyPolicy, spec.ports.*.port]
- request: GET /apis/networking.k8s.io/v1/servicecidrs/kubernetes
  only: [spec, status]

# Cluster IPs
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: a}, spec: {clusterIP: 10.96.0.10, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses/10.96.0.10
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: 10.96.0.10, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: b}, spec: {clusterIP: 10.96.0.10, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: "10.96.0.0", ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: "10.96.255.255", ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: "192.0.2.1", ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: "fd00::1", ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: b}, spec: {clusterIP: 192.0.2.1, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: b}, spec: {ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: 10.96.0.11}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: a}, spec: {clusterIP: 10.96.0.11, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: b}, spec: {clusterIP: 10.96.0.011, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/a
  body: {metadata: {name: a}, spec: {ports: [{port: 81}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {clusterIP: 10.96.0.12}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {clusterIP: None}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {clusterIPs: [10.96.0.12]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilyPolicy: PreferDualStack}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilyPolicy: RequireDualStack}}
  only: [spec, status, message, details.causes]
- request: DELETE /api/v1/namespaces/default/services/b?dryRun=All
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses?labelSelector=ipaddress.kubernetes.io/managed-by
  only: [items.*.metadata.name, items.*.metadata.labels, items.*.spec]
- request: DELETE /api/v1/namespaces/default/services/b
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses?labelSelector=ipaddress.kubernetes.io/managed-by
  only: [items.*.metadata.name, items.*.metadata.labels, items.*.spec]

# Node ports
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: np}, spec: {type: NodePort, clusterIP: 10.96.0.20, ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP, nodePort: 30053}, {name: web, port: 80, nodePort: 30080}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: c}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: c}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: c}, spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: c}, spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: c}, spec: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30001}, {name: b, port: 81, protocol: UDP, nodePort: 30001}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: c}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 80}, {name: b, port: 81}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: c}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30080, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/np
  body: {metadata: {name: np}, spec: {type: NodePort, ports: [{name: tcp, port: 53, nodePort: 30080}, {name: udp, port: 53, protocol: UDP}, {name: web, port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/np
  body: {metadata: {name: np}, spec: {type: NodePort, ports: [{name: web, port: 80, nodePort: 30001}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: c}, spec: {type: NodePort, clusterIP: 10.96.0.21, ports: [{port: 80, nodePort: 30080}]}}
  only: [spec, status, message, details.causes]

# Changes of type
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30002, loadBalancerClass: example.com/lb}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c/status
  body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.9}, {hostname: lb.example.com}]}}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/c
  body: {metadata: {name: c}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerClass: example.com/lb, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: GET /api/v1/namespaces/default/services/c
  accept: Table
  only: [rows.*.cells]
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {healthCheckNodePort: 30003}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {loadBalancerClass: example.com/other}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {type: ClusterIP, healthCheckNodePort: 30003, ports: [{port: 80, nodePort: 30004}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {allocateLoadBalancerNodePorts: false}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/c
  body: {metadata: {name: c}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, loadBalancerClass: example.com/lb, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {type: NodePort, ports: [{port: 80, nodePort: 30002}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c
  body: {spec: {type: ClusterIP}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/c/status
  body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/np
  body: {spec: {type: ExternalName, externalName: example.com, clusterIP: 10.96.0.22}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/np
  body: {spec: {type: ExternalName, externalName: example.com}}
  only: [spec, status, message, details.causes]
- request: GET /api/v1/namespaces/default/services/np
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses?labelSelector=ipaddress.kubernetes.io/managed-by
  only: [items.*.metadata.name, items.*.metadata.labels, items.*.spec]
- request: PATCH /api/v1/namespaces/default/services/np
  body: {spec: {type: NodePort, externalName: null, clusterIP: 10.96.0.23, ports: [{port: 80, nodePort: 30001}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: headless}, spec: {clusterIP: None, selector: {app: db}}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/headless
  body: {spec: {clusterIP: 10.96.0.24, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/headless
  body: {spec: {type: NodePort, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/headless
  body: {spec: {type: ExternalName, externalName: example.com}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/headless
  body: {spec: {type: ClusterIP, clusterIP: None, selector: null}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/made-by-update
  body: {metadata: {name: made-by-update}, spec: {clusterIP: 10.96.0.25, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: GET /api/v1/namespaces/default/services?fieldSelector=spec.type=NodePort
  only: [items.*.metadata.name]
- request: GET /api/v1/namespaces/default/services?fieldSelector=spec.clusterIP=None
  only: [items.*.metadata.name]
- request: GET /api/v1/namespaces/default/services?fieldSelector=holdings=x

# A finalizer keeps the address
- request: PATCH /api/v1/namespaces/default/services/a
  body: {metadata: {finalizers: [example.com/hold]}}
  only: []
- request: DELETE /api/v1/namespaces/default/services/a
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses?labelSelector=ipaddress.kubernetes.io/managed-by
  only: [items.*.metadata.name, items.*.metadata.labels, items.*.spec]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {metadata: {finalizers: null}}
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses?labelSelector=ipaddress.kubernetes.io/managed-by
  only: [items.*.metadata.name, items.*.metadata.labels, items.*.spec]

# Further ranges
- request: POST /apis/networking.k8s.io/v1/servicecidrs
  body: {metadata: {name: extra}, spec: {cidrs: [192.0.2.0/29]}}
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: d}, spec: {clusterIP: 192.0.2.1, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
  until: {code: 201}
- request: PATCH /apis/networking.k8s.io/v1/servicecidrs/extra
  body: {spec: {cidrs: [192.0.2.0/29, "fd00::/64"]}}
- request: PATCH /apis/networking.k8s.io/v1/servicecidrs/extra
  body: {spec: {cidrs: [192.0.2.0/29]}}
- request: PATCH /apis/networking.k8s.io/v1/servicecidrs/extra/status
  body: {metadata: {labels: {a: b}}, status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2024-01-01T00:00:00Z"}]}}
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: e}, spec: {clusterIP: 192.0.2.2}}
  only: [spec, status, message, details.causes]
  until: {body.details.causes.0.field: spec.clusterIPs}
- request: DELETE /apis/networking.k8s.io/v1/servicecidrs/extra
