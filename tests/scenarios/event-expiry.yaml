flags: [--event-ttl=2s]
steps:
- request: POST /api/v1/namespaces/default/events
  body: {metadata: {name: brief}}
- request: GET /apis/events.k8s.io/v1/namespaces/default/events/brief
  until: {code: 404}
