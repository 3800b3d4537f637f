# Who may write which part of a certificate request.
steps:
- request: POST /apis/certificates.k8s.io/v1/certificatesigningrequests
  name: created
  body: {metadata: {name: a}, spec: {signerName: example.com/signer, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIZ01JR0hBZ0VBTUNVeEV6QVJCZ05WQkFvTUNtUmxkbVZzYjNCbGNuTXhEakFNQmdOVkJBTU1CV05oY205cwpNRmt3RXdZSEtvWkl6ajBDQVFZSUtvWkl6ajBEQVFjRFFnQUU2UUVUMTc1c0k1MHhCMjM2S2FKQkNZZXp4WHFCCllwcmo3Um1XTVhUb3dqbXVJcFpwdnJDNUpReFhaVGRnOHlZdzBaM2xpY1lMQWVuU2tzOWF2Q21MdjZBQU1Bb0cKQ0NxR1NNNDlCQU1DQTBnQU1FVUNJUURKSnpTSTNHb0lscmpHV2Z5TmN1T04rUWxzTTJtaytXRFdra1VBV1YweQo3Z0lnZUs2cHhCZWhzM2NtajNKelZJT1NKcU9KZE5Mdkg3YzNBaXQ0dW03RnF1MD0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}}
- {request: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/a/status, body: "${created}", set: {status.conditions: [&approved {type: Approved, status: "True"}]}}
- {request: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval, body: "${created}", set: {status.conditions: [*approved, {type: Denied, status: "True"}]}}
- {request: POST /apis/rbac.authorization.k8s.io/v1/clusterroles, only: [], body: {metadata: {name: r}, rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: ["*"]}]}}
- {request: POST /apis/rbac.authorization.k8s.io/v1/clusterrolebindings, only: [], body: {metadata: {name: r}, roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: User, name: alice}]}}
- {request: GET /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval, as: alice, until: {code: 200}, only: []}
- {request: PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval, as: alice, body: {status: {conditions: [*approved]}}}
- {request: PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval, body: {status: {conditions: [*approved]}}}
- {request: PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval, body: {status: {conditions: null}}}
- {request: PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a/status, body: {status: {certificate: eA==}}}
- {request: "GET /apis/certificates.k8s.io/v1/certificatesigningrequests?fieldSelector=spec.signerName=example.com/signer", accept: Table, only: [rows.*.cells]}
