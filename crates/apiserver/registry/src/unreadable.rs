//! Keeps a replica from deciding by what it knows to be out of date.

use wherry_auth::User;
use wherry_auth::user::MASTERS;
use wherry_object::Status;
use wherry_store::Unreadable;

use crate::Registry;

const ACCESS_GROUPS: [&str; 2] = [".rbac.authorization.k8s.io", ".authorization.openshift.io"];

impl Registry {
    /// Fails if a record that may take this user's rights away cannot be read.
    pub fn confirm_access_is_known(&self, user: &User) -> Result<(), Status> {
        self.refuse_for(|Unreadable { collection, key, .. }| {
            let is_token = || {
                let earlier = self.store.collection(collection).get(&key.namespace, &key.name);
                earlier.is_some_and(|secret| secret.field("type").is_some_and(|it| it.ends_with("token")))
            };
            let grants = ACCESS_GROUPS.iter().any(|group| collection.ends_with(group));
            (grants || collection == "secrets" && is_token()) && !user.is_in(MASTERS)
        })
    }

    /// Any object can be a policy's parameter. Only an Event, or a Secret that this server has never seen, is let pass.
    pub(crate) fn confirm_admission_is_known(&self) -> Result<(), Status> {
        self.refuse_for(|Unreadable { collection, key, .. }| match collection.as_str() {
            "events" => false,
            "secrets" => self.store.collection(collection).get(&key.namespace, &key.name).is_some(),
            _ => true,
        })
    }

    /// The record's name is not for every user to know.
    fn refuse_for(&self, matters: impl Fn(&Unreadable) -> bool) -> Result<(), Status> {
        match self.store.unreadable().into_iter().find(matters) {
            Some(Unreadable { collection, .. }) => Err(Status::internal(format_args!(
                "this server cannot decide, since it cannot read one of the stored {collection}; its log names it"
            ))),
            None => Ok(()),
        }
    }
}
