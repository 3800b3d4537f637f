# Job selectors, the states that a job may pass through, and cron schedules.
steps:
- {request: POST /api/v1/namespaces, body: {metadata: {name: j}}, only: []}
- request: &create POST /apis/batch/v1/namespaces/j/jobs
  body: &job {metadata: {name: a}, spec: {template: {metadata: {labels: {app: a}}, spec: &pod {restartPolicy: Never, containers: [{name: app, image: a}]}}}}
  only: [metadata.labels, spec]
- {request: *create, body: *job, set: {metadata: {name: b, labels: {app: a}}, spec.suspend: true}, only: [metadata.labels]}
- {request: *create, body: *job, set: {metadata.name: c, spec.selector: {matchLabels: {app: a}}, spec.template.metadata.labels.job-name: other}, only: &causes [details.causes.*.field, details.causes.*.reason]}
- {request: *create, body: *job, set: {metadata.name: c, spec.completionMode: Indexed, spec.completions: 4, spec.parallelism: 4, spec.backoffLimitPerIndex: 1, spec.successPolicy: {rules: [{succeededCount: 1}]}}, only: []}
- {request: *create, body: *job, set: {metadata.name: d, spec.completionMode: Indexed, spec.completions: 200000, spec.parallelism: 20000}, only: []}
- {request: *create, body: *job, set: {metadata.name: e, spec.completionMode: Indexed, spec.completions: 200000, spec.parallelism: 20000, spec.backoffLimitPerIndex: 1, spec.successPolicy: {rules: [{succeededIndexes: "3,1"}, {succeededIndexes: 1-2-3}, {succeededIndexes: 2-2}, {succeededIndexes: "1", succeededCount: 2}, {}]}}}
- {request: PATCH /apis/batch/v1/namespaces/j/jobs/a, body: &placed {spec: {template: {spec: {nodeSelector: {a: b}}}}}, only: *causes}
- {request: PATCH /apis/batch/v1/namespaces/j/jobs/b, body: *placed, only: [metadata.generation]}
- {request: PATCH /apis/batch/v1/namespaces/j/jobs/c, body: {spec: {completions: 5}}}
- {request: PATCH /apis/batch/v1/namespaces/j/jobs/c, body: {spec: {completions: 5, parallelism: 5}}, only: [metadata.generation]}

- {request: &a PATCH /apis/batch/v1/namespaces/j/jobs/a/status, body: {status: {conditions: [&complete {type: Complete, status: "True"}, &failed {type: Failed, status: "True"}], active: 1, terminating: 1, completedIndexes: "0", failedIndexes: "0"}}}
- {request: *a, body: {status: {conditions: [*complete, &met {type: SuccessCriteriaMet, status: "True"}, &target {type: FailureTarget, status: "True"}], uncountedTerminatedPods: {failed: [a]}}}, only: *causes}
- {request: *a, body: {status: {conditions: [*met, *target]}}}
- {request: *a, body: {status: {conditions: [*met, *failed, *complete, *target], startTime: &ten "2024-03-01T10:00:00Z", completionTime: *ten}}}
- {request: *a, body: {status: {startTime: *ten, active: 1, ready: 1, succeeded: 1, failed: 1}}, only: [status]}
- {request: *a, body: {status: {startTime: "2024-03-01T11:00:00Z", ready: 2, succeeded: 0, failed: 0}}}
- {request: *a, body: {status: {conditions: [*met], active: 0, ready: 0}}, only: []}
- {request: *a, body: {status: {conditions: null}}}
- {request: *a, body: {status: {conditions: [*met, *complete], completionTime: "2024-03-01T09:00:00Z"}}}
- {request: *a, body: {status: {conditions: [*met, *complete], completionTime: "2024-03-01T10:02:00Z"}}, only: []}
- {request: *a, body: {status: {completionTime: "2024-03-01T10:03:00Z"}}}
- {request: *a, body: {status: {conditions: [*met], completionTime: null}}}
- {request: &c PATCH /apis/batch/v1/namespaces/j/jobs/c/status, body: {status: {completedIndexes: "0-2", failedIndexes: "2,4"}}}
- {request: *c, body: {status: {completedIndexes: "0,9", failedIndexes: a}}}
- {request: *c, body: {status: {conditions: [*complete], startTime: *ten, completionTime: *ten}}}
- {request: *c, body: {status: {conditions: [*target]}}, only: []}
- {request: *c, body: {status: {conditions: null}}}
- {request: GET /apis/batch/v1/namespaces/j/jobs, accept: Table, only: [rows.*.cells]}
- {request: "GET /apis/batch/v1/jobs?fieldSelector=status.successful=1", only: [items.*.metadata.name]}
- {request: "GET /apis/batch/v1/jobs?fieldSelector=status.failed=1"}
- {request: DELETE /apis/batch/v1/namespaces/j/jobs/a, only: [kind, metadata.finalizers]}

- {request: &cron "POST /apis/batch/v1/namespaces/j/cronjobs?dryRun=All", body: &nightly {metadata: {name: a}, spec: {schedule: "@every 1h30m", jobTemplate: {spec: {template: {spec: *pod}}}}}, only: [spec]}
- {request: *cron, body: *nightly, set: {spec.schedule: "@every day", spec.timeZone: local}}
- {request: *cron, body: *nightly, set: {spec.schedule: "@fortnightly", spec.timeZone: europe/berlin}}
- {request: *cron, body: *nightly, set: {spec.schedule: "CRON_TZ=UTC 0 0 * * *", spec.timeZone: ""}}
- {request: *cron, body: *nightly, set: {spec.schedule: "TZ=Mars 0 0 * * *", spec.timeZone: ../a}}
- {request: *cron, body: *nightly, set: {spec.schedule: "0 0 0 * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "0 0 * * 7"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "0 5-1 * * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "*/0 * * * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "*/-1 * * * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "1-2-3 * * * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "1/2/3 * * * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "0 0 L * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "0 0 0 * * *"}}
- {request: *cron, body: *nightly, set: {spec.schedule: "1,,2 *-3 ? dec SAT", spec.timeZone: Etc/GMT+5}, only: []}
- {request: *cron, body: *nightly, set: {spec.jobTemplate.spec.manualSelector: true, metadata.name: a-name-that-leaves-no-room-for-the-suffix-of-each-job-1}}
