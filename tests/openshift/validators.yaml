# The plugins that check OpenShift's own kinds.
steps:

# Each kind has one object, which stays.
- request: POST /apis/config.openshift.io/v1/apiservers
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/apiservers/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/authentications
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/authentications/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/featuregates
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/featuregates/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/consoles
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/consoles/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/images
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/images/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/oauths
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/oauths/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/projects
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/projects/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/schedulers
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/schedulers/cluster
  body: {metadata: {labels: {a: b}}}
- request: POST /apis/config.openshift.io/v1/networks
  body: {metadata: {name: other}, spec: {}}
  code: 422
  says: 'metadata.name: Invalid value: "other": must be cluster'
- request: PATCH /apis/config.openshift.io/v1/networks/cluster
  body: {metadata: {labels: {a: b}}}
- request: DELETE /apis/config.openshift.io/v1/networks/cluster
  code: 403
  says: deleting required networks.config.openshift.io resource, named cluster, is not allowed
- request: DELETE /apis/config.openshift.io/v1/clusterversions/version
  code: 403
- request: POST /apis/config.openshift.io/v1/clusteroperators
  body: {metadata: {name: cluster}, spec: {}}
- request: DELETE /apis/config.openshift.io/v1/clusteroperators/cluster

# ValidateAPIServer
- request: PATCH /apis/config.openshift.io/v1/apiservers/cluster?dryRun=All
  body: {spec: {additionalCORSAllowedOrigins: [(]}}
  code: 422
  says: not a valid regular expression
- request: PATCH /apis/config.openshift.io/v1/apiservers/cluster?dryRun=All
  body: {spec: {tlsSecurityProfile: {type: Old}}}
  code: 422
  says: type set to Old, but the corresponding field is unset
- request: PATCH /apis/config.openshift.io/v1/apiservers/cluster?dryRun=All
  body: {spec: {tlsSecurityProfile: {type: Custom, custom: {ciphers: [x]}}}}
  code: 422
  says: [no supported cipher suite found, HTTP/2-required]
- request: PATCH /apis/config.openshift.io/v1/apiservers/cluster?dryRun=All
  body: {spec: {tlsSecurityProfile: {type: Custom, custom: {ciphers: [ECDHE-RSA-AES128-GCM-SHA256]}}}}
- request: PATCH /apis/config.openshift.io/v1/apiservers/cluster?dryRun=All
  body: {spec: {servingCerts: {namedCertificates: [{names: ['https://127.*']}]}}}
  code: 422
  says: may not match internal loadbalancer

# ValidateAuthentication
- request: PATCH /apis/config.openshift.io/v1/authentications/cluster?dryRun=All
  body: {spec: {type: OIDC, webhookTokenAuthenticator: {kubeConfig: {name: A}}}}
  code: 422
  says: this field cannot be set with the "OIDC" .spec.type
- request: PATCH /apis/config.openshift.io/v1/authentications/cluster?dryRun=All
  body: {spec: {oidcProviders: [{name: a, issuer: {issuerURL: 'https://a.test', audiences: [a]}, claimMappings: {username: {claim: a}, uid: {expression: claims.sub}}}]}}
- request: PATCH /apis/config.openshift.io/v1/authentications/cluster?dryRun=All
  body: {spec: {oidcProviders: [{name: a, issuer: {issuerURL: 'https://a.test', audiences: [a]}, claimMappings: {username: {claim: a}, uid: {expression: claims.}}}]}}
  code: 422
  says: claimMappings.uid.expression

# ValidateFeatureGate
- request: PATCH /apis/config.openshift.io/v1/featuregates/cluster
  body: {spec: {featureSet: TechPreviewNoUpgrade}}
- request: PATCH /apis/config.openshift.io/v1/featuregates/cluster?dryRun=All
  body: {spec: {featureSet: null}}
  code: 422
  says: TechPreviewNoUpgrade may not be changed

# ValidateOAuth
- request: PATCH /apis/config.openshift.io/v1/oauths/cluster?dryRun=All
  body: {spec: {identityProviders: [{name: a, type: HTPasswd, htpasswd: {fileData: {name: a}}}, {name: b, type: HTPasswd, htpasswd: {fileData: {name: a}}}], tokenConfig: {accessTokenInactivityTimeout: 5m}}}
- request: PATCH /apis/config.openshift.io/v1/oauths/cluster?dryRun=All
  body: {spec: {identityProviders: [{name: a, type: HTPasswd, htpasswd: {fileData: {name: a}}}, {name: a, type: HTPasswd, htpasswd: {fileData: {name: a}}}, {name: c, type: Magic}, {name: d, type: GitHub, github: {}}, {name: e, type: RequestHeader, requestHeader: {challengeURL: 'https://a.test'}}], tokenConfig: {accessTokenInactivityTimeout: 1m, accessTokenMaxAgeSeconds: -1}}}
  code: 422
  says: [must have a unique name, not a valid provider type, 'github.clientID: Required', cannot mix providers, the minimum acceptable token timeout value is 300 seconds, must be a positive integer or 0]

# ValidateProject
- request: PATCH /apis/config.openshift.io/v1/projects/cluster?dryRun=All
  body: {spec: {projectRequestMessage: Ask us.}}
- request: PATCH /apis/config.openshift.io/v1/projects/cluster?dryRun=All
  body: {spec: {projectRequestTemplate: {name: A}}}
  code: 422
  says: spec.projectRequestTemplate.name

# ValidateScheduler
- request: PATCH /apis/config.openshift.io/v1/schedulers/cluster?dryRun=All
  body: {spec: {policy: {name: a}}}
- request: PATCH /apis/config.openshift.io/v1/schedulers/cluster?dryRun=All
  body: {spec: {policy: {name: A}}}
  code: 422
  says: spec.Policy.name

# ValidateNetwork
- request: PATCH /apis/config.openshift.io/v1/networks/cluster?dryRun=All
  body: {spec: {serviceNodePortRange: 20000-32767}}
- request: PATCH /apis/config.openshift.io/v1/networks/cluster?dryRun=All
  body: {spec: {serviceNodePortRange: 31000-32767}}
  code: 422
  says: new service node port range 31000-32767 does not completely cover the previous range 30000-32767

# ValidateClusterResourceQuota
- request: POST /apis/quota.openshift.io/v1/clusterresourcequotas?dryRun=All
  body: {metadata: {name: a}, spec: {selector: {annotations: {a: b}}, quota: {hard: {pods: 1}}}}
- request: POST /apis/quota.openshift.io/v1/clusterresourcequotas?dryRun=All
  body: {metadata: {name: a}, spec: {selector: {}, quota: {hard: {pods: 1}}}}
  code: 422
  says: 'spec.selector: Required value: must restrict the selected projects'
- request: POST /apis/quota.openshift.io/v1/clusterresourcequotas?dryRun=All
  body: {metadata: {name: a}, spec: {selector: {annotations: {a: b}}, quota: {hard: {pods: '-1'}}}}
  code: 422
  says: spec.quota.hard[pods]

# ValidateRoleBindingRestriction
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/rolebindingrestrictions?dryRun=All
  body: {metadata: {name: a}, spec: {grouprestriction: {groups: [a]}}}
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/rolebindingrestrictions?dryRun=All
  body: {metadata: {name: a}, spec: {}}
  code: 422
  says: must specify exactly one of
- request: POST /apis/authorization.openshift.io/v1/namespaces/shop/rolebindingrestrictions?dryRun=All
  body: {metadata: {name: a}, spec: {userrestriction: {users: [a]}, grouprestriction: {groups: [a]}}}
  code: 422
  says: both userrestriction and grouprestriction specified

# DefaultSecurityContextConstraints
- request: POST /apis/security.openshift.io/v1/securitycontextconstraints?dryRun=All
  body: {metadata: {name: a}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}, volumes: [secret, hostPath, emptyDir]}
  expect: {body.volumes: [emptyDir, secret], body.fsGroup.type: RunAsAny, body.allowPrivilegeEscalation: true, body.users: []}
- request: POST /apis/security.openshift.io/v1/securitycontextconstraints?dryRun=All
  body: {metadata: {name: a}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}, volumes: []}
  expect: {body.volumes: [none]}
- request: POST /apis/security.openshift.io/v1/securitycontextconstraints?dryRun=All
  body: {metadata: {name: a}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}, allowHostDirVolumePlugin: true}
  expect: {body.volumes: ['*']}
- request: POST /apis/security.openshift.io/v1/securitycontextconstraints?dryRun=All
  body: {metadata: {name: a}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}}
  expect: {body.volumes.3: cephFS}
- request: POST /apis/security.openshift.io/v1/securitycontextconstraints?dryRun=All
  body: {metadata: {name: a}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}, fsGroup: {type: MustRunAs}, allowPrivilegeEscalation: false}
  expect: {body.fsGroup.type: MustRunAs, body.allowPrivilegeEscalation: false}

# ValidateSecurityContextConstraints
- request: POST /apis/security.openshift.io/v1/securitycontextconstraints?dryRun=All
  body: {metadata: {name: a}, runAsUser: {}, seLinuxContext: {type: RunAsAny}, priority: -1, fsGroup: {type: MustRunAs, ranges: [{min: 2, max: 1}]}, allowedCapabilities: [A], requiredDropCapabilities: [A], volumes: [none, secret], allowedFlexVolumes: [{driver: a}], allowedUnsafeSysctls: [net.core.x, A], forbiddenSysctls: [net.*], defaultAllowPrivilegeEscalation: true, allowPrivilegeEscalation: false}
  code: 422
  says: [priority cannot be negative, invalid strategy type, min cannot be greater than max, capability is listed in allowedCapabilities and requiredDropCapabilities, if 'none' is specified, no flex volumes are allowed, sysctl overlaps with net.*, must have at most 253 characters, Cannot set DefaultAllowPrivilegeEscalation]
