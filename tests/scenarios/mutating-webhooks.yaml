# Mutating webhooks: patches, defaults and reinvocation.
webhooks:
  add: {patch: [{op: add, path: /data/added, value: 'yes'}, {op: add, path: /unknown, value: 1}]}
  other: {patch: [{op: add, path: /data/other, value: 'yes'}]}
  same: {patch: [{op: replace, path: /data/count, value: '1'}]}
  misfit: {patch: [{op: remove, path: /data/absent}]}
  mistyped: {patch: [{op: add, path: /data/count, value: 1}]}
  invalid: {patch: [{op: add, path: /data/not a key, value: x}]}
  moves: {patch: [{op: add, path: /metadata/namespace, value: kube-system}]}
  rekinds: {patch: [{op: add, path: /kind, value: Secret}]}
  shapeless: {patch: {op: add}}
  untyped: {patch: [], answer: {response.patchType: null}}
  merge: {patch: [{op: remove, path: /data}], answer: {response.patchType: Merge}}
  denies: {patch: [{op: remove, path: /data}], answer: {response.allowed: false, response.warnings: [denied]}}
  sidecar: {patch: [{op: add, path: /spec/containers/-, value: {name: sidecar, image: sidecar}}]}
  target: {patch: [{op: replace, path: /spec/metrics/0/resource/target/averageUtilization, value: 70}]}
shared:
- &trust {caBundle: '${webhooks.ca}'}
- &hook
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: ['*']}]
steps:
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: kept, labels: {case: add}}}
  only: []
- request: POST /api/v1/namespaces
  body: {metadata: {name: pods}}
  only: []
- request: POST /api/v1/namespaces/pods/serviceaccounts
  body: {metadata: {name: runner}}
  only: []
- request: POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations
  only: []
  body:
    metadata: {name: all}
    webhooks:
    - {<<: *hook, name: add.add.test, clientConfig: {<<: *trust, url: '${webhooks.url}/add'}, objectSelector: {matchLabels: {case: add}}}
    - {<<: *hook, name: mistyped.mistyped.test, clientConfig: {<<: *trust, url: '${webhooks.url}/mistyped'}, objectSelector: {matchLabels: {case: mistyped}}}
    - {<<: *hook, name: invalid.invalid.test, clientConfig: {<<: *trust, url: '${webhooks.url}/invalid'}, objectSelector: {matchLabels: {case: invalid}}}
    - {<<: *hook, name: moves.moves.test, clientConfig: {<<: *trust, url: '${webhooks.url}/moves'}, objectSelector: {matchLabels: {case: moves}}}
    - {<<: *hook, name: rekinds.rekinds.test, clientConfig: {<<: *trust, url: '${webhooks.url}/rekinds'}, objectSelector: {matchLabels: {case: rekinds}}}
    - {<<: *hook, name: shapeless.shapeless.test, clientConfig: {<<: *trust, url: '${webhooks.url}/shapeless'}, objectSelector: {matchLabels: {case: shapeless}}}
    - {<<: *hook, name: untyped.untyped.test, clientConfig: {<<: *trust, url: '${webhooks.url}/untyped'}, objectSelector: {matchLabels: {case: untyped}}}
    - {<<: *hook, name: merge.merge.test, clientConfig: {<<: *trust, url: '${webhooks.url}/merge'}, objectSelector: {matchLabels: {case: merge}}}
    - {<<: *hook, name: denies.denies.test, clientConfig: {<<: *trust, url: '${webhooks.url}/denies'}, objectSelector: {matchLabels: {case: denies}}}
    - {<<: *hook, name: misfit.misfit.test, clientConfig: {<<: *trust, url: '${webhooks.url}/misfit'}, objectSelector: {matchLabels: {case: misfit}}, failurePolicy: Ignore}
    - {<<: *hook, name: ignored.shapeless.test, clientConfig: {<<: *trust, url: '${webhooks.url}/shapeless'}, objectSelector: {matchLabels: {case: ignored}}, failurePolicy: Ignore}
    - {<<: *hook, name: again.add.test, clientConfig: {<<: *trust, url: '${webhooks.url}/add'}, objectSelector: {matchLabels: {case: again}}, reinvocationPolicy: IfNeeded}
    - {<<: *hook, name: again.never.test, clientConfig: {<<: *trust, url: '${webhooks.url}/never'}, objectSelector: {matchLabels: {case: again}}}
    - {<<: *hook, name: again.other.test, clientConfig: {<<: *trust, url: '${webhooks.url}/other'}, objectSelector: {matchLabels: {case: again}}, reinvocationPolicy: IfNeeded}
    - {<<: *hook, name: again.last.test, clientConfig: {<<: *trust, url: '${webhooks.url}/last'}, objectSelector: {matchLabels: {case: again}}, reinvocationPolicy: IfNeeded}
    - {<<: *hook, name: once.add.test, clientConfig: {<<: *trust, url: '${webhooks.url}/add'}, objectSelector: {matchLabels: {case: once}}, reinvocationPolicy: IfNeeded}
    - {<<: *hook, name: once.same.test, clientConfig: {<<: *trust, url: '${webhooks.url}/same'}, objectSelector: {matchLabels: {case: once}}, reinvocationPolicy: IfNeeded}
    - {<<: *hook, name: chain.add.test, clientConfig: {<<: *trust, url: '${webhooks.url}/add'}, objectSelector: {matchLabels: {case: chain}}}
    - {<<: *hook, name: chain.other.test, clientConfig: {<<: *trust, url: '${webhooks.url}/other'}, objectSelector: {matchLabels: {case: chain}}, matchConditions: [{name: a, expression: has(object.data.added)}]}
    - {<<: *hook, name: sidecar.sidecar.test, clientConfig: {<<: *trust, url: '${webhooks.url}/sidecar'}, objectSelector: {matchLabels: {case: sidecar}}, rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
    - {<<: *hook, name: sidecar.watcher.test, clientConfig: {<<: *trust, url: '${webhooks.url}/watcher'}, objectSelector: {matchLabels: {case: sidecar}}, reinvocationPolicy: IfNeeded, rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
    - {<<: *hook, name: version.target.test, clientConfig: {<<: *trust, url: '${webhooks.url}/target'}, objectSelector: {matchLabels: {case: version}}, rules: [{apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: ['*']}]}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: add}}, data: {count: '1'}}
  until: {body.data.added: 'yes'}
  reviews: ['*']
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: misfit}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: mistyped}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: invalid}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: moves}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: untyped}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: merge}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: denies}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: ignored}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: chain}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: rekinds}}, data: {count: '1'}}
  only: [status]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: shapeless}}, data: {count: '1'}}
  only: [status]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: again}}, data: {count: '1'}}
  reviews: ['*.webhook']
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: once}}, data: {count: '1'}}
  reviews: ['*.webhook']
- request: DELETE /api/v1/namespaces/default/configmaps/kept
# The new container gets its defaults, and from the second pass its token. That change calls the watcher again.
- request: POST /api/v1/namespaces/pods/pods
  body: {metadata: {name: a, labels: {case: sidecar}}, spec: {serviceAccountName: runner, containers: [{name: a, image: a}]}}
  only: [spec.containers]
  reviews: ['*.webhook']
- request: POST /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers
  body: {metadata: {name: a, labels: {case: version}}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
