# Webhooks and policies that ask for another version of a custom resource, and one as a parameter.
webhooks:
  resize: {patch: [{op: add, path: /spec/size, value: 7}, {op: add, path: /spec/unknown, value: 1}]}
shared:
- &rules [{apiGroups: [example.com], apiVersions: [v2], resources: [widgets], operations: [CREATE]}]
- &schema
  openAPIV3Schema:
    type: object
    properties: {spec: {type: object, properties: {size: {type: integer}, colour: {type: string, default: red}}}}
steps:
- request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  only: []
  body:
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions:
      - {name: v1, served: true, storage: true, schema: *schema}
      - {name: v2, served: true, storage: false, schema: *schema}
- request: POST /apis/example.com/v1/namespaces/default/widgets
  body: {apiVersion: example.com/v1, kind: Widget, metadata: {name: limit}, spec: {size: 5}}
  until: {code: 201}
  only: []
- request: POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations
  only: []
  body:
    metadata: {name: resize}
    webhooks:
    - name: resize.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {url: '${webhooks.url}/resize', caBundle: '${webhooks.ca}'}
      rules: *rules
- request: POST /apis/example.com/v1/namespaces/default/widgets?dryRun=All
  body: &widget {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}
  until: {body.spec.size: 7}
  reviews: ['*']
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  only: []
  body:
    metadata: {name: limit}
    spec:
      matchConstraints: {resourceRules: *rules}
      paramKind: {apiVersion: example.com/v2, kind: Widget}
      validations:
      - expression: object.spec.size <= params.spec.size
        reason: Forbidden
        messageExpression: string(object.apiVersion) + ' exceeds ' + string(params.apiVersion)
- request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  only: []
  body:
    metadata: {name: limit}
    spec: {policyName: limit, validationActions: [Deny], paramRef: {name: limit, parameterNotFoundAction: Deny}}
- request: POST /apis/example.com/v1/namespaces/default/widgets?dryRun=All
  body: *widget
  until: {code: 403}
