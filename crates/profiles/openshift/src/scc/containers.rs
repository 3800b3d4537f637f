//! An SCC's defaults and rules for each container.

use std::collections::BTreeSet;

use wherry_object::{FieldErrors, FieldPath, Value, value};

use super::pods::HOST_NAMESPACES;
use super::provider::{Provider, Users};
use super::seccomp;
use crate::{is_true, lists, texts};

pub(super) const LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

type HostPort = (&'static str, usize, i64);

/// A setting of the container, or else of its pod.
pub(super) fn effective<'a>(pod: &'a Value, container: &'a Value, field: &str) -> &'a Value {
    container["securityContext"].get(field).unwrap_or(&pod["spec"]["securityContext"][field])
}

impl Provider<'_> {
    pub(super) fn defaulted_container(&self, pod: &Value, container: &Value) -> Value {
        let (scc, mut container) = (self.scc, container.clone());
        let fill = |container: &mut Value, field: &'static str, default: Option<Value>| {
            if let Some(default) = default.filter(|_| effective(pod, container, field).is_null()) {
                container.entry("securityContext").set(field, default);
            }
        };
        let user = match &self.users {
            Users::Exactly(user) => Some(*user),
            Users::Within(users) => Some(*users.start()),
            Users::Any | Users::NonRoot => None,
        };
        fill(&mut container, "runAsUser", user.map(Value::from));
        let user = effective(pod, &container, "runAsUser").as_int();
        let is_not_root = user.map_or(matches!(self.users, Users::NonRoot), |user| user > 0);
        fill(&mut container, "runAsNonRoot", is_not_root.then_some(true.into()));
        fill(&mut container, "readOnlyRootFilesystem", is_true(&scc["readOnlyRootFilesystem"]).then_some(true.into()));
        self.default_capabilities(&mut container);
        seccomp::default_container(pod, &mut container);
        let context = &container["securityContext"];
        let needs_escalation =
            is_true(&context["privileged"]) || lists(&context["capabilities"]["add"], "CAP_SYS_ADMIN");
        let usual = scc["defaultAllowPrivilegeEscalation"].as_bool().filter(|_| !needs_escalation);
        let forced = scc["allowPrivilegeEscalation"].as_bool().filter(|allowed| !allowed);
        fill(&mut container, "allowPrivilegeEscalation", usual.or(forced).map(Value::from));
        container
    }

    fn default_capabilities(&self, container: &mut Value) {
        let own = &container["securityContext"]["capabilities"];
        let (mut added, mut dropped) =
            (BTreeSet::from_iter(texts(&own["add"])), BTreeSet::from_iter(texts(&own["drop"])));
        let before = added.len() + dropped.len();
        added.extend(texts(&self.scc["defaultAddCapabilities"]).filter(|capability| !dropped.contains(capability)));
        dropped.extend(texts(&self.scc["requiredDropCapabilities"]));
        if added.len() + dropped.len() > before {
            let mut capabilities = value!({"add": Value::from_iter(added), "drop": Value::from_iter(dropped)});
            capabilities.make_map().retain(|_, list| !list.is_zero());
            container.entry("securityContext").set("capabilities", capabilities);
        }
    }

    /// Those that this SCC forbids, each with the list and the index of its container.
    pub(super) fn forbidden_ports(&self, pod: &Value) -> Vec<HostPort> {
        let mut found = Vec::new();
        for list in LISTS.into_iter().filter(|_| !is_true(&self.scc["allowHostPorts"])) {
            for (index, container) in pod["spec"][list].items().iter().enumerate() {
                let ports = container["ports"].items().iter().filter_map(|port| port["hostPort"].as_int());
                found.extend(ports.filter(|port| *port > 0).map(|port| (list, index, port)));
            }
        }
        found
    }

    /// The container has its defaults, so only what it says itself can be wrong. `ports` are reported under it too.
    pub(super) fn check_container(
        &self,
        errs: &mut FieldErrors,
        pod: &Value,
        container: &Value,
        path: &FieldPath,
        ports: &[HostPort],
    ) {
        let (scc, spec, context) = (self.scc, &pod["spec"], &container["securityContext"]);
        self.check_user(errs, pod, container, path);
        self.check_selinux(errs, effective(pod, container, "seLinuxOptions"), path);
        seccomp::check_container(errs, scc, pod, container);
        if is_true(&context["privileged"]) && !is_true(&scc["allowPrivilegedContainer"]) {
            errs.invalid((path.child("privileged"), true), "Privileged containers are not allowed");
        }
        let may_add = |it: &str| {
            lists(&scc["defaultAddCapabilities"], it)
                || [it, "*"].iter().any(|it| lists(&scc["allowedCapabilities"], it))
        };
        for capability in texts(&context["capabilities"]["add"]).filter(|capability| !may_add(capability)) {
            errs.invalid((path.child("capabilities.add"), capability), "capability may not be added");
        }
        self.check_host_namespaces(errs, spec, path, &HOST_NAMESPACES[..1]);
        for &(list, index, port) in ports {
            errs.invalid(
                (path.child(list).index(index).child("hostPort"), port),
                "Host ports are not allowed to be used",
            );
        }
        self.check_host_namespaces(errs, spec, path, &HOST_NAMESPACES[1..]);
        if is_true(&scc["readOnlyRootFilesystem"]) && !is_true(&context["readOnlyRootFilesystem"]) {
            errs.invalid((path.child("readOnlyRootFilesystem"), false), "ReadOnlyRootFilesystem must be set to true");
        }
        if scc["allowPrivilegeEscalation"].as_bool() == Some(false) && is_true(&context["allowPrivilegeEscalation"]) {
            errs.invalid(
                (path.child("allowPrivilegeEscalation"), true),
                "Allowing privilege escalation for containers is not allowed",
            );
        }
    }

    fn check_user(&self, errs: &mut FieldErrors, pod: &Value, container: &Value, path: &FieldPath) {
        let user = effective(pod, container, "runAsUser").as_int();
        let detail = match (&self.users, user) {
            (Users::NonRoot, _) if effective(pod, container, "runAsNonRoot").as_bool() == Some(false) => {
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
