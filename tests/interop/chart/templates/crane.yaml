{{- if .Values.crane }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crane
spec:
  selector:
    matchLabels: {app: crane}
  template:
    metadata:
      labels: {app: crane}
    spec:
      containers:
      - {name: crane, image: "crane:1"}
---
apiVersion: v1
kind: Service
metadata:
  name: crane
spec:
  selector: {app: crane}
  ports:
  - port: 80
{{- end }}
