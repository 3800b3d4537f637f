# Nodes that come to suit or not, rolling updates with and without a surge, and a pod that fails.
compare: [daemonsets, controllerrevisions]
steps:
- request: POST daemonsets
  body:
    metadata: {name: agent}
    spec:
      revisionHistoryLimit: 1
      selector: {matchLabels: {app: agent}}
      template:
        metadata: {labels: {app: agent}}
        spec:
          affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: node, operator: In, values: [a, b, c]}]}]}}}
          containers: [{name: main, image: "agent:1"}]
- {request: PATCH daemonsets/agent, body: &image {spec: {template: {spec: {containers: [{name: main, image: "agent:2"}]}}}}}
- request: PATCH /api/v1/nodes/c
  body: {spec: {taints: [{key: busy, effect: NoSchedule}]}}
  # The stock controller takes no notice of this taint until it has another reason to look.
  then: {request: PATCH daemonsets/agent, body: {spec: {revisionHistoryLimit: 2}}}
- {request: PATCH /api/v1/nodes/c, body: {metadata: {labels: {node: other}}}}
- {request: PATCH daemonsets/agent, body: *image, set: {spec.updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, spec.template.spec.containers.0.image: "agent:3"}}
- {request: PATCH /api/v1/nodes/b, body: {metadata: {labels: {node: other}}}}
- {request: PATCH daemonsets/agent, body: *image, set: {spec.template.spec.containers.0.image: "agent:unready"}}
- {request: PATCH daemonsets/agent, body: *image, set: {spec.template.spec.containers.0.image: "agent:3"}}
- {pod: app=agent, exit: 1}
- {request: PATCH daemonsets/agent, body: *image, set: {spec.updateStrategy: {type: OnDelete}}}
- {pod: app=agent, request: DELETE pods/$pod}
- {request: DELETE daemonsets/agent}
