# Rules of the pod spec that take more than one mistake to reach.
masks: ['kube-api-access-\w{5}']
steps:
- {request: POST /api/v1/namespaces, body: {metadata: {name: r}}, only: []}
- {request: POST /api/v1/namespaces/r/serviceaccounts, body: {metadata: {name: default}, automountServiceAccountToken: false}, only: []}
- request: &try "POST /api/v1/namespaces/r/pods?dryRun=All"
  body: &pod {metadata: {name: a, labels: {app: web}}, spec: {containers: [{name: app, image: a}]}}
  set: {spec.hostUsers: false, spec.hostNetwork: true, spec.hostPID: true, spec.hostIPC: true, spec.shareProcessNamespace: true, spec.securityContext: {sysctls: [{name: net.core.somaxconn}, {name: kernel.msgmax}, {name: kernel/shm_next_id}, {name: fs.mqueue.msg_max}, {name: kernel.sem}]}}
- request: *try
  body: *pod
  set: {spec.hostUsers: false, spec.volumes: [{name: a, persistentVolumeClaim: {claimName: a}}], spec.containers: [{name: app, image: a, volumeDevices: [{name: a, devicePath: /a}]}]}
- request: *try
  body: *pod
  set:
    spec.os: {name: windows}
    spec.hostUsers: true
    spec.hostPID: true
    spec.hostIPC: true
    spec.shareProcessNamespace: false
    spec.resources: {}
    spec.securityContext: {appArmorProfile: {type: Unconfined}, seLinuxOptions: {}, seccompProfile: {type: Unconfined}, fsGroup: 1, fsGroupChangePolicy: Always, sysctls: [{name: a}], runAsUser: 1, runAsGroup: 1, supplementalGroups: [1], supplementalGroupsPolicy: Merge, seLinuxChangePolicy: Recursive}
    spec.containers: [{name: app, image: a, securityContext: {appArmorProfile: {type: Unconfined}, seLinuxOptions: {}, seccompProfile: {type: Unconfined}, capabilities: {}, readOnlyRootFilesystem: true, privileged: false, allowPrivilegeEscalation: true, procMount: Default, runAsUser: 1, runAsGroup: 1}}]
- {request: *try, body: *pod, set: {spec.os: {name: linux}, spec.securityContext: {seLinuxChangePolicy: MountOption, windowsOptions: {runAsUserName: '.a_*\. ', gmsaCredentialSpec: ""}}}}
- {request: *try, body: *pod, set: {spec.securityContext: {windowsOptions: {runAsUserName: 'a\b@c', hostProcess: true}}, spec.initContainers: [{name: b, image: a, securityContext: {windowsOptions: {hostProcess: false}}}]}}
- request: *try
  body: *pod
  set:
    metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/../a, container.seccomp.security.alpha.kubernetes.io/app: other, container.apparmor.security.beta.kubernetes.io/app: localhost/a, container.apparmor.security.beta.kubernetes.io/none: other, scheduler.alpha.kubernetes.io/tolerations: '[{"operator":"Equal"}]'}
    spec.securityContext: {seccompProfile: {type: Localhost, localhostProfile: b}}
    spec.containers: [{name: app, image: a, securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Localhost, localhostProfile: b}}}]
- {request: *try, body: *pod, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}, spec.securityContext: {appArmorProfile: {type: Unconfined}}}, only: [metadata.annotations, spec.containers]}
- {request: *try, body: *pod, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/app: "localhost/ a"}, spec.securityContext: {appArmorProfile: {type: Unconfined}}}}
- {request: *try, body: *pod, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/app: "", pod.beta.kubernetes.io/init-containers: "[]"}}, only: [metadata.annotations, spec.containers]}
- request: *try
  body: *pod
  set:
    spec.volumes:
    - {name: image, image: {reference: a}}
    - {name: two, secret: {secretName: a}, downwardAPI: {}, cephfs: {}}
    - {name: own, ephemeral: {volumeClaimTemplate: {metadata: {name: a, uid: a, finalizers: [a]}, spec: {accessModes: [ReadWriteOnce, ReadWriteOncePod], resources: {requests: {storage: "1"}}}}}}
    - {name: taken, persistentVolumeClaim: {claimName: a-own}}
    - {name: both, projected: {sources: [{secret: {name: a, items: [{key: a, path: a}]}, configMap: {name: b, items: [{key: a, path: a}]}}, {downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}]}}
    - {name: flex, flexVolume: {driver: a, options: {a.k8s.io/b: c}}}
    - {name: flocker, flocker: {datasetName: a/b, datasetUUID: b}}
    - {name: a-name-that-is-too-long-beside-its-portal, iscsi: {targetPortal: "a-long-portal.example.com:3260", iqn: naa.1, lun: 0, initiatorName: iqn.a}}
    - {name: disk, azureDisk: {diskName: a, diskURI: a, kind: Managed}}
- {request: *try, body: *pod, set: {spec.volumes: [{name: a, projected: {sources: [{}, {podCertificate: {signerName: a}}]}}, {name: b, projected: {}}, {name: c, secret: {secretName: a, items: [{key: a, path: a/}, {key: a, path: a}, {key: b, path: a/b}]}}, {name: d, downwardAPI: {items: [{path: a/b, fieldRef: &name {fieldPath: metadata.name}}, {path: a, fieldRef: *name}]}}]}, only: [spec.volumes]}
- {request: *try, body: *pod, set: {spec.containers: [{name: app, image: a, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: a}}}, {name: B, valueFrom: {fieldRef: {fieldPath: "metadata.name['a']"}}}, {name: C, valueFrom: {fieldRef: {fieldPath: status.phase}}}, {name: D, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}, {name: E, valueFrom: {fieldRef: {fieldPath: spec.host}}}, {name: F, valueFrom: {resourceFieldRef: {resource: limits.ephemeral-storage, divisor: "3"}}}]}]}}
- {request: *try, body: *pod, set: {spec.containers: [{name: app, image: a, resources: {limits: {hugepages-2Mi: 3Mi, example.com/gpu: 500m, pods: "1"}, requests: {example.com/gpu: "1"}, claims: [{name: a}, {name: a, request: b}]}}]}}
- {request: *try, body: *pod, set: {spec.resources: {requests: {memory: 1Gi}, claims: [{name: a}]}, spec.containers: [{name: app, image: a, resources: {limits: {memory: 2Gi, hugepages-2Mi: 2Mi}}}]}}
- request: *try
  body: *pod
  set:
    spec.resources: {requests: {memory: 4Gi}}
    spec.initContainers: [{name: b, image: a, restartPolicy: Always, resources: {requests: {cpu: "1"}}}, {name: c, image: a, resources: {requests: {cpu: "3"}}}]
    spec.containers: [{name: app, image: a, resources: {limits: {cpu: "1", hugepages-2Mi: 2Mi}}}]
  only: [spec.resources, status.qosClass]
- {request: *try, body: *pod, set: {spec.resources: {}, spec.containers: [{name: app, image: a, resources: {limits: {cpu: "1", memory: 1Gi}}}]}, only: [spec.resources, status.qosClass]}
- {request: *try, body: *pod, set: {spec.resources: {limits: {cpu: "1", hugepages-2Mi: 2Mi}}, spec.containers: [{name: app, image: a, resources: {limits: {cpu: "1", hugepages-2Mi: 4Mi}}}]}}
- request: *try
  body: *pod
  set:
    spec.topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]}]
    spec.affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app], mismatchLabelKeys: [app]}]}}
- {request: *try, body: *pod, set: {spec.containers: [{name: app, image: a, livenessProbe: {exec: {command: [a]}, grpc: {port: 1}}, lifecycle: {preStop: {sleep: {seconds: 31}, httpGet: {port: 1}}}}]}}
- {request: *try, body: *pod, set: {spec.terminationGracePeriodSeconds: -5, spec.affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: In, values: ["a b"]}]}}]}}}, only: [spec.terminationGracePeriodSeconds]}
- {request: *try, body: *pod, set: {spec.volumes: [{name: a, image: {reference: a}}], spec.containers: [{name: app, image: a, restartPolicy: Always, volumeMounts: [{name: a, mountPath: /a}]}]}, only: [spec.volumes, spec.containers]}
- {request: *try, body: *pod, set: {spec.volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1500m}}}}}}]}, only: []}
