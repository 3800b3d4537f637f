# The plugins under a configuration.
openshiftConfig:
  apiVersion: kubecontrolplane.config.openshift.io/v1
  kind: KubeAPIServerConfig
  projectConfig: {defaultNodeSelector: pool=apps}
  admission:
    pluginConfig:
      autoscaling.openshift.io/ClusterResourceOverride:
        configuration: {apiVersion: autoscaling.openshift.io/v1, kind: ClusterResourceOverrideConfig, memoryRequestToLimitPercent: 33, limitCPUToMemoryPercent: 200, cpuRequestToLimitPercent: 25}
      autoscaling.openshift.io/RunOnceDuration:
        configuration: {apiVersion: autoscaling.openshift.io/v1, kind: RunOnceDurationConfig, activeDeadlineSecondsOverride: 60}
      scheduling.openshift.io/PodNodeConstraints:
        configuration: {apiVersion: scheduling.openshift.io/v1, kind: PodNodeConstraintsConfig, nodeSelectorLabelBlacklist: [gpu]}
      network.openshift.io/ExternalIPRanger:
        configuration: {apiVersion: network.openshift.io/v1, kind: ExternalIPRangerAdmissionConfig, externalIPNetworkCIDRs: [192.0.2.0/24, '!192.0.2.8/29']}
      image.openshift.io/ImagePolicy:
        configuration: {apiVersion: image.openshift.io/v1, kind: ImagePolicyConfig, executionRules: [{name: known, matchRegistries: [good.test]}, {name: denied, reject: true, skipOnResolutionFailure: true, matchImageAnnotations: [{key: images.openshift.io/deny-execution, value: 'true'}]}]}
steps:

# ClusterResourceOverride
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a, resources: {limits: {memory: 1Gi}}}]}}
  expect: {body.spec.containers.0.resources: {limits: {cpu: '2', memory: 1Gi}, requests: {cpu: 500m, memory: 337Mi}}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}]}}
  expect: {body.spec.containers.0.resources: {}}
- request: POST /api/v1/namespaces/shop/limitranges
  body: {metadata: {name: a}, spec: {limits: [{type: Container, min: {cpu: 600m}}]}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a, resources: {limits: {memory: 1Gi}}}]}}
  expect: {body.spec.containers.0.resources.requests.cpu: 600m}
- request: DELETE /api/v1/namespaces/shop/limitranges/a
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {annotations: {autoscaling.openshift.io/cluster-resource-override-enabled: 'false'}}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a, resources: {limits: {memory: 1Gi}}}]}}
  expect: {body.spec.containers.0.resources.requests: {memory: 1Gi}}

# RunOnceDuration
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}]}}
  expect: {body.spec.activeDeadlineSeconds: null}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], restartPolicy: Never}}
  expect: {body.spec.activeDeadlineSeconds: 60}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], restartPolicy: OnFailure, activeDeadlineSeconds: 5}}
  expect: {body.spec.activeDeadlineSeconds: 5}
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {annotations: {openshift.io/active-deadline-seconds-override: '90'}}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], restartPolicy: Never}}
  expect: {body.spec.activeDeadlineSeconds: 90}
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {annotations: {openshift.io/active-deadline-seconds-override: soon}}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], restartPolicy: Never}}
  code: 403
  says: cannot parse the ActiveDeadlineSeconds limit (soon) for project shop

# PodNodeConstraints, and the default selector
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], nodeSelector: {disk: ssd}}}
  expect: {body.spec.nodeSelector: {disk: ssd, pool: apps}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], nodeName: node-1}}
  code: 403
  says: node selection by nodeName is prohibited by policy for your role
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], nodeName: node-1, nodeSelector: {gpu: 'yes'}}}
  code: 403
  says: by nodeName and label(s) [gpu] is
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: good.test/a}], nodeName: node-1}}

# ExternalIPRanger
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}}
- request: POST /api/v1/namespaces/shop/services?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {ports: [{port: 80}], externalIPs: [192.0.2.9]}}
  code: 403
  says: externalIP is not allowed

# ImagePolicy
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: bad.test/a}]}}
  code: 422
  says: 'spec.containers[0].image: Forbidden: this image is prohibited by policy'
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreams
  as: alice
  body: {metadata: {name: app}, spec: {lookupPolicy: {local: true}}}
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreammappings
  as: alice
  body: {metadata: {name: app}, tag: v1, image: {metadata: {name: 'sha256:1111111111111111111111111111111111111111111111111111111111111111', annotations: {images.openshift.io/deny-execution: 'true'}}, dockerImageReference: 'registry.test/app@sha256:1111111111111111111111111111111111111111111111111111111111111111'}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'good.test/a@sha256:1111111111111111111111111111111111111111111111111111111111111111'}]}}
  code: 422
  says: prohibited by policy
- request: PATCH /api/v1/namespaces/shop
  body: {metadata: {annotations: {alpha.image.policy.openshift.io/ignore-rules: denied}}}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: 'good.test/a@sha256:1111111111111111111111111111111111111111111111111111111111111111'}]}}
