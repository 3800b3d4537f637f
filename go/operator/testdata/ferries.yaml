apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ferries.harbour.wherry.test
spec:
  group: harbour.wherry.test
  scope: Namespaced
  names: {kind: Ferry, plural: ferries}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [from, to]
            properties:
              from: {type: string, maxLength: 63}
              to: {type: string, maxLength: 63}
              seats: {type: integer, format: int32, minimum: 1, default: 12}
            x-kubernetes-validations:
            - {rule: self.from != self.to, message: a crossing needs two harbours}
          status: &status
            type: object
            properties:
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
  - name: v1alpha1
    served: true
    storage: false
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              route: {type: string}
              capacity: {type: integer, format: int32}
          status: *status
