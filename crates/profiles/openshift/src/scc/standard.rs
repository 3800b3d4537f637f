//! The thirteen SCCs of a new cluster, as changes to the strictest of the old ones, and the roles that grant them.

use wherry_object::{Value, value};
use wherry_podsecurity::SAFE_VOLUMES;

use super::{GROUP, PLURAL};

const RBAC: &str = "rbac.authorization.k8s.io";

pub(crate) fn standard_constraints() -> Vec<Value> {
    let (any, must) = (value!({"type": "RunAsAny"}), value!({"type": "MustRunAs"}));
    let volumes = |more: &[&'static str]| {
        let mut volumes = [&SAFE_VOLUMES, more].concat();
        volumes.sort_unstable();
        Value::from(volumes)
    };
    let mut restricted = value!({
        "apiVersion": "security.openshift.io/v1",
        "kind": "SecurityContextConstraints",
        "runAsUser": {"type": "MustRunAsRange"},
        "seLinuxContext": &must,
        "fsGroup": &must,
        "requiredDropCapabilities": ["KILL", "MKNOD", "SETUID", "SETGID"],
        "volumes": volumes(&[]),
    });
    super::defaulting::complete(&mut restricted);
    let v2 = value!({
        "allowPrivilegeEscalation": false,
        "allowedCapabilities": ["NET_BIND_SERVICE"],
        "requiredDropCapabilities": ["ALL"],
        "seccompProfiles": ["runtime/default"],
    });
    let own_users_from = |min: i64| {
        let groups = value!({"type": "MustRunAs", "ranges": [{"min": min, "max": 65534}]});
        let users = value!({"type": "MustRunAsRange", "uidRangeMin": min, "uidRangeMax": 65534});
        value!({"userNamespaceLevel": "RequirePodLevel", "runAsUser": users, "fsGroup": &groups, "supplementalGroups": groups})
    };
    let nested = value!({
        "allowedCapabilities": ["SETUID", "SETGID"],
        "requiredDropCapabilities": null,
        "seccompProfiles": ["*"],
        "seLinuxContext": {"type": "MustRunAs", "seLinuxOptions": {"type": "container_engine_t"}},
    });
    let non_root = value!({"runAsUser": {"type": "MustRunAsNonRoot"}, "fsGroup": &any});
    let any_user = value!({"runAsUser": &any, "fsGroup": &any, "requiredDropCapabilities": ["MKNOD"]});
    let mounts = value!({"allowHostDirVolumePlugin": true, "volumes": volumes(&["hostPath", "nfs"])});
    let network = value!({"allowHostNetwork": true, "allowHostPorts": true});
    let own_groups = value!({"supplementalGroups": &must});
    let host = value!({"allowHostPID": true, "allowHostIPC": true, "allowHostDirVolumePlugin": true, "volumes": volumes(&["hostPath"])});
    let any_label = value!({"seLinuxContext": &any});
    let privileged = value!({
        "allowPrivilegedContainer": true,
        "allowedCapabilities": ["*"],
        "allowedUnsafeSysctls": ["*"],
        "requiredDropCapabilities": null,
        "seccompProfiles": ["*"],
        "volumes": ["*"],
        "users": ["system:admin", "system:serviceaccount:openshift-infra:build-controller"],
        "groups": ["system:cluster-admins", "system:nodes", "system:masters"],
    });
    let recycler = value!({"users": ["system:serviceaccount:openshift-infra:pv-recycler-controller"]});
    let derive = |name: &'static str, layers: &[&Value]| {
        let mut scc = restricted.clone();
        layers.iter().flat_map(|layer| layer.entries()).for_each(|(field, value)| scc.set(field.clone(), value));
        scc.set("metadata", value!({"name": name}));
        scc
    };
    vec![
        derive("anyuid", &[&any_user, &value!({"priority": 10, "groups": ["system:cluster-admins"]})]),
        derive("restricted-v2", &[&v2]),
        derive("restricted-v3", &[&v2, &own_users_from(1000)]),
        derive("restricted", &[]),
        derive("nested-container", &[&own_users_from(0), &nested]),
        derive("nonroot-v2", &[&non_root, &v2]),
        derive("nonroot", &[&non_root]),
        derive("hostmount-anyuid", &[&any_user, &mounts, &recycler]),
        derive("hostmount-anyuid-v2", &[&any_user, &mounts, &any_label]),
        derive("hostnetwork-v2", &[&network, &own_groups, &v2]),
        derive("hostnetwork", &[&network, &own_groups]),
        derive("hostaccess", &[&network, &host]),
        derive("privileged", &[&network, &host, &any_user, &any_label, &privileged]),
    ]
}

pub(crate) fn standard_roles() -> Vec<Value> {
    let object = |kind: &str, scc: &str| {
        let annotations = value!({"rbac.authorization.kubernetes.io/autoupdate": "true"});
        let metadata = value!({"name": format!("system:openshift:scc:{scc}"), "annotations": annotations});
        value!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata})
    };
    let role = |scc: &str| {
        let mut role = object("ClusterRole", scc);
        role.set(
            "rules",
            value!([{"apiGroups": [GROUP], "resources": [PLURAL], "resourceNames": [scc], "verbs": ["use"]}]),
        );
        role
    };
    let for_everyone = |scc: &str| {
        let mut binding = object("ClusterRoleBinding", scc);
        binding.set("roleRef", value!({"apiGroup": RBAC, "kind": "ClusterRole", "name": binding.name()}));
        binding.set("subjects", value!([{"apiGroup": RBAC, "kind": "Group", "name": "system:authenticated"}]));
        binding
    };
    let constraints = standard_constraints();
    // OpenShift also has a role for `hostmount`, although no SCC is called so.
    let roles = constraints.iter().map(Value::name).chain(["hostmount"]).map(role);
    roles.chain(["restricted-v2", "restricted-v3"].map(for_everyone)).collect()
}
