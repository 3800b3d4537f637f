//! The built-in resources that controllers name outright.

use crate::ApiResource;

pub static CLUSTER_ROLE_BINDINGS: ApiResource = ApiResource::cluster_scoped(
    "clusterrolebindings.rbac.authorization.k8s.io",
    "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding",
);
pub static CLUSTER_ROLES: ApiResource = ApiResource::cluster_scoped(
    "clusterroles.rbac.authorization.k8s.io",
    "rbac.authorization.k8s.io/v1",
    "ClusterRole",
);
pub static CONFIG_MAPS: ApiResource = ApiResource::in_namespaces("configmaps", "v1", "ConfigMap");
pub static CONTROLLER_REVISIONS: ApiResource =
    ApiResource::in_namespaces("controllerrevisions.apps", "apps/v1", "ControllerRevision");
pub static CRON_JOBS: ApiResource = ApiResource::in_namespaces("cronjobs.batch", "batch/v1", "CronJob");
pub static CUSTOM_RESOURCE_DEFINITIONS: ApiResource = ApiResource::cluster_scoped(
    "customresourcedefinitions.apiextensions.k8s.io",
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
);
pub static DAEMON_SETS: ApiResource = ApiResource::in_namespaces("daemonsets.apps", "apps/v1", "DaemonSet");
pub static DEPLOYMENTS: ApiResource = ApiResource::in_namespaces("deployments.apps", "apps/v1", "Deployment");
pub static DEVICE_CLASSES: ApiResource =
    ApiResource::cluster_scoped("deviceclasses.resource.k8s.io", "resource.k8s.io/v1", "DeviceClass");
pub static EVENTS: ApiResource = ApiResource::in_namespaces("events", "v1", "Event");
pub static JOBS: ApiResource = ApiResource::in_namespaces("jobs.batch", "batch/v1", "Job");
pub static LEASES: ApiResource =
    ApiResource::in_namespaces("leases.coordination.k8s.io", "coordination.k8s.io/v1", "Lease");
pub static MUTATING_ADMISSION_POLICIES: ApiResource = ApiResource::cluster_scoped(
    "mutatingadmissionpolicies.admissionregistration.k8s.io",
    "admissionregistration.k8s.io/v1beta1",
    "MutatingAdmissionPolicy",
);
pub static MUTATING_ADMISSION_POLICY_BINDINGS: ApiResource = ApiResource::cluster_scoped(
    "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
    "admissionregistration.k8s.io/v1beta1",
    "MutatingAdmissionPolicyBinding",
);
pub static NAMESPACES: ApiResource = ApiResource::cluster_scoped("namespaces", "v1", "Namespace");
pub static NEW_EVENTS: ApiResource = ApiResource::in_namespaces("events.events.k8s.io", "events.k8s.io/v1", "Event");
pub static NODES: ApiResource = ApiResource::cluster_scoped("nodes", "v1", "Node");
pub static PERSISTENT_VOLUME_CLAIMS: ApiResource =
    ApiResource::in_namespaces("persistentvolumeclaims", "v1", "PersistentVolumeClaim");
pub static PERSISTENT_VOLUMES: ApiResource = ApiResource::cluster_scoped("persistentvolumes", "v1", "PersistentVolume");
pub static POD_DISRUPTION_BUDGETS: ApiResource =
    ApiResource::in_namespaces("poddisruptionbudgets.policy", "policy/v1", "PodDisruptionBudget");
pub static PODS: ApiResource = ApiResource::in_namespaces("pods", "v1", "Pod");
pub static REPLICA_SETS: ApiResource = ApiResource::in_namespaces("replicasets.apps", "apps/v1", "ReplicaSet");
pub static REPLICATION_CONTROLLERS: ApiResource =
    ApiResource::in_namespaces("replicationcontrollers", "v1", "ReplicationController");
pub static RESOURCE_CLAIMS: ApiResource =
    ApiResource::in_namespaces("resourceclaims.resource.k8s.io", "resource.k8s.io/v1", "ResourceClaim");
pub static RESOURCE_QUOTAS: ApiResource = ApiResource::in_namespaces("resourcequotas", "v1", "ResourceQuota");
pub static ROLE_BINDINGS: ApiResource =
    ApiResource::in_namespaces("rolebindings.rbac.authorization.k8s.io", "rbac.authorization.k8s.io/v1", "RoleBinding");
pub static ROLES: ApiResource =
    ApiResource::in_namespaces("roles.rbac.authorization.k8s.io", "rbac.authorization.k8s.io/v1", "Role");
pub static SECRETS: ApiResource = ApiResource::in_namespaces("secrets", "v1", "Secret");
pub static SERVICE_ACCOUNTS: ApiResource = ApiResource::in_namespaces("serviceaccounts", "v1", "ServiceAccount");
pub static SERVICES: ApiResource = ApiResource::in_namespaces("services", "v1", "Service");
pub static STORAGE_CLASSES: ApiResource =
    ApiResource::cluster_scoped("storageclasses.storage.k8s.io", "storage.k8s.io/v1", "StorageClass");
pub static STATEFUL_SETS: ApiResource = ApiResource::in_namespaces("statefulsets.apps", "apps/v1", "StatefulSet");
pub static VALIDATING_ADMISSION_POLICIES: ApiResource = ApiResource::cluster_scoped(
    "validatingadmissionpolicies.admissionregistration.k8s.io",
    "admissionregistration.k8s.io/v1",
    "ValidatingAdmissionPolicy",
);
pub static VALIDATING_ADMISSION_POLICY_BINDINGS: ApiResource = ApiResource::cluster_scoped(
    "validatingadmissionpolicybindings.admissionregistration.k8s.io",
    "admissionregistration.k8s.io/v1",
    "ValidatingAdmissionPolicyBinding",
);
pub static VOLUME_ATTRIBUTES_CLASSES: ApiResource =
    ApiResource::cluster_scoped("volumeattributesclasses.storage.k8s.io", "storage.k8s.io/v1", "VolumeAttributesClass");
