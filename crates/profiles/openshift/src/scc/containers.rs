//! An SCC's defaults and rules for each container.

use std::collections::BTreeSet;

use wherry_object::{FieldErrors, FieldPath, Value};
use wherry_views::View;
use wherry_views::core_v1::{
    Container, ContainerMut, Pod, PodSecurityContext, PodSpec, SELinuxOptions, SeccompProfile, SecurityContext,
};

use super::provider::{Provider, Users};
use super::seccomp;
use crate::containers::ContainerList;

pub(super) struct HostPort {
    list: ContainerList,
    container_index: usize,
    port: i64,
}

/// The settings of a container, or else of its pod.
#[derive(Clone, Copy)]
pub(super) struct EffectiveSecurityContext<'a> {
    pod: PodSecurityContext<'a>,
    container: SecurityContext<'a>,
}

impl<'a> EffectiveSecurityContext<'a> {
    pub fn new(pod: Pod<'a>, container: Container<'a>) -> Self {
        EffectiveSecurityContext { pod: pod.spec().security_context(), container: container.security_context() }
    }

    fn run_as_user(self) -> Option<i64> {
        self.container.run_as_user().opt().or(self.pod.run_as_user().opt())
    }

    fn run_as_non_root(self) -> Option<bool> {
        self.container.run_as_non_root().opt().or(self.pod.run_as_non_root().opt())
    }

    fn se_linux_options(self) -> SELinuxOptions<'a> {
        self.container.se_linux_options().if_set().unwrap_or(self.pod.se_linux_options())
    }

    pub fn seccomp_profile(self) -> SeccompProfile<'a> {
        self.container.seccomp_profile().if_set().unwrap_or(self.pod.seccomp_profile())
    }
}

impl Provider<'_> {
    pub(super) fn default_container(&self, pod: Pod<'_>, container: &mut ContainerMut<'_>) {
        self.default_user(pod, container);
        if self.scc.read_only_root_filesystem().get() {
            container.security_context().ensure().read_only_root_filesystem().default(true);
        }
        self.default_capabilities(container);
        seccomp::default_container(pod, container);
        if let Some(is_allowed) = self.default_privilege_escalation(container.view().security_context()) {
            container.security_context().ensure().allow_privilege_escalation().default(is_allowed);
        }
    }

    fn default_user(&self, pod: Pod<'_>, container: &mut ContainerMut<'_>) {
        let effective = EffectiveSecurityContext::new(pod, container.view());
        let given = effective.run_as_user();
        let says_whether_root = effective.run_as_non_root().is_some();
        let default = match &self.users {
            Users::Exactly(user) => Some(*user),
            Users::Within(users) => Some(*users.start()),
            Users::Any | Users::NonRoot => None,
        };
        if given.is_none() && default.is_some() {
            container.security_context().ensure().run_as_user().set(default);
        }
        let is_non_root = match given.or(default) {
            Some(user) => user > 0,
            None => matches!(self.users, Users::NonRoot),
        };
        if is_non_root && !says_whether_root {
            container.security_context().ensure().run_as_non_root().set(true);
        }
    }

    fn default_capabilities(&self, container: &mut ContainerMut<'_>) {
        let own = container.view().security_context().capabilities();
        let mut added = BTreeSet::from_iter(own.add().texts());
        let mut dropped = BTreeSet::from_iter(own.drop().texts());
        let before = added.len() + dropped.len();
        added.extend(self.scc.default_add_capabilities().texts().filter(|capability| !dropped.contains(capability)));
        dropped.extend(self.scc.required_drop_capabilities().texts());
        if added.len() + dropped.len() > before {
            let added = Value::from_iter(added);
            let dropped = Value::from_iter(dropped);
            let mut context = container.security_context().ensure();
            let mut capabilities = context.capabilities().ensure();
            capabilities.add().set(added);
            capabilities.drop().set(dropped);
        }
    }

    fn default_privilege_escalation(&self, context: SecurityContext<'_>) -> Option<bool> {
        let needs_escalation = context.privileged().get() || context.capabilities().add().contains("CAP_SYS_ADMIN");
        match self.scc.default_allow_privilege_escalation().opt() {
            Some(default) if !needs_escalation => Some(default),
            _ if self.forbids_privilege_escalation() => Some(false),
            _ => None,
        }
    }

    pub(super) fn forbids_privilege_escalation(&self) -> bool {
        self.scc.allow_privilege_escalation().opt() == Some(false)
    }

    pub(super) fn forbidden_ports(&self, spec: PodSpec<'_>) -> Vec<HostPort> {
        let mut found = Vec::new();
        if self.scc.allow_host_ports().get() {
            return found;
        }
        for list in ContainerList::ALL {
            for (container_index, container) in list.of(spec).iter().enumerate() {
                let ports = container.ports().iter().map(|port| port.host_port().get()).filter(|port| *port > 0);
                found.extend(ports.map(|port| HostPort { list, container_index, port }));
            }
        }
        found
    }

    /// The container has its defaults, so only what it says itself can be wrong. OpenShift reports everything right
    /// under the container's `path`, and repeats the pod's host namespaces and `ports` there.
    pub(super) fn check_container(
        &self,
        errs: &mut FieldErrors,
        pod: Pod<'_>,
        container: Container<'_>,
        path: &FieldPath,
        ports: &[HostPort],
    ) {
        let effective = EffectiveSecurityContext::new(pod, container);
        let context = container.security_context().at(path);
        self.check_user(errs, effective, path);
        self.check_selinux(errs, effective.se_linux_options(), path);
        seccomp::check_container(errs, self.scc, pod, container);
        if context.privileged().get() && !self.scc.allow_privileged_container().get() {
            errs.invalid(context.privileged(), "Privileged containers are not allowed");
        }
        let added = context.capabilities().add();
        for capability in added.texts().filter(|capability| !self.may_add(capability)) {
            errs.invalid((added, capability), "capability may not be added");
        }
        self.check_host_network(errs, pod.spec().at(path));
        for HostPort { list, container_index, port } in ports {
            let path = path.child(list.name()).index(*container_index).child("hostPort");
            errs.invalid((path, *port), "Host ports are not allowed to be used");
        }
        self.check_host_pid_and_ipc(errs, pod.spec().at(path));
        if self.scc.read_only_root_filesystem().get() && !context.read_only_root_filesystem().get() {
            errs.invalid(context.read_only_root_filesystem(), "ReadOnlyRootFilesystem must be set to true");
        }
        if self.forbids_privilege_escalation() && context.allow_privilege_escalation().get() {
            let detail = "Allowing privilege escalation for containers is not allowed";
            errs.invalid(context.allow_privilege_escalation(), detail);
        }
    }

    fn may_add(&self, capability: &str) -> bool {
        self.scc.default_add_capabilities().contains(capability)
            || self.scc.allowed_capabilities().contains(capability)
            || self.scc.allowed_capabilities().contains("*")
    }

    fn check_user(&self, errs: &mut FieldErrors, context: EffectiveSecurityContext<'_>, path: &FieldPath) {
        let user = context.run_as_user();
        let detail = match (&self.users, user) {
            (Users::NonRoot, _) if context.run_as_non_root() == Some(false) => {
                return errs.invalid((path.child("runAsNonRoot"), false), "must be true");
            }
            (Users::NonRoot, Some(0)) => "running with the root UID is forbidden".into(),
            (Users::Exactly(wanted), Some(user)) if user != *wanted => format!("must be: {wanted}"),
            (Users::Within(ids), Some(user)) if !ids.contains(&user) => {
                format!("must be in the ranges: [{}, {}]", ids.start(), ids.end())
            }
            _ => return,
        };
        errs.invalid((path.child("runAsUser"), user), detail);
    }
}
