apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: ferries
webhooks:
- name: mutate.harbour.wherry.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {name: webhook-service, namespace: system, path: /mutate-harbour-wherry-test-v1-ferry}
  rules:
  - {apiGroups: [harbour.wherry.test], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [ferries]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ferries
webhooks:
- name: validate.harbour.wherry.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {name: webhook-service, namespace: system, path: /validate-harbour-wherry-test-v1-ferry}
  rules:
  - {apiGroups: [harbour.wherry.test], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [ferries]}
