apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: workload-defaults
policies: [policy.yaml]
resources: [resources.yaml]
results:
- {policy: workload-defaults, rule: memory-request, kind: Pod, resources: [web], patchedResources: patched.yaml, result: pass}
