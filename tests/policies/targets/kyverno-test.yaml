apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: targets}
policies: [policy.yaml]
resources: [trigger.yaml]
targetResources: [target.yaml]
results:
- {policy: mark-stale, isMutatingPolicy: true, kind: ConfigMap, resources: [shop/cache], patchedResources: patched.yaml, result: pass}
