//! Roles by name and bindings by subject.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use wherry_cache::{Index, Key, Object};
use wherry_object::gofmt::Quoted;
use wherry_object::{Str, Value, format_str};

use super::Rule;
use crate::User;
use crate::user::service_account_name;

/// Each role is compiled when it is first needed.
#[derive(Default)]
pub(super) struct Roles(HashMap<Key, (Arc<Object>, OnceLock<Vec<Rule>>)>);

impl Roles {
    pub fn rules(&self, role: &Key) -> Option<&[Rule]> {
        let (object, rules) = self.0.get(role)?;
        Some(rules.get_or_init(|| Rule::all_of(&object.parse())))
    }
}

impl Index for Roles {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        match object {
            Some(object) => self.0.insert(key.clone(), (object.clone(), OnceLock::new())),
            None => self.0.remove(key),
        };
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SubjectKind {
    User,
    Group,
    ServiceAccount,
}

/// What one binding gives to one of its subjects.
#[derive(Debug)]
pub struct Grant {
    pub binding: Key,
    /// Without a namespace for a ClusterRole.
    pub role: Key,
    kind: SubjectKind,
    subject: Key,
}

impl Grant {
    fn new(binding: &Key, role: &Key, subject: &Value) -> Option<Grant> {
        let (kind, namespace) = match (subject["kind"].text(), subject["namespace"].text(), &*binding.namespace) {
            ("User", ..) => (SubjectKind::User, ""),
            ("Group", ..) => (SubjectKind::Group, ""),
            ("ServiceAccount", "", "") => return None,
            ("ServiceAccount", "", namespace) | ("ServiceAccount", namespace, _) => {
                (SubjectKind::ServiceAccount, namespace)
            }
            _ => return None,
        };
        let subject = Key::new(namespace, subject["name"].text());
        Some(Grant { binding: binding.clone(), role: role.clone(), kind, subject })
    }

    /// The name of the user or group that this applies to.
    fn holder(&self) -> Str {
        match self.kind {
            SubjectKind::ServiceAccount => service_account_name(&self.subject.namespace, &self.subject.name),
            SubjectKind::User | SubjectKind::Group => self.subject.name.clone(),
        }
    }
}

impl Display for Grant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Grant { binding, role, kind, subject } = self;
        let scope = |key: &Key| if key.namespace.is_empty() { "Cluster" } else { "" };
        let name_first = |Key { namespace, name }: &Key| match namespace.as_str() {
            "" => name.clone(),
            _ => format_str!("{name}/{namespace}"),
        };
        write!(out, "{}RoleBinding {} ", scope(binding), Quoted(&name_first(binding)))?;
        write!(out, "of {}Role {} to {kind:?} {}", scope(role), Quoted(&role.name), Quoted(&name_first(subject)))
    }
}

/// What one user or group is given: by the binding's namespace, then by its name.
type Held = HashMap<Str, BTreeMap<Str, Arc<Grant>>>;

#[derive(Default)]
pub(super) struct Bindings {
    users: HashMap<Str, Held>,
    groups: HashMap<Str, Held>,
    by_binding: HashMap<Key, Vec<Arc<Grant>>>,
}

impl Bindings {
    pub fn grants<'a>(&'a self, user: &'a User, namespace: &'a str) -> impl Iterator<Item = &'a Arc<Grant>> {
        self.held_by(user).filter_map(move |held| held.get(namespace)).flat_map(BTreeMap::values)
    }

    pub fn grants_anywhere<'a>(&'a self, user: &'a User) -> impl Iterator<Item = &'a Arc<Grant>> {
        self.held_by(user).flat_map(HashMap::values).flat_map(BTreeMap::values)
    }

    fn held_by<'a>(&'a self, user: &'a User) -> impl Iterator<Item = &'a Held> {
        self.users.get(&user.name).into_iter().chain(user.groups.iter().filter_map(|group| self.groups.get(group)))
    }

    fn holders(&mut self, grant: &Grant) -> &mut HashMap<Str, Held> {
        if grant.kind == SubjectKind::Group { &mut self.groups } else { &mut self.users }
    }

    fn revoke(&mut self, grant: &Grant) {
        let (holders, holder, Key { namespace, name }) = (self.holders(grant), grant.holder(), &grant.binding);
        let Some(held) = holders.get_mut(&holder) else { return };
        if held.get_mut(namespace).is_some_and(|grants| grants.remove(name).is_some() && grants.is_empty()) {
            held.remove(namespace);
        }
        if held.is_empty() {
            holders.remove(&holder);
        }
    }
}

impl Index for Bindings {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        self.by_binding.remove(key).iter().flatten().for_each(|grant| self.revoke(grant));
        let Some(binding) = object.map(|object| object.parse()) else { return };
        let Some(role) = role_key(&binding["roleRef"], &key.namespace) else { return };
        let grants = binding["subjects"].items().iter().filter_map(|subject| Grant::new(key, &role, subject));
        let grants: Vec<_> = grants.map(Arc::new).collect();
        for grant in &grants {
            let held = self.holders(grant).entry(grant.holder()).or_default();
            held.entry(key.namespace.clone()).or_default().entry(key.name.clone()).or_insert_with(|| grant.clone());
        }
        self.by_binding.insert(key.clone(), grants);
    }
}

/// The role that a binding in `namespace` refers to.
pub(super) fn role_key(role_ref: &Value, namespace: &str) -> Option<Key> {
    match role_ref["kind"].text() {
        "ClusterRole" => Some(Key::new("", role_ref["name"].text())),
        "Role" if !namespace.is_empty() => Some(Key::new(namespace, role_ref["name"].text())),
        _ => None,
    }
}
