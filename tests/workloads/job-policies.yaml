# Indexes, and the policies for failure, success and replacement.
compare: [jobs]
steps:
- request: POST jobs
  body: &job
    metadata: {name: indexed}
    spec:
      completionMode: Indexed
      completions: 3
      parallelism: 2
      backoffLimitPerIndex: 1
      podFailurePolicy:
        rules:
        - {action: Ignore, onExitCodes: {operator: In, values: [7]}}
        - {action: FailIndex, onExitCodes: {operator: In, values: [8]}}
        - {action: FailJob, onExitCodes: {containerName: main, operator: NotIn, values: [1, 143]}}
      template: &template {spec: {restartPolicy: Never, containers: [{name: main, image: "work:1"}]}}
- {pod: batch.kubernetes.io/job-completion-index=0, exit: 1}
- {pod: batch.kubernetes.io/job-completion-index=0, exit: 7}
- {pod: batch.kubernetes.io/job-completion-index=0, exit: 1}
- {pod: batch.kubernetes.io/job-completion-index=1, exit: 0}
- {pod: batch.kubernetes.io/job-completion-index=2, exit: 8}
- {request: DELETE jobs/indexed, body: {propagationPolicy: Background}}
- {request: POST jobs, body: *job, set: {metadata.name: fatal}}
- {pod: batch.kubernetes.io/job-completion-index=1, exit: 9}
- {request: DELETE jobs/fatal, body: {propagationPolicy: Background}}
- request: POST jobs
  body: {metadata: {name: leader}, spec: {completionMode: Indexed, completions: 3, parallelism: 3, successPolicy: {rules: [{succeededIndexes: "0,2", succeededCount: 1}]}, template: *template}}
- {pod: batch.kubernetes.io/job-completion-index=1, exit: 0}
- {pod: batch.kubernetes.io/job-completion-index=2, exit: 0}
- {request: POST jobs, body: {metadata: {name: patient}, spec: {podReplacementPolicy: Failed, template: *template}}}
- {pod: job-name=patient, request: DELETE pods/$pod, linger: true}
- {}
- {request: DELETE jobs/patient, body: {propagationPolicy: Orphan}}
