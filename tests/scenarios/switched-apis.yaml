# APIs that are switched off, and plain limits in place of fairness.
flags: ["--runtime-config=batch/v1/cronjobs=false,policy/v1=false", --enable-priority-and-fairness=false]
steps:
- {request: GET /apis/batch/v1, only: [resources.*.name]}
- {request: GET /apis/policy/v1, only: []}
- {request: GET /apis, only: [groups.*.name]}
- {request: GET /apis/batch/v1/cronjobs, only: []}
- {request: GET /version, as: alice, only: [], answerHeaders: [x-kubernetes-pf-flowschema-uid]}
- {request: "GET /livez?verbose"}
