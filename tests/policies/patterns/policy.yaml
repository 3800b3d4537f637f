apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: patterns}
spec:
  rules:
  - name: any-value
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {metadata: {labels: {app: "*"}}}}
  - name: label-wildcard
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {metadata: {labels: {"example.com/*": "g?ld"}}}}
  - name: range
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {priority: 1-9}}}
  - name: outside-range
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {priority: "1!-9"}}}
  - name: missing-is-zero
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {priority: "<=4"}}}
  - name: missing-fails-negation
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {schedulerName: "!x"}}}
  - name: null-is-zero
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {hostNetwork: null}}}
  - name: duration-and-quantity
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {metadata: {annotations: {ttl: ">1h & <2h", size: "<1Gi | 2048Mi"}}}}
  - name: scalar-list
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {containers: [{=(args): ["-?"]}]}}}
  - name: conditional
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {containers: [{(image): "*:latest", imagePullPolicy: Always}]}}}
  - name: global
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {containers: [{<(image): "example.com/*"}], priority: 7}}}
  - name: existence
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {^(containers): [{name: proxy}, {name: web}]}}}
  - name: negation
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {X(tolerations): null}}}
  - name: nested-condition
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {=(tolerations): [{(key): b, operator: Equal}]}}}
  - name: reference
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {spec: {containers: [{name: "?*", =(workingDir): "$(./../name)"}]}}}
  - name: variable
    match: {resources: {kinds: [Pod]}}
    validate: {pattern: {metadata: {labels: {app: "{{ request.object.spec.containers[0].name }}"}}}}
  - name: any-pattern
    match: {resources: {kinds: [Pod]}}
    validate: {anyPattern: [{spec: {(priority): 9, hostPID: true}}, {spec: {containers: [{name: only}]}}]}
  - name: assertion
    match: {resources: {kinds: [Pod]}}
    validate: {assert: {object: {spec: {(length(containers)): 2, ~.containers: {(length(name) > `2`): true}}}}}
  - name: cel
    match: {resources: {kinds: [Pod]}}
    validate: {cel: {expressions: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))"}]}}
  - name: standard
    match: {resources: {kinds: [Pod]}}
    validate: {podSecurity: {level: restricted, version: latest, exclude: [{controlName: Seccomp}]}}
