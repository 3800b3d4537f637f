# The kinds and the stock objects that people's manifests rely on.
steps:

# What a new project has
- {request: GET /api/v1/namespaces/shop/serviceaccounts/builder, as: alice, until: {code: 200}}
- {request: GET /api/v1/namespaces/shop/serviceaccounts/deployer, as: alice, until: {code: 200}}
- {request: GET /api/v1/namespaces/shop/configmaps/openshift-service-ca.crt, as: alice, until: {code: 200}}
- request: GET /apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings
  until: {body.items.*.metadata.name: [admin, 'system:deployers', 'system:image-builders', 'system:image-pullers']}
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  as: alice
  body: {metadata: {name: a}, spec: {priorityClassName: openshift-user-critical, containers: [{name: a, image: a}]}}
  expect:
    body.spec.priority: 1000000000
    body.spec.volumes.0.projected.sources.3.configMap.name: openshift-service-ca.crt
- request: POST /api/v1/namespaces/shop/pods?dryRun=All
  body: &privileged {metadata: {name: a}, spec: {containers: [{name: a, image: a, securityContext: {privileged: true}}]}}
- {request: POST /api/v1/namespaces/shop/pods?dryRun=All, as: alice, body: *privileged, code: 403}

# Templates
- request: POST /apis/template.openshift.io/v1/namespaces/shop/templates
  as: alice
  body: &template
    kind: Template
    metadata: {name: till}
    parameters: [{name: HOST, required: true}, {name: COUNT, value: '2'}]
    objects: [{apiVersion: v1, kind: Route, metadata: {name: a}, spec: {host: '${HOST}', to: {name: a, weight: '${{COUNT}}'}}}]
- request: GET /apis/template.openshift.io/v1/namespaces/shop/templates/till
  accept: Table
  expect: {body.rows.0.cells: [till, '', 2 (1 blank), '1']}
- request: POST /apis/template.openshift.io/v1/namespaces/shop/processedtemplates
  as: alice
  body: *template
  code: 422
  says: parameter HOST is required
- request: POST /apis/template.openshift.io/v1/namespaces/shop/processedtemplates
  as: alice
  body: {metadata: {name: a}, parameters: [{name: C, value: '2'}], objects: [{apiVersion: v1, kind: Route, spec: {a: '${{C}}', b: '${C}'}}]}
  expect: {body.objects: [{apiVersion: route.openshift.io/v1, kind: Route, spec: {a: 2, b: '2'}}]}
- request: POST /apis/template.openshift.io/v1/namespaces/shop/processedtemplates
  body: {metadata: {name: a}, parameters: [{name: C, value: 2}], objects: []}
  code: 422
  says: 'parameters[0].value: Invalid value: 2: must be a string'

# DeploymentConfigs
- request: POST /apis/apps.openshift.io/v1/namespaces/shop/deploymentconfigs
  as: alice
  body:
    metadata: {name: till}
    spec:
      triggers: [{type: ImageChange, imageChangeParams: {containerNames: [a], from: {name: 'till:latest'}}}]
      template: {metadata: {labels: {app: till}}, spec: {containers: [{name: a, image: ' '}]}}
  says: DeploymentConfig is deprecated
  expect:
    body.spec.selector: {app: till}
    body.spec.strategy.rollingParams.maxSurge: 25%
    body.spec.triggers.0.imageChangeParams.from: {kind: ImageStreamTag, name: 'till:latest', namespace: shop}
    body.spec.template.spec.restartPolicy: Always
- request: PATCH /apis/apps.openshift.io/v1/namespaces/shop/deploymentconfigs/till
  as: alice
  body: {spec: {triggers: [], selector: {app: other}}}
  code: 422
  says: '`selector` does not match'
- request: PATCH /apis/apps.openshift.io/v1/namespaces/shop/deploymentconfigs/till
  as: alice
  body: {spec: {strategy: {rollingParams: {maxSurge: 0, maxUnavailable: 0%, pre: {}}}}}
  code: 422
  says: [cannot be 0 when maxSurge is 0, 'pre.failurePolicy: Required']

# BuildConfigs
- request: POST /apis/build.openshift.io/v1/namespaces/shop/buildconfigs
  as: alice
  body: {metadata: {name: till}, spec: {triggers: [{type: ImageChange}], source: {git: {uri: 'https://git.example/a'}}, strategy: {sourceStrategy: {from: {name: 'ruby:3'}}}}}
  expect: {body.spec.triggers.0.imageChange: {}, body.spec.runPolicy: Serial, body.spec.strategy.type: Source, body.spec.strategy.sourceStrategy.from.kind: ImageStreamTag}
- request: PATCH /apis/build.openshift.io/v1/namespaces/shop/buildconfigs/till
  as: alice
  body: {spec: {source: {contextDir: a/../../b}, output: {to: {kind: ImageStreamTag, name: till}}, triggers: [{type: GitHub}]}}
  code: 422
  says: [spec.source.contextDir, spec.output.to.name, 'spec.triggers[0].github: Required']

# ImageStreamTags
- request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreamtags
  as: alice
  body: &tag {metadata: {name: 'till:1'}, tag: {from: {kind: DockerImage, name: 'registry.example/till:1'}}}
- request: GET /apis/image.openshift.io/v1/namespaces/shop/imagestreams/till
  expect: {body.spec.tags.*.name: ['1'], body.spec.tags.0.from.name: 'registry.example/till:1'}
- {request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreamtags, as: alice, body: *tag, code: 409}
- {request: POST /apis/image.openshift.io/v1/namespaces/shop/imagestreamtags, body: {metadata: {name: till}}, code: 422, says: '<name>:<tag>'}

# projectRequestTemplate
- {request: PATCH /apis/config.openshift.io/v1/projects/cluster, body: {spec: {projectRequestTemplate: {name: ours}}}}
- {request: POST /apis/project.openshift.io/v1/projectrequests, as: alice, body: {metadata: {name: annex}}, code: 500, says: openshift-config/ours does not exist}
- request: POST /apis/template.openshift.io/v1/namespaces/openshift-config/templates
  body:
    metadata: {name: ours}
    parameters: [{name: PROJECT_NAME}, {name: PROJECT_REQUESTING_USER}]
    objects:
    - {apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: '${PROJECT_NAME}', labels: {by: '${PROJECT_REQUESTING_USER}'}}}
    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: '3'}}}
- {request: POST /apis/project.openshift.io/v1/projectrequests, as: alice, body: {metadata: {name: annex}}, expect: {body.metadata.labels.by: alice}}
- {request: GET /api/v1/namespaces/annex/resourcequotas/pods, expect: {body.spec.hard.pods: '3'}}
- request: PATCH /apis/template.openshift.io/v1/namespaces/openshift-config/templates/ours
  body:
    objects:
    - {apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: '${PROJECT_NAME}'}}
    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: Not a name}}
- {request: POST /apis/project.openshift.io/v1/projectrequests, as: alice, body: {metadata: {name: half}}, code: 422}
- {request: GET /api/v1/namespaces/half, until: {code: 404}, code: 404}
