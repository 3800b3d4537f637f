use wherry_views::rbac_v1::{ClusterRoleBinding, ClusterRoleBindingMut, RoleBinding, RoleBindingMut, Subject};

use super::GROUP;
use crate::prelude::*;

const fn columns(definition: &'static str) -> [Column; 6] {
    [
        Column::NAME,
        Column::new("Role", "string", Description::Field(definition, "roleRef")),
        Column::AGE,
        Column::wide("Users", "string", Description::text("The users who get the role.")),
        Column::wide("Groups", "string", Description::text("The groups that get the role.")),
        Column::wide("ServiceAccounts", "string", Description::text("The service accounts that get the role.")),
    ]
}

pub(super) struct RoleBindings;

impl Strategy for RoleBindings {
    type View<'a> = RoleBinding<'a>;
    type Edit<'a> = RoleBindingMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const COLUMNS: &'static [Column] = &columns("io.k8s.api.rbac.v1.RoleBinding");

    fn apply_defaults(&self, mut binding: RoleBindingMut<'_>) {
        binding.role_ref().ensure().api_group().default(GROUP);
        for mut subject in binding.subjects().iter_mut() {
            if matches!(subject.view().kind().get(), "User" | "Group") {
                subject.api_group().default(GROUP);
            }
        }
    }

    fn validate(&self, errs: &mut FieldErrors, binding: RoleBinding<'_>, old: Option<RoleBinding<'_>>) {
        validate_binding(errs, binding, old, true);
    }

    fn row(&self, binding: RoleBinding<'_>, now: Timestamp) -> Row {
        let subjects = |kind: &str| {
            let name = |subject: Subject<'_>| match kind {
                "ServiceAccount" => format!("{}/{}", subject.namespace(), subject.name()),
                _ => subject.name().to_string(),
            };
            gofmt::join(binding.subjects().iter().filter(|subject| subject.kind() == kind).map(name), ", ")
        };
        let role = format!("{}/{}", binding.role_ref().kind(), binding.role_ref().name());
        row![
            binding.raw().name(),
            role,
            age(binding.raw(), now),
            subjects("User"),
            subjects("Group"),
            subjects("ServiceAccount")
        ]
    }
}

/// Has the same fields as a role binding.
pub(super) struct ClusterRoleBindings;

impl Strategy for ClusterRoleBindings {
    type View<'a> = ClusterRoleBinding<'a>;
    type Edit<'a> = ClusterRoleBindingMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const COLUMNS: &'static [Column] = &columns("io.k8s.api.rbac.v1.ClusterRoleBinding");

    fn apply_defaults(&self, mut binding: ClusterRoleBindingMut<'_>) {
        RoleBindings.apply_defaults(Edit::of(binding.raw_mut()));
    }

    fn validate(&self, errs: &mut FieldErrors, binding: ClusterRoleBinding<'_>, old: Option<ClusterRoleBinding<'_>>) {
        validate_binding(errs, binding.cast(), old.map(View::cast), false);
    }

    fn row(&self, binding: ClusterRoleBinding<'_>, now: Timestamp) -> Row {
        RoleBindings.row(binding.cast(), now)
    }
}

fn validate_binding(
    errs: &mut FieldErrors,
    binding: RoleBinding<'_>,
    old: Option<RoleBinding<'_>>,
    is_namespaced: bool,
) {
    let role = binding.role_ref();
    if role.api_group() != GROUP {
        errs.not_supported(role.api_group(), &[GROUP]);
    }
    let kinds: &[&str] = if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] };
    if !kinds.contains(&role.kind().get()) {
        errs.not_supported(role.kind(), kinds);
    }
    match role.name().get() {
        "" => errs.required(role.name(), ""),
        name => errs.invalid_each(role.name(), names::path_segment_name(name)),
    }
    binding.subjects().iter().for_each(|subject| validate_subject(errs, subject, is_namespaced));
    if old.is_some_and(|old| !role.same_as(old.role_ref())) {
        errs.invalid(role, "cannot change roleRef");
    }
}

fn validate_subject(errs: &mut FieldErrors, subject: Subject<'_>, is_namespaced: bool) {
    let name = subject.name();
    if name.is_empty() {
        errs.required(name, "");
    }
    match subject.kind().get() {
        "ServiceAccount" => {
            if !name.is_empty() {
                errs.invalid_each(name, names::dns1123_subdomain(name.get()));
            }
            if !subject.api_group().is_empty() {
                errs.not_supported(subject.api_group(), &[""]);
            }
            if !is_namespaced && subject.namespace().is_empty() {
                errs.required(subject.namespace(), "");
            }
        }
        "User" | "Group" if subject.api_group() != GROUP => errs.not_supported(subject.api_group(), &[GROUP]),
        "User" | "Group" => {}
        _ => errs.not_supported(subject.kind(), &["ServiceAccount", "User", "Group"]),
    }
}
