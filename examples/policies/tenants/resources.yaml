apiVersion: v1
kind: Namespace
metadata:
  name: harbour
  labels: {example.com/tenant: harbour}
  annotations: {example.com/owner: harbour@example.com}
---
apiVersion: v1
kind: Namespace
metadata:
  name: stray
  labels: {example.com/tenant: stray}
