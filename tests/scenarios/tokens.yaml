# Service account tokens: audiences, bound objects, revocation and forgeries.
steps:
- {request: POST /api/v1/namespaces/default/serviceaccounts, body: {metadata: {name: robot}}, only: []}
- {request: POST /api/v1/namespaces/default/secrets, body: {metadata: {name: anchor}}, only: []}
- {request: POST /api/v1/namespaces/default/serviceaccounts/absent/token, body: {}}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {}, name: plain}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {spec: {audiences: [vault]}}, name: other, only: [spec]}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor}}}, name: bound, only: [spec]}
- {request: POST /api/v1/namespaces/default/serviceaccounts/robot/token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: anchor, uid: old}}}}
- {request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, headers: {authorization: "Bearer ${plain.status.token}"}}
- {request: GET /apis/apps, headers: {authorization: "Bearer ${other.status.token}"}, only: [reason]}
- {request: GET /apis/apps, headers: {authorization: "Bearer ${plain.status.token}AA"}, only: [reason]}
- {request: GET /apis/apps, headers: {authorization: "Bearer eyJhbGciOiJub25lIn0.eyJpc3MiOiJodHRwczovL2t1YmVybmV0ZXMuZGVmYXVsdC5zdmMifQ."}, only: [reason]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${other.status.token}", audiences: [vault, bank]}}, only: [status]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${other.status.token}"}}, only: [status.authenticated]}
- {request: POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: alice-token}}, only: [status]}
- {request: DELETE /api/v1/namespaces/default/secrets/anchor, only: []}
- {request: GET /apis/apps, headers: {authorization: "Bearer ${bound.status.token}"}, until: {code: 401}, only: [reason]}
