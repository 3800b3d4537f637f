# One autoscaler through both of its versions.
steps:
- request: PATCH /apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/a?fieldManager=new
  type: apply
  body:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: a}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      maxReplicas: 5
      behavior: {scaleUp: {stabilizationWindowSeconds: 30}}
      metrics:
      - {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 1k}}}
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
- {request: GET /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers}
- request: PATCH /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers/a?fieldManager=old
  type: apply
  body: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {maxReplicas: 6}}
- {request: PATCH /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers/a, body: {spec: {targetCPUUtilizationPercentage: 70}}}
- {request: PATCH /apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers/a/status, body: {status: {currentCPUUtilizationPercentage: 9}}, only: [status, metadata.annotations]}
- {request: GET /apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/a, only: [spec, status.currentMetrics.*.resource.current.averageUtilization]}
