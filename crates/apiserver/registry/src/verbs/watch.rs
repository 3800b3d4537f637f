use std::sync::Arc;

use wherry_object::{Reason, Status};
use wherry_store::{Filter, HistoryError, Object, Revision, Start, Watch};

use crate::options::ListOptions;
use crate::{Call, ServedFields, Sight};

/// A watch that has begun.
pub struct Watching {
    /// The objects to send as added, before any change.
    pub initial: Vec<Arc<Object>>,
    /// For a streaming list, the revision of the bookmark that ends the initial objects.
    pub initial_end: Option<Revision>,
    /// An error here goes out as the stream's only event.
    pub changes: Result<Watch, Status>,
    /// Still to be applied to the initial objects and the changes.
    pub served_fields: ServedFields,
    pub sight: Option<Box<Sight>>,
}

impl Call<'_> {
    pub async fn watch(&self, options: &ListOptions) -> Result<Watching, Status> {
        let collection = &self.resource.storage()?.collection;
        if options.send_initial_events.is_some() && !self.release().has(wherry_release::Gate::WatchList) {
            let mut errs = wherry_object::FieldErrors::new();
            let cause = "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled";
            errs.forbidden("sendInitialEvents", cause);
            return Err(Status::invalid(&wherry_object::GroupResource::new("meta.k8s.io", "ListOptions"), "", &errs));
        }
        let (filter, served_fields) = self.filter(options)?;
        let revision = options.revision.filter(|revision| *revision != 0);
        let without_initial = |changes| {
            let sight = self.sight(&filter).map(|sight| Box::new(sight.knowing_the_present()));
            Ok(Watching {
                initial: Vec::new(),
                initial_end: None,
                changes,
                served_fields: served_fields.clone(),
                sight,
            })
        };
        if let Err(too_new) = self.reach(options.revision).await {
            return without_initial(Err(too_new));
        }
        if options.send_initial_events.unwrap_or(revision.is_none()) {
            let sight = self.sight(&filter).map(Box::new);
            let (snapshot, changes) = collection.snapshot_and_watch(filter.clone());
            let matching = snapshot.range(filter.namespace.as_deref(), None).filter(|object| filter.matches(object));
            let is_streaming_list = options.send_initial_events.is_some() && options.allow_bookmarks;
            let initial_end = is_streaming_list.then(|| snapshot.revision());
            return Ok(Watching {
                initial: matching.cloned().collect(),
                initial_end,
                changes: Ok(changes),
                served_fields,
                sight,
            });
        }
        let Some(revision) = revision else {
            return without_initial(Ok(collection.snapshot_and_watch(filter.clone()).1));
        };
        without_initial(collection.watch(Start::After(revision), filter.clone()).map_err(|error| match error {
            HistoryError::TooOld { oldest } => {
                Status::new(Reason::Expired, format_args!("too old resource version: {revision} ({oldest})"))
            }
            HistoryError::TooNew => Status::timeout(error, 1),
        }))
    }

    fn sight(&self, filter: &Filter) -> Option<Sight> {
        let storage = self.resource.storage().ok()?;
        let names = storage.facade.as_ref()?.visibility_depends_on();
        let watch = |name: &&str| self.registry.store.collection(name).snapshot_and_watch(Filter::default()).1;
        (!names.is_empty()).then(|| Sight::new(&storage.collection, filter.clone(), names.iter().map(watch).collect()))
    }
}
