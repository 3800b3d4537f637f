//! The thirteen SCCs of a new cluster, as changes to the strictest of the old ones, and the roles that grant them.

use wherry_object::{Value, value};
use wherry_podsecurity::SAFE_VOLUMES;
use wherry_views::Edit;

use super::{GROUP, PLURAL};
use crate::api::SecurityContextConstraintsMut;

const RBAC: &str = "rbac.authorization.k8s.io";

type Scc<'a> = SecurityContextConstraintsMut<'a>;
type Change = fn(&mut Scc<'_>);

const CONSTRAINTS: [(&str, &[Change]); 13] = [
    ("anyuid", &[any_user, for_cluster_admins]),
    ("restricted-v2", &[v2]),
    ("restricted-v3", &[v2, |scc| user_namespace(scc, 1000)]),
    ("restricted", &[]),
    ("nested-container", &[|scc| user_namespace(scc, 0), container_engine]),
    ("nonroot-v2", &[non_root, v2]),
    ("nonroot", &[non_root]),
    ("hostmount-anyuid", &[any_user, host_mounts, for_volume_recycler]),
    ("hostmount-anyuid-v2", &[any_user, host_mounts, any_label]),
    ("hostnetwork-v2", &[host_network, namespace_groups, v2]),
    ("hostnetwork", &[host_network, namespace_groups]),
    ("hostaccess", &[host_network, host_access]),
    ("privileged", &[host_network, host_access, any_user, any_label, privileged]),
];

pub(crate) fn standard_constraints() -> Vec<Value> {
    let derive = |(name, changes): (&str, &[Change])| {
        let metadata = value!({"name": name});
        let mut object =
            value!({"apiVersion": format!("{GROUP}/v1"), "kind": "SecurityContextConstraints", "metadata": metadata});
        let mut scc = Scc::of(&mut object);
        restricted(&mut scc);
        for change in changes {
            change(&mut scc);
        }
        object
    };
    CONSTRAINTS.map(derive).into()
}

fn safe_volumes_and(more: &[&'static str]) -> Vec<&'static str> {
    let mut volumes = [&SAFE_VOLUMES, more].concat();
    volumes.sort_unstable();
    volumes
}

fn restricted(scc: &mut Scc<'_>) {
    scc.run_as_user().ensure().type_().set("MustRunAsRange");
    scc.se_linux_context().ensure().type_().set("MustRunAs");
    scc.fs_group().ensure().type_().set("MustRunAs");
    scc.required_drop_capabilities().set(vec!["KILL", "MKNOD", "SETUID", "SETGID"]);
    scc.volumes().set(safe_volumes_and(&[]));
    super::defaulting::complete(scc);
}

fn v2(scc: &mut Scc<'_>) {
    scc.allow_privilege_escalation().set(false);
    scc.allowed_capabilities().set(vec!["NET_BIND_SERVICE"]);
    scc.required_drop_capabilities().set(vec!["ALL"]);
    scc.seccomp_profiles().set(vec!["runtime/default"]);
}

fn user_namespace(scc: &mut Scc<'_>, first_id: i64) {
    const LAST_ID: i64 = 65534;
    scc.user_namespace_level().set("RequirePodLevel");
    let mut users = scc.run_as_user().ensure();
    users.uid_range_min().set(first_id);
    users.uid_range_max().set(LAST_ID);
    let groups = value!({"type": "MustRunAs", "ranges": [{"min": first_id, "max": LAST_ID}]});
    scc.fs_group().set(&groups);
    scc.supplemental_groups().set(groups);
}

fn container_engine(scc: &mut Scc<'_>) {
    scc.allowed_capabilities().set(vec!["SETUID", "SETGID"]);
    scc.required_drop_capabilities().clear();
    scc.seccomp_profiles().set(vec!["*"]);
    scc.se_linux_context().ensure().se_linux_options().ensure().type_().set("container_engine_t");
}

fn non_root(scc: &mut Scc<'_>) {
    scc.run_as_user().ensure().type_().set("MustRunAsNonRoot");
    scc.fs_group().ensure().type_().set("RunAsAny");
}

fn any_user(scc: &mut Scc<'_>) {
    scc.run_as_user().ensure().type_().set("RunAsAny");
    scc.fs_group().ensure().type_().set("RunAsAny");
    scc.required_drop_capabilities().set(vec!["MKNOD"]);
}

fn any_label(scc: &mut Scc<'_>) {
    scc.se_linux_context().ensure().type_().set("RunAsAny");
}

fn namespace_groups(scc: &mut Scc<'_>) {
    scc.supplemental_groups().ensure().type_().set("MustRunAs");
}

fn host_mounts(scc: &mut Scc<'_>) {
    scc.allow_host_dir_volume_plugin().set(true);
    scc.volumes().set(safe_volumes_and(&["hostPath", "nfs"]));
}

fn host_network(scc: &mut Scc<'_>) {
    scc.allow_host_network().set(true);
    scc.allow_host_ports().set(true);
}

fn host_access(scc: &mut Scc<'_>) {
    scc.allow_host_pid().set(true);
    scc.allow_host_ipc().set(true);
    scc.allow_host_dir_volume_plugin().set(true);
    scc.volumes().set(safe_volumes_and(&["hostPath"]));
}

fn privileged(scc: &mut Scc<'_>) {
    scc.allow_privileged_container().set(true);
    scc.allowed_capabilities().set(vec!["*"]);
    scc.allowed_unsafe_sysctls().set(vec!["*"]);
    scc.required_drop_capabilities().clear();
    scc.seccomp_profiles().set(vec!["*"]);
    scc.volumes().set(vec!["*"]);
    scc.users().set(vec!["system:admin", "system:serviceaccount:openshift-infra:build-controller"]);
    scc.groups().set(vec!["system:cluster-admins", "system:nodes", "system:masters"]);
}

fn for_cluster_admins(scc: &mut Scc<'_>) {
    scc.priority().set(10);
    scc.groups().set(vec!["system:cluster-admins"]);
}

fn for_volume_recycler(scc: &mut Scc<'_>) {
    scc.users().set(vec!["system:serviceaccount:openshift-infra:pv-recycler-controller"]);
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
