apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: berths.harbour.wherry.test
spec:
  group: harbour.wherry.test
  scope: Namespaced
  names: {kind: Berth, plural: berths}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              depth: {type: integer, minimum: 1}
              side: {type: string, default: port}
