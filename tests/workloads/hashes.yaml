# The hashes of a template that has every sort of value.
compare: [replicasets, controllerrevisions]
steps:
- request: POST deployments
  body: &all
    metadata: {name: web}
    spec:
      replicas: 0
      selector: &selector {matchLabels: {app: web}}
      template: &template
        metadata: {labels: {app: web, b: ""}, annotations: {note: "<a & b> é\n\"q\""}, finalizers: [example.com/keep]}
        spec:
          nodeSelector: {node: none}
          hostNetwork: true
          terminationGracePeriodSeconds: 5
          automountServiceAccountToken: false
          serviceAccountName: default
          securityContext: {runAsUser: 0, supplementalGroups: [1, 2], seccompProfile: {type: RuntimeDefault}, sysctls: [{name: kernel.shm_rmid_forced, value: "0"}]}
          tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]
          affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: In, values: [web, db]}]}, namespaceSelector: {}}}]}}
          topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: *selector}]
          volumes:
          - {name: a, emptyDir: {sizeLimit: 1536Mi, medium: Memory}}
          - {name: b, configMap: {name: settings, optional: true, items: [{key: k, path: p, mode: 256}]}}
          - {name: c, projected: {sources: [{serviceAccountToken: {path: token}}, {downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}]}}]}}
          - {name: d, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Ti}}}}}}
          - {name: e, emptyDir: {sizeLimit: 3Ei}}
          - {name: f, emptyDir: {sizeLimit: "12e6"}}
          - {name: g, emptyDir: {sizeLimit: "1234567890123456789"}}
          - {name: h, emptyDir: {sizeLimit: 123457Gi}}
          initContainers: [{name: side, image: "side:1", restartPolicy: Always, resources: {limits: {cpu: "0", memory: 1G}}}]
          containers:
          - name: main
            image: "web:1"
            command: [sh, -c, "echo 'a b'"]
            ports: [{name: http, containerPort: 80}]
            env: [{name: A, value: b}, {name: B, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: C, valueFrom: {resourceFieldRef: {resource: limits.memory}}}]
            resources: {requests: {cpu: 0.25, memory: 64Mi, ephemeral-storage: "1000"}, limits: {cpu: "2", memory: 1Gi, ephemeral-storage: "1025"}}
            readinessProbe: {httpGet: {port: http, path: /ready}}
            livenessProbe: {tcpSocket: {port: 80}}
            lifecycle: {preStop: {sleep: {seconds: 1}}}
            securityContext: {capabilities: {drop: [ALL]}, allowPrivilegeEscalation: false}
            volumeMounts: [{name: a, mountPath: /a, readOnly: true}]
- {request: POST statefulsets, body: *all, set: {metadata.name: db}}
- {request: POST daemonsets, body: {metadata: {name: agent}, spec: {selector: *selector, template: *template}}}
