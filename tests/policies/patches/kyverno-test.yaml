# The results are those of the kyverno CLI 1.17.1.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: patches
policies: [policy.yaml]
resources: [../resources.yaml]
results:
- {policy: patches, rule: add-if-absent, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: by-condition, kind: Pod, resources: [full], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: by-condition, kind: Pod, resources: [bare], result: skip, patchedResources: patched.yaml}
- {policy: patches, rule: escapes, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: global, kind: Pod, resources: [full], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: global, kind: Pod, resources: [bare], result: skip, patchedResources: patched.yaml}
- {policy: patches, rule: itself, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: json-patch, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: loop, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: merge-by-key, kind: Pod, resources: [full], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: merge-by-key, kind: Pod, resources: [bare], result: skip, patchedResources: patched.yaml}
- {policy: patches, rule: merge-scalars, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: remove, kind: Pod, resources: [full], result: pass, patchedResources: patched.yaml}
- {policy: patches, rule: remove, kind: Pod, resources: [bare], result: skip, patchedResources: patched.yaml}
- {policy: patches, rule: replace-list, kind: Pod, resources: [full, bare], result: pass, patchedResources: patched.yaml}
