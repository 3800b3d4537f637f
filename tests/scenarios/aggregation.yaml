# APIServices: the local ones, availability, proxying and discovery.
certificates: {proxies: {aggregator: none}}
flags: ["--proxy-client-cert-file=${files}/aggregator.crt", "--proxy-client-key-file=${files}/aggregator.key"]
webhooks:
  apis/boats.example.com/v1:
    body:
      kind: APIResourceList
      apiVersion: v1
      groupVersion: boats.example.com/v1
      resources:
      - {name: boats, singularName: boat, namespaced: true, kind: Boat, verbs: [get, list], shortNames: [bo]}
      - {name: boats/scale, singularName: "", namespaced: true, group: autoscaling, version: v1, kind: Scale, verbs: [get]}
  apis/boats.example.com/v1/boats: {echo: true}
  apis/boats.example.com/v1/moved: {code: 302, body: "", headers: {location: /elsewhere}}
steps:
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices, only: [items.*.metadata.name, items.*.metadata.labels, items.*.spec]}
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.apps, only: [status]}
- request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  body: {metadata: {name: oars.example.com}, spec: {group: example.com, scope: Cluster, names: {plural: oars, kind: Oar},
    versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
  only: []
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v2.example.com, until: {code: 200}, only: [metadata.labels, spec, status]}
- {request: DELETE /apis/apiextensions.k8s.io/v1/customresourcedefinitions/oars.example.com, only: []}
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v2.example.com, until: {code: 404}}
- request: POST /apis/apiregistration.k8s.io/v1/apiservices
  body: {metadata: {name: v1.boats.example.com}, spec: {group: boats.example.com, version: v1, groupPriorityMinimum: 17760, versionPriority: 10,
    caBundle: "${webhooks.ca}", service: {namespace: default, name: hook, port: "${webhooks.port}"}}}
  only: [status]
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.boats.example.com, only: [status], until: {body.status.conditions.0.reason: ServiceNotFound}}
- {request: GET /apis/boats.example.com/v1/boats, until: {code: 503}}
- {request: POST /api/v1/namespaces/default/services, body: {metadata: {name: hook}, spec: {ports: [{port: 1}]}}, only: []}
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.boats.example.com, only: [status.conditions.0.status], until: {body.status.conditions.0.reason: ServicePortError}}
- {request: PATCH /api/v1/namespaces/default/services/hook, body: {spec: {ports: [{name: web, port: "${webhooks.port}"}]}}, only: []}
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.boats.example.com, only: [status], until: {body.status.conditions.0.reason: EndpointsNotFound}}
- {request: POST /apis/discovery.k8s.io/v1/namespaces/default/endpointslices, body: {metadata: {name: hook, labels: {kubernetes.io/service-name: hook}}, addressType: IPv4}, only: []}
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.boats.example.com, only: [status], until: {body.status.conditions.0.reason: MissingEndpoints}}
- {request: PATCH /api/v1/namespaces/default/services/hook, body: {spec: {type: ExternalName, externalName: localhost}}, only: []}
- {request: GET /apis/apiregistration.k8s.io/v1/apiservices/v1.boats.example.com, only: [status], until: {body.status.conditions.0.reason: Passed}}
- {request: "GET /apis/boats.example.com/v1/boats?limit=1", until: {code: 200}, headers: {x-remote-user: mallory, x-remote-group: pirates}}
- {request: POST /apis/boats.example.com/v1/boats, body: {a: b}, headers: {impersonate-user: carol, impersonate-group: "system:masters", impersonate-extra-example.com%2fshift: night}}
- {request: GET /apis/boats.example.com/v1/boats, as: alice}
- {request: GET /apis/boats.example.com/v1/moved}
- {request: GET /apis/boats.example.com/v1, as: alice}
- {request: GET /apis/boats.example.com}
- {request: GET /apis, only: [groups.*.name]}
- request: GET /apis
  accept: application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList
  until: {body.items.2.versions.0.freshness: Current}
  only: [items.2]
- {request: DELETE /apis/apiregistration.k8s.io/v1/apiservices/v1.boats.example.com, only: []}
- {request: GET /apis/boats.example.com/v1/boats, until: {code: 404}}
