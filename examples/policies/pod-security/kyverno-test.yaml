# The results are those of the kyverno CLI 1.17.1.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-security
policies: [baseline.yaml, restricted.yaml]
resources: [resources.yaml]
results:
- {policy: confined-apparmor, rule: confined-apparmor, kind: Deployment, resources: [careless], result: fail}
- {policy: confined-apparmor, rule: confined-apparmor, kind: Pod, resources: [careful], result: pass}
- {policy: confined-seccomp, rule: confined-seccomp, kind: Deployment, resources: [careless], result: fail}
- {policy: confined-seccomp, rule: confined-seccomp, kind: Pod, resources: [careful], result: pass}
- {policy: dropped-capabilities, rule: dropped-capabilities, kind: Deployment, resources: [careless], result: fail}
- {policy: dropped-capabilities, rule: dropped-capabilities, kind: Pod, resources: [careful], result: pass}
- {policy: explicit-seccomp, rule: explicit-seccomp, kind: Deployment, resources: [careless], result: fail}
- {policy: explicit-seccomp, rule: explicit-seccomp, kind: Pod, resources: [careful], result: pass}
- {policy: masked-proc, rule: masked-proc, kind: Deployment, resources: [careless], result: fail}
- {policy: masked-proc, rule: masked-proc, kind: Pod, resources: [careful], result: pass}
- {policy: no-escalation, rule: no-escalation, kind: Deployment, resources: [careless], result: fail}
- {policy: no-escalation, rule: no-escalation, kind: Pod, resources: [careful], result: pass}
- {policy: no-host-namespaces, rule: no-host-namespaces, kind: Deployment, resources: [careless], result: fail}
- {policy: no-host-namespaces, rule: no-host-namespaces, kind: Pod, resources: [careful], result: pass}
- {policy: no-host-paths, rule: no-host-paths, kind: Deployment, resources: [careless], result: fail}
- {policy: no-host-paths, rule: no-host-paths, kind: Pod, resources: [careful], result: pass}
- {policy: no-host-ports, rule: no-host-ports, kind: Deployment, resources: [careless], result: fail}
- {policy: no-host-ports, rule: no-host-ports, kind: Pod, resources: [careful], result: pass}
- {policy: no-host-processes, rule: no-host-processes, kind: Deployment, resources: [careless], result: fail}
- {policy: no-host-processes, rule: no-host-processes, kind: Pod, resources: [careful], result: pass}
- {policy: no-privileged-containers, rule: no-privileged-containers, kind: Deployment, resources: [careless], result: fail}
- {policy: no-privileged-containers, rule: no-privileged-containers, kind: Pod, resources: [careful], result: pass}
- {policy: non-root, rule: non-root, kind: Deployment, resources: [careless], result: fail}
- {policy: non-root, rule: non-root, kind: Pod, resources: [careful], result: pass}
- {policy: non-root-user, rule: non-root-user, kind: Deployment, resources: [careless], result: fail}
- {policy: non-root-user, rule: non-root-user, kind: Pod, resources: [careful], result: pass}
- {policy: plain-volumes, rule: plain-volumes, kind: Deployment, resources: [careless], result: fail}
- {policy: plain-volumes, rule: plain-volumes, kind: Pod, resources: [careful], result: pass}
- {policy: safe-sysctls, rule: safe-sysctls, kind: Deployment, resources: [careless], result: fail}
- {policy: safe-sysctls, rule: safe-sysctls, kind: Pod, resources: [careful], result: pass}
- {policy: stock-capabilities, rule: stock-capabilities, kind: Deployment, resources: [careless], result: fail}
- {policy: stock-capabilities, rule: stock-capabilities, kind: Pod, resources: [careful], result: pass}
- {policy: stock-selinux, rule: stock-selinux, kind: Deployment, resources: [careless], result: fail}
- {policy: stock-selinux, rule: stock-selinux, kind: Pod, resources: [careful], result: pass}
