apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: loops}
spec:
  rules:
  - name: element-pattern
    match: {resources: {kinds: [Pod]}}
    validate: {foreach: [{list: request.object.spec.containers, pattern: {image: "example.com/*"}}]}
  - name: missing-list
    match: {resources: {kinds: [Pod]}}
    validate: {foreach: [{list: request.object.spec.tolerations, pattern: {key: a}}]}
  - name: nested
    match: {resources: {kinds: [Pod]}}
    validate:
      foreach:
      - list: request.object.spec.containers
        foreach:
        - list: element0.env
          deny: {conditions: {all: [{key: "{{ elementIndex1 }}-{{ element.name }}", operator: Equals, value: 1-B}]}}
  - name: last-error-counts
    match: {resources: {kinds: [Pod]}}
    validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: "{{ element.args }}", operator: AnyIn, value: [-z]}]}}]}
  - name: earlier-error-counts
    match: {resources: {kinds: [Pod]}}
    validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: "{{ element.imagePullPolicy }}", operator: Equals, value: Always}]}}]}
