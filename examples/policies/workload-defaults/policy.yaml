# Gives each container a memory request unless it has one. Autogen extends this to Deployments and the like.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: workload-defaults
spec:
  rules:
  - name: memory-request
    match:
      any:
      - resources: {kinds: [Pod]}
    mutate:
      foreach:
      - list: request.object.spec.containers
        patchStrategicMerge:
          spec:
            containers:
            - (name): "{{ element.name }}"
              resources:
                requests:
                  +(memory): 64Mi
