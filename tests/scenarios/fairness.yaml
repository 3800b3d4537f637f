# Which schema and priority level each request is sorted into.
steps:
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/exempt, name: schema exempt, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/probes, name: schema probes, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/system-leader-election, name: schema system-leader-election, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/system-node-high, name: schema system-node-high, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/system-nodes, name: schema system-nodes, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/kube-controller-manager, name: schema kube-controller-manager, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/kube-system-service-accounts, name: schema kube-system-service-accounts, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/service-accounts, name: schema service-accounts, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/global-default, name: schema global-default, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/catch-all, name: schema catch-all, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/exempt, name: level exempt, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/leader-election, name: level leader-election, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/node-high, name: level node-high, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/system, name: level system, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/workload-high, name: level workload-high, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/workload-low, name: level workload-low, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/global-default, name: level global-default, only: [], until: {code: 200}}
- {request: GET /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/catch-all, name: level catch-all, only: [], until: {code: 200}}
- {request: GET /api/v1/pods, only: [], answerHeaders: &flow [x-kubernetes-pf-flowschema-uid, x-kubernetes-pf-prioritylevel-uid], until: {headers.x-kubernetes-pf-flowschema-uid: schema exempt}}
- {request: GET /api/v1/pods, as: alice, only: [], answerHeaders: *flow, until: {headers.x-kubernetes-pf-flowschema-uid: schema global-default}}
- {request: GET /readyz, as: anonymous, only: [], answerHeaders: *flow}
- {request: GET /readyz/ping, as: anonymous, only: [], answerHeaders: *flow}
- {request: GET /version, as: anonymous, only: [], answerHeaders: *flow}
- {request: GET /version, as: stranger, only: [], answerHeaders: *flow}
- {request: GET /api/v1/nodes/node-1/status, as: node, only: [], answerHeaders: *flow}
- {request: GET /api/v1/services, as: node, only: [], answerHeaders: *flow}
- {request: "GET /api/v1/services?watch=1&timeoutSeconds=1", as: node, only: [], answerHeaders: *flow}
- {request: GET /api/v1/namespaces/default/pods/a/log, as: node, only: [], answerHeaders: *flow}
- {request: GET /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/a, headers: {impersonate-user: "system:kube-controller-manager"}, only: [], answerHeaders: *flow}
- {request: GET /apis/coordination.k8s.io/v1/leases, headers: {impersonate-user: "system:kube-controller-manager"}, only: [], answerHeaders: *flow}
- {request: GET /api/v1/pods, headers: {impersonate-user: "system:serviceaccount:kube-system:a"}, only: [], answerHeaders: *flow}
- {request: GET /api/v1/pods, headers: {impersonate-user: "system:serviceaccount:shop:a"}, only: [], answerHeaders: *flow}
- request: POST /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas
  name: schema own
  body:
    metadata: {name: own}
    spec:
      matchingPrecedence: 50
      priorityLevelConfiguration: {name: later}
      rules:
      - subjects: [{kind: User, user: {name: alice}}]
        resourceRules: [{verbs: [get], apiGroups: [apps], resources: [deployments/scale], namespaces: [shop]}]
        nonResourceRules: [{verbs: [get], nonResourceURLs: [/openapi/*]}]
  only: []
- {request: GET /openapi/v3, as: alice, only: [], answerHeaders: *flow}
- {request: POST /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations, name: level later, body: {metadata: {name: later}, spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}, only: []}
- {request: GET /openapi/v3, as: alice, only: [], answerHeaders: *flow, until: {headers.x-kubernetes-pf-flowschema-uid: schema own}}
- {request: GET /openapi, as: alice, only: [], answerHeaders: *flow}
- {request: GET /apis/apps/v1/namespaces/shop/deployments/a/scale, as: alice, only: [], answerHeaders: *flow}
- {request: GET /apis/apps/v1/namespaces/shop/deployments/a, as: alice, only: [], answerHeaders: *flow}
- {request: GET /apis/apps/v1/namespaces/default/deployments/a/scale, as: alice, only: [], answerHeaders: *flow}
