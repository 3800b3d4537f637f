# Validating webhooks: what they are sent, and what becomes of their answers.
masks: ['svc:\d+', '127\.0\.0\.1:\d+']
webhooks:
  deny: {answer: {response.allowed: false, response.status: {code: 409, reason: Conflict, message: not today, details: {name: x}}}}
  silent: {answer: {response.allowed: false}}
  success: {answer: {response.allowed: false, response.status: {code: 200, status: Success, reason: Because}}}
  warn: {answer: {response.warnings: [first, 'with "quotes"', "two\nlines", first]}}
  stranger: {answer: {response.uid: other}}
  kindless: {answer: {apiVersion: null, kind: null}}
  absent: {answer: {response: null}}
  patches: {patch: []}
  mistyped: {answer: {response.allowed: 'true'}}
  nonsense: {body: <html>}
  broken: {code: 500}
  slow: {delay: 5}
shared:
- &trust {caBundle: '${webhooks.ca}'}
- &hook
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: ['*']}]
steps:
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
  body: {metadata: {name: writer}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [create, patch]}]}
  only: []
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: writer}, roleRef: {kind: ClusterRole, name: writer}, subjects: [{kind: User, name: alice}]}
  only: []
- request: POST /apis/apps/v1/namespaces/default/deployments
  body:
    metadata: {name: a}
    spec:
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  only: []
- request: POST /api/v1/namespaces
  body: {metadata: {name: guarded, labels: {guarded: 'yes'}}}
  only: []
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: hook}, spec: {type: ExternalName, externalName: localhost}}
  only: []
- request: POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
  only: []
  body:
    metadata: {name: all}
    webhooks:
    - {<<: *hook, name: allow.allow.test, clientConfig: {<<: *trust, url: '${webhooks.url}/allow'}, objectSelector: {matchLabels: {case: allow}}}
    - {<<: *hook, name: deny.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: deny}}}
    - {<<: *hook, name: silent.silent.test, clientConfig: {<<: *trust, url: '${webhooks.url}/silent'}, objectSelector: {matchLabels: {case: silent}}}
    - {<<: *hook, name: success.success.test, clientConfig: {<<: *trust, url: '${webhooks.url}/success'}, objectSelector: {matchLabels: {case: success}}}
    - {<<: *hook, name: warn.warn.test, clientConfig: {<<: *trust, url: '${webhooks.url}/warn'}, objectSelector: {matchLabels: {case: warn}}}
    - {<<: *hook, name: stranger.stranger.test, clientConfig: {<<: *trust, url: '${webhooks.url}/stranger'}, objectSelector: {matchLabels: {case: stranger}}}
    - {<<: *hook, name: kindless.kindless.test, clientConfig: {<<: *trust, url: '${webhooks.url}/kindless'}, objectSelector: {matchLabels: {case: kindless}}}
    - {<<: *hook, name: absent.absent.test, clientConfig: {<<: *trust, url: '${webhooks.url}/absent'}, objectSelector: {matchLabels: {case: absent}}}
    - {<<: *hook, name: patches.patches.test, clientConfig: {<<: *trust, url: '${webhooks.url}/patches'}, objectSelector: {matchLabels: {case: patches}}}
    - {<<: *hook, name: mistyped.mistyped.test, clientConfig: {<<: *trust, url: '${webhooks.url}/mistyped'}, objectSelector: {matchLabels: {case: mistyped}}}
    - {<<: *hook, name: nonsense.nonsense.test, clientConfig: {<<: *trust, url: '${webhooks.url}/nonsense'}, objectSelector: {matchLabels: {case: nonsense}}}
    - {<<: *hook, name: broken.broken.test, clientConfig: {<<: *trust, url: '${webhooks.url}/broken'}, objectSelector: {matchLabels: {case: broken}}}
    - {<<: *hook, name: slow.slow.test, clientConfig: {<<: *trust, url: '${webhooks.url}/slow'}, objectSelector: {matchLabels: {case: slow}}, timeoutSeconds: 1}
    - {<<: *hook, name: ignored.slow.test, clientConfig: {<<: *trust, url: '${webhooks.url}/slow'}, objectSelector: {matchLabels: {case: ignored}}, timeoutSeconds: 1, failurePolicy: Ignore}
    - {<<: *hook, name: ignored.nonsense.test, clientConfig: {<<: *trust, url: '${webhooks.url}/nonsense'}, objectSelector: {matchLabels: {case: ignored}}, failurePolicy: Ignore}
    - {<<: *hook, name: heeded.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: heeded}}, failurePolicy: Ignore}
    - {<<: *hook, name: beta.stranger.test, clientConfig: {<<: *trust, url: '${webhooks.url}/stranger'}, objectSelector: {matchLabels: {case: beta}}, admissionReviewVersions: [v2, v1beta1, v1]}
    - {<<: *hook, name: namespace.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: namespace}}, namespaceSelector: {matchLabels: {guarded: 'yes'}}, rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps, namespaces], operations: ['*']}]}
    - {<<: *hook, name: scope.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: scope}}, rules: [{apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*'], scope: Cluster}]}
    - {<<: *hook, name: version.allow.test, clientConfig: {<<: *trust, url: '${webhooks.url}/allow'}, objectSelector: {matchLabels: {case: version}}, rules: [{apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: ['*']}]}
    - {<<: *hook, name: version.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: version}}, matchPolicy: Exact, rules: [{apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: ['*']}]}
    - {<<: *hook, name: event.allow.test, clientConfig: {<<: *trust, url: '${webhooks.url}/allow'}, objectSelector: {matchLabels: {case: event}}, rules: [{apiGroups: [events.k8s.io], apiVersions: [v1], resources: [events], operations: ['*']}]}
    - {<<: *hook, name: access.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: access}}, matchConditions: [{name: a, expression: "!authorizer.requestResource.check('delete').allowed()"}]}
    - {<<: *hook, name: faulty.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: faulty}}, matchConditions: [{name: a, expression: object.data.x == 'x'}, {name: b, expression: object.data.count == '1'}]}
    - {<<: *hook, name: waived.deny.test, clientConfig: {<<: *trust, url: '${webhooks.url}/deny'}, objectSelector: {matchLabels: {case: waived}}, failurePolicy: Ignore, matchConditions: [{name: a, expression: object.data.x == 'x'}]}
    - {<<: *hook, name: scale.allow.test, clientConfig: {<<: *trust, url: '${webhooks.url}/allow'}, rules: [{apiGroups: [apps], apiVersions: [v1], resources: ['*/scale'], operations: ['*']}]}
    - {<<: *hook, name: untrusted.allow.test, clientConfig: {url: '${webhooks.url}/allow'}, objectSelector: {matchLabels: {case: untrusted}}}
    - {<<: *hook, name: service.deny.test, clientConfig: {<<: *trust, service: {namespace: default, name: hook, port: '${webhooks.port}', path: /deny}}, objectSelector: {matchLabels: {case: service}}}
    - {<<: *hook, name: unserved.deny.test, clientConfig: {<<: *trust, service: {namespace: default, name: missing, port: '${webhooks.port}', path: /deny}}, objectSelector: {matchLabels: {case: unserved}}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: deny}}, data: {count: '1'}}
  until: {code: 409}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: silent}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: success}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: warn}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: stranger}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: kindless}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: absent}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: patches}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: slow}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: ignored}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: heeded}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: faulty}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: waived}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: service}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unserved}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: access}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: access}}, data: {count: '1'}}
  as: alice
  until: {code: 409}
# The causes of these failures are in each server's own words.
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: mistyped}}, data: {count: '1'}}
  only: [reason]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: nonsense}}, data: {count: '1'}}
  only: [reason]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: broken}}, data: {count: '1'}}
  only: [reason]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: untrusted}}, data: {count: '1'}}
  only: [reason]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: beta}}, data: {count: '1'}}
  reviews: [0.apiVersion]
# Each operation.
- request: POST /api/v1/namespaces/default/configmaps?fieldManager=me&fieldValidation=Strict
  body: {metadata: {name: a, labels: {case: allow}}, data: {count: '1'}}
  reviews: ['*']
- request: PATCH /api/v1/namespaces/default/configmaps/a?dryRun=All&fieldManager=me
  body: {metadata: {labels: null}}
  reviews: ['*']
- request: DELETE /api/v1/namespaces/default/configmaps/a?propagationPolicy=Background
  reviews: ['*']
- request: PATCH /apis/apps/v1/namespaces/default/deployments/a/scale
  body: {spec: {replicas: 2}}
  reviews: ['*']
- request: POST /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers
  body: {metadata: {name: a, labels: {case: version}}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
  reviews: ['*']
- request: POST /api/v1/namespaces/default/events
  body: {metadata: {name: a, labels: {case: event}}, involvedObject: {namespace: default}, message: hello}
  reviews: ['*']
# Namespace selectors and scopes.
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: namespace}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/guarded/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: namespace}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: scope}}, data: {count: '1'}}
- request: POST /api/v1/namespaces
  body: {metadata: {name: b, labels: {case: namespace, guarded: 'yes'}}}
  reviews: [0.request.namespace, 0.request.name]
- request: POST /api/v1/namespaces
  body: {metadata: {name: b, labels: {case: scope}}}
# No webhook sees a configuration.
- request: PATCH /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/all
  body: {metadata: {labels: {case: scope}}}
  only: []
- request: DELETE /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/all
  only: []
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: deny}}, data: {count: '1'}}
  until: {code: 201}
