//! The steps that creates, updates and patches share.

use std::collections::HashSet;

use wherry_object::{FieldErrors, FieldPath, Status, Value, gofmt, time};
use wherry_patch::{FieldManager, ResetFields, Versions};
use wherry_schema::Link;
use wherry_views::View;
use wherry_views::meta_v1::ObjectMeta;

use crate::admission::Attempt;
use crate::storage::Commit;
use crate::{Call, Claim, Gating, NameRule, SubresourceHandler, Writes};
use wherry_validation::{validate_finalizer_name, validate_metadata, validate_metadata_update, warn_about_finalizers};

/// What only the server may set on a new object.
const SYSTEM_FIELDS: [&str; 5] =
    ["creationTimestamp", "uid", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

pub(super) fn wipe_system_fields(object: &mut Value) {
    object.metadata_mut().retain(|key, _| !SYSTEM_FIELDS.contains(&key.as_str()));
}

impl Versions for Call<'_> {
    fn view(&self, object: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status> {
        let converter = self.resource.storage().ok().and_then(|storage| storage.converter.as_ref());
        converter.map_or(Ok(None), |converter| converter.view(object, api_version))
    }
}

impl<'a> Call<'a> {
    /// The rules of the endpoint. A scale is written under those of its parent.
    pub(super) fn writes(&self) -> Result<&'a dyn Writes, Status> {
        match self.subresource.map(|subresource| &subresource.handler) {
            Some(SubresourceHandler::Part(writes)) => Ok(&**writes),
            _ => Ok(&*self.resource.storage()?.rules),
        }
    }

    pub(super) fn with_field_manager<T>(&self, work: impl FnOnce(FieldManager<'_>) -> T) -> T {
        static NONE: ResetFields = ResetFields::none();
        let writes = match self.subresource.map(|subresource| &subresource.handler) {
            None | Some(SubresourceHandler::Part(_)) => self.writes().ok(),
            Some(_) => None,
        };
        work(FieldManager {
            schema: &self.kind().schema,
            api_version: &self.kind().api_version,
            subresource: self.subresource_name(),
            reset: writes.map_or(&NONE, |writes| writes.reset_fields(self.release().version())),
            versions: self,
            now: &time::now(),
        })
    }

    pub(crate) fn track_fields(&self, live: &Value, object: &mut Value) {
        self.with_field_manager(|fields| fields.update(live, object, &self.options.manager));
    }

    /// Gives the object the request's namespace, or refuses one that names another.
    pub(super) fn place(&self, object: &mut Value) -> Result<(), Status> {
        match object.namespace() {
            written if written == self.namespace => {}
            "" => drop(object.metadata_mut().insert("namespace", self.namespace)),
            _ if !self.resource.namespaced => drop(object.metadata_mut().remove("namespace")),
            _ => {
                return Err(Status::bad_request(
                    "the namespace of the provided object does not match the namespace sent on the request",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn check_name(&self, object: &Value) -> Result<(), Status> {
        let name = self.name;
        match object.name() {
            written if written == name => Ok(()),
            "" => Err(Status::bad_request(format_args!(
                "the name of the object ({name} based on URL) was undeterminable: name must be provided"
            ))),
            written => Err(Status::bad_request(format_args!(
                "the name of the object ({written}) does not match the name on the URL ({name})"
            ))),
        }
    }

    pub(super) async fn admit_mutating(
        &self,
        name: &str,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<(), Status> {
        self.drop_repeated_owners(object, "");
        self.registry.admission.mutate(&Attempt::new(self, name, old), object).await?;
        self.drop_repeated_owners(object, " after mutating admission happens");
        Ok(())
    }

    pub(super) async fn admit_validating(&self, object: &Value, old: Option<&Value>) -> Result<(), Status> {
        let name = if self.name.is_empty() { object.name() } else { self.name };
        self.registry.admission.validate(&Attempt::new(self, name, old), object).await
    }

    fn drop_repeated_owners(&self, object: &mut Value, when: &str) {
        let owners = object.metadata()["ownerReferences"].items();
        if owners.len() < 2 {
            return;
        }
        let mut seen = HashSet::new();
        let (kept, repeated): (Vec<_>, Vec<_>) =
            owners.iter().cloned().partition(|owner| seen.insert(owner.to_string()));
        if !repeated.is_empty() {
            let uids = gofmt::join(repeated.iter().map(|owner| owner["uid"].text()), ", ");
            self.warn(format!(".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in 1.20+, and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {uids}"));
            object.metadata_mut().insert("ownerReferences", kept);
        }
    }

    /// Runs the hooks. What they claim is added to `claims`, even if a later one fails.
    pub(super) async fn run_hooks(
        &self,
        claims: &mut Claims,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<(), Status> {
        for hooks in &self.resource.storage()?.hooks {
            claims.0.extend(hooks.before_write(self, object, old).await?);
        }
        Ok(())
    }

    /// Drops the fields whose gates are off, and lets the endpoint's rules set and reset theirs.
    pub(crate) fn prepare(&self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        let (writes, gated) = (self.writes()?, self.resource.gated_fields(self.release()));
        let gating = self.resource.storage()?.rules.traits().gating;
        if gating == Gating::First || gating == Gating::NotInSubresources && self.subresource.is_none() {
            gated.drop_from(object, old);
        }
        writes.prepare(self, object, old);
        if gating == Gating::AfterGeneration {
            gated.drop_from(object, old);
        }
        Ok(())
    }

    /// Validates a prepared object with all its causes, then warns and canonicalizes.
    pub(super) fn validate(&self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        let span = self.notes.span(object);
        let outcome = self.validate_by_kind(object, old);
        span.end("validation", &self.resource.kind.name, object, outcome.as_ref().err());
        outcome
    }

    fn validate_by_kind(&self, object: &mut Value, old: Option<&Value>) -> Result<(), Status> {
        let (traits, writes, namespaced) =
            (self.resource.storage()?.rules.traits(), self.writes()?, self.resource.namespaced);
        let (path, mut errs) = (FieldPath::new("metadata"), FieldErrors::new());
        let meta = ObjectMeta::of(object.metadata()).at(&path);
        let old_meta = ObjectMeta::of(old.map_or(Value::null(), Value::metadata));
        let is_strict = !matches!(traits.name, NameRule::Unchecked)
            && (old.is_none() || traits.rechecks_metadata && self.subresource.is_none());
        if is_strict || old.is_some() {
            validate_metadata(&mut errs, meta, namespaced, if is_strict { traits.name } else { NameRule::PathSegment });
        }
        if old.is_some() {
            validate_metadata_update(&mut errs, meta, old_meta);
        }
        if traits.standard_finalizers && !matches!(traits.name, NameRule::Unchecked) {
            meta.finalizers().iter().for_each(|name| validate_finalizer_name(&mut errs, name, name.get()));
        }
        writes.validate(self, &mut errs, object, old);
        // Whatever a kind allows, its names must fit into a path.
        if errs.is_empty() && old.is_none() && matches!(traits.name, NameRule::Unchecked | NameRule::Custom(_)) {
            validate_metadata(&mut errs, meta, namespaced, NameRule::PathSegment);
        }
        if !errs.is_empty() {
            if !self.release().is_at_least(wherry_release::Version::V1_35) {
                errs.reword(wherry_object::names::former_wording);
            }
            let mut kind = self.resource.kind.group_kind();
            // A kind that two groups serve goes by the name of the one that stores it.
            if let Some(stored_as) = &self.resource.storage()?.api_version {
                kind.group = stored_as.split_once('/').map_or("", |(group, _)| group).into();
            }
            return Err(Status::invalid(&kind, object.name(), &errs));
        }
        if self.resource.kind.is_custom() {
            warn_about_finalizers(meta, old_meta, |warning| self.warn(warning));
        }
        writes.conclude(self, object, old);
        Ok(())
    }
}

/// What the hooks reserved for one try at a write.
#[derive(Default)]
pub(super) struct Claims(Vec<Box<dyn Claim>>);

impl Claims {
    pub async fn finish(self, call: &Call<'_>, result: &Result<Commit, Status>) {
        for claim in self.0 {
            let is_in_doubt = call.notes.is_in_doubt.load(std::sync::atomic::Ordering::Relaxed);
            let is_committed = is_in_doubt || matches!(result, Ok(Commit::Done(_))) && !call.is_dry_run();
            wherry_budget::exempt(claim.finish(is_committed)).await;
        }
    }
}
