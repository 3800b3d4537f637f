use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, Status, Value};

use super::steps::{Claims, wipe_system_fields};
use crate::admission::Attempt;
use crate::storage::{Commit, Current};
use crate::{Answer, Call, Item, Outcome, Patch, PatchType};

const MODIFIED: &str = "the object has been modified; please apply your changes to the latest version and try again";

/// How a request gets from the live object to the one that it wants.
#[derive(Clone, Copy)]
enum Change<'a> {
    Replace(&'a Value),
    Patch(&'a Patch),
}

impl Call<'_> {
    /// Takes an object from [`Call::decode`].
    pub fn update<'c>(&'c self, mut object: Value) -> Answer<'c, Outcome> {
        Box::pin(async move {
            self.place(&mut object)?;
            self.check_name(&object)?;
            self.change(Change::Replace(&object)).await
        })
    }

    pub fn patch<'c>(&'c self, patch: &'c Patch) -> Answer<'c, Outcome> {
        Box::pin(async move { self.change(Change::Patch(patch)).await })
    }

    /// Each retry follows another request's commit, so the server as a whole makes progress.
    async fn change(&self, change: Change<'_>) -> Result<Outcome, Status> {
        loop {
            wherry_budget::checkpoint()?;
            let outcome = match self.read_current().await? {
                Some(current) => self.change_existing(change, &current).await?,
                None => self.change_absent(change).await?,
            };
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
        }
    }

    async fn change_absent(&self, change: Change<'_>) -> Result<Option<Outcome>, Status> {
        let may_create = match change {
            Change::Replace(_) => self.resource.storage()?.rules.traits().create_on_update,
            Change::Patch(patch) => patch.patch_type() == PatchType::Apply,
        };
        if !may_create {
            return Err(self.not_found());
        }
        if let Some(subresource) = self.subresource {
            // kube-apiserver first judges the status of such a kind as a new object. Here it never becomes one.
            if subresource.name == "status" && self.resource.storage()?.rules.traits().create_on_update {
                let (mut object, whole) =
                    (self.wanted(change, &self.kind().empty_object())?, Call { subresource: None, ..*self });
                whole.prepare(&mut object, None)?;
                whole.validate(&mut object, None)?;
            }
            return Err(self.not_found());
        }
        self.check_uid(change, "")?;
        let mut object = self.wanted(change, &self.kind().empty_object())?;
        if !object.uid().is_empty() {
            let cause = format!(
                "uid mismatch: the provided object specified uid {}, and no existing object was found",
                object.uid()
            );
            return Err(Status::conflict(&self.resource.id, self.name, cause));
        }
        wipe_system_fields(&mut object);
        self.authorize(&self.attributes("create")).await?;
        self.admit_mutating(self.name, &mut object, None).await?;
        self.check_name(&object)?;
        Ok(match self.insert(object).await? {
            Commit::Done(item) => Some(Outcome::created(item)),
            Commit::Overtaken => None,
        })
    }

    async fn change_existing(&self, change: Change<'_>, current: &Current) -> Result<Option<Outcome>, Status> {
        self.check_uid(change, current.value.uid())?;
        let live = match self.scaling() {
            Some(scaling) => &self.owned_scale_of(scaling, &current.value)?,
            None => &current.value,
        };
        let mut object = self.wanted(change, live)?;
        self.admit_mutating(self.name, &mut object, Some(live)).await?;
        if let Some(scaling) = self.scaling() {
            object = self.scaled(scaling, &current.value, &object)?;
        }
        self.check_version(&mut object, current)?;
        let mut claims = Claims::default();
        let result = self.replace(&mut claims, object, current).await;
        claims.finish(self, &result).await;
        Ok(match (result?, self.scaling()) {
            (Commit::Overtaken, _) => None,
            (Commit::Done(item), Some(scaling)) => {
                Some(Outcome::ok(Item::Tree(self.scale_of(scaling, &item.to_value())?)))
            }
            (Commit::Done(item), None) => Some(Outcome::ok(item)),
        })
    }

    /// The object that the request asks for, with its fields tracked.
    fn wanted(&self, change: Change<'_>, live: &Value) -> Result<Value, Status> {
        match change {
            Change::Replace(object) => {
                let mut object = object.clone();
                self.track_fields(live, &mut object);
                Ok(object)
            }
            Change::Patch(patch) => {
                let mut object = self.patched(patch, live)?;
                self.place(&mut object)?;
                self.check_name(&object)?;
                Ok(object)
            }
        }
    }

    /// An update that names a UID is meant for that object alone.
    fn check_uid(&self, change: Change<'_>, stored_uid: &str) -> Result<(), Status> {
        match change {
            Change::Replace(object) if !object.uid().is_empty() && object.uid() != stored_uid => {
                let key =
                    [&self.resource.id.resource, self.namespace, self.name].into_iter().filter(|part| !part.is_empty());
                let cause = format!(
                    "StorageError: invalid object, Code: 4, Key: /registry/{}, ResourceVersion: 0, AdditionalErrorMsg: Precondition failed: UID in precondition: {}, UID in object meta: {stored_uid}",
                    wherry_object::gofmt::join(key, "/"),
                    object.uid(),
                );
                Err(Status::conflict(&self.resource.id, self.name, cause))
            }
            _ => Ok(()),
        }
    }

    fn check_version(&self, object: &mut Value, current: &Current) -> Result<(), Status> {
        let revision: u64 = match object.resource_version() {
            "" => 0,
            text => text.parse().map_err(|_| {
                Status::unclassified(format_args!("strconv.ParseUint: parsing {}: invalid syntax", Quoted(text)))
            })?,
        };
        if revision == 0 && self.resource.storage()?.rules.traits().unconditional_update {
            object.metadata_mut().insert("resourceVersion", current.value.resource_version());
        } else if revision == 0 {
            let mut errs = FieldErrors::new();
            errs.invalid(("metadata.resourceVersion", 0), "must be specified for an update");
            return Err(Status::invalid(&self.resource.id, self.name, &errs));
        } else if revision != current.stored.revision() {
            return Err(Status::conflict(&self.resource.id, self.name, MODIFIED));
        }
        Ok(())
    }

    /// Everything after mutating admission.
    async fn replace(&self, claims: &mut Claims, mut object: Value, current: &Current) -> Result<Commit, Status> {
        let old = &current.value;
        self.run_hooks(claims, &mut object, Some(old)).await?;
        self.place(&mut object)?;
        object.entry("metadata").copy_from(old.metadata(), "generation");
        self.prepare(&mut object, Some(old))?;
        keep_system_fields(object.entry("metadata"), old.metadata());
        self.validate(&mut object, Some(old))?;
        match self.scaling() {
            Some(scaling) => {
                self.admit_validating(&self.scale_of(scaling, &object)?, Some(&self.scale_of(scaling, old)?)).await?;
            }
            None => self.admit_validating(&object, Some(old)).await?,
        }
        let is_released = old.is_deleting()
            && old.metadata()["deletionGracePeriodSeconds"].is_zero()
            && object.finalizers().is_empty()
            && !self.resource.storage()?.rules.is_held(&object);
        if !is_released {
            return self.commit_charged(object, Some(current)).await;
        }
        let attempt = Attempt { removes_object: true, ..Attempt::new(self, self.name, Some(old)) };
        let charges = self.registry.admission.charge(&attempt, &object).await?;
        Ok(match self.commit_removal(current, charges).await? {
            Commit::Done(_) => Commit::Done(Item::Tree(object)),
            Commit::Overtaken => Commit::Overtaken,
        })
    }
}

/// An update need not repeat these fields, and cannot undo a deletion.
fn keep_system_fields(metadata: &mut Value, old: &Value) {
    for (key, always) in [
        ("creationTimestamp", true),
        ("deletionTimestamp", true),
        ("uid", false),
        ("deletionGracePeriodSeconds", false),
    ] {
        if !old[key].is_null() && (always || metadata[key].is_null()) {
            metadata.copy_from(old, key);
        }
    }
}
