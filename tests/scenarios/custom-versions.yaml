# A custom kind with several versions, from its first write to its removal.
webhooks:
  record: {}
  down: {code: 503}
steps:
- request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  body:
    metadata: {name: sites.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {kind: Site, plural: sites}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {host: {type: string}}}
              address:
                type: object
                properties: {type: {type: string}, value: {type: string}}
                oneOf:
                - properties: {type: {enum: [IPAddress]}, value: {anyOf: [{format: ipv4}, {format: ipv6}]}}
                - properties: {type: {not: {enum: [IPAddress]}}}
      - &hinted
        name: v2
        served: true
        storage: false
        schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {host: {type: string}, hint: {type: string}}}}}}
      - {<<: *hinted, name: v3}
  only: []
- request: GET /apis/example.com/v1/sites
  until: {code: 200}
  only: []
- request: POST /apis/example.com/v1/sites
  body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, address: {type: IPAddress, value: '1.2.3.4:8080'}}

# A default that comes later is served, and goes with its schema. A manager's older version must know the field.
- request: PATCH /apis/example.com/v2/sites/a?fieldManager=one
  type: apply
  body: {apiVersion: example.com/v2, kind: Site, metadata: {name: a}, spec: {host: x}}
- request: PATCH /apis/apiextensions.k8s.io/v1/customresourcedefinitions/sites.example.com
  type: json
  body: [{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tier, value: {type: string, default: low}}]
  only: []
- request: GET /apis/example.com/v1/sites/a
  until: {body.spec.tier: low}
- request: PATCH /apis/example.com/v1/sites/a?fieldManager=one&force=true
  type: apply
  body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: x}}
  only: []

# A webhook for an equivalent version sees a field that the storage version lacks.
- request: POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
  body:
    metadata: {name: sites}
    webhooks:
    - name: record.example.com
      clientConfig: {url: '${webhooks.url}/record', caBundle: '${webhooks.ca}'}
      sideEffects: None
      admissionReviewVersions: [v1]
      rules: [{apiGroups: [example.com], apiVersions: [v3], resources: [sites], operations: [CREATE]}]
    - name: down.example.com
      clientConfig: {url: '${webhooks.url}/down', caBundle: '${webhooks.ca}'}
      sideEffects: None
      admissionReviewVersions: [v1]
      rules: [{apiGroups: [example.com], apiVersions: ['*'], resources: [sites], operations: [DELETE]}]
  only: []
- request: DELETE /apis/example.com/v1/sites/a?dryRun=All
  until: {code: 500}
  only: []
- request: POST /apis/example.com/v2/sites
  body: {apiVersion: example.com/v2, kind: Site, metadata: {name: b}, spec: {hint: given}}
  reviews: [0.request.object.apiVersion, 0.request.object.spec]

# The objects of a deleted definition go without admission.
- request: DELETE /apis/apiextensions.k8s.io/v1/customresourcedefinitions/sites.example.com
  only: []
- request: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions/sites.example.com
  until: {code: 404}
