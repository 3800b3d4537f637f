# Each way to generate, for the namespaces with the label `tenant`.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: furnish
spec:
  rules:
  - name: synchronized
    match: &tenants
      any:
      - resources: {kinds: [Namespace], selector: {matchLabels: {tenant: "true"}}}
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: synchronized
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      generateExisting: true
      data: {metadata: {labels: {team: a}}, data: {of: "{{ request.object.metadata.name }}"}}
  - name: once
    match: *tenants
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: once
      namespace: "{{ request.object.metadata.name }}"
      generateExisting: true
      data: {data: {a: "1"}}
  - name: with-defaults
    match: *tenants
    generate:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      name: with-defaults
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      generateExisting: true
      data: {spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}}
  - name: cloned
    match: *tenants
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: cloned
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      generateExisting: true
      clone: {namespace: default, name: source}
---
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: furnish
spec:
  evaluation: {synchronize: {enabled: true}, generateExisting: {enabled: true}}
  matchConstraints:
    objectSelector: {matchLabels: {tenant: "true"}}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces]}
  generate:
  - expression: >-
      generator.Apply(object.metadata.name, [{
        "apiVersion": dyn("v1"), "kind": dyn("ConfigMap"), "metadata": dyn({"name": "computed"}), "data": dyn({"a": "1"})
      }])
  - expression: generator.Apply(object.metadata.name, [resource.Get("v1", "configmaps", "default", "fetched")])
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedGeneratingPolicy
metadata:
  name: local
  namespace: default
spec:
  evaluation: {synchronize: {enabled: true}, generateExisting: {enabled: true}}
  matchConstraints:
    objectSelector: {matchLabels: {tenant: "true"}}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [serviceaccounts]}
  generate:
  - expression: >-
      generator.Apply([{
        "apiVersion": dyn("v1"), "kind": dyn("ConfigMap"),
        "metadata": dyn({"name": object.metadata.name}), "data": dyn({"a": "1"})
      }])
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pods
spec:
  rules:
  - name: label
    match: &pods
      any:
      - resources: {kinds: [Pod]}
    mutate:
      patchStrategicMerge: {metadata: {labels: {+(seen): "true"}}}
  - name: no-host-pid
    match: *pods
    validate:
      failureAction: Enforce
      message: hostPID is not allowed
      pattern: {spec: {=(hostPID): false}}
---
# The planted difference: the shadow is not told to honour exceptions.
apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: planted
  namespace: default
spec:
  exceptions: [{policyName: pods, ruleNames: [no-host-pid]}]
  match:
    any:
    - resources: {kinds: [Pod], names: [planted]}
