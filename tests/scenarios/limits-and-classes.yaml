# LimitRanger, the default classes, the growth of claims and the default tolerations.
flags: [--disable-admission-plugins=ServiceAccount, --default-not-ready-toleration-seconds=7, --default-unreachable-toleration-seconds=9]
steps:
- request: POST /api/v1/namespaces
  body: {metadata: {name: defaults}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: least}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: most}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: ratio}}
  only: [message]
- request: POST /api/v1/namespaces
  body: {metadata: {name: whole}}
  only: [message]
- request: POST /api/v1/namespaces/defaults/limitranges
  body: {metadata: {name: range}, spec: {limits: [{type: Container, default: {cpu: '1', memory: 1Gi}, defaultRequest: {cpu: 100m}}]}}
  only: [message]
- request: POST /api/v1/namespaces/defaults/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], initContainers: [{name: i, image: a, resources: {requests: {cpu: 200m}}}]}}
  only: [message, metadata.annotations, spec.containers.*.resources, spec.initContainers.*.resources, status.qosClass]
- request: POST /api/v1/namespaces/defaults/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 2, memory: 1Mi}}}]}}
  only: [message, metadata.annotations, spec.containers.*.resources, spec.initContainers.*.resources, status.qosClass]
- request: POST /api/v1/namespaces/defaults/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 2}}}]}}
  only: [message, metadata.annotations, spec.containers.*.resources, spec.initContainers.*.resources, status.qosClass]
- request: POST /api/v1/namespaces/least/limitranges
  body: {metadata: {name: range}, spec: {limits: [{type: Container, min: {cpu: 100m}}, {type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 2Gi}}]}}
  only: [message]
- request: POST /api/v1/namespaces/least/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message, metadata.annotations, spec.containers.*.resources, spec.initContainers.*.resources, status.qosClass]
- request: POST /api/v1/namespaces/least/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 50m}}}], initContainers: [{name: i, image: a, resources: {requests: {cpu: 10m}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/least/persistentvolumeclaims?dryRun=All
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
  only: [message]
- request: POST /api/v1/namespaces/least/persistentvolumeclaims?dryRun=All
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}
  only: [message]
- request: POST /api/v1/namespaces/least/persistentvolumeclaims?dryRun=All
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
  only: [message]
- request: POST /api/v1/namespaces/most/limitranges
  body: {metadata: {name: range}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}
  only: [message]
- request: POST /api/v1/namespaces/most/pods
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message, metadata.annotations, spec.containers.*.resources, spec.initContainers.*.resources, status.qosClass]
- request: POST /api/v1/namespaces/most/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {limits: {memory: 2Gi}}}]}}
  only: [message]
- request: PATCH /api/v1/namespaces/most/pods/a/resize
  body: {spec: {containers: [{name: a, resources: {requests: {memory: 3Gi}, limits: {memory: 3Gi}}}]}}
  only: [message]
  type: strategic
- request: POST /api/v1/namespaces/ratio/limitranges
  body: {metadata: {name: range}, spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: '2'}}]}}
  only: [message]
- request: POST /api/v1/namespaces/ratio/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/ratio/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 1}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/ratio/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 300m}, limits: {cpu: 1}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/ratio/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 500m}, limits: {cpu: 1}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/whole/limitranges
  body: {metadata: {name: range}, spec: {limits: [{type: Pod, min: {cpu: 500m}, max: {memory: 1Gi}}]}}
  only: [message]
- request: POST /api/v1/namespaces/whole/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/whole/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}, {name: b, image: a, resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/whole/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: '1'}, limits: {memory: 1Gi}}}, {name: b, image: a}]}}
  only: [message]
- request: POST /api/v1/namespaces/whole/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: '1'}, limits: {memory: 600Mi}}}], initContainers: [{name: i, image: a, restartPolicy: Always, resources: {limits: {memory: 600Mi}}}]}}
  only: [message]
- request: POST /api/v1/namespaces/whole/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], resources: {requests: {cpu: 1}, limits: {memory: 2Gi}}}}
  only: [message]
- request: POST /api/v1/namespaces/default/persistentvolumeclaims
  body: {metadata: {name: none}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  only: [message, spec.storageClassName]
- request: POST /apis/storage.k8s.io/v1/storageclasses
  body: {metadata: {name: fixed, annotations: {storageclass.kubernetes.io/is-default-class: 'false'}}, provisioner: a.test/b}
  only: [message]
- request: POST /apis/storage.k8s.io/v1/storageclasses
  body: {metadata: {name: growing, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, provisioner: a.test/b, allowVolumeExpansion: true}
  only: [message]
- request: POST /api/v1/namespaces/default/persistentvolumeclaims?dryRun=All
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  only: [message, spec.storageClassName]
  until: {body.spec.storageClassName: growing}
- request: POST /api/v1/namespaces/default/persistentvolumeclaims
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  only: [message, spec.storageClassName]
- request: POST /api/v1/namespaces/default/persistentvolumeclaims
  body: {metadata: {name: b}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: fixed}}
  only: [message, spec.storageClassName]
- request: POST /api/v1/namespaces/default/persistentvolumeclaims?dryRun=All
  body: {metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: ''}}
  only: [message, spec.storageClassName]
- request: POST /api/v1/namespaces/default/persistentvolumeclaims?dryRun=All
  body: {metadata: {name: c, annotations: {volume.beta.kubernetes.io/storage-class: x}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  only: [message, spec.storageClassName]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/a/status
  body: {status: {phase: Bound}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/a
  body: {spec: {resources: {requests: {storage: 2Gi}}}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/b/status
  body: {status: {phase: Bound}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/b
  body: {spec: {resources: {requests: {storage: 2Gi}}}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/none/status
  body: {status: {phase: Bound}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/none
  body: {spec: {resources: {requests: {storage: 2Gi}}}}
  only: [message]
- request: POST /apis/networking.k8s.io/v1/namespaces/default/ingresses?dryRun=All
  body: {metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  only: [message, spec.ingressClassName]
- request: POST /apis/networking.k8s.io/v1/ingressclasses
  body: {metadata: {name: main, annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}, spec: {controller: a.test/b}}
  only: [message]
- request: POST /apis/networking.k8s.io/v1/namespaces/default/ingresses?dryRun=All
  body: {metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  only: [message, spec.ingressClassName]
  until: {body.spec.ingressClassName: main}
- request: POST /apis/networking.k8s.io/v1/namespaces/default/ingresses?dryRun=All
  body: {metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}, ingressClassName: other}}
  only: [message, spec.ingressClassName]
- request: POST /apis/networking.k8s.io/v1/namespaces/default/ingresses?dryRun=All
  body: {metadata: {name: a, annotations: {kubernetes.io/ingress.class: x}}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
  only: [message, spec.ingressClassName]
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}
  only: [spec.tolerations]
