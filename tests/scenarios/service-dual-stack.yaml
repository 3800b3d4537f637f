flags: ['--service-cluster-ip-range=10.96.0.0/16,fd00:1::/112']
masks: ['10\.96\.[1-9]\d*\.\d+', 'fd00:1::[0-9a-f]{3,4}']
steps:
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: single}, spec: {ipFamilies: [IPv6], ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: prefer}, spec: {ipFamilyPolicy: PreferDualStack, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: reversed}, spec: {ipFamilyPolicy: RequireDualStack, clusterIP: "fd00:1::5", ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses/fd00:1::5
- request: POST /api/v1/namespaces/default/services?dryRun=All
  body: {metadata: {name: dry}, spec: {ipFamilyPolicy: RequireDualStack, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: bad}, spec: {ipFamilies: [IPv4, IPv6], clusterIP: 10.96.0.5, clusterIPs: [10.96.0.5, "fd00:1::6"], ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: bad}, spec: {ipFamilyPolicy: RequireDualStack, clusterIP: 10.96.0.5, clusterIPs: [10.96.0.5, 10.96.0.6], ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: bad}, spec: {ipFamilyPolicy: RequireDualStack, clusterIP: 10.96.0.9, clusterIPs: [10.96.0.9, "fd00:1::5"], ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: bad}, spec: {ipFamilies: [IPv6], clusterIP: 10.96.0.5, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: headless}, spec: {clusterIP: None, selector: {app: db}, ipFamilyPolicy: PreferDualStack}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/headless
  body: {spec: {ipFamilies: [IPv6, IPv4]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/headless
  body: {spec: {ipFamilyPolicy: SingleStack}}
  only: [spec, status, message, details.causes]

# Gaining and losing a family
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: a}, spec: {clusterIP: 10.96.0.5, ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {clusterIPs: [10.96.0.5, "fd00:1::7"]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilyPolicy: RequireDualStack, clusterIPs: [10.96.0.5, "fd00:1::7"]}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/a
  body: {metadata: {name: a}, spec: {ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {clusterIPs: [10.96.0.5]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilies: [IPv4]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {clusterIPs: [10.96.0.5, "fd00:1::8"]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilies: [IPv6, IPv4]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilyPolicy: SingleStack, clusterIP: "fd00:1::7", ipFamilies: [IPv6]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilyPolicy: SingleStack}}
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses/fd00:1::7
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {ipFamilyPolicy: PreferDualStack}}
  only: [spec, status, message, details.causes]
- request: PUT /api/v1/namespaces/default/services/a
  body: {metadata: {name: a}, spec: {ports: [{port: 80}]}}
  only: [spec, status, message, details.causes]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {type: ExternalName, externalName: example.com}}
  only: [spec, status, message, details.causes]
- request: GET /apis/networking.k8s.io/v1/ipaddresses/10.96.0.5
