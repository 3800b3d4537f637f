# The plugins that act without a configuration, and the controllers.
steps:

# SecurityContextConstraint. scc.json has the strategies.
- request: POST /api/v1/namespaces/shop/pods
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  expect: {body.spec.containers.0.securityContext.runAsNonRoot: true}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}
  code: 403
  says: must be in the ranges
- request: POST /api/v1/namespaces/shop/pods
  body: {metadata: {name: root}, spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}
  says: would violate PodSecurity
- request: GET /api/v1/namespaces/default/serviceaccounts/default
  until: {code: 200}
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  expect: {body.metadata.annotations: null}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}], os: {name: windows}}}
  code: 422
- request: PATCH /api/v1/namespaces/shop/pods/a
  as: alice
  body: {metadata: {labels: {a: b}}}
- request: PATCH /api/v1/namespaces/shop/pods/root
  as: alice
  body: {metadata: {labels: {a: b}}}
  code: 403
  says: unable to validate against any security context constraint
- request: PATCH /api/v1/namespaces/shop/pods/root
  as: alice
  body: {metadata: {finalizers: [a.test/b]}}
- request: PATCH /api/v1/namespaces/shop/pods/a
  as: alice
  body: {metadata: {annotations: {openshift.io/required-scc: restricted-v2}}}
  code: 403
  says: invalid change of required
- request: PATCH /api/v1/namespaces/shop/pods/a/ephemeralcontainers
  body: {spec: {ephemeralContainers: [{name: e, image: a}]}}
  expect: {body.spec.ephemeralContainers.0.securityContext.runAsNonRoot: true}

# SCCExecRestrictions. The pod that passes has no node to connect to.
- request: POST /api/v1/namespaces/shop/pods/root/exec?command=a&stdout=true
  as: alice
  code: 403
  says: exec operation is not allowed because the pod's security context exceeds your permissions
- request: POST /api/v1/namespaces/shop/pods/a/exec?command=a&stdout=true
  as: alice
  code: 400
  says: does not have a host assigned

# The label sync follows the grants.
- request: GET /api/v1/namespaces/shop
  until: {body.metadata.labels: {kubernetes.io/metadata.name: shop, pod-security.kubernetes.io/audit: restricted, pod-security.kubernetes.io/audit-version: latest, pod-security.kubernetes.io/warn: restricted, pod-security.kubernetes.io/warn-version: latest}}
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {labels: {pod-security.kubernetes.io/warn: privileged}}}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings
  body: {metadata: {name: anyuid}, roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}, subjects: [{kind: ServiceAccount, name: default, namespace: shop}]}
- request: GET /api/v1/namespaces/shop
  until: &baseline {body.metadata.labels: {kubernetes.io/metadata.name: shop, pod-security.kubernetes.io/audit: baseline, pod-security.kubernetes.io/audit-version: latest, pod-security.kubernetes.io/warn: privileged, pod-security.kubernetes.io/warn-version: latest}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a, securityContext: {runAsUser: 0}}]}}
- request: DELETE /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings/anyuid
- {request: GET /api/v1/namespaces/shop, until: &restricted {body.metadata.labels: {kubernetes.io/metadata.name: shop, pod-security.kubernetes.io/audit: restricted, pod-security.kubernetes.io/audit-version: latest, pod-security.kubernetes.io/warn: privileged, pod-security.kubernetes.io/warn-version: latest}}}
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: anyuid}, roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}, subjects: [{kind: Group, name: 'system:serviceaccounts:shop'}]}
- {request: GET /api/v1/namespaces/shop, until: *baseline}
- request: DELETE /apis/rbac.authorization.k8s.io/v1/clusterrolebindings/anyuid
- {request: GET /api/v1/namespaces/shop, until: *restricted}

# A malformed range admits no pod.
- request: POST /api/v1/namespaces
  body: {metadata: {name: broken, annotations: {openshift.io/sa.scc.uid-range: many, openshift.io/sa.scc.mcs: 's0:c1,c0'}}}
- request: GET /api/v1/namespaces/broken/serviceaccounts/default
  until: {code: 200}
- request: POST /api/v1/namespaces/broken/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  code: 403
  says: annotation openshift.io/sa.scc.uid-range is "many"

# OriginPodNodeEnvironment
- request: PATCH /apis/config.openshift.io/v1/schedulers/cluster
  body: {spec: {defaultNodeSelector: tier=any}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a}]}}
  expect: {body.spec.nodeSelector: {tier: any}}
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {annotations: {openshift.io/node-selector: zone=a}}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a}], nodeSelector: {disk: ssd}}}
  expect: {body.spec.nodeSelector: {disk: ssd, zone: a}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a}], nodeSelector: {zone: b}}}
  code: 403
  says: conflicts with its project node label selector

# The plugins that are inert without a configuration.
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a, resources: {limits: {memory: 1Gi}}}], nodeName: node-1, restartPolicy: Never}}
  expect: {body.spec.activeDeadlineSeconds: null, body.spec.containers.0.resources.requests: {memory: 1Gi}}

# ExternalIPRanger
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: []}}
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}
  code: 403
  says: 'spec.externalIPs: Forbidden: externalIPs have been disabled'
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}
- request: PATCH /apis/config.openshift.io/v1/networks/cluster
  body: {spec: {externalIP: {policy: {allowedCIDRs: [192.0.2.0/24], rejectedCIDRs: [192.0.2.128/25]}}}}
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1, 192.0.2.200]}}
  code: 403
  says: 'spec.externalIPs[1]: Forbidden: externalIP is not allowed'

# RestrictedEndpointsAdmission
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
  body: {metadata: {name: endpoints}, rules: [{apiGroups: ['', discovery.k8s.io], resources: [endpoints, endpointslices], verbs: [create]}]}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings
  body: {metadata: {name: endpoints}, roleRef: {kind: ClusterRole, name: endpoints}, subjects: [{kind: User, name: bob}]}
- request: POST /api/v1/namespaces/shop/endpoints?dryRun=All
  as: bob
  body: {metadata: {name: a}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- request: POST /api/v1/namespaces/shop/endpoints?dryRun=All
  as: bob
  body: {metadata: {name: a}, subsets: [{addresses: [{ip: 10.128.0.5}], ports: [{port: 80}]}]}
  code: 403
  says: endpoint address 10.128.0.5 is not allowed
- request: POST /api/v1/namespaces/shop/endpoints?dryRun=All
  body: {metadata: {name: a}, subsets: [{addresses: [{ip: 10.128.0.5}], ports: [{port: 80}]}]}
- request: POST /api/v1/namespaces/shop/endpoints?dryRun=All
  as: bob
  body: {metadata: {name: a}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 22623}]}]}
  code: 403
  says: endpoint port TCP:22623 is not allowed
- request: POST /apis/discovery.k8s.io/v1/namespaces/shop/endpointslices
  as: bob
  body: {metadata: {name: a}, addressType: IPv4, endpoints: [{addresses: [10.96.0.9]}]}
  code: 403
  says: endpoint address 10.96.0.9 is not allowed

# ImagePolicy
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreams
  as: alice
  body: {metadata: {name: app}, spec: {lookupPolicy: {local: true}}}
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreams
  as: alice
  body: {metadata: {name: closed}, spec: {lookupPolicy: {local: false}}}
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreammappings
  as: alice
  body: {metadata: {name: app}, tag: v1, image: {metadata: {name: 'sha256:1111111111111111111111111111111111111111111111111111111111111111'}, dockerImageReference: 'registry.test/app@sha256:1111111111111111111111111111111111111111111111111111111111111111'}}
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreammappings
  as: alice
  body: {metadata: {name: closed}, tag: v1, image: {metadata: {name: 'sha256:2222222222222222222222222222222222222222222222222222222222222222'}, dockerImageReference: 'registry.test/closed@sha256:2222222222222222222222222222222222222222222222222222222222222222'}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: 'app:v1'}]}}
  expect: {body.spec.containers.0.image: 'registry.test/app@sha256:1111111111111111111111111111111111111111111111111111111111111111'}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: 'app:v2'}]}}
  expect: {body.spec.containers.0.image: 'image-registry.openshift-image-registry.svc:5000/shop/app:v2'}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: 'closed:v1'}]}}
  expect: {body.spec.containers.0.image: 'closed:v1'}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: 'other.test/app:v1'}]}}
  expect: {body.spec.containers.0.image: 'other.test/app:v1'}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: b, annotations: {alpha.image.policy.openshift.io/resolve-names: '*'}}, spec: {containers: [{name: a, image: 'closed:v1'}]}}
  expect: {body.spec.containers.0.image: 'registry.test/closed@sha256:2222222222222222222222222222222222222222222222222222222222222222'}
- request: POST /apis/batch/v1/namespaces/shop/cronjobs?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: 'app:v1'}], restartPolicy: Never}}}}}}
  expect: {body.spec.jobTemplate.spec.template.spec.containers.0.image: 'registry.test/app@sha256:1111111111111111111111111111111111111111111111111111111111111111'}
- request: GET /apis/image.openshift.io/v1/namespaces/shop/imagestreamtags/app:v1
  as: alice
  expect: {body.image.metadata.name: 'sha256:1111111111111111111111111111111111111111111111111111111111111111'}

# ClusterResourceQuota
- request: POST /api/v1/namespaces
  body: {metadata: {name: annex, labels: {team: a}}}
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {labels: {team: a}}}
- request: POST /apis/quota.openshift.io/v1/clusterresourcequotas
  body: {metadata: {name: team}, spec: {selector: {labels: {matchLabels: {team: a}}}, quota: {hard: {secrets: 2}}}}
- request: GET /apis/quota.openshift.io/v1/clusterresourcequotas/team
  until: {body.status.total.used.secrets: '0'}
- request: POST /api/v1/namespaces/shop/secrets
  body: {metadata: {name: a}}
- request: POST /api/v1/namespaces/annex/secrets
  body: {metadata: {name: a}}
- request: POST /api/v1/namespaces/shop/secrets
  body: {metadata: {name: b}}
  code: 403
  says: 'exceeded quota: team, requested: secrets=1, used: secrets=2, limited: secrets=2'
- request: POST /api/v1/namespaces/broken/secrets
  body: {metadata: {name: a}}
- request: GET /apis/quota.openshift.io/v1/namespaces/shop/appliedclusterresourcequotas/team
  as: alice
  expect: {body.status.namespaces.*.status.used.secrets: ['1', '1']}
- request: PATCH /api/v1/namespaces/annex
  body: {metadata: {labels: {team: null}}}
- request: GET /apis/quota.openshift.io/v1/clusterresourcequotas/team
  until: {body.status.namespaces.*.namespace: [shop]}
- request: POST /api/v1/namespaces/shop/secrets
  body: {metadata: {name: b}}
- request: DELETE /api/v1/namespaces/shop/secrets
- request: GET /apis/quota.openshift.io/v1/clusterresourcequotas/team
  until: {body.status.total.used.secrets: '0'}

# RestrictSubjectBindings
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings?dryRun=All
  as: alice
  body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: eve}]}
- request: POST /apis/user.openshift.io/v1/groups
  body: {metadata: {name: staff}, users: [carol]}
- request: POST /apis/user.openshift.io/v1/users
  body: {metadata: {name: dan, labels: {trusted: 'yes'}}}
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/rolebindingrestrictions
  body: {metadata: {name: users}, spec: {userrestriction: {users: [ann], groups: [staff], labels: [{matchLabels: {trusted: 'yes'}}]}}}
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/rolebindingrestrictions
  body: {metadata: {name: accounts}, spec: {serviceaccountrestriction: {namespaces: [shop]}}}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings?dryRun=All
  as: alice
  body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: ann}, {kind: User, name: carol}, {kind: User, name: dan}, {kind: ServiceAccount, name: a, namespace: shop}]}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings?dryRun=All
  as: alice
  body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: eve}, {kind: Group, name: staff}, {kind: ServiceAccount, name: a, namespace: annex}]}
  code: 403
  says: [rolebindings to User "eve" are not allowed in project "shop", Group "staff", ServiceAccount "a"]
- request: PATCH /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings/admin
  as: alice
  body: {metadata: {labels: {a: b}}}

# A definition of a built-in kind changes nothing, and neither does deleting it.
- request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  body: {metadata: {name: rolebindingrestrictions.authorization.openshift.io}, spec: {group: authorization.openshift.io, scope: Namespaced, names: {kind: RoleBindingRestriction, plural: rolebindingrestrictions}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
  says: is built into this server
- request: DELETE /apis/apiextensions.k8s.io/v1/customresourcedefinitions/rolebindingrestrictions.authorization.openshift.io
- request: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  until: {body.items: []}
- request: POST /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings?dryRun=All
  as: alice
  body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: eve}]}
  code: 403
- request: GET /readyz
