apiVersion: v1
kind: Pod
metadata:
  name: full
  namespace: shop
  labels: {app: web, example.com/tier: gold}
  annotations: {ttl: 90m, size: 2Gi, version: 1.10.0, list: '["a","b"]', note: "{{ left alone }}"}
  finalizers: [example.com/a]
spec:
  priority: 5
  hostNetwork: false
  tolerations: [{key: a, operator: Exists}]
  containers:
  - name: web
    image: example.com/shop/web:1.0
    args: [-v, -x]
    env: [{name: A, value: "1"}, {name: B, value: "2"}]
    ports: [{containerPort: 80}, {containerPort: 8443, protocol: TCP}]
    resources: {limits: {memory: 512Mi}}
  - name: proxy
    image: proxy:latest
    imagePullPolicy: Never
---
apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: lab}
spec:
  containers:
  - {name: only, image: example.com/only@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: shop}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {app: batch}}
        spec:
          containers: [{name: job, image: "job:latest", imagePullPolicy: Always}]
