# The results are those of the kyverno CLI 1.19.0.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: loops
policies: [policy.yaml]
resources: [../resources.yaml]
results:
- {policy: loops, rule: earlier-error-counts, kind: CronJob, resources: [nightly], result: fail}
- {policy: loops, rule: earlier-error-counts, kind: Pod, resources: [bare], result: error}
- {policy: loops, rule: earlier-error-counts, kind: Pod, resources: [full], result: error}
- {policy: loops, rule: element-pattern, kind: CronJob, resources: [nightly], result: fail}
- {policy: loops, rule: element-pattern, kind: Pod, resources: [full], result: fail}
- {policy: loops, rule: element-pattern, kind: Pod, resources: [bare], result: pass}
- {policy: loops, rule: last-error-counts, kind: CronJob, resources: [nightly], result: error}
- {policy: loops, rule: last-error-counts, kind: Pod, resources: [full, bare], result: error}
- {policy: loops, rule: missing-list, kind: Pod, resources: [full], result: pass}
- {policy: loops, rule: nested, kind: Pod, resources: [full], result: fail}
