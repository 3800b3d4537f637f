apiVersion: v1
kind: ResourceQuota
metadata: {name: tenant, namespace: harbour}
spec:
  hard: {pods: "50", requests.memory: 32Gi}
