apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - {name: web, image: example.com/web:1.0, resources: {requests: {memory: 64Mi}}}
  - {name: cache, image: example.com/cache:1.0, resources: {requests: {memory: 1Gi}}}
