# alice asks for the project `shop`, and so administers it.
steps:
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: developers}, roleRef: {kind: ClusterRole, name: self-provisioner}, subjects: [{kind: Group, name: developers}]}
- {request: POST /apis/project.openshift.io/v1/projectrequests, as: alice, body: {metadata: {name: shop}, displayName: Shop}, expect: {body.kind: Project}}
- {request: GET /api/v1/namespaces/shop/serviceaccounts/default, as: alice, until: {code: 200}}
- {request: GET /apis/route.openshift.io/v1/namespaces/shop/routes, as: alice, until: {code: 200}}
