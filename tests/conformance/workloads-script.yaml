# For the annotation wherry.io/script of the namespace kube-system: what the containers of workloads-scripted.txt would do.
- {image: "*:nonexistent", pullError: true}
- {image: "*:non-existent", pullError: true}
- {image: "*:404", pullError: true}
- {image: "*/pause:*", exitAfter: never}
- {command: "sleep *", exitAfter: never}
- {command: "/bin/sh -c exit 1", exitCode: 1}
- {command: "*JOB_COMPLETION_INDEX} % 2*", selector: "batch.kubernetes.io/job-completion-index in (1,3,5)", exitCode: 1}
- {command: "*-r /data/foo ]]*", times: 1, exitCode: 1}
