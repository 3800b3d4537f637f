# Tokens, RBAC, escalation and impersonation.
steps:
- {request: GET /api/v1/namespaces, as: anonymous}
- {request: GET /readyz, as: anonymous}
- {request: GET /apis, as: anonymous}
- {request: GET /api/v1/namespaces, as: stranger}
- {request: GET /apis/apps, as: alice}
- {request: GET /api/v1/namespaces/default/secrets/a, as: alice}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/roles
  body: {metadata: {name: author}, rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, patch]}, &one {apiGroups: [""], resources: [secrets], resourceNames: [a], verbs: [list]}]}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings
  body: &binding {metadata: {name: author}, roleRef: {kind: Role, name: author}, subjects: [{kind: Group, name: developers}]}
- {request: "GET /api/v1/namespaces/default/secrets?fieldSelector=metadata.name=a", as: alice, until: {code: 200}}
- {request: GET /api/v1/namespaces/default/secrets, as: alice}
- {request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/roles, as: alice, body: {metadata: {name: held}, rules: [*one]}}
- {request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/roles, as: alice, body: {metadata: {name: more}, rules: [*one]}, set: {rules.0.verbs: [delete]}}
- {request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings, as: alice, body: *binding, set: {metadata.name: b, roleRef: {kind: ClusterRole, name: cluster-admin}}}
- {request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings, as: alice, body: *binding, set: {metadata.name: b, roleRef.name: absent}}
- {request: GET /api/v1/namespaces, as: alice, headers: {impersonate-user: admin}}
- {request: GET /api/v1/namespaces, headers: {impersonate-user: "system:serviceaccount:a:b"}}
- {request: "GET /api/v1/namespaces/default/secrets?fieldSelector=metadata.name=a", headers: {impersonate-user: carol, impersonate-group: developers}}
- {request: GET /api/v1/namespaces/kube-public}
- {request: GET /apis/rbac.authorization.k8s.io/v1/clusterrolebindings/cluster-admin}
