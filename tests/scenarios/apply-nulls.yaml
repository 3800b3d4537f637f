# What an apply does with a null, and with an object or a list that it empties.
steps:
- request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  only: []
  body:
    metadata: {name: sites.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {plural: sites, kind: Site}
      versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              status: {type: object, properties: {phase: {type: string}}}
              spec:
                type: object
                properties:
                  host: {type: string}
                  nullable: {type: string, nullable: true}
                  defaulted: {type: string, default: usual}
                  backup: {type: object, properties: {hourly: {type: boolean}}}
                  tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                  template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
- {request: GET /apis/example.com/v1/sites, until: {code: 200}, only: []}
- request: PATCH /apis/example.com/v1/sites/a?fieldManager=one
  type: apply
  body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, backup: {hourly: true}, tags: [x]}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, backup: {}}}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, backup: null}}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: null}}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, backup: {hourly: null}}}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, tags: []}}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: null}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, nullable: null, defaulted: null}, status: null}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, backup: {}}}}
- {request: "PATCH /apis/example.com/v1/sites/a?fieldManager=one", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {host: h, template: {apiVersion: v1, kind: Pod, metadata: {creationTimestamp: null}, spec: null}}}}
- {request: "PATCH /apis/example.com/v1/sites/a/status?fieldManager=two", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, status: {phase: null}}}
- {request: "PATCH /apis/example.com/v1/sites/a/status?fieldManager=two", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, spec: {tags: null}, status: {phase: up}}}
- {request: "PATCH /apis/example.com/v1/sites/a/status?fieldManager=two", type: apply, body: {apiVersion: example.com/v1, kind: Site, metadata: {name: a}, status: {}}}
