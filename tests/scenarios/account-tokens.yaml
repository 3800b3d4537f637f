# The service account flags, legacy tokens and the issuer's documents.
flags:
- --api-audiences=harbour,port
- --service-account-key-file=${files}/signer.pub
- --service-account-max-token-expiration=2h
- --service-account-jwks-uri=https://keys.example/jwks
masks: ['20\d\d-\d\d-\d\d']
steps:
- {request: GET /.well-known/openid-configuration, only: [issuer, jwks_uri, response_types_supported, subject_types_supported], answerHeaders: [content-type]}
- {request: GET /openid/v1/jwks, only: [keys.0.use], answerHeaders: [content-type]}
- {request: GET /openid/v1/jwks, as: anonymous}
- {request: POST /api/v1/namespaces/default/serviceaccounts, body: {metadata: {name: robot}}, name: robot, only: []}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {spec: {expirationSeconds: 86400}}, name: issued, only: [spec]}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {metadata: {uid: "${robot.metadata.uid}"}, spec: {}}, only: []}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {metadata: {uid: other}, spec: {expirationSeconds: 5}}}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${issued.status.token}"}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${issued.status.token}", audiences: [bank]}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: alice-token, audiences: [port, bank]}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: alice-token, audiences: [bank]}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: nonsense}}, only: [status]}
- name: good
  sign: &bound {iss: "https://kubernetes.default.svc", aud: [port], exp: 4000000000, sub: "system:serviceaccount:default:robot",
    kubernetes.io: {namespace: default, serviceaccount: {name: robot, uid: "${robot.metadata.uid}"}}}
- {name: expired, sign: {<<: *bound, exp: 1700000000}}
- {name: early, sign: {<<: *bound, nbf: 3900000000}}
- {name: foreign, sign: {<<: *bound, iss: "https://other.example"}}
- {name: stale, sign: {<<: *bound, kubernetes.io: {namespace: default, serviceaccount: {name: robot, uid: old}}}}
- {name: forged, sign: *bound, forged: true}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${good.text}"}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${expired.text}"}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${early.text}"}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${foreign.text}"}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${stale.text}"}}, only: [status]}
- {request: GET /version, token: "${forged.text}"}
- {request: GET /version, token: "${good.unsigned}"}
- {request: GET /version, token: "${expired.text}"}
- name: legacy
  sign: &legacy {iss: kubernetes/serviceaccount, sub: "system:serviceaccount:default:robot", kubernetes.io/serviceaccount/namespace: default,
    kubernetes.io/serviceaccount/secret.name: kept, kubernetes.io/serviceaccount/service-account.name: robot,
    kubernetes.io/serviceaccount/service-account.uid: "${robot.metadata.uid}"}
- {name: copy, sign: *legacy}
- request: POST /api/v1/namespaces/default/secrets
  body: {metadata: {name: kept, annotations: {kubernetes.io/service-account.name: robot}}, type: kubernetes.io/service-account-token, data: {token: "${legacy.base64}"}}
  only: []
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${legacy.text}", until: {code: 201}}
- {request: GET /api/v1/namespaces/default/secrets/kept, only: [metadata.labels]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${copy.text}"}}, only: [status]}
- {request: DELETE /api/v1/namespaces/default/secrets/kept, only: []}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${legacy.text}", audiences: [port]}}, only: [status], until: {body.status.authenticated: null}}
- {name: listed, sign: {<<: *legacy, kubernetes.io/serviceaccount/secret.name: listed}}
- {request: PATCH /api/v1/namespaces/default/serviceaccounts/robot, body: {secrets: [{name: listed}]}, only: []}
- {request: POST /api/v1/namespaces/default/secrets, body: {metadata: {name: listed}, data: {token: "${listed.base64}"}}, only: []}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, only: [status], token: "${listed.text}", until: {code: 201}}
- {request: GET /api/v1/namespaces/kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking, only: [data]}
