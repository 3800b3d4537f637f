apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: tenants
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: tenant-owner, isValidatingPolicy: true, kind: Namespace, resources: [harbour], result: pass}
- {policy: tenant-owner, isValidatingPolicy: true, kind: Namespace, resources: [stray], result: fail}
- {policy: tenant-quota, rule: quota, kind: Namespace, resources: [harbour], generatedResource: generated.yaml, result: pass}
