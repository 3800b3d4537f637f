# Mutating admission policies. Each is about the objects whose label `case` is its name.
flags: [--feature-gates=MutatingAdmissionPolicy=true, --runtime-config=admissionregistration.k8s.io/v1beta1=true]
shared:
- &writes [{apiGroups: [''], apiVersions: [v1], resources: [configmaps, pods], operations: [CREATE, UPDATE]}]
steps:
- request: GET /apis/admissionregistration.k8s.io/v1beta1
  only: [resources.*.name, resources.*.kind, resources.*.verbs, resources.*.categories]
- request: POST /api/v1/namespaces/default/serviceaccounts
  body: {metadata: {name: default}}
  only: []
- request: POST /api/v1/namespaces/default/configmaps
  body: {metadata: {name: red, labels: {colour: 'yes'}}, data: {colour: red}}
  only: []
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: sidecar}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: sidecar}}}
      reinvocationPolicy: Never
      variables: [{name: image, expression: "'proxy:' + request.namespace"}]
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: variables.image}]}}"}}
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a.b/pull'), value: object.spec.containers[1].imagePullPolicy}]"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: sidecar}, spec: {policyName: sidecar}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: atomic}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: atomic}}}
      reinvocationPolicy: Never
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{tolerations: [Object.spec.tolerations{key: 'a'}]}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: atomic}, spec: {policyName: atomic}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: undeclared}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: undeclared}}}
      reinvocationPolicy: Never
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{colour: 'red'}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: undeclared}, spec: {policyName: undeclared}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: misnamed}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: misnamed}}}
      reinvocationPolicy: Never
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.spec{name: 'a'}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: misnamed}, spec: {policyName: misnamed}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: tested}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: tested}}}
      reinvocationPolicy: Never
      mutations:
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'test', path: '/data/a', value: 'c'}, JSONPatch{op: 'remove', path: '/data/a'}]"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: tested}, spec: {policyName: tested}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: absent}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: absent}}}
      reinvocationPolicy: Never
      mutations:
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/data/x/y'}]"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: absent}, spec: {policyName: absent}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: ignored}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: ignored}}}
      reinvocationPolicy: Never
      failurePolicy: Ignore
      mutations:
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/data/x', value: object.data.x}]"}}
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'after': namespaceObject.metadata.name}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: ignored}, spec: {policyName: ignored}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: unknown}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: unknown}}}
      reinvocationPolicy: Never
      failurePolicy: Ignore
      mutations:
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/colour', value: 'red'}]"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: unknown}, spec: {policyName: unknown}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: conditional}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: conditional}}}
      reinvocationPolicy: Never
      matchConditions: [{name: never, expression: 'object.data.a == "c"'}]
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'a': 'changed'}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: conditional}, spec: {policyName: conditional}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: broken-condition}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: broken-condition}}}
      reinvocationPolicy: Never
      matchConditions: [{name: broken, expression: 'object.data.x == "c"'}]
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: broken-condition}, spec: {policyName: broken-condition}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: params}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: params}}}
      reinvocationPolicy: Never
      paramKind: {apiVersion: v1, kind: ConfigMap}
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'colour': params.data.colour}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: params}, spec: {policyName: params, paramRef: {selector: {matchLabels: {colour: 'yes'}}, parameterNotFoundAction: Deny}}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: no-params}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: no-params}}}
      reinvocationPolicy: Never
      paramKind: {apiVersion: v1, kind: ConfigMap}
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: no-params}, spec: {policyName: no-params, paramRef: {name: blue, parameterNotFoundAction: Deny}}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: again}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: again}}}
      reinvocationPolicy: IfNeeded
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'a': object.data.a + '1'}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: again}, spec: {policyName: again}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  only: [spec]
  body:
    metadata: {name: last}
    spec:
      matchConstraints: {resourceRules: *writes, objectSelector: {matchLabels: {case: last}}}
      reinvocationPolicy: Never
      mutations:
      - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'last': 'yes'}}"}}
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  only: [spec]
  body: {metadata: {name: last}, spec: {policyName: last}}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: last}}}
  only: [data]
  until: {body.data.last: 'yes'}
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: params}}}
  only: [data]
  until: {code: 201}
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a, labels: {case: sidecar}}, spec: {automountServiceAccountToken: false, containers: [{name: app, image: app}]}}
  only: [metadata.labels, spec.containers, reason, details]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a, labels: {case: atomic}}, spec: {automountServiceAccountToken: false, containers: [{name: app, image: app}]}}
  only: [metadata.labels, spec.containers, reason, details]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a, labels: {case: undeclared}}, spec: {automountServiceAccountToken: false, containers: [{name: app, image: app}]}}
  only: [metadata.labels, spec.containers, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: misnamed}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: tested}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: absent}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: ignored}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: unknown}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: conditional}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: broken-condition}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: params}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: no-params}}, data: {a: b}}
  only: [data, reason, details]
- request: POST /api/v1/namespaces/default/configmaps?dryRun=All
  body: {metadata: {name: a, labels: {case: again}}, data: {a: b}}
  only: [data, reason, details]
- request: GET /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies/params?includeObject=None
  accept: Table
- request: GET /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings/no-params?includeObject=None
  accept: Table
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  body: {metadata: {name: bad}, spec: {}}
  only: [details]
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  body: {metadata: {name: bad}, spec: {reinvocationPolicy: Often, matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [DELETE, READ]}]}, mutations: [{}, {patchType: Merge}, {patchType: JSONPatch}, {patchType: ApplyConfiguration, jsonPatch: {expression: a}}]}}
  only: [details]
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies
  body: {metadata: {name: bad}, spec: {reinvocationPolicy: Never, matchConstraints: {resourceRules: *writes}, variables: [{name: o, expression: 'Object{}'}], mutations: [{patchType: JSONPatch, jsonPatch: {expression: "Object{}"}}, {patchType: ApplyConfiguration, applyConfiguration: {expression: "[]"}}, {patchType: ApplyConfiguration, applyConfiguration: {expression: " "}}, {patchType: JSONPatch, jsonPatch: {expression: "params.x"}}, {patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{}]'}, applyConfiguration: {expression: a}}]}}
  only: [details]
- request: POST /apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings
  body: {metadata: {name: bad}, spec: {paramRef: {}, matchResources: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [DELETE]}]}}}
  only: [details]
