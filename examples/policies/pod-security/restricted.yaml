# What the restricted Pod Security Standard adds to baseline.yaml.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-escalation
spec:
  rules:
  - name: no-escalation
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container must set allowPrivilegeEscalation to false.
      pattern:
        spec:
          containers: &containers
          - securityContext: {allowPrivilegeEscalation: false}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: non-root
spec:
  rules:
  - name: non-root
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: The pod, or each container, must set runAsNonRoot.
      anyPattern:
      - spec:
          securityContext: {runAsNonRoot: true}
          containers: &may-inherit
          - =(securityContext): {=(runAsNonRoot): true}
          =(initContainers): *may-inherit
          =(ephemeralContainers): *may-inherit
      - spec:
          containers: &set-themselves
          - securityContext: {runAsNonRoot: true}
          =(initContainers): *set-themselves
          =(ephemeralContainers): *set-themselves
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: non-root-user
spec:
  rules:
  - name: non-root-user
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container may not run as user 0.
      pattern:
        spec:
          =(securityContext): {=(runAsUser): ">0"}
          containers: &containers
          - =(securityContext): {=(runAsUser): ">0"}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: explicit-seccomp
spec:
  rules:
  - name: explicit-seccomp
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: The pod, or each container, must name a seccomp profile.
      anyPattern:
      - spec:
          securityContext: {seccompProfile: {type: RuntimeDefault | Localhost}}
          containers: &may-inherit
          - =(securityContext): {=(seccompProfile): {type: RuntimeDefault | Localhost}}
          =(initContainers): *may-inherit
          =(ephemeralContainers): *may-inherit
      - spec:
          containers: &set-themselves
          - securityContext: {seccompProfile: {type: RuntimeDefault | Localhost}}
          =(initContainers): *set-themselves
          =(ephemeralContainers): *set-themselves
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: dropped-capabilities
spec:
  rules:
  - name: dropped-capabilities
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container must drop ALL capabilities, and may add back only NET_BIND_SERVICE.
      foreach:
      - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
        deny:
          conditions:
            any:
            - key: ALL
              operator: AnyNotIn
              value: "{{ element.securityContext.capabilities.drop || `[]` }}"
            - key: "{{ element.securityContext.capabilities.add || `[]` }}"
              operator: AnyNotIn
              value: [NET_BIND_SERVICE]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: plain-volumes
spec:
  rules:
  - name: plain-volumes
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A pod may use only claims, configuration and scratch space as volumes.
      deny:
        conditions:
          all:
          - key: "{{ request.object.spec.volumes[].keys(@)[] || `[]` }}"
            operator: AnyNotIn
            value: [name, configMap, csi, downwardAPI, emptyDir, ephemeral, persistentVolumeClaim, projected, secret]
