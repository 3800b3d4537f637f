# Plugins that are off by default.
flags:
- --enable-admission-plugins=AlwaysPullImages,PodNodeSelector,PodTolerationRestriction,OwnerReferencesPermissionEnforcement
- --disable-admission-plugins=ServiceAccount,DefaultTolerationSeconds
steps:
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
  body: {metadata: {name: writer}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [create, patch]}]}
  only: []
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: writer}, roleRef: {kind: ClusterRole, name: writer}, subjects: [{kind: User, name: alice}]}
  only: []
- request: POST /api/v1/namespaces
  body:
    metadata:
      name: zoned
      annotations:
        scheduler.alpha.kubernetes.io/node-selector: 'zone=a, disk = ssd'
        scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "zone", "operator": "Exists"}]'
        scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"key": "zone", "operator": "Exists"}, {"key": "gpu", "operator": "Exists"}]'
  only: []
- request: POST /api/v1/namespaces
  body:
    metadata:
      name: garbled
      annotations:
        scheduler.alpha.kubernetes.io/node-selector: 'zone'
  only: []
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}], initContainers: [{name: b, image: b, imagePullPolicy: Never}]}}
  only: [spec.containers, spec.initContainers, spec.tolerations]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1', resources: {limits: {cpu: 1}}}]}}
  only: [spec.nodeSelector, spec.tolerations, message]
- request: POST /api/v1/namespaces/zoned/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}], nodeSelector: {os: linux}, tolerations: [{key: zone, value: a}, {key: gpu, value: big}]}}
  only: [spec.nodeSelector, spec.tolerations, message]
- request: POST /api/v1/namespaces/zoned/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}], nodeSelector: {zone: b}}}
  only: [spec.nodeSelector, spec.tolerations, message]
- request: POST /api/v1/namespaces/zoned/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}], tolerations: [{key: other, operator: Exists}]}}
  only: [spec.nodeSelector, spec.tolerations, message]
- request: POST /api/v1/namespaces/garbled/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}]}}
  only: [spec.nodeSelector, spec.tolerations, message]
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: owned}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  as: alice
  body: {metadata: {name: a, ownerReferences: [{name: o, uid: '1', apiVersion: v1, kind: Secret}]}}
  only: [message]
  until: {code: 201}
- request: PATCH /api/v1/namespaces/default/configmaps/owned?dryRun=All
  as: alice
  body: {metadata: {name: owned, ownerReferences: [{name: o, uid: '1', apiVersion: v1, kind: Secret}]}}
  only: [message]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  as: alice
  body: {metadata: {name: a, ownerReferences: [{name: o, uid: '1', apiVersion: v1, kind: Secret, blockOwnerDeletion: true}]}}
  only: [message]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  as: alice
  body: {metadata: {name: a, ownerReferences: [{name: o, uid: '1', apiVersion: example.com/v1, kind: Absent, blockOwnerDeletion: true}]}}
  only: [message]
- request: PATCH /apis/rbac.authorization.k8s.io/v1/clusterroles/writer
  body: {rules: [{apiGroups: [''], resources: [configmaps, secrets/finalizers], verbs: ['*']}]}
  only: []
- request: PATCH /api/v1/namespaces/default/configmaps/owned?dryRun=All
  as: alice
  body: {metadata: {name: owned, ownerReferences: [{name: o, uid: '1', apiVersion: v1, kind: Secret, blockOwnerDeletion: true}]}}
  only: [message]
  until: {code: 200}
