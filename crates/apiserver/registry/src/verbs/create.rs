use wherry_object::{Reason, Status, Str, Value};

use wherry_schema::GatedFields;

use super::steps::{Claims, wipe_system_fields};
use crate::identifiers::{GeneratedName, stamp_new};
use crate::storage::Commit;
use crate::{Action, Answer, Call, Handler, Outcome, SubresourceHandler};

impl<'a> Call<'a> {
    /// Takes an object from [`Call::decode`].
    pub fn create<'c>(&'c self, mut object: Value) -> Answer<'c, Outcome> {
        Box::pin(async move {
            self.place(&mut object)?;
            if self.subresource.is_none() {
                wipe_system_fields(&mut object);
            }
            self.track_fields(&self.kind().empty_object(), &mut object);
            let name = Str::new(if self.name.is_empty() { object.name() } else { self.name });
            self.admit_mutating(&name, &mut object, None).await?;
            if let Some(action) = self.action() {
                if self.subresource.is_some() {
                    GatedFields::of(&self.kind().schema, self.release()).drop_from(&mut object, None);
                }
                self.admit_validating(&object, None).await?;
                return action.run(self, object).await;
            }
            let prefix = object.metadata()["generateName"].text();
            let generated = match object.name().is_empty() && !prefix.is_empty() {
                true => Some(GeneratedName::reserve(&self.resource.storage()?.collection, self.namespace, prefix)),
                false => None,
            };
            if let Some(name) = &generated {
                object.metadata_mut().insert("name", name.as_str());
            }
            let name = Str::new(object.name());
            match self.insert(object).await? {
                Commit::Done(item) => Ok(Outcome::created(item)),
                Commit::Overtaken => Err(self.name_is_taken(&name, generated.is_some())),
            }
        })
    }

    fn action(&self) -> Option<&'a dyn Action> {
        match (self.subresource.map(|subresource| &subresource.handler), &self.resource.handler) {
            (Some(SubresourceHandler::Action(action)), _) | (None, Handler::Action(action)) => Some(&**action),
            (None, Handler::Computed(computed)) => computed.action(),
            _ => None,
        }
    }

    /// Everything after mutating admission, for an object that does not exist yet.
    pub(super) async fn insert(&self, mut object: Value) -> Result<Commit, Status> {
        stamp_new(&mut object);
        let mut claims = Claims::default();
        let result = async {
            self.run_hooks(&mut claims, &mut object, None).await?;
            self.place(&mut object)?;
            self.prepare(&mut object, None)?;
            self.validate(&mut object, None)?;
            self.admit_validating(&object, None).await?;
            let has_version = object.resource_version().parse::<u64>().is_ok_and(|revision| revision != 0);
            if has_version && self.name.is_empty() && !self.is_dry_run() {
                return Err(Status::unclassified("resourceVersion should not be set on objects to be created"));
            }
            self.commit_charged(object, None).await
        };
        let result = result.await;
        claims.finish(self, &result).await;
        result
    }

    fn name_is_taken(&self, name: &str, was_generated: bool) -> Status {
        let taken = Status::already_exists(&self.resource.id, name);
        let existing = self.resource.storage().ok().and_then(|storage| storage.collection.get(self.namespace, name));
        let (message, retry_after) = if was_generated {
            (format!("{taken}, the server was not able to generate a unique name for the object"), 1)
        } else if existing.is_some_and(|existing| existing.parse().is_deleting()) {
            (format!("object is being deleted: {taken}"), 0)
        } else {
            return taken;
        };
        Status::new(Reason::AlreadyExists, message).about(&self.resource.id, name).retry_after(retry_after)
    }
}
