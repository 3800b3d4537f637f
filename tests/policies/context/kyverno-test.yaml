# The results are those of the kyverno CLI 1.17.1.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: context
policies: [policy.yaml]
resources: [../resources.yaml]
results:
- {policy: context, rule: default, kind: CronJob, resources: [nightly], result: fail}
- {policy: context, rule: default, kind: Pod, resources: [bare], result: fail}
- {policy: context, rule: default, kind: Pod, resources: [full], result: pass}
- {policy: context, rule: images, kind: CronJob, resources: [nightly], result: fail}
- {policy: context, rule: images, kind: Pod, resources: [full], result: fail}
- {policy: context, rule: images, kind: Pod, resources: [bare], result: pass}
- {policy: context, rule: nested-variable, kind: CronJob, resources: [nightly], result: pass}
- {policy: context, rule: nested-variable, kind: Pod, resources: [bare], result: fail}
- {policy: context, rule: nested-variable, kind: Pod, resources: [full], result: pass}
- {policy: context, rule: redefined, kind: CronJob, resources: [nightly], result: fail}
- {policy: context, rule: redefined, kind: Pod, resources: [full, bare], result: fail}
- {policy: context, rule: unused-fault, kind: CronJob, resources: [nightly], result: pass}
- {policy: context, rule: unused-fault, kind: Pod, resources: [full, bare], result: pass}
- {policy: context, rule: used-fault, kind: CronJob, resources: [nightly], result: error}
- {policy: context, rule: used-fault, kind: Pod, resources: [full, bare], result: error}
