use crate::objects::{annotated, claim, container, limit_range, namespace, object, pod};
use crate::server::Expected::{Has, Refused};
use crate::server::check;

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

#[test]
fn limit_ranges_give_defaults_and_set_bounds() {
    let plugin = "LimitRanger";
    let defaults = limit_range("type: Container, default: {cpu: 500m}, defaultRequest: {cpu: 200m}");
    let bounds = limit_range("type: Container, min: {cpu: 100m}, max: {cpu: 1}");
    let ratio = limit_range("type: Container, maxLimitRequestRatio: {memory: 2}");
    let whole = limit_range("type: Pod, max: {cpu: 1}");
    let sizes = limit_range("type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 2Gi}");
    check(plugin, &[], pod(""), Has("spec.containers.0.resources", "{}"));
    check(
        plugin,
        &[&defaults],
        pod(""),
        Has("spec.containers.0.resources", r#"{"limits": {"cpu": "500m"}, "requests": {"cpu": "200m"}}"#),
    );
    check(
        plugin,
        &[&defaults],
        pod(""),
        Has(
            "metadata.annotations",
            r#"{"kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu request for container web; cpu limit for container web"}"#,
        ),
    );
    check(
        plugin,
        &[&defaults],
        container("resources: {requests: {cpu: 300m}}"),
        Has("spec.containers.0.resources", r#"{"limits": {"cpu": "500m"}, "requests": {"cpu": "300m"}}"#),
    );
    check(
        plugin,
        &[&defaults],
        container("resources: {limits: {cpu: 2}}"),
        Has("spec.containers.0.resources", r#"{"limits": {"cpu": "2"}, "requests": {"cpu": "2"}}"#),
    );
    check(
        plugin,
        &[&bounds],
        container("resources: {requests: {cpu: 100m}, limits: {cpu: 1}}"),
        Has("spec.containers.0.resources", r#"{"limits": {"cpu": "1"}, "requests": {"cpu": "100m"}}"#),
    );
    check(
        plugin,
        &[&bounds],
        container("resources: {requests: {cpu: 99m}}"),
        Refused(403, r#"pods "web" is forbidden: minimum cpu usage per Container is 100m, but request is 99m"#),
    );
    check(
        plugin,
        &[&bounds],
        container("resources: {limits: {cpu: 1001m}}"),
        Refused(403, r#"pods "web" is forbidden: maximum cpu usage per Container is 1, but limit is 1001m"#),
    );
    check(
        plugin,
        &[&ratio],
        container("resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}"),
        Has("spec.containers.0.resources", r#"{"limits": {"memory": "2Gi"}, "requests": {"memory": "1Gi"}}"#),
    );
    check(
        plugin,
        &[&ratio],
        container("resources: {requests: {memory: 1Gi}, limits: {memory: 3Gi}}"),
        Refused(
            403,
            r#"pods "web" is forbidden: memory max limit to request ratio per Container is 2, but provided ratio is 3.000000"#,
        ),
    );
    check(
        plugin,
        &[&ratio],
        pod(""),
        Refused(
            403,
            r#"pods "web" is forbidden: memory max limit to request ratio per Container is 2, but no request is specified or request is 0"#,
        ),
    );
    check(
        plugin,
        &[&whole],
        pod(""),
        Refused(403, r#"pods "web" is forbidden: maximum cpu usage per Pod is 1.  No limit is specified"#),
    );
    check(
        plugin,
        &[&whole],
        container("resources: {limits: {cpu: 2}}"),
        Refused(403, r#"pods "web" is forbidden: maximum cpu usage per Pod is 1, but limit is 2"#),
    );
    check(plugin, &[&sizes], claim("1Gi", ""), Has("spec.resources", r#"{"requests": {"storage": "1Gi"}}"#));
    check(
        plugin,
        &[&sizes],
        claim("500Mi", ""),
        Refused(
            403,
            r#"persistentvolumeclaims "data" is forbidden: minimum storage usage per PersistentVolumeClaim is 1Gi, but request is 500Mi"#,
        ),
    );
    check(
        plugin,
        &[&sizes],
        claim("3Gi", ""),
        Refused(
            403,
            r#"persistentvolumeclaims "data" is forbidden: maximum storage usage per PersistentVolumeClaim is 2Gi, but request is 3Gi"#,
        ),
    );
}

#[test]
fn a_priority_comes_from_its_class() {
    let plugin = "Priority";
    let high = object("PriorityClass", "high", "value: 1000");
    let usual = object("PriorityClass", "usual", "value: 10, globalDefault: true");
    check(plugin, &[], pod(""), Has("spec.priority", "0"));
    check(plugin, &[&high], pod("priorityClassName: high"), Has("spec.priority", "1000"));
    check(plugin, &[&high], pod(""), Has("spec.priority", "0"));
    check(plugin, &[&usual], pod(""), Has("spec.priorityClassName", r#""usual""#));
    check(plugin, &[&usual], pod(""), Has("spec.priority", "10"));
    check(
        plugin,
        &[],
        pod("priorityClassName: absent"),
        Refused(403, r#"pods "web" is forbidden: no PriorityClass with name absent was found"#),
    );
    check(
        plugin,
        &[&high],
        pod("priorityClassName: high, priority: 5"),
        Refused(
            403,
            r#"pods "web" is forbidden: the integer value of priority (5) must not be provided in pod spec; priority admission controller computed 1000 from the given PriorityClass name"#,
        ),
    );
    check(
        plugin,
        &[&high],
        pod("priorityClassName: high, preemptionPolicy: Never"),
        Refused(
            403,
            r#"pods "web" is forbidden: the string value of PreemptionPolicy (Never) must not be provided in pod spec; priority admission controller computed PreemptLowerPriority from the given PriorityClass name"#,
        ),
    );
    check(
        plugin,
        &[&usual],
        object("PriorityClass", "rival", "value: 1, globalDefault: true"),
        Refused(
            403,
            r#"priorityclasses.scheduling.k8s.io "rival" is forbidden: PriorityClass usual is already marked as default. Only one default can exist"#,
        ),
    );
}

#[test]
fn pods_tolerate_failing_nodes_for_a_while() {
    let plugin = "DefaultTolerationSeconds";
    check(
        plugin,
        &[],
        pod(""),
        Has(
            "spec.tolerations",
            r#"[{"effect": "NoExecute", "key": "node.kubernetes.io/not-ready", "operator": "Exists", "tolerationSeconds": 300}, {"effect": "NoExecute", "key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 300}]"#,
        ),
    );
    check(
        plugin,
        &[],
        pod("tolerations: [{operator: Exists}]"),
        Has("spec.tolerations", r#"[{"operator": "Exists"}]"#),
    );
    check(
        plugin,
        &[],
        pod("tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]"),
        Has("spec.tolerations.1.key", r#""node.kubernetes.io/unreachable""#),
    );
    check(
        plugin,
        &[],
        pod("tolerations: [{operator: Exists, effect: NoSchedule}]"),
        Has("spec.tolerations.2.key", r#""node.kubernetes.io/unreachable""#),
    );
}

#[test]
fn a_runtime_class_gives_overhead_and_placement() {
    let plugin = "RuntimeClass";
    let heavy = object("RuntimeClass", "vm", "handler: vm, overhead: {podFixed: {cpu: 250m}}");
    let placed = object(
        "RuntimeClass",
        "vm",
        "handler: vm, scheduling: {nodeSelector: {vm: kvm}, tolerations: [{key: vm, operator: Exists}]}",
    );
    check(plugin, &[&heavy], pod("runtimeClassName: vm"), Has("spec.overhead", r#"{"cpu": "250m"}"#));
    check(
        plugin,
        &[&heavy],
        pod("runtimeClassName: vm, overhead: {cpu: 1}"),
        Refused(
            403,
            r#"pods "web" is forbidden: pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead"#,
        ),
    );
    check(
        plugin,
        &[],
        pod("overhead: {cpu: 1}"),
        Refused(
            403,
            r#"pods "web" is forbidden: pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"#,
        ),
    );
    check(
        plugin,
        &[],
        pod("runtimeClassName: vm"),
        Refused(403, r#"pods "web" is forbidden: pod rejected: RuntimeClass "vm" not found"#),
    );
    check(
        plugin,
        &[&placed],
        pod("runtimeClassName: vm, nodeSelector: {disk: ssd}"),
        Has("spec.nodeSelector", r#"{"disk": "ssd", "vm": "kvm"}"#),
    );
    check(
        plugin,
        &[&placed],
        pod("runtimeClassName: vm, nodeSelector: {vm: xen}"),
        Refused(
            403,
            r#"pods "web" is forbidden: conflict: runtimeClass.scheduling.nodeSelector[vm] = kvm; pod.spec.nodeSelector[vm] = xen"#,
        ),
    );
    check(
        plugin,
        &[&placed],
        pod("runtimeClassName: vm, tolerations: [{key: vm, operator: Equal, value: kvm}]"),
        Has("spec.tolerations", r#"[{"key": "vm", "operator": "Exists"}]"#),
    );
}

#[test]
fn pods_get_their_account_and_its_token() {
    let plugin = "ServiceAccount";
    let default = object("ServiceAccount", "default", "");
    let quiet = object("ServiceAccount", "default", "automountServiceAccountToken: false");
    let pulling = object("ServiceAccount", "default", "imagePullSecrets: [{name: key}]");
    check(plugin, &[&default], pod(""), Has("spec.serviceAccountName", r#""default""#));
    check(
        plugin,
        &[&default],
        pod(""),
        Has("spec.containers.0.volumeMounts.0.mountPath", r#""/var/run/secrets/kubernetes.io/serviceaccount""#),
    );
    check(plugin, &[&default], pod("automountServiceAccountToken: false"), Has("spec.volumes", "null"));
    check(plugin, &[&quiet], pod(""), Has("spec.volumes", "null"));
    check(
        plugin,
        &[&quiet],
        pod("automountServiceAccountToken: true"),
        Has("spec.containers.0.volumeMounts.0.readOnly", "true"),
    );
    check(plugin, &[&pulling], pod(""), Has("spec.imagePullSecrets", r#"[{"name": "key"}]"#));
    check(
        plugin,
        &[&pulling],
        pod("imagePullSecrets: [{name: own}]"),
        Has("spec.imagePullSecrets", r#"[{"name": "own"}]"#),
    );
    check(
        plugin,
        &[],
        pod("serviceAccountName: absent"),
        Refused(
            403,
            r#"pods "web" is forbidden: error looking up service account shop/absent: serviceaccount "absent" not found"#,
        ),
    );
}

#[test]
fn claims_get_the_default_class() {
    let plugin = "DefaultStorageClass";
    let fast = annotated(object("StorageClass", "fast", "provisioner: example.com/disk"), DEFAULT_CLASS, "true");
    check(
        plugin,
        &[&object("StorageClass", "slow", "provisioner: example.com/disk")],
        claim("1Gi", ""),
        Has("spec.storageClassName", "null"),
    );
    check(plugin, &[&fast], claim("1Gi", ""), Has("spec.storageClassName", r#""fast""#));
    check(plugin, &[&fast], claim("1Gi", "storageClassName: slow"), Has("spec.storageClassName", r#""slow""#));
    check(plugin, &[&fast], claim("1Gi", "storageClassName: ''"), Has("spec.storageClassName", r#""""#));
}

#[test]
fn a_namespace_selects_nodes_for_its_pods() {
    let plugin = "PodNodeSelector";
    let zone = namespace("annotations", "scheduler.alpha.kubernetes.io/node-selector", "zone=east");
    check(plugin, &[], pod(""), Has("spec.nodeSelector", "null"));
    check(
        plugin,
        &[&zone],
        pod("nodeSelector: {disk: ssd}"),
        Has("spec.nodeSelector", r#"{"disk": "ssd", "zone": "east"}"#),
    );
    check(
        plugin,
        &[&zone],
        pod("nodeSelector: {zone: west}"),
        Refused(
            403,
            r#"pods "web" is forbidden: pod node label selector conflicts with its namespace node label selector"#,
        ),
    );
}

#[test]
fn a_namespace_gives_and_limits_tolerations() {
    let plugin = "PodTolerationRestriction";
    let defaults = namespace(
        "annotations",
        "scheduler.alpha.kubernetes.io/defaultTolerations",
        r#"[{"key": "team", "operator": "Exists"}]"#,
    );
    let allowed = namespace(
        "annotations",
        "scheduler.alpha.kubernetes.io/tolerationsWhitelist",
        r#"[{"key": "team", "operator": "Exists"}]"#,
    );
    check(plugin, &[&defaults], pod(""), Has("spec.tolerations", r#"[{"key": "team", "operator": "Exists"}]"#));
    check(
        plugin,
        &[&allowed],
        pod("tolerations: [{key: team, operator: Equal, value: a}]"),
        Has("spec.tolerations", r#"[{"key": "team", "operator": "Equal", "value": "a"}]"#),
    );
    check(
        plugin,
        &[&allowed],
        pod("tolerations: [{key: other, operator: Exists}]"),
        Refused(
            500,
            "pod tolerations (possibly merged with namespace default tolerations) conflict with its namespace whitelist",
        ),
    );
    check(
        plugin,
        &[],
        container("resources: {requests: {cpu: 1}}"),
        Has(
            "spec.tolerations",
            r#"[{"effect": "NoSchedule", "key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}]"#,
        ),
    );
}

#[test]
fn a_namespace_enforces_a_security_level() {
    let plugin = "PodSecurity";
    let warning = namespace("labels", "pod-security.kubernetes.io/warn", "baseline");
    let baseline = namespace("labels", "pod-security.kubernetes.io/enforce", "baseline");
    let restricted = namespace("labels", "pod-security.kubernetes.io/enforce", "restricted");
    check(plugin, &[], pod("hostNetwork: true"), Has("spec.hostNetwork", "true"));
    check(plugin, &[&warning], pod("hostNetwork: true"), Has("spec.hostNetwork", "true"));
    check(plugin, &[&baseline], pod(""), Has("metadata.name", r#""web""#));
    check(
        plugin,
        &[&baseline],
        pod("hostNetwork: true"),
        Refused(
            403,
            r#"pods "web" is forbidden: violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true)"#,
        ),
    );
    check(
        plugin,
        &[&baseline],
        pod("volumes: [{name: root, hostPath: {path: /}}]"),
        Refused(
            403,
            r#"pods "web" is forbidden: violates PodSecurity "baseline:latest": hostPath volumes (volume "root")"#,
        ),
    );
    check(
        plugin,
        &[&baseline],
        container("securityContext: {capabilities: {add: [SYS_ADMIN]}}"),
        Refused(
            403,
            r#"pods "web" is forbidden: violates PodSecurity "baseline:latest": non-default capabilities (container "web" must not include "SYS_ADMIN" in securityContext.capabilities.add)"#,
        ),
    );
    check(
        plugin,
        &[&restricted],
        container(
            "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}",
        ),
        Has("metadata.name", r#""web""#),
    );
}

#[test]
fn images_are_always_pulled() {
    let plugin = "AlwaysPullImages";
    check(plugin, &[], container("imagePullPolicy: Never"), Has("spec.containers.0.imagePullPolicy", r#""Always""#));
    check(
        plugin,
        &[],
        pod("initContainers: [{name: first, image: first:1}]"),
        Has("spec.initContainers.0.imagePullPolicy", r#""Always""#),
    );
}

#[test]
fn an_extended_resource_brings_its_toleration() {
    let plugin = "ExtendedResourceToleration";
    check(
        plugin,
        &[],
        container("resources: {limits: {example.com/gpu: 1}}"),
        Has("spec.tolerations", r#"[{"effect": "NoSchedule", "key": "example.com/gpu", "operator": "Exists"}]"#),
    );
    check(plugin, &[], container("resources: {limits: {cpu: 1}}"), Has("spec.tolerations", "null"));
}

#[test]
fn hard_anti_affinity_is_only_by_host() {
    let plugin = "LimitPodHardAntiAffinityTopology";
    check(
        plugin,
        &[],
        pod(
            "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}",
        ),
        Has("metadata.name", r#""web""#),
    );
    check(
        plugin,
        &[],
        pod("affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}"),
        Refused(
            403,
            r#"pods "web" is forbidden: affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey zone but only key kubernetes.io/hostname is allowed"#,
        ),
    );
}

#[test]
fn a_new_node_is_not_ready() {
    let plugin = "TaintNodesByCondition";
    check(
        plugin,
        &[],
        object("Node", "one", ""),
        Has("spec.taints", r#"[{"effect": "NoSchedule", "key": "node.kubernetes.io/not-ready"}]"#),
    );
    check(
        plugin,
        &[],
        object("Node", "one", "spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}"),
        Has("spec.taints", r#"[{"effect": "NoSchedule", "key": "node.kubernetes.io/not-ready"}]"#),
    );
}
