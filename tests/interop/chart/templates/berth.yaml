apiVersion: harbour.wherry.test/v1
kind: Berth
metadata:
  name: {{ .Release.Name }}
spec:
  depth: {{ .Values.depth }}
