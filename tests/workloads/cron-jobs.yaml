# Runs are made due by moving the last one into the past.
compare: [cronjobs, jobs]
steps:
- request: POST cronjobs
  body:
    metadata: {name: report}
    spec:
      schedule: "0 0 1 1 *"
      timeZone: Asia/Tokyo
      concurrencyPolicy: Forbid
      successfulJobsHistoryLimit: 1
      jobTemplate:
        metadata: {labels: {app: report}, annotations: {team: shop}}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "report:1"}]}}}
- {request: PATCH cronjobs/report/status, body: &overdue {status: {lastScheduleTime: "2020-01-01T00:00:00Z"}}}
- {request: PATCH cronjobs/report, body: {spec: {schedule: "0 0 2 1 *", suspend: true}}}
- {request: PATCH cronjobs/report/status, body: *overdue}
- {request: PATCH cronjobs/report, body: {spec: {suspend: false}}}
- {request: PATCH cronjobs/report, body: {spec: {concurrencyPolicy: Replace}}}
- {pod: job-name, exit: 0}
- {request: PATCH cronjobs/report, body: {spec: {successfulJobsHistoryLimit: 0}}}
- {request: PATCH cronjobs/report/status, body: *overdue}
- {request: DELETE jobs, body: {propagationPolicy: Background}}
