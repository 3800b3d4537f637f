apiVersion: v1
kind: Pod
metadata: {name: careful}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
  - name: web
    image: example.com/web:1.0
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: careless}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
      annotations: {container.apparmor.security.beta.kubernetes.io/agent: unconfined}
    spec:
      hostNetwork: true
      securityContext:
        runAsUser: 0
        sysctls: [{name: kernel.msgmax, value: "1"}]
        windowsOptions: {hostProcess: true}
      volumes: [{name: root, hostPath: {path: /}}]
      containers:
      - name: agent
        image: example.com/agent:1.0
        ports: [{containerPort: 80, hostPort: 80}]
        securityContext:
          privileged: true
          procMount: Unmasked
          capabilities: {add: [SYS_ADMIN]}
          seLinuxOptions: {user: root}
          seccompProfile: {type: Unconfined}
