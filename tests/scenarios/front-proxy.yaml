# Client certificates, and users whom a front proxy names.
certificates:
  clients: {carol: sailors}
  proxies: {gateway: none, impostor: none}
  strangers: {mallory: "system:masters"}
flags:
- --client-ca-file=${files}/clients.crt
- --requestheader-client-ca-file=${files}/proxies.crt
- --requestheader-allowed-names=gateway
- --requestheader-username-headers=X-Remote-User,X-User
- --requestheader-uid-headers=X-Remote-Uid
- --requestheader-group-headers=X-Remote-Group
- --requestheader-extra-headers-prefix=X-Remote-Extra-
masks: ['X509SHA256=\w+']
steps:
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: carol}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: mallory}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: mallory, as: alice}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: gateway, headers: &dave {x-remote-user: dave, x-remote-uid: "7", x-remote-group: pilots, x-remote-extra-example.com%2fshift: night}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: gateway, headers: {x-user: erin}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: gateway}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: gateway, as: bob}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: impostor, headers: *dave}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], certificate: carol, headers: *dave}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], as: alice, headers: *dave}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], as: anonymous, headers: *dave}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], as: anonymous, headers: {connection: Upgrade, upgrade: websocket, sec-websocket-protocol: "base64url.bearer.authorization.k8s.io.Ym9iLXRva2Vu, other"}}
- request: GET /api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication
  until: {code: 200}
  only: [data.requestheader-allowed-names, data.requestheader-username-headers, data.requestheader-uid-headers, data.requestheader-group-headers, data.requestheader-extra-headers-prefix]
