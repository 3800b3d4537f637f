apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: patches}
spec:
  rules:
  - name: add-if-absent
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {metadata: {labels: {+(app): other, +(team): "{{ request.namespace }}"}}}}
  - name: by-condition
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {spec: {containers: [{(image): "*:latest", imagePullPolicy: IfNotPresent}]}}}
  - name: merge-by-key
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {spec: {containers: [{(name): web, env: [{name: B, value: "3"}, {name: C, value: "4"}], ports: [{containerPort: 8443, protocol: TCP, name: tls}, {containerPort: 90, protocol: UDP}]}]}}}
  - name: replace-list
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {spec: {tolerations: [{key: b, operator: Exists}]}}}
  - name: merge-scalars
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {metadata: {finalizers: [example.com/b]}}}
  - name: remove
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {spec: {priority: null, containers: [{(name): web, env: [{name: A, $patch: delete}]}]}}}
  - name: global
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {spec: {containers: [{<(image): "proxy*"}], imagePullSecrets: [{name: hub}]}}}
  - name: itself
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {metadata: {labels: {team: "{{ @ }}-team"}}}}
  - name: escapes
    match: {resources: {kinds: [Pod]}}
    mutate: {patchStrategicMerge: {metadata: {annotations: {braces: '\{{ kept }}', shell: '\$(HOME)'}}}}
  - name: json-patch
    match: {resources: {kinds: [Pod]}}
    mutate:
      patchesJson6902: |-
        - {op: add, path: /spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/-, value: {topologyKey: zone}}
        - {op: remove, path: /spec/nodeName}
        - {op: add, path: /spec/containers/-1/stdin, value: true}
  - name: loop
    match: {resources: {kinds: [Pod]}}
    mutate:
      foreach:
      - list: request.object.spec.containers
        patchesJson6902: |-
          - {op: add, path: "/metadata/labels/container-{{ elementIndex }}", value: "{{ element.name }}"}
