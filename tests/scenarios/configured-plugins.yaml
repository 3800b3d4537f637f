# More plugins that are off by default, two of them with a configuration.
flags:
- --enable-admission-plugins=PodNodeSelector,PodTolerationRestriction,NamespaceAutoProvision,NamespaceExists,LimitPodHardAntiAffinityTopology,ExtendedResourceToleration,DenyServiceExternalIPs,AlwaysAdmit
- --disable-admission-plugins=ServiceAccount,DefaultTolerationSeconds
- --admission-control-config-file=${files}/admission.yaml
files:
  admission.yaml:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins:
    - {name: PodNodeSelector, path: selectors.yaml}
    - name: PodTolerationRestriction
      configuration:
        apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1
        kind: Configuration
        default: [{key: zone, operator: Exists}]
        whitelist: [{key: zone, operator: Exists}, {key: a.test/gpu, operator: Exists}]
  selectors.yaml:
    podNodeSelectorPluginConfig: {clusterDefaultNodeSelector: zone=a, fenced: 'zone=a,disk=ssd'}
steps:
- request: POST /api/v1/namespaces/unheard/configmaps
  body: {metadata: {name: a}}
  only: [message]
- request: GET /api/v1/namespaces/unheard
  only: [status]
- request: POST /api/v1/namespaces
  body: {metadata: {name: fenced}}
  only: [message]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message, spec.nodeSelector, spec.tolerations]
- request: POST /api/v1/namespaces/fenced/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], nodeSelector: {disk: ssd}}}
  only: [message, spec.nodeSelector, spec.tolerations]
- request: POST /api/v1/namespaces/fenced/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], nodeSelector: {disk: hdd}}}
  only: [message]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], tolerations: [{key: other, operator: Exists}]}}
  only: [message]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {limits: {a.test/gpu: 1}}}]}}
  only: [message, spec.nodeSelector, spec.tolerations]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}}}
  only: [message]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}}}
  only: [message]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}
  only: [message]
- request: POST /api/v1/namespaces/default/services
  body: {metadata: {name: a}, spec: {ports: [{port: 80}]}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/services/a
  body: {spec: {externalIPs: [192.0.2.1]}}
  only: [message]
