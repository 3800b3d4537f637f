# Completions, failures, suspension, deadlines, and the time to live.
compare: [jobs]
steps:
- request: POST jobs
  body: &job
    metadata: {name: work}
    spec: {completions: 3, parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: main, image: "work:1"}]}}}
- {pod: job-name=work, exit: 0}
- {pod: job-name=work, exit: 1}
- {request: PATCH jobs/work, body: {spec: {suspend: true}}, linger: true}
- {request: PATCH jobs/work, body: {spec: {suspend: false, parallelism: 1}}}
- {pod: job-name=work, exit: 0}
- {pod: job-name=work, exit: 0}
- {request: PATCH jobs/work, body: {spec: {ttlSecondsAfterFinished: 0}}}
- {request: POST jobs, body: *job, set: {metadata.name: failing, spec.parallelism: 1, spec.backoffLimit: 2, spec.template.spec.containers.0.image: "work:exit-1"}}
- {request: POST jobs, body: *job, set: {metadata.name: late}}
- {request: PATCH jobs/late, body: {spec: {activeDeadlineSeconds: 1}}, linger: true}
- {}
- {request: POST jobs, body: *job, set: {metadata.name: queue, spec.completions: null}}
- {pod: job-name=queue, exit: 0}
- {pod: job-name=queue, exit: 1}
- {request: POST jobs, body: *job, set: {metadata.name: foreign, spec.managedBy: example.com/other}}
- {request: POST jobs, body: *job, set: {metadata.name: slow, spec.parallelism: 1}}
- {pod: job-name=slow, exit: 1, lately: true}
