{{- range list "pre-install" "post-upgrade" "post-rollback" "post-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  labels: {role: hook}
  annotations: {helm.sh/hook: {{ . }}}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: dredge
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: dredge, image: "dredge:1"}
