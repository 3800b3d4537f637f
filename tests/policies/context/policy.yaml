apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: context}
spec:
  rules:
  - name: default
    match: {resources: {kinds: [Pod]}}
    context: [{name: tier, variable: {jmesPath: 'request.object.metadata.labels."example.com/tier"', default: none}}]
    validate: {deny: {conditions: {all: [{key: "{{ tier }}", operator: Equals, value: none}]}}}
  - name: unused-fault
    match: {resources: {kinds: [Pod]}}
    context: [{name: broken, variable: {jmesPath: request.nothing}}]
    validate: {deny: {conditions: {all: [{key: a, operator: Equals, value: b}]}}}
  - name: used-fault
    match: {resources: {kinds: [Pod]}}
    context: [{name: broken, variable: {jmesPath: request.nothing}}]
    validate: {deny: {conditions: {all: [{key: "{{ broken }}", operator: Equals, value: b}]}}}
  - name: redefined
    match: {resources: {kinds: [Pod]}}
    context:
    - {name: n1, variable: {value: 2}}
    - {name: n1, variable: {jmesPath: "multiply(n1, `3`)"}}
    validate: {deny: {conditions: {all: [{key: "{{ n1 }}", operator: Equals, value: 6}]}}}
  - name: nested-variable
    match: {resources: {kinds: [Pod]}}
    context: [{name: table, variable: {value: {shop: open, lab: closed}}}]
    validate: {deny: {conditions: {all: [{key: "{{ table.{{ request.namespace }} }}", operator: Equals, value: closed}]}}}
  - name: images
    match: {resources: {kinds: [Pod]}}
    validate: {deny: {conditions: {all: [{key: "{{ images.containers.*.registry }}", operator: AnyIn, value: [docker.io]}]}}}
