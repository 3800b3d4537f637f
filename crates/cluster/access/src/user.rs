//! Identities, and the names that have a meaning.

use std::collections::BTreeMap;

use wherry_object::{Map, Str, Value, format_str, names};

const ANONYMOUS: &str = "system:anonymous";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";
const NODES: &str = "system:nodes";
pub const MASTERS: &str = "system:masters";
pub const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub name: Str,
    pub uid: Str,
    pub groups: Vec<Str>,
    pub extra: BTreeMap<Str, Vec<Str>>,
}

impl User {
    pub fn new<G: Into<Str>>(name: impl Into<Str>, groups: impl IntoIterator<Item = G>) -> User {
        User { name: name.into(), groups: groups.into_iter().map(Into::into).collect(), ..User::default() }
    }

    /// A part of the server itself, which may do anything.
    pub fn system(name: impl Into<Str>) -> User {
        User::new(name, [MASTERS]).authenticated()
    }

    /// The server, where it acts in its own name.
    pub fn server() -> User {
        User::system("system:apiserver")
    }

    /// A service account, in the two groups that follow from its name.
    pub fn of_account(namespace: &str, name: &str) -> User {
        let groups = [Str::new_static("system:serviceaccounts"), format_str!("system:serviceaccounts:{namespace}")];
        User::new(service_account_name(namespace, name), groups)
    }

    pub fn anonymous() -> User {
        User::new(ANONYMOUS, [UNAUTHENTICATED])
    }

    /// Stands for a peer whose certificate failed verification. It has no name, and never authenticates.
    pub fn unverified() -> User {
        User::default()
    }

    /// The holder of a verified client certificate, unless it names nobody. `fingerprint` is its SHA-256 in hex.
    pub fn from_certificate(common_name: &str, organizations: &[String], uid: &str, fingerprint: &str) -> Option<User> {
        let extra = [(CREDENTIAL_ID.into(), vec![format_str!("X509SHA256={fingerprint}")])].into();
        let user = User { uid: uid.into(), extra, ..User::new(common_name, organizations) };
        (!common_name.is_empty()).then(|| user.authenticated())
    }

    /// Adds the group that everyone with a credential is in.
    pub fn authenticated(mut self) -> User {
        if self.name != ANONYMOUS && !self.is_in(AUTHENTICATED) && !self.is_in(UNAUTHENTICATED) {
            self.groups.push(Str::new_static(AUTHENTICATED));
        }
        self
    }

    /// With the groups that follow from the name, for a user who is only named.
    pub fn impersonated(mut self) -> User {
        if let Some((namespace, name)) = self.service_account().filter(|_| self.groups.is_empty()) {
            self.groups = User::of_account(namespace, name).groups;
        }
        let is_anonymous = self.name == ANONYMOUS;
        if !self.is_in(UNAUTHENTICATED) && (is_anonymous || !self.is_in(AUTHENTICATED)) {
            self.groups.push(if is_anonymous { UNAUTHENTICATED } else { AUTHENTICATED }.into());
        }
        self
    }

    /// The namespace and the name, if this is a service account.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        let (namespace, name) = self.name.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        (names::dns1123_label(namespace).is_empty() && names::dns1123_subdomain(name).is_empty())
            .then_some((namespace, name))
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    /// The node whose pod this service account's token is bound to.
    pub fn associated_node(&self) -> Option<&str> {
        let names =
            self.extra.get("authentication.kubernetes.io/node-name").filter(|_| self.service_account().is_some())?;
        if let [name] = &names[..] { Some(name) } else { None }
    }

    /// The node that this is the kubelet of. Its name may be empty.
    pub fn node_name(&self) -> Option<&str> {
        self.name.strip_prefix("system:node:").filter(|_| self.is_in(NODES))
    }

    /// From the API's `UserInfo`.
    pub fn from_value(info: &Value) -> User {
        let texts = |list: &Value| list.items().iter().map(|it| Str::new(it.text())).collect();
        User {
            name: info["username"].text().into(),
            uid: info["uid"].text().into(),
            groups: texts(&info["groups"]),
            extra: info["extra"].entries().iter().map(|(key, values)| (key.clone(), texts(values))).collect(),
        }
    }

    /// As the API's `UserInfo`.
    pub fn to_value(&self) -> Value {
        let extra: Map = self.extra.iter().map(|(key, values)| (key.clone(), Value::from_iter(values))).collect();
        let fields = [
            ("username", Value::from(&self.name)),
            ("uid", Value::from(&self.uid)),
            ("groups", Value::from_iter(&self.groups)),
            ("extra", Value::from(extra)),
        ];
        Value::Map(fields.into_iter().filter(|(_, value)| !value.is_zero()).collect())
    }
}

pub fn service_account_name(namespace: &str, name: &str) -> Str {
    format_str!("system:serviceaccount:{namespace}:{name}")
}
