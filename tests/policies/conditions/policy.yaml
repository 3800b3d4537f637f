apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: conditions}
spec:
  rules:
  - name: equal-durations
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.annotations.ttl || '' }}", operator: Equals, value: 1.5h}]}}}
  - name: equal-quantities
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.annotations.size || '' }}", operator: Equals, value: 2048Mi}]}}}
  - name: equal-wildcard
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.namespace }}", operator: Equals, value: "s*"}]}}}
  - name: true-is-no-string
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: true, operator: Equals, value: "true"}]}}}
  - name: not-equal-quantity
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "1", operator: NotEquals, value: one}]}}}
  - name: missing-key
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.priority }}", operator: GreaterThan, value: 4}]}}}
  - name: greater-version
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.annotations.version || '' }}", operator: GreaterThan, value: 1.9.0}]}}}
  - name: less-quantity
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.annotations.size || '' }}", operator: LessThan, value: 3G}]}}}
  - name: seconds
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.annotations.ttl || '' }}", operator: GreaterThanOrEquals, value: 5400}]}}}
  - name: duration-operator
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.annotations.ttl || '' }}", operator: DurationLessThan, value: 2h}]}}}
  - name: any-in
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].name }}", operator: AnyIn, value: ["w*", x]}]}}}
  - name: all-in
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].name }}", operator: AllIn, value: [web, only]}]}}}
  - name: any-not-in
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].name }}", operator: AnyNotIn, value: [web, only]}]}}}
  - name: all-not-in
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].name }}", operator: AllNotIn, value: [proxy]}]}}}
  - name: in-range
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].ports[].containerPort }}", operator: AnyIn, value: 1-1023}]}}}
  - name: in-encoded-list
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: b, operator: AnyIn, value: "{{ request.object.metadata.annotations.list || '' }}"}]}}}
  - name: old-in
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].name }}", operator: In, value: [web, proxy]}]}}}
  - name: old-not-in
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: only, operator: NotIn, value: "{{ request.object.spec.containers[].name }}"}]}}}
  - name: empty-any
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {any: []}}}
  - name: no-conditions
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {}}
  - name: precondition
    match: {resources: {kinds: [Pod]}}
    preconditions: [{key: "{{ request.namespace }}", operator: NotEquals, value: shop}]
    validate: {deny: {}}
  - name: excluded
    match: {resources: {kinds: [Pod]}}
    exclude: {resources: {namespaces: ["l?b"]}}
    validate: {deny: {}}
