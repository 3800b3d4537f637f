//! RoleBindingRestrictions: who may be bound to a role in a namespace.

use std::collections::HashSet;

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::selector::LabelSelector;
use wherry_object::{Field, FieldErrors, FieldPath, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::Store;
use wherry_views::rbac_v1::{RoleBinding, Subject};
use wherry_views::{Json, ListOf, Text, View, meta_v1};

use crate::api::{Group, RoleBindingRestriction, RoleBindingRestrictionSpec};
use crate::find;

const USERS: &str = "users.user.openshift.io";
const GROUPS: &str = "groups.user.openshift.io";

type Selectors<'a> = ListOf<'a, meta_v1::LabelSelector<'a>>;

pub(crate) fn validate(errs: &mut FieldErrors, restriction: &Value, _: &Attempt<'_>) {
    let spec = RoleBindingRestriction::of(restriction).spec();
    validate_exactly_one(errs, spec);
    if let Some(users) = spec.userrestriction().if_set() {
        if users.users().is_empty() && users.groups().is_empty() && users.labels().is_empty() {
            errs.required(users.users(), "must specify at least one user, group, or label selector");
        }
        validate_selectors(errs, users.labels());
    }
    if let Some(groups) = spec.grouprestriction().if_set() {
        if groups.groups().is_empty() && groups.labels().is_empty() {
            errs.required(groups.groups(), "must specify at least one group or label selector");
        }
        validate_selectors(errs, groups.labels());
    }
    let accounts = spec.serviceaccountrestriction();
    if accounts.is_set() && accounts.serviceaccounts().is_empty() && accounts.namespaces().is_empty() {
        errs.required(accounts.serviceaccounts(), "must specify at least one service account or namespace");
    }
}

fn validate_exactly_one(errs: &mut FieldErrors, spec: RoleBindingRestrictionSpec<'_>) {
    const ONE: &str = "must specify exactly one of userrestriction, grouprestriction, or serviceaccountrestriction";
    let root = FieldPath::default();
    let bare = spec.at(&root);
    let all: [Json<'_>; 3] =
        [bare.userrestriction().cast(), bare.grouprestriction().cast(), bare.serviceaccountrestriction().cast()];
    let mut given = all.into_iter().filter(|kind| kind.is_set()).map(|kind| kind.field_path());
    let Some(first) = given.next() else { return errs.required(spec.userrestriction(), ONE) };
    for other in given {
        errs.invalid((spec.field_path().child(other.as_str()), format!("both {first} and {other} specified")), ONE);
    }
}

fn validate_selectors(errs: &mut FieldErrors, selectors: Selectors<'_>) {
    for selector in selectors.iter() {
        errs.invalid_each(selector, LabelSelector::from_value(selector.raw()).err());
    }
}

/// Whether there is a `record` of a user or a group, and one of the selectors matches it.
fn selects(selectors: Selectors<'_>, record: &Value) -> bool {
    let mut selectors = selectors.iter().filter_map(|selector| LabelSelector::from_value(selector.raw()).ok());
    !record.is_null() && selectors.any(|selector| selector.matches(record.labels()))
}

fn namespace_or<'a>(given: Text<'a>, default: &'a str) -> &'a str {
    if given.is_empty() { default } else { given.get() }
}

fn allows(store: &Store, restriction: RoleBindingRestriction<'_>, subject: Subject<'_>, namespace: &str) -> bool {
    let name = subject.name().get();
    match subject.kind().get() {
        "User" => {
            let allowed = restriction.spec().userrestriction();
            let has_member = |group| Group::of(&find(store, GROUPS, group)).users().contains(name);
            allowed.users().contains(name)
                || allowed.groups().texts().any(has_member)
                || selects(allowed.labels(), &find(store, USERS, name))
        }
        "Group" => {
            let allowed = restriction.spec().grouprestriction();
            allowed.groups().contains(name) || selects(allowed.labels(), &find(store, GROUPS, name))
        }
        _ => {
            let allowed = restriction.spec().serviceaccountrestriction();
            let home = namespace_or(subject.namespace(), namespace);
            let mut accounts = allowed.serviceaccounts().iter();
            allowed.namespaces().contains(home)
                || accounts
                    .any(|account| account.name() == name && namespace_or(account.namespace(), namespace) == home)
        }
    }
}

pub(crate) struct RestrictSubjectBindings;

#[async_trait]
impl Plugin for RestrictSubjectBindings {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("rbac.authorization.k8s.io", "rolebindings")
    }

    async fn validate(&self, attempt: &Attempt<'_>, binding: &Value) -> Result<(), Status> {
        let store = &attempt.call.registry.store;
        let namespace = attempt.call.namespace;
        let stored = store.collection("rolebindingrestrictions.authorization.openshift.io").snapshot();
        let restrictions = Vec::from_iter(stored.range(Some(namespace), None).map(|restriction| restriction.tree()));
        if restrictions.is_empty() {
            return Ok(());
        }
        let known = attempt.old.into_iter().flat_map(|old| RoleBinding::of(old).subjects().iter());
        let known: HashSet<_> = known.map(|subject| subject.raw().to_string()).collect();
        let mut faults = Vec::new();
        for subject in RoleBinding::of(binding).subjects().iter() {
            let is_allowed = known.contains(&subject.raw().to_string())
                || restrictions.iter().any(|it| allows(store, RoleBindingRestriction::of(it), subject, namespace));
            if !is_allowed {
                let kind = subject.kind();
                let name = Quoted(subject.name().get());
                faults.push(format!("rolebindings to {kind} {name} are not allowed in project {}", Quoted(namespace)));
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(attempt.forbidden(binding, gofmt::aggregate(faults))) }
    }
}
