# A namespace with a tenant label needs an owner, and gets a quota.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: tenant-owner
spec:
  validationActions: [Deny]
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: example.com/tenant, operator: Exists}]
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}
  validations:
  - expression: object.metadata.?annotations[?'example.com/owner'].orValue('').contains('@')
    messageExpression: "'Namespace ' + object.metadata.name + ' needs an address in example.com/owner.'"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: tenant-quota
spec:
  rules:
  - name: quota
    match:
      any:
      - resources:
          kinds: [Namespace]
          selector: {matchLabels: {example.com/tenant: "?*"}}
    generate:
      apiVersion: v1
      kind: ResourceQuota
      name: tenant
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      data:
        spec:
          hard: {pods: "50", requests.memory: 32Gi}
