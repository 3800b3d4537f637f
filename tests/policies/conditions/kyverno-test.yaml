# The results are those of the kyverno CLI 1.17.1, but for not-equal-quantity, which 1.19 mended.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: conditions
policies: [policy.yaml]
resources: [../resources.yaml]
results:
- {policy: conditions, rule: all-in, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: all-in, kind: Pod, resources: [bare], result: fail}
- {policy: conditions, rule: all-in, kind: Pod, resources: [full], result: pass}
- {policy: conditions, rule: all-not-in, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: all-not-in, kind: Pod, resources: [bare], result: fail}
- {policy: conditions, rule: all-not-in, kind: Pod, resources: [full], result: pass}
- {policy: conditions, rule: any-in, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: any-in, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: any-in, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: any-not-in, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: any-not-in, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: any-not-in, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: duration-operator, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: duration-operator, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: duration-operator, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: empty-any, kind: Pod, resources: [full, bare], result: pass}
- {policy: conditions, rule: equal-durations, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: equal-durations, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: equal-durations, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: equal-quantities, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: equal-quantities, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: equal-quantities, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: equal-wildcard, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: equal-wildcard, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: equal-wildcard, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: excluded, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: excluded, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: greater-version, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: greater-version, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: greater-version, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: in-encoded-list, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: in-encoded-list, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: in-encoded-list, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: in-range, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: in-range, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: in-range, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: less-quantity, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: less-quantity, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: less-quantity, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: missing-key, kind: CronJob, resources: [nightly], result: error}
- {policy: conditions, rule: missing-key, kind: Pod, resources: [bare], result: error}
- {policy: conditions, rule: missing-key, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: no-conditions, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: no-conditions, kind: Pod, resources: [full, bare], result: fail}
- {policy: conditions, rule: not-equal-quantity, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: not-equal-quantity, kind: Pod, resources: [full, bare], result: fail}
- {policy: conditions, rule: old-in, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: old-in, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: old-in, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: old-not-in, kind: CronJob, resources: [nightly], result: fail}
- {policy: conditions, rule: old-not-in, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: old-not-in, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: precondition, kind: CronJob, resources: [nightly], result: skip}
- {policy: conditions, rule: precondition, kind: Pod, resources: [bare], result: fail}
- {policy: conditions, rule: precondition, kind: Pod, resources: [full], result: skip}
- {policy: conditions, rule: seconds, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: seconds, kind: Pod, resources: [full], result: fail}
- {policy: conditions, rule: seconds, kind: Pod, resources: [bare], result: pass}
- {policy: conditions, rule: true-is-no-string, kind: CronJob, resources: [nightly], result: pass}
- {policy: conditions, rule: true-is-no-string, kind: Pod, resources: [full, bare], result: pass}
