# The requests that a kubelet is sent, and those that are refused before. Streams are tested with kubectl.
certificates: {clients: {apiserver: none}}
files: {kubelets.crt: "${webhooks.pem}"}
flags:
- --disable-admission-plugins=ServiceAccount
- --kubelet-certificate-authority=${files}/kubelets.crt
- --kubelet-client-certificate=${files}/apiserver.crt
- --kubelet-client-key=${files}/apiserver.key
- --kubelet-preferred-address-types=InternalIP
webhooks:
  containerLogs/default/one/main: {echo: true}
  containerLogs/default/two/setup: {code: 400, body: container is waiting to start}
  containerLogs/default/two/a: {code: 500, body: the runtime is down}
  guard: {cases: [{when: {request.object.command.0: rm}, answer: {response.allowed: false}}]}
steps:
- request: POST /api/v1/nodes
  body: {metadata: {name: near}, status: {addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: "${webhooks.port}"}}}}
  only: []
- {request: POST /api/v1/nodes, body: {metadata: {name: nameless}, status: {addresses: [{type: Hostname, address: localhost}]}}, only: []}
- {request: POST /api/v1/namespaces/default/pods, body: &pod {metadata: {name: one}, spec: {nodeName: near, containers: [{name: main, image: a}]}}, only: []}
- {request: POST /api/v1/namespaces/default/pods, body: *pod, set: {metadata.name: two, spec.initContainers: [{name: setup, image: a}], spec.containers: [{name: a, image: a}, {name: b, image: a}]}, only: []}
- {request: POST /api/v1/namespaces/default/pods, body: *pod, set: {metadata.name: unbound, spec.nodeName: ""}, only: []}
- {request: POST /api/v1/namespaces/default/pods, body: *pod, set: {metadata.name: lost, spec.nodeName: gone}, only: []}
- {request: POST /api/v1/namespaces/default/pods, body: *pod, set: {metadata.name: hidden, spec.nodeName: nameless}, only: []}
- {request: "GET /api/v1/namespaces/default/pods/one/log?follow=1&tailLines=0&timestamps=true&limitBytes=9&sinceTime=2020-01-01T01:00:00%2B01:00"}
- {request: "GET /api/v1/namespaces/default/pods/two/log"}
- {request: "GET /api/v1/namespaces/default/pods/two/log?container=c"}
- {request: "GET /api/v1/namespaces/default/pods/two/log?container=setup"}
- {request: "GET /api/v1/namespaces/default/pods/two/log?container=a"}
- {request: "GET /api/v1/namespaces/default/pods/two/log?container=b"}
- {request: "GET /api/v1/namespaces/default/pods/one/log?tailLines=-1&limitBytes=0"}
- {request: "GET /api/v1/namespaces/default/pods/one/log?sinceSeconds=1&sinceTime=2020-01-01T00:00:00Z"}
- {request: "GET /api/v1/namespaces/default/pods/unbound/log"}
- {request: "GET /api/v1/namespaces/default/pods/lost/log"}
- {request: "GET /api/v1/namespaces/default/pods/hidden/log"}
- {request: "GET /api/v1/namespaces/default/pods/absent/log"}
- {request: "GET /api/v1/namespaces/default/pods/one/exec?command=ls"}
- {request: "GET /api/v1/namespaces/default/pods/unbound/exec?command=ls"}
- {request: "GET /api/v1/namespaces/default/pods/two/attach"}
- {request: "GET /api/v1/namespaces/default/pods/one/proxy/"}
- {request: POST /api/v1/namespaces/default/pods/one/log, only: []}
- {request: PATCH /api/v1/namespaces/default/pods/one/status, body: {status: {podIP: 127.0.0.1, podIPs: [{ip: 127.0.0.1}]}}, only: []}
- {request: "GET /api/v1/namespaces/default/pods/https:one:${webhooks.port}/proxy/guard"}
- {request: "GET /api/v1/namespaces/default/pods/ftp:one:1/proxy/"}
- {request: GET /api/v1/nodes/near/proxy/guard}
- {request: GET /api/v1/namespaces/default/services/absent/proxy/}
- {request: POST /api/v1/namespaces/default/endpoints, body: {metadata: {name: empty}}, only: []}
- {request: GET /api/v1/namespaces/default/services/empty/proxy/}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
  body:
    metadata: {name: guard}
    webhooks:
    - name: guard.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {url: "${webhooks.url}/guard", caBundle: "${webhooks.ca}"}
      rules: [{apiGroups: [""], apiVersions: [v1], resources: ["pods/*"], operations: [CONNECT]}]
  only: []
- {request: "POST /api/v1/namespaces/default/pods/one/exec?command=rm&stdin=true&tty=1", until: {body.message: 'admission webhook "guard.example.com" denied the request without explanation'}, reviews: ['0.request']}
- {request: "GET /api/v1/namespaces/default/pods/one/portforward?ports=80,443", reviews: ['0.request.object']}
- {request: "GET /api/v1/namespaces/default/pods/one/proxy/a/b/", reviews: ['0.request.object']}
- {request: "GET /api/v1/namespaces/default/pods/two/attach?container=a&stdout=1", reviews: ['0.request.object']}
