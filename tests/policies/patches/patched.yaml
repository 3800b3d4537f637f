apiVersion: v1
kind: Pod
metadata:
  annotations: {braces: '{{ kept }}', shell: $(HOME)}
  finalizers: [example.com/b]
  labels: {app: other, container-0: only, team: lab-team}
  name: bare
  namespace: lab
spec:
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone}
  containers:
  - {image: 'example.com/only@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef', name: only, stdin: true}
  tolerations:
  - {key: b, operator: Exists}
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {braces: '{{ kept }}', list: '["a","b"]', note: '{{ left alone }}', shell: $(HOME), size: 2Gi, ttl: 90m, version: 1.10.0}
  finalizers: [example.com/b, example.com/a]
  labels: {app: web, container-0: web, container-1: proxy, example.com/tier: gold, team: shop-team}
  name: full
  namespace: shop
spec:
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone}
  containers:
  - args: [-v, -x]
    env:
    - {name: B, value: '3'}
    - {name: C, value: '4'}
    image: example.com/shop/web:1.0
    name: web
    ports:
    - {containerPort: 90, protocol: UDP}
    - {containerPort: 80}
    - {containerPort: 8443, name: tls, protocol: TCP}
    resources:
      limits: {memory: 512Mi}
  - {image: 'proxy:latest', imagePullPolicy: IfNotPresent, name: proxy, stdin: true}
  hostNetwork: false
  imagePullSecrets:
  - {name: hub}
  tolerations:
  - {key: b, operator: Exists}
