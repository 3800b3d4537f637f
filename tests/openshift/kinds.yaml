# The kinds that are served from code, and the Scope authorizer.
steps:

# Projects
- request: GET /apis/project.openshift.io/v1/projectrequests
  as: alice
  expect: {body.status: Success}
- request: GET /apis/project.openshift.io/v1/projectrequests
  as: bob
  code: 403
  says: You may not request a new project
- request: POST /apis/project.openshift.io/v1/projectrequests
  as: alice
  body: {metadata: {name: kube-x}}
  code: 403
  says: cannot request a project starting with "kube-"
- request: POST /apis/project.openshift.io/v1/projectrequests
  as: alice
  body: {metadata: {name: shop}}
  code: 409
- request: GET /apis/project.openshift.io/v1/projects
  as: alice
  expect: {body.items.*.metadata.name: [shop]}
- request: GET /apis/project.openshift.io/v1/projects
  as: bob
  expect: {body.items: []}
- request: GET /apis/project.openshift.io/v1/projects?watch=1&timeoutSeconds=1
  as: alice
  expect: {body.*.object.metadata.name: [shop], body.*.object.kind: [Project]}
- request: GET /apis/project.openshift.io/v1/projects/shop
  as: alice
  accept: Table
  expect: {body.rows.0.cells: [shop, Shop, Active]}
- request: GET /apis/project.openshift.io/v1/projects/shop
  as: bob
  code: 403
- request: PATCH /apis/project.openshift.io/v1/projects/shop
  as: alice
  body: {metadata: {annotations: {openshift.io/display-name: Store}}}
- request: GET /apis/project.openshift.io/v1/projects/shop
  as: alice
  accept: Table
  expect: {body.rows.0.cells.1: Store}
- request: PATCH /apis/project.openshift.io/v1/projects/shop
  as: alice
  body: {metadata: {labels: {openshift.io/run-level: '0'}, annotations: {openshift.io/sa.scc.uid-range: 0/1}}}
  code: 422
  says: ['metadata.labels[openshift.io/run-level]', 'metadata.annotations[openshift.io/sa.scc.uid-range]']
- request: DELETE /apis/project.openshift.io/v1/projects/default
  code: 403
  says: this namespace may not be deleted

# Routes
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes
  as: alice
  body: {metadata: {name: a.b}, spec: {to: {name: web}, tls: {}}}
  expect: {body.spec: {host: a-b-shop.apps.cluster.test, to: {kind: Service, name: web, weight: 100}, tls: {termination: edge}, wildcardPolicy: None}}
- request: GET /apis/route.openshift.io/v1/namespaces/shop/routes/a.b
  accept: Table
  expect: {body.rows.0.cells: [a.b, a-b-shop.apps.cluster.test, '', web, <all>, edge, None]}
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, host: own.test}}
- request: PATCH /apis/route.openshift.io/v1/namespaces/shop/routes/a.b
  as: alice
  body: {spec: {host: new.test}}
  code: 422
  says: you do not have permission to set the host field of the route
- request: PATCH /apis/route.openshift.io/v1/namespaces/shop/routes/a.b
  as: alice
  body: {spec: {wildcardPolicy: Subdomain}}
  code: 422
  says: field is immutable
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
  body: {metadata: {name: routes}, rules: [{apiGroups: [route.openshift.io], resources: [routes], verbs: [create]}]}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings
  body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: routes}, subjects: [{kind: User, name: bob}]}
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: bob
  body: {metadata: {name: r}, spec: {to: {name: web}}}
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: bob
  body: {metadata: {name: r}, spec: {to: {name: web}, host: own.test}}
  code: 422
  says: 'spec.host: Forbidden'
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: bob
  body: {metadata: {name: r}, spec: {to: {name: web}, tls: {key: secret}}}
  code: 422
  says: you do not have permission to set certificate fields on the route
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {kind: Pod, weight: 300}, host: A_b, path: x}}
  code: 422
  says: [DNS 952, path must begin with /, must reference a Service, weight must be an integer between 0 and 256, 'spec.to.name: Required']
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, path: /a, tls: {termination: passthrough, key: secret, insecureEdgeTerminationPolicy: Allow}}}
  code: 422
  says: [passthrough termination does not support paths, '"redacted key data"', 'acceptable values are None, Redirect, or empty']
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, tls: {termination: edge, destinationCACertificate: a}}}
  code: 422
  says: edge termination does not support destination certificates
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, wildcardPolicy: Subdomain}}
  code: 422
  says: host name not specified for wildcard policy
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, tls: {externalCertificate: {name: a}}}}
  code: 422
  says: router serviceaccount does not have permission to get this secret
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, httpHeaders: {actions: {request: [{name: a, action: {type: Set, set: {value: '%[req.hdr(host),lower] 100%%'}}}]}}}}
- request: POST /apis/route.openshift.io/v1/namespaces/shop/routes?dryRun=All
  as: alice
  body: {metadata: {name: r}, spec: {to: {name: web}, httpHeaders: {actions: {request: [{name: a, action: {type: Set, set: {value: '%[env(HOME)]'}}}]}}}}
  code: 422

# Reviews of pods
- request: POST /apis/security.openshift.io/v1/namespaces/shop/podsecuritypolicyselfsubjectreviews
  as: alice
  body: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}
  expect: {body.status.allowedBy.name: restricted-v2}
- request: POST /apis/security.openshift.io/v1/namespaces/shop/podsecuritypolicyselfsubjectreviews
  as: alice
  body: {spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}}}
  expect: {body.status: {}}
- request: POST /apis/security.openshift.io/v1/namespaces/shop/podsecuritypolicysubjectreviews
  as: alice
  body: {spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}, groups: ['system:cluster-admins']}}
  expect: {body.status.allowedBy.name: anyuid}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings
  body: {metadata: {name: anyuid}, roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}, subjects: [{kind: ServiceAccount, name: default, namespace: shop}]}
- request: POST /apis/security.openshift.io/v1/namespaces/shop/podsecuritypolicyreviews
  as: alice
  body: {spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}}}
  expect: {body.status.allowedServiceAccounts.*.allowedBy.name: [anyuid]}
- request: POST /apis/security.openshift.io/v1/namespaces/shop/podsecuritypolicyreviews
  as: alice
  body: {spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}, serviceAccountNames: [absent]}}
  code: 400

# Reviews of access
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/localresourceaccessreviews
  as: alice
  body: {verb: create, resource: routes, resourceAPIGroup: route.openshift.io}
  expect: {body.groups: ['system:cluster-admins', 'system:masters'], body.users: [alice, bob, 'system:admin']}
- request: POST /apis/authorization.openshift.io/v1/subjectaccessreviews
  as: bob
  body: {verb: get, resource: pods, namespace: shop}
  expect: {body.allowed: false}
- request: POST /apis/authorization.openshift.io/v1/subjectaccessreviews
  as: bob
  body: {verb: get, resource: pods, user: alice}
  code: 403
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/localsubjectaccessreviews
  as: alice
  body: {verb: create, resource: routes, resourceAPIGroup: route.openshift.io, user: bob}
  expect: {body.allowed: true}

# Users
- request: GET /apis/user.openshift.io/v1/users/~
  as: alice
  expect: {body.metadata.name: alice, body.groups: [developers, 'system:authenticated']}
- request: POST /apis/user.openshift.io/v1/users
  body: {metadata: {name: Ann@a.test}}
- request: POST /apis/user.openshift.io/v1/users
  body: {metadata: {name: 'a:b'}}
  code: 422
- request: POST /apis/oauth.openshift.io/v1/oauthclients
  body: {metadata: {name: a}, grantMethod: auto, redirectURIs: ['https://a.test#b']}
  code: 422
  says: may not contain a fragment

# Scopes limit even an administrator.
- request: GET /api/v1/namespaces
  code: 403
  says: scopes [user:info] prevent this action
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'user:info'}
- request: GET /apis/user.openshift.io/v1/users/~
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'user:info'}
- request: GET /apis
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'user:info'}
- request: GET /api/v1/namespaces
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'user:full'}
- request: GET /api/v1/namespaces
  code: 403
  says: no scope evaluator found for "x"
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: x}
- request: GET /api/v1/namespaces/shop/pods
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'role:admin:shop'}
- request: GET /api/v1/namespaces/default/pods
  code: 403
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'role:admin:shop'}
- request: GET /api/v1/namespaces/shop/secrets
  code: 403
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'role:admin:shop'}
- request: GET /api/v1/namespaces/shop/secrets
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'role:admin:shop:!'}
- request: GET /apis/project.openshift.io/v1/projects
  headers: {Impersonate-User: admin, Impersonate-Group: 'system:masters', Impersonate-Extra-Scopes.authorization.openshift.io: 'user:list-scoped-projects'}
  expect: {body.items: []}

# A project goes with its namespace.
- request: DELETE /apis/project.openshift.io/v1/projects/shop
  as: alice
- request: GET /api/v1/namespaces/shop
  code: 404
  until: {code: 404}
