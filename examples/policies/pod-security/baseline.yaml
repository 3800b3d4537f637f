# The baseline Pod Security Standard, a policy for each control.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-namespaces
spec:
  rules:
  - name: no-host-namespaces
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A pod may not share the node's network, processes or IPC.
      pattern:
        spec: {=(hostNetwork): false, =(hostPID): false, =(hostIPC): false}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-paths
spec:
  rules:
  - name: no-host-paths
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A pod may not mount the node's files.
      pattern:
        spec:
          =(volumes):
          - X(hostPath): ""
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-ports
spec:
  rules:
  - name: no-host-ports
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container may not listen on the node's ports.
      pattern:
        spec:
          containers: &containers
          - =(ports): [{=(hostPort): 0}]
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-processes
spec:
  rules:
  - name: no-host-processes
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A Windows container may not run as a host process.
      pattern:
        spec:
          =(securityContext): {=(windowsOptions): {=(hostProcess): false}}
          containers: &containers
          - =(securityContext): {=(windowsOptions): {=(hostProcess): false}}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-privileged-containers
spec:
  rules:
  - name: no-privileged-containers
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container may not be privileged.
      pattern:
        spec:
          containers: &containers
          - =(securityContext): {=(privileged): false}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: masked-proc
spec:
  rules:
  - name: masked-proc
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container must keep the masks over /proc.
      pattern:
        spec:
          containers: &containers
          - =(securityContext): {=(procMount): Default}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: stock-selinux
spec:
  rules:
  - name: stock-selinux
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A pod may choose only a container type for SELinux, and no user or role.
      pattern:
        spec:
          =(securityContext): {=(seLinuxOptions): {=(type): container_t | container_init_t | container_kvm_t, X(user): "", X(role): ""}}
          containers: &containers
          - =(securityContext): {=(seLinuxOptions): {=(type): container_t | container_init_t | container_kvm_t, X(user): "", X(role): ""}}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: confined-apparmor
spec:
  rules:
  - name: confined-apparmor
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: AppArmor may not be switched off.
      pattern:
        =(metadata):
          =(annotations):
            =(container.apparmor.security.beta.kubernetes.io/*): runtime/default | localhost/*
        spec:
          =(securityContext): {=(appArmorProfile): {type: "!Unconfined"}}
          containers: &containers
          - =(securityContext): {=(appArmorProfile): {type: "!Unconfined"}}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: confined-seccomp
spec:
  rules:
  - name: confined-seccomp
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: Seccomp may not be switched off.
      pattern:
        spec:
          =(securityContext): {=(seccompProfile): {=(type): RuntimeDefault | Localhost}}
          containers: &containers
          - =(securityContext): {=(seccompProfile): {=(type): RuntimeDefault | Localhost}}
          =(initContainers): *containers
          =(ephemeralContainers): *containers
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: safe-sysctls
spec:
  rules:
  - name: safe-sysctls
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A pod may set only sysctls that stay inside it.
      pattern:
        spec:
          =(securityContext):
            =(sysctls):
            - name: >-
                kernel.shm_rmid_forced | net.ipv4.ip_local_port_range | net.ipv4.ip_unprivileged_port_start |
                net.ipv4.tcp_syncookies | net.ipv4.ping_group_range
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: stock-capabilities
spec:
  rules:
  - name: stock-capabilities
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Enforce
      message: A container may add only the capabilities that runtimes grant by default.
      foreach:
      - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
        deny:
          conditions:
            all:
            - key: "{{ element.securityContext.capabilities.add || `[]` }}"
              operator: AnyNotIn
              value: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP, SETGID,
                SETPCAP, SETUID, SYS_CHROOT]
