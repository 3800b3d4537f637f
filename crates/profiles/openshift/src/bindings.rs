//! RoleBindingRestrictions: who may be bound to a role in a namespace.

use std::collections::HashSet;

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::selector::LabelSelector;
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_store::Store;

use crate::{find, lists, texts};

const KINDS: [(&str, &[&str], &str); 3] = [
    ("userrestriction", &["users", "groups", "labels"], "user, group, or label selector"),
    ("grouprestriction", &["groups", "labels"], "group or label selector"),
    ("serviceaccountrestriction", &["serviceaccounts", "namespaces"], "service account or namespace"),
];

pub(crate) fn validate(errs: &mut FieldErrors, restriction: &Value, _: &Attempt<'_>) {
    const ONE: &str = "must specify exactly one of userrestriction, grouprestriction, or serviceaccountrestriction";
    let (spec, path) = (&restriction["spec"], FieldPath::new("spec"));
    let given = Vec::from_iter(KINDS.iter().filter(|(kind, ..)| !spec[*kind].is_null()));
    let Some(((first, ..), others)) = given.split_first() else {
        return errs.required(path.child("userrestriction"), ONE);
    };
    for (other, ..) in others {
        errs.invalid((path.child(other), format!("both {first} and {other} specified")), ONE);
    }
    for (kind, fields, wanted) in &given {
        if fields.iter().all(|field| spec[*kind][*field].is_zero()) {
            errs.required(path.child(kind).child(fields[0]), format_args!("must specify at least one {wanted}"));
        }
        for (index, selector) in spec[*kind]["labels"].items().iter().enumerate() {
            errs.invalid_each(
                (path.child(kind).child("labels").index(index), selector),
                LabelSelector::from_value(selector).err(),
            );
        }
    }
}

fn allows(store: &Store, spec: &Value, subject: &Value, namespace: &str) -> bool {
    let name = subject["name"].text();
    let selects = |restriction: &Value, collection: &str| {
        let record = find(store, collection, name);
        let mut selectors = restriction["labels"].items().iter().filter_map(|it| LabelSelector::from_value(it).ok());
        !record.is_null() && selectors.any(|selector| selector.matches(record.labels()))
    };
    let (users, groups, accounts) =
        (&spec["userrestriction"], &spec["grouprestriction"], &spec["serviceaccountrestriction"]);
    match subject["kind"].text() {
        "User" => {
            let is_member = |group| lists(&find(store, "groups.user.openshift.io", group)["users"], name);
            lists(&users["users"], name)
                || texts(&users["groups"]).any(is_member)
                || selects(users, "users.user.openshift.io")
        }
        "Group" => lists(&groups["groups"], name) || selects(groups, "groups.user.openshift.io"),
        _ => {
            let home = |account: &Value| {
                Some(account["namespace"].text()).filter(|it| !it.is_empty()).unwrap_or(namespace).to_owned()
            };
            lists(&accounts["namespaces"], &home(subject))
                || accounts["serviceaccounts"]
                    .items()
                    .iter()
                    .any(|listed| listed["name"] == name && home(listed) == home(subject))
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
        let (store, namespace) = (&attempt.call.registry.store, attempt.call.namespace);
        let stored = store.collection("rolebindingrestrictions.authorization.openshift.io").snapshot();
        let restrictions = Vec::from_iter(stored.range(Some(namespace), None).map(|restriction| restriction.tree()));
        if restrictions.is_empty() {
            return Ok(());
        }
        let known = attempt.old.into_iter().flat_map(|old| old["subjects"].items());
        let known: HashSet<_> = known.map(Value::to_string).collect();
        let added = binding["subjects"].items().iter().filter(|subject| !known.contains(&subject.to_string()));
        let refused =
            added.filter(|subject| !restrictions.iter().any(|it| allows(store, &it["spec"], subject, namespace)));
        let faults = Vec::from_iter(refused.map(|subject| {
            let (kind, name) = (subject["kind"].text(), Quoted(subject["name"].text()));
            format!("rolebindings to {kind} {name} are not allowed in project {}", Quoted(namespace))
        }));
        if faults.is_empty() { Ok(()) } else { Err(attempt.forbidden(binding, gofmt::aggregate(faults))) }
    }
}
