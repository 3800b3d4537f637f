# A definition's life: names, versions, subresources, ratcheting and deletion.
steps:
- request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  body: &boats
    metadata: {name: boats.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: boats, kind: Boat, shortNames: [bt]}
      versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}, scale: {specReplicasPath: .spec.oars, statusReplicasPath: .status.oars}}
        selectableFields: [{jsonPath: .spec.colour}]
        schema:
          openAPIV3Schema: &schema
            type: object
            properties:
              spec: {type: object, properties: {oars: {type: integer}, colour: {type: string}, flags: {type: array, items: {type: string}, x-kubernetes-list-type: set}}}
              status: {type: object, properties: {oars: {type: integer}}}
      - name: v1beta1
        served: true
        storage: false
        deprecated: true
        schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {oars: {type: integer, default: 2}}}}}}
- {request: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions/boats.example.com, until: {body.status.conditions.1.status: "True"}, only: [status]}
- {request: GET /apis/example.com/v1, until: {code: 200}}
- {request: GET /apis/example.com}
- {request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: *boats, set: {metadata.name: ships.example.com, spec.names: {plural: ships, kind: Ship, shortNames: [bt]}}, only: []}
- {request: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions/ships.example.com, until: {body.status.conditions.1.status: "False"}, only: [status]}
- {request: POST /apis/example.com/v1/namespaces/default/boats, body: {apiVersion: example.com/v1, kind: Boat, metadata: {name: a, finalizers: [example.com/keep]}, spec: {colour: crimson, sails: 1}, status: {oars: 1}}}
- {request: POST /apis/example.com/v1beta1/namespaces/default/boats, body: {apiVersion: example.com/v1beta1, kind: Boat, metadata: {name: b}, spec: {}}}
- {request: GET /apis/example.com/v1beta1/boats, only: [items, kind]}
- {request: "GET /apis/example.com/v1/boats?fieldSelector=spec.colour=crimson", only: [items.*.metadata.name]}
- {request: "GET /apis/example.com/v1/boats?fieldSelector=spec.oars=2"}
- {request: GET /apis/example.com/v1/namespaces/default/boats/a/scale}
- {request: PATCH /apis/example.com/v1/namespaces/default/boats/b/scale, body: {spec: {replicas: 6}}}
- {request: PATCH /apis/example.com/v1/namespaces/default/boats/b/status, body: {spec: {oars: 1}, status: {oars: 5}}}
- {request: PATCH /apis/example.com/v1/namespaces/default/boats/b, type: strategic, body: {}}
- {request: "PATCH /apis/example.com/v1/namespaces/default/boats/b?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Boat, metadata: {name: b}, spec: {flags: [x]}}, only: [spec]}
- {request: "PATCH /apis/example.com/v1/namespaces/default/boats/b?fieldManager=two", type: apply, body: {apiVersion: example.com/v1, kind: Boat, metadata: {name: b}, spec: {flags: [z]}}, only: [spec]}
- {request: PUT /apis/example.com/v1/namespaces/default/boats/b, body: {apiVersion: example.com/v1, kind: Boat, metadata: {name: b}}}
- request: PATCH /apis/apiextensions.k8s.io/v1/customresourcedefinitions/boats.example.com
  type: json
  body:
  - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/hull, value: {type: string, default: wood}}
  - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/colour, value: {type: string, minLength: 9, x-kubernetes-validations: [{rule: "self.startsWith('b')"}]}}
  only: [metadata.generation]
- {request: GET /apis/example.com/v1/namespaces/default/boats/a, until: {body.spec.hull: wood}, only: [spec]}
- {request: PATCH /apis/example.com/v1/namespaces/default/boats/a, body: {spec: {oars: 4}}, only: [spec, metadata.generation]}
- {request: PATCH /apis/example.com/v1/namespaces/default/boats/a, body: {spec: {colour: red}}}
- {request: DELETE /apis/apiextensions.k8s.io/v1/customresourcedefinitions/boats.example.com, only: [metadata.finalizers, status.conditions]}
- {request: GET /apis/example.com/v1/namespaces/default/boats/b, until: {code: 404}}
- {request: POST /apis/example.com/v1/namespaces/default/boats, body: {apiVersion: example.com/v1, kind: Boat, metadata: {name: late}}}
- {request: PATCH /apis/example.com/v1/namespaces/default/boats/a, body: {metadata: {finalizers: null}}, only: []}
- {request: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions/boats.example.com, until: {code: 404}}
- {request: GET /apis/example.com/v1, until: {body.resources.0.name: ships}, only: [resources.*.name]}
