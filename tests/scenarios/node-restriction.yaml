# NodeRestriction. RBAC lets the node write anything here, so that only the plugin refuses.
flags: [--enable-admission-plugins=NodeRestriction, --disable-admission-plugins=ServiceAccount]
steps:
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles
  body: {metadata: {name: wide}, rules: [{apiGroups: ['*'], resources: ['*'], verbs: [create, patch, update, delete]}, {apiGroups: [''], resources: [granted], verbs: [request-serviceaccounts-token-audience]}]}
  only: [message]
- request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  body: {metadata: {name: wide}, roleRef: {kind: ClusterRole, name: wide}, subjects: [{kind: Group, name: 'system:nodes'}]}
  only: [message]
- request: POST /api/v1/namespaces/default/serviceaccounts
  body: {metadata: {name: app}}
  only: [message]
- request: POST /api/v1/nodes
  body: {metadata: {name: node-2}, spec: {}}
  only: [message]
  as: node
- request: POST /api/v1/nodes
  body: {metadata: {name: node-1, labels: {node-role.kubernetes.io/master: '', node-restriction.kubernetes.io/a: b, a.k8s.io/b: c, kubernetes.io/os: linux, node.kubernetes.io/x: y, mine: a}}, spec: {}}
  only: [message]
  as: node
- request: POST /api/v1/nodes
  body: {metadata: {name: node-1}, spec: {configSource: {configMap: {name: a, namespace: a, kubeletConfigKey: a}}}}
  only: [message]
  as: node
- request: POST /api/v1/nodes
  body: {metadata: {name: node-1}, spec: {}}
  only: [message]
  as: node
  name: node
- request: PATCH /api/v1/nodes/node-1
  body: {metadata: {labels: {a: b, topology.kubernetes.io/zone: a}}}
  only: [message]
  as: node
- request: PATCH /api/v1/nodes/node-1
  body: {metadata: {labels: {kubernetes.io/role: b}}}
  only: [message]
  as: node
- request: PATCH /api/v1/nodes/node-1
  body: {spec: {taints: []}}
  only: [message]
  as: node
- request: PATCH /api/v1/nodes/node-1
  body: {metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a}]}}
  only: [message]
  as: node
- request: PATCH /api/v1/nodes/node-1
  body: {spec: {unschedulable: true}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: a}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-2}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: []}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}, {apiVersion: v1, kind: Node, name: b, uid: b, controller: false}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-2, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: false}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true, blockOwnerDeletion: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: other, controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, serviceAccountName: app}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, imagePullSecrets: [{name: a}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: a}}]}], nodeName: node-1}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, resourceClaims: [{name: a, resourceClaimName: a}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, volumes: [{name: v, secret: {secretName: a}}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, volumes: [{name: v, configMap: {name: a}}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, volumes: [{name: v, csi: {driver: a}}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: a}}]}}]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods?dryRun=All
  body: {metadata: {name: m, annotations: {kubernetes.io/config.mirror: x}, ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: '${node.metadata.uid}', controller: true}]}, spec: {containers: [{name: a, image: a}], nodeName: node-1, volumes: [{name: v, hostPath: {path: /}}]}}
  only: [message]
  as: node
- request: POST /apis/storage.k8s.io/v1/csidrivers
  body: {metadata: {name: vault}, spec: {tokenRequests: [{audience: vault}]}}
  only: [message]
- request: POST /api/v1/namespaces/default/pods
  body: {metadata: {name: here}, spec: {containers: [{name: a, image: a}], nodeName: node-1, serviceAccountName: app, volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: a, audience: mine}}]}}, {name: c, csi: {driver: vault}}]}}
  only: [message]
  name: here
- request: POST /api/v1/namespaces/default/pods
  body: {metadata: {name: there}, spec: {containers: [{name: a, image: a}], nodeName: node-2, serviceAccountName: app}}
  only: [message]
  name: there
- request: PATCH /api/v1/namespaces/default/pods/here
  body: {metadata: {labels: {a: b}}}
  only: [message]
  as: node
- request: PATCH /api/v1/namespaces/default/pods/here/status
  body: {metadata: {labels: {a: b}}}
  only: [message]
  as: node
- request: PATCH /api/v1/namespaces/default/pods/here/status
  body: {status: {phase: Running}}
  only: [message]
  as: node
- request: PATCH /api/v1/namespaces/default/pods/there/status
  body: {status: {phase: Running}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods/here/binding
  body: {metadata: {name: here}, target: {name: x}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods/there/eviction
  body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: there}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/pods/absent/eviction
  body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: absent}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: ''}}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: x}}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: there, uid: '${there.metadata.uid}'}}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: '${here.metadata.uid}'}}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: '${here.metadata.uid}'}, audiences: [mine]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: '${here.metadata.uid}'}, audiences: [vault]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: '${here.metadata.uid}'}, audiences: [granted]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: '${here.metadata.uid}'}, audiences: [other]}}
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/serviceaccounts/app/token
  body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: here, uid: '${here.metadata.uid}'}, audiences: [mine, vault]}}
  only: [message]
  as: node
- request: DELETE /api/v1/namespaces/default/pods/there
  only: [message]
  as: node
- request: DELETE /api/v1/namespaces/default/pods/here
  only: [message]
  as: node
- request: POST /api/v1/namespaces/default/persistentvolumeclaims
  body: {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  only: [message]
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/a
  body: {metadata: {labels: {a: b}}}
  only: [message]
  as: node
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/a/status
  body: {status: {capacity: {storage: 2Gi}}}
  only: [message]
  as: node
- request: PATCH /api/v1/namespaces/default/persistentvolumeclaims/a/status
  body: {status: {phase: Lost}}
  only: []
  as: node
- request: POST /apis/coordination.k8s.io/v1/namespaces/default/leases
  body: {metadata: {name: node-1}}
  only: [message]
  as: node
- request: POST /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases
  body: {metadata: {name: node-2}}
  only: [message]
  as: node
- request: POST /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases
  body: {metadata: {name: node-1}}
  only: [message]
  as: node
- request: POST /apis/storage.k8s.io/v1/csinodes
  body: {metadata: {name: node-2}, spec: {drivers: []}}
  only: [message]
  as: node
- request: POST /apis/storage.k8s.io/v1/csinodes
  body: {metadata: {name: node-1}, spec: {drivers: []}}
  only: [message]
  as: node
- request: POST /apis/resource.k8s.io/v1/resourceslices
  body: {metadata: {name: a}, spec: {nodeName: node-2, driver: a.test, pool: {name: a, resourceSliceCount: 1}}}
  only: [message]
  as: node
- request: POST /apis/resource.k8s.io/v1/resourceslices
  body: {metadata: {name: a}, spec: {nodeName: node-1, driver: a.test, pool: {name: a, resourceSliceCount: 1}}}
  only: [message]
  as: node
- request: POST /apis/certificates.k8s.io/v1/certificatesigningrequests?dryRun=All
  body: {metadata: {name: a}, spec: {signerName: kubernetes.io/kube-apiserver-client-kubelet, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlId01JR1dBZ0VBTURReEZUQVRCZ05WQkFvTURITjVjM1JsYlRwdWIyUmxjekViTUJrR0ExVUVBd3dTYzNsegpkR1Z0T201dlpHVTZibTlrWlMweU1Ga3dFd1lIS29aSXpqMENBUVlJS29aSXpqMERBUWNEUWdBRWhsTHRHaUtyCjFiWkhmeTZma2piRlZoLzJCeTdsTXZHYmZFQ3NoOEY1bjg0V05VenBGRm9wc1JVd3hXdkRxMFl2b05jcEpjMXEKdmsxR3k4eFlWU0RUb2FBQU1Bb0dDQ3FHU000OUJBTUNBMGtBTUVZQ0lRQ2VMWVJqYjQ4VVdEWWNWWHZrQVA0SwpWTERLcy81bk5UK2FpdytwMFhPMHpRSWhBTDd4cWhGRGxkQ2lpQ3UyN3liVmdNd04vS1hhU0JBSms5TVdLSGhGCmZPUGIKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}}
  only: [message]
  as: node
- request: POST /apis/certificates.k8s.io/v1/certificatesigningrequests?dryRun=All
  body: {metadata: {name: a}, spec: {signerName: kubernetes.io/kube-apiserver-client-kubelet, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIdU1JR1dBZ0VBTURReEZUQVRCZ05WQkFvTURITjVjM1JsYlRwdWIyUmxjekViTUJrR0ExVUVBd3dTYzNsegpkR1Z0T201dlpHVTZibTlrWlMweE1Ga3dFd1lIS29aSXpqMENBUVlJS29aSXpqMERBUWNEUWdBRWVPTE8yUDNmCnlQRHBRbVBUcFo2UXBhQ1Vjc2NNV3ZtYngxUTFTeldtTy83cThiYk53VTNybHN3QWZXczRtLzd0Y3FhTkk5V3QKVzM1dWtPYXdVQkVkTnFBQU1Bb0dDQ3FHU000OUJBTUNBMGNBTUVRQ0lGdlpOSUdaSUxJRWhEa04xV2swNER0UApYUjJqMGJTYjVtTkY4Mm12b21JVEFpQWlOSFhrQWphQkNNeGpId2MzUVdNaWtpWk51eXE3YlVKMmlKc0J3NU45CnFnPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}}
  only: [message]
  as: node
