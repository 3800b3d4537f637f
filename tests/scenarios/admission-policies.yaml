# Validating admission policies. Each is about the objects whose label `case` is its name.
shared:
- &configmaps [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: ['*']}]
steps:
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
  body: {metadata: {name: writer}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [create, patch]}]}
  only: []
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: writer}, roleRef: {kind: ClusterRole, name: writer}, subjects: [{kind: User, name: alice}]}
  only: []
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: tight, labels: {limit: 'yes'}}, data: {max: '0'}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: tighter, labels: {limit: 'yes'}}, data: {max: '-1'}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: loose, labels: {limit: 'yes'}}, data: {max: '5'}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: kept, labels: {case: request}}}
  only: []
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: unbound}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: unbound}}}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: reason}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: reason}}}
      validations: [{expression: 'true'}, {expression: 'false', reason: Forbidden, message: ' no '}, {expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: reason}, spec: {policyName: reason, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: messages}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: messages}}}
      variables: [{name: count, expression: int(object.data.count)}, {name: unused, expression: 1 / 0}]
      validations:
      - {expression: variables.count > 1, messageExpression: "'only ' + string(variables.count) + ' in ' + namespaceObject.metadata.name"}
      - {expression: 'false', messageExpression: string(object.data.x), message: the expression failed}
      - {expression: 'false', messageExpression: "'a\\nb'", message: the expression has two lines}
      - {expression: ' 1 > 2 ', messageExpression: "' '"}
      - {expression: variables.unused == 1}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: messages}, spec: {policyName: messages, validationActions: [Warn, Audit]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: audited}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: audited}}}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: audited}, spec: {policyName: audited, validationActions: [Audit]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: faulty}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: faulty}}}
      validations: [{expression: object.data.x == 'x'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: faulty}, spec: {policyName: faulty, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: waived}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: waived}}}
      failurePolicy: Ignore
      validations: [{expression: object.data.x == 'x'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: waived}, spec: {policyName: waived, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: annotation}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: annotation}}}
      auditAnnotations: [{key: a, valueExpression: string(object.data.x)}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: annotation}, spec: {policyName: annotation, validationActions: [Warn]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: unmet}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: unmet}}}
      matchConditions: [{name: a, expression: object.data.x == 'x'}, {name: b, expression: 'false'}]
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: unmet}, spec: {policyName: unmet, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: undecided}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: undecided}}}
      matchConditions: [{name: a, expression: object.data.x == 'x'}, {name: b, expression: object.data.z == 'x'}]
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: undecided}, spec: {policyName: undecided, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: named}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: named}}}
      paramKind: {apiVersion: v1, kind: ConfigMap}
      validations: [{expression: int(object.data.count) <= int(params.data.max), messageExpression: "params.kind + ' ' + params.metadata.name"}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: named}, spec: {policyName: named, validationActions: [Deny], paramRef: {name: tight, parameterNotFoundAction: Deny}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: selected}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: selected}}}
      paramKind: {apiVersion: v1, kind: ConfigMap}
      validations: [{expression: int(object.data.count) <= int(params.data.max), messageExpression: "params.kind + ' ' + params.metadata.name"}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: selected}, spec: {policyName: selected, validationActions: [Warn], paramRef: {selector: {matchLabels: {limit: 'yes'}}, namespace: default, parameterNotFoundAction: Deny}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: required}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: required}}}
      paramKind: {apiVersion: v1, kind: ConfigMap}
      validations: [{expression: int(object.data.count) <= int(params.data.max), messageExpression: "params.kind + ' ' + params.metadata.name"}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: required}, spec: {policyName: required, validationActions: [Warn], paramRef: {name: absent, parameterNotFoundAction: Deny}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: optional}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: optional}}}
      paramKind: {apiVersion: v1, kind: ConfigMap}
      validations: [{expression: int(object.data.count) <= int(params.data.max), messageExpression: "params.kind + ' ' + params.metadata.name"}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: optional}, spec: {policyName: optional, validationActions: [Deny], paramRef: {name: absent, parameterNotFoundAction: Allow}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: unreferenced}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: unreferenced}}}
      paramKind: {apiVersion: v1, kind: ConfigMap}
      validations: [{expression: params != null}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: unreferenced}, spec: {policyName: unreferenced, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: unknown}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: unknown}}}
      paramKind: {apiVersion: example.com/v1, kind: Limit}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: unknown}, spec: {policyName: unknown, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: misplaced}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: misplaced}}}
      paramKind: {apiVersion: v1, kind: Namespace}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: misplaced}, spec: {policyName: misplaced, validationActions: [Deny], paramRef: {name: default, namespace: default, parameterNotFoundAction: Deny}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: excluded}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: excluded}}}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: excluded}, spec: {policyName: excluded, validationActions: [Deny], matchResources: {excludeResourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: ['*'], resourceNames: [a]}]}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: elsewhere}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: elsewhere}}}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: elsewhere}, spec: {policyName: elsewhere, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: access}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: access}}}
      validations:
      - expression: authorizer.group('').resource('secrets').namespace('default').check('get').allowed()
      - expression: authorizer.serviceAccount('default', 'robot').path('/metrics').check('get').allowed()
      - {expression: 'false', messageExpression: variables.reason}
      - expression: variables.reason.contains('writer')
      variables: [{name: reason, expression: authorizer.requestResource.check('create').reason()}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: access}, spec: {policyName: access, validationActions: [Warn]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: costly}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: costly}}}
      validations:
      - &costly {expression: "authorizer.path('/a').check('get').allowed() && authorizer.path('/b').check('get').allowed()"}
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
      - *costly
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: costly}, spec: {policyName: costly, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: request}
    spec:
      matchConstraints: {resourceRules: *configmaps, objectSelector: {matchLabels: {case: request}}}
      validations:
      - expression: 'false'
        messageExpression: >-
          [request.operation, request.name, request.namespace, request.userInfo.username, request.kind.kind,
          string(request.dryRun), string(request.options.kind), string(object == null), string(oldObject == null),
          string(has(request.subResource))].join(' ')
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: request}, spec: {policyName: request, validationActions: [Warn]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: version}
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: ['*']}], objectSelector: {matchLabels: {case: version}}}
      validations: [{expression: 'false', messageExpression: "[string(object.apiVersion), request.resource.version, request.requestResource.version, string(size(object.spec.metrics))].join(' ')"}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: version}, spec: {policyName: version, validationActions: [Deny]}}
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: everything}
    spec:
      matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*']}], objectSelector: {matchLabels: {case: everything}}}
      validations: [{expression: 'false'}]
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body: {metadata: {name: everything}, spec: {policyName: everything, validationActions: [Deny]}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: everything}}, data: {count: '1'}}
  until: {code: 422}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: named}}, data: {count: '1'}}
  until: {body.details.causes.0.message: "ValidatingAdmissionPolicy 'named' with binding 'named' denied request: ConfigMap tight"}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unbound}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: reason}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: messages}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: audited}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: faulty}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: waived}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: annotation}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unmet}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: undecided}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: selected}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: required}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: optional}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unreferenced}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unknown}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: misplaced}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: excluded}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: elsewhere}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: access}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: costly}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: request}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/kube-system/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: elsewhere}}, data: {count: '1'}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: access}}, data: {count: '1'}}
  as: alice
- request: DELETE /api/v1/namespaces/default/configmaps/kept
- request: POST /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers
  body: {metadata: {name: a, labels: {case: version}}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
- request: POST /api/v1/namespaces
  body: {metadata: {name: a, labels: {case: everything}}}
# Reviews and policies are exempt.
- request: POST /apis/authentication.k8s.io/v1/selfsubjectreviews
  body: {metadata: {labels: {case: everything}}}
  only: []
- request: PATCH /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/everything
  body: {metadata: {labels: {case: everything}}}
  only: []
# Changes take effect.
- request: PATCH /api/v1/namespaces/default/configmaps/tight
  body: {data: {max: '9'}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: named}}, data: {count: '1'}}
  until: {code: 201}
- request: PATCH /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/everything
  body: {spec: {policyName: unbound}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: everything}}, data: {count: '1'}}
  until: {code: 201}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unbound}}, data: {count: '1'}}
