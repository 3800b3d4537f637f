steps:
- request: POST /api/v1/namespaces/default/events
  body: {metadata: {name: old}, involvedObject: {kind: Pod, name: web, namespace: default, fieldPath: "spec.containers{app}"}, reason: Pulled, message: " pulled ", source: {component: kubelet, host: node-1}, count: 3, firstTimestamp: "2024-01-01T00:00:00Z", lastTimestamp: "2024-01-02T00:00:00Z", type: Normal}
- request: POST /apis/events.k8s.io/v1/namespaces/default/events
  body: {metadata: {name: new}, regarding: {kind: Node, name: node-1}, related: {kind: Pod, name: web}, reason: Drained, action: Drain, note: done, type: Warning, eventTime: "2024-01-01T00:00:00.000001Z", reportingController: example.com/drainer, reportingInstance: drainer-0}
- request: GET /apis/events.k8s.io/v1/namespaces/default/events/old
- request: GET /api/v1/namespaces/default/events/new
- request: POST /apis/events.k8s.io/v1/namespaces/default/events?dryRun=All
  body: {metadata: {name: empty}}

# Writes through the other group
- request: PATCH /apis/events.k8s.io/v1/namespaces/default/events/old
  body: {series: {count: 4, lastObservedTime: "2024-01-03T00:00:00.000000Z"}}
- request: PATCH /apis/events.k8s.io/v1/namespaces/default/events/old
  body: {note: changed, deprecatedCount: 9}
- request: PATCH /api/v1/namespaces/default/events/new
  body: {message: changed, series: {count: 0}}
- request: GET /apis/events.k8s.io/v1/namespaces/default/events/new
- request: PATCH /api/v1/namespaces/default/events/new?fieldManager=other
  body: {apiVersion: v1, kind: Event, metadata: {name: new}, reportingComponent: example.com/other}
  type: apply
- request: PUT /api/v1/namespaces/default/events/Odd:Name
  body: {metadata: {name: "Odd:Name"}}
- request: PATCH /apis/events.k8s.io/v1/namespaces/default/events/Odd:Name
  body: {metadata: {labels: {a: b}}}
- request: DELETE /apis/events.k8s.io/v1/namespaces/default/events/Odd:Name?propagationPolicy=Foreground

# Selectors and tables
- request: GET /api/v1/namespaces/default/events?fieldSelector=involvedObject.kind=Node
  only: [items.*.metadata.name, message]
- request: GET /api/v1/namespaces/default/events?fieldSelector=involvedObject.name=web,type=Normal
  only: [items.*.metadata.name, message]
- request: GET /api/v1/namespaces/default/events?fieldSelector=source=kubelet
  only: [items.*.metadata.name, message]
- request: GET /api/v1/namespaces/default/events?fieldSelector=source=example.com/drainer
  only: [items.*.metadata.name, message]
- request: GET /api/v1/namespaces/default/events?fieldSelector=reportingComponent=example.com/drainer
  only: [items.*.metadata.name, message]
- request: GET /api/v1/namespaces/default/events?fieldSelector=regarding.kind=Node
  only: [items.*.metadata.name, message]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=regarding.kind=Pod
  only: [items.*.metadata.name, message]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=reason=Drained
  only: [items.*.metadata.name, message]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=reportingController=example.com/drainer
  only: [items.*.metadata.name, message]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=involvedObject.kind=Pod
  only: [items.*.metadata.name, message]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=source=kubelet
  only: [items.*.metadata.name, message]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=reason=Pulled
  accept: Table
  only: [rows.*.cells]
- request: GET /api/v1/namespaces/default/events/new
  accept: Table
  only: [rows.*.cells]
- request: GET /apis/events.k8s.io/v1/namespaces/default/events?watch=true&timeoutSeconds=1&fieldSelector=regarding.name=web
