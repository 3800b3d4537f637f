# Pod Security: levels, versions, modes and exemptions.
flags: [--disable-admission-plugins=ServiceAccount, '--admission-control-config-file=${files}/admission.yaml']
files:
  admission.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins: [{name: PodSecurity, path: pod-security.yaml}]
  pod-security.yaml:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: baseline, warn: restricted, warn-version: v1.24}
    exemptions: {usernames: [alice], namespaces: [excused], runtimeClasses: [sandbox]}
steps:
- request: POST /api/v1/namespaces
  body: {metadata: {name: base, labels: {pod-security.kubernetes.io/enforce: baseline}}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: old, labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.18}}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: mid, labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.28, pod-security.kubernetes.io/warn: restricted, pod-security.kubernetes.io/warn-version: v1.22}}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: open, labels: {pod-security.kubernetes.io/enforce: privileged, pod-security.kubernetes.io/warn: privileged}}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: plain}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: excused, labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn-version: v1.30}}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: bad, labels: {pod-security.kubernetes.io/enforce: loose, pod-security.kubernetes.io/warn-version: '1.2', pod-security.kubernetes.io/audit-version: v1.02}}}
  only: [message]
- request: POST /api/v1/namespaces/base/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/old/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/mid/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/plain/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/excused/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: z, image: a, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443, hostPort: 443}], livenessProbe: {httpGet: {port: 80, host: b.test}}, securityContext: {capabilities: {add: [NET_RAW], drop: [ALL]}, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: container_engine_t}, runAsNonRoot: false}}, {name: b, image: a, lifecycle: {preStop: {httpGet: {port: 1, host: a.test}}}, securityContext: {seLinuxOptions: {type: spc_t, user: u}}}], hostNetwork: false, hostPID: true, hostIPC: false, initContainers: [{name: i, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, runAsUser: 0, seLinuxOptions: {role: r}}}], volumes: [{name: h, hostPath: {path: /}}, {name: n, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}], securityContext: {runAsUser: 0, runAsNonRoot: false, seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}, seLinuxOptions: {type: x_t}, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}, {name: kernel.msgmax, value: '1'}, {name: net.ipv4.tcp_fin_timeout, value: '1'}, {name: net.ipv4.ip_local_reserved_ports, value: '1'}]}}}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.seccomp.security.alpha.kubernetes.io/a: unconfined, container.apparmor.security.beta.kubernetes.io/a: unconfined}}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], os: {name: windows}}}
  only: [message]
- request: POST /api/v1/namespaces/old/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/old/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}
  only: [message]
- request: POST /api/v1/namespaces/old/pods?dryRun=All
  body: {metadata: {name: a, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.seccomp.security.alpha.kubernetes.io/a: unconfined, container.apparmor.security.beta.kubernetes.io/a: unconfined}}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/old/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], os: {name: windows}}}
  only: [message]
- request: POST /api/v1/namespaces/mid/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/mid/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}
  only: [message]
- request: POST /api/v1/namespaces/mid/pods?dryRun=All
  body: {metadata: {name: a, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.seccomp.security.alpha.kubernetes.io/a: unconfined, container.apparmor.security.beta.kubernetes.io/a: unconfined}}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/mid/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], os: {name: windows}}}
  only: [message]
- request: POST /api/v1/namespaces/plain/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/plain/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}
  only: [message]
- request: POST /api/v1/namespaces/plain/pods?dryRun=All
  body: {metadata: {name: a, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.seccomp.security.alpha.kubernetes.io/a: unconfined, container.apparmor.security.beta.kubernetes.io/a: unconfined}}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/plain/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], os: {name: windows}}}
  only: [message]
- request: POST /api/v1/namespaces/base/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {windowsOptions: {hostProcess: true}}}], hostNetwork: true, hostIPC: true, securityContext: {windowsOptions: {hostProcess: true}}}}
  only: [message]
- request: POST /api/v1/namespaces/base/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {procMount: Unmasked}}], hostUsers: false}}
  only: [message]
- request: POST /apis/node.k8s.io/v1/runtimeclasses
  body: {metadata: {name: sandbox}, handler: a}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], runtimeClassName: sandbox}}
  only: [message]
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: a}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: alice}]}
  only: [message]
- request: POST /api/v1/namespaces/strict/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
  as: alice
- request: POST /apis/apps/v1/namespaces/strict/deployments?dryRun=All
  body: {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}
  only: [message]
- request: POST /apis/apps/v1/namespaces/strict/deployments?dryRun=All
  body: {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}}}
  only: [message]
- request: POST /apis/batch/v1/namespaces/base/cronjobs?dryRun=All
  body: {metadata: {name: a}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: a}], restartPolicy: Never, hostPID: true}}}}}}
  only: [message]
- request: POST /api/v1/namespaces/base/podtemplates?dryRun=All
  body: {metadata: {name: a}, template: {spec: {containers: [{name: a, image: a}], hostPID: true}}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods
  body: {metadata: {name: c}, spec: {containers: [{name: a, image: a}], hostPID: true}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], hostPID: true}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods
  body: {metadata: {name: b}, spec: {containers: [{name: a, image: a}], hostPID: true}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods
  body: {metadata: {name: d}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods
  body: {metadata: {name: e}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/open/pods
  body: {metadata: {name: f}, spec: {containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}], securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open
  body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open
  body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open
  body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.21}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open
  body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open
  body: {metadata: {labels: {pod-security.kubernetes.io/audit: x}}}
  only: [message]
- request: PATCH /api/v1/namespaces/excused
  body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.25}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open/pods/a
  body: {metadata: {labels: {a: b}}}
  only: [message]
- request: PATCH /api/v1/namespaces/open/pods/a
  body: {spec: {containers: [{name: a, image: b}]}}
  only: [message]
  type: strategic
- request: PATCH /api/v1/namespaces/open/pods/f/ephemeralcontainers
  body: {spec: {ephemeralContainers: [{name: e, image: a, securityContext: {privileged: true}}]}}
  only: [message]
