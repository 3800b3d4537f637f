# recorded.txt holds what kube-apiserver 1.34.3 wrote to etcd under this configuration, with the KMS plugin in go/peers:
# the key and, in base64, the value of an object named `sample` of each resource.
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers: [{aesgcm: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}]
- resources: [configmaps]
  providers: [{aescbc: {keys: [{name: two, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3}]}}]
- resources: [serviceaccounts]
  providers: [{secretbox: {keys: [{name: three, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}]
- resources: ["*.coordination.k8s.io"]
  providers: [{kms: {apiVersion: v2, name: four, endpoint: "unix://FOLDER/kms.sock", timeout: 60s}}]
