# The results are those of the kyverno CLI 1.17.1.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: patterns
policies: [policy.yaml]
resources: [../resources.yaml]
results:
- {policy: patterns, rule: any-pattern, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: any-pattern, kind: Pod, resources: [full], result: fail}
- {policy: patterns, rule: any-pattern, kind: Pod, resources: [bare], result: pass}
- {policy: patterns, rule: any-value, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: any-value, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: any-value, kind: Pod, resources: [full], result: pass}
- {policy: patterns, rule: assertion, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: assertion, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: assertion, kind: Pod, resources: [full], result: pass}
- {policy: patterns, rule: cel, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: cel, kind: Pod, resources: [full], result: fail}
- {policy: patterns, rule: cel, kind: Pod, resources: [bare], result: pass}
- {policy: patterns, rule: conditional, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: conditional, kind: Pod, resources: [full], result: fail}
- {policy: patterns, rule: conditional, kind: Pod, resources: [bare], result: skip}
- {policy: patterns, rule: duration-and-quantity, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: duration-and-quantity, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: duration-and-quantity, kind: Pod, resources: [full], result: pass}
- {policy: patterns, rule: existence, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: existence, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: existence, kind: Pod, resources: [full], result: pass}
- {policy: patterns, rule: global, kind: CronJob, resources: [nightly], result: skip}
- {policy: patterns, rule: global, kind: Pod, resources: [full, bare], result: fail}
- {policy: patterns, rule: label-wildcard, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: label-wildcard, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: label-wildcard, kind: Pod, resources: [full], result: pass}
- {policy: patterns, rule: missing-fails-negation, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: missing-fails-negation, kind: Pod, resources: [full, bare], result: fail}
- {policy: patterns, rule: missing-is-zero, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: missing-is-zero, kind: Pod, resources: [full], result: fail}
- {policy: patterns, rule: missing-is-zero, kind: Pod, resources: [bare], result: pass}
- {policy: patterns, rule: negation, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: negation, kind: Pod, resources: [full], result: fail}
- {policy: patterns, rule: negation, kind: Pod, resources: [bare], result: pass}
- {policy: patterns, rule: nested-condition, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: nested-condition, kind: Pod, resources: [bare], result: pass}
- {policy: patterns, rule: nested-condition, kind: Pod, resources: [full], result: skip}
- {policy: patterns, rule: null-is-zero, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: null-is-zero, kind: Pod, resources: [full, bare], result: pass}
- {policy: patterns, rule: outside-range, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: outside-range, kind: Pod, resources: [full], result: fail}
- {policy: patterns, rule: outside-range, kind: Pod, resources: [bare], result: pass}
- {policy: patterns, rule: range, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: range, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: range, kind: Pod, resources: [full], result: pass}
- {policy: patterns, rule: reference, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: reference, kind: Pod, resources: [full, bare], result: pass}
- {policy: patterns, rule: scalar-list, kind: CronJob, resources: [nightly], result: pass}
- {policy: patterns, rule: scalar-list, kind: Pod, resources: [full, bare], result: pass}
- {policy: patterns, rule: standard, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: standard, kind: Pod, resources: [full, bare], result: fail}
- {policy: patterns, rule: variable, kind: CronJob, resources: [nightly], result: fail}
- {policy: patterns, rule: variable, kind: Pod, resources: [bare], result: fail}
- {policy: patterns, rule: variable, kind: Pod, resources: [full], result: pass}
