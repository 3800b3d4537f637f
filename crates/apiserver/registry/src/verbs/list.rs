use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use wherry_object::selector::FieldSelector;
use wherry_object::{Cause, Reason, Status, Value, json, value};
use wherry_store::{Filter, Key, Object, Revision, Snapshot};

use super::served_fields::ServedFields;
use crate::options::{ListOptions, VersionMatch};
use crate::{Answer, Call, Computed, Handler, Item, Items};

/// How long a read waits for a revision that the store has not reached.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
/// How many objects a list looks at between two checkpoints.
const OBJECTS_PER_TURN: usize = 512;
const TOKEN_VERSION: &str = "meta.k8s.io/v1";

/// One page of a list.
#[derive(Default)]
pub struct Listing {
    pub items: Items,
    pub revision: Option<Revision>,
    pub continue_token: Option<String>,
    /// How many objects later pages hold, where no selector hides any.
    pub remaining: Option<usize>,
}

impl Listing {
    /// The list's `metadata`.
    pub fn metadata(&self) -> Value {
        let mut metadata = value!({
            "resourceVersion": self.revision.map(|revision| revision.to_string()),
            "continue": self.continue_token.clone(),
            "remainingItemCount": self.remaining,
        });
        metadata.make_map().retain(|_, value| !value.is_null());
        metadata
    }
}

impl Call<'_> {
    /// Reads the object as it is at `not_older_than` or later.
    pub async fn get(&self, not_older_than: Option<Revision>) -> Result<Item, Status> {
        if let Handler::Computed(computed) = &self.resource.handler {
            let found = computed.objects(self).await?.into_iter().find(|object| object.name() == self.name);
            return found.map(Item::Tree).ok_or_else(|| self.not_found());
        }
        self.reach(not_older_than).await?;
        let storage = self.resource.storage()?;
        if let Some(facade) = &storage.facade
            && let Some(object) = facade.get(self).await
        {
            return Ok(Item::Tree(object));
        }
        let object = storage.collection.get(self.namespace, self.name).ok_or_else(|| self.not_found())?;
        let item = storage.present(object).await?;
        match self.scaling() {
            Some(scaling) => {
                let parent = item.to_value();
                scaling.confirm_readable(&parent)?;
                self.scale_of(scaling, &parent).map(Item::Tree)
            }
            None => Ok(item),
        }
    }

    pub fn list<'c>(&'c self, options: &'c ListOptions) -> Answer<'c, Listing> {
        Box::pin(async move {
            if let Handler::Computed(computed) = &self.resource.handler {
                return self.list_computed(&**computed, options).await;
            }
            let (filter, served_fields) = self.filter(options)?;
            let (snapshot, after) = self.starting_point(options, &filter).await?;
            let namespace = filter.namespace.as_deref();
            // A read that takes any revision is answered whole, as upstream's cache does it.
            let limit = options.limit.filter(|_| options.revision != Some(0) || after.is_some()).unwrap_or(usize::MAX);
            let wanted = limit.saturating_add(1);
            let mut objects = match filter.fields.exact_value("metadata.name") {
                Some(name) if after.is_none() && (namespace.is_some() || !self.resource.namespaced) => {
                    let named = snapshot.get(self.namespace, name).into_iter();
                    self.select(named, &filter, &served_fields, wanted).await?
                }
                _ => self.select(snapshot.range(namespace, after.as_ref()), &filter, &served_fields, wanted).await?,
            };
            let mut listing = Listing { revision: Some(snapshot.revision()), ..Listing::default() };
            let collection = &self.resource.storage()?.collection;
            if objects.len() > limit {
                objects.truncate(limit);
                let last = objects.last().map(|object| object.key());
                listing.continue_token = last.map(|last| self.page_token(snapshot.revision() as i64, last));
                listing.remaining =
                    (options.labels.is_empty() && options.fields.is_empty() && filter.visibility.is_none())
                        .then(|| snapshot.count(namespace, last));
                if self.resource.namespaced && namespace.is_none() && !filter.is_indexed() {
                    collection.hold_for_next_page(&snapshot);
                }
            } else if after.is_some() && namespace.is_none() {
                collection.release_after_last_page(snapshot.revision());
            }
            listing.items = Items::of_stored(objects);
            Ok(listing)
        })
    }

    /// The first `wanted` that match, or a few more.
    async fn select(
        &self,
        candidates: impl Iterator<Item = &Arc<Object>> + Send,
        filter: &Filter,
        served_fields: &ServedFields,
        wanted: usize,
    ) -> Result<Vec<Arc<Object>>, Status> {
        let mut candidates = candidates.peekable();
        let mut selected = Vec::new();
        while selected.len() < wanted && candidates.peek().is_some() {
            let enough = if served_fields.is_empty() { wanted - selected.len() } else { usize::MAX };
            let turn = candidates.by_ref().take(OBJECTS_PER_TURN);
            let matching = turn.filter(|object| filter.matches(object)).take(enough).cloned().collect();
            selected.extend(served_fields.select(self.resource, matching).await?);
            tokio::task::consume_budget().await;
            wherry_budget::checkpoint()?;
        }
        Ok(selected)
    }

    async fn list_computed(&self, computed: &dyn Computed, options: &ListOptions) -> Result<Listing, Status> {
        let mut objects = computed.objects(self).await?;
        objects.retain(|object| {
            let field = |name: &str| name.split('.').fold(object, |value, key| &value[key]).text();
            options.labels.matches(object.labels()) && options.fields.matches_with(field)
        });
        Ok(Listing { items: Items::of_computed(objects), ..Listing::default() })
    }

    /// What the store can select by itself, and the rest.
    pub(super) fn filter(&self, options: &ListOptions) -> Result<(Filter, ServedFields), Status> {
        let storage = self.resource.storage()?;
        let mut stored_fields = FieldSelector::default();
        let mut served_fields = FieldSelector::default();
        for requirement in options.fields.requirements() {
            let mut requirement = requirement.clone();
            let is_in_key = matches!(requirement.field.as_str(), "metadata.name" | "metadata.namespace");
            if !is_in_key {
                requirement.field = storage.rules.selectable_field(&requirement.field).map_err(Status::bad_request)?;
            }
            let is_stored = is_in_key || !self.resource.kind.is_custom();
            if is_stored { &mut stored_fields } else { &mut served_fields }.requirements_mut().push(requirement);
        }
        let filter = Filter {
            namespace: (!self.namespace.is_empty()).then(|| self.namespace.into()),
            labels: options.labels.clone(),
            fields: stored_fields,
            visibility: storage.facade.as_ref().and_then(|facade| facade.visibility(self)),
        };
        Ok((filter, ServedFields(served_fields)))
    }

    /// Waits until reads see `revision`, or without one, every write that was acknowledged before.
    pub(super) async fn reach(&self, revision: Option<Revision>) -> Result<(), Status> {
        let store = self.store();
        let Some(revision) = revision else { return self.catch_up().await };
        store.confirm_readable(&self.resource.storage()?.collection).map_err(Status::internal)?;
        if revision <= store.revision() || tokio::time::timeout(CATCH_UP_TIME, store.wait_for(revision)).await.is_ok() {
            return Ok(());
        }
        let cause = Cause {
            reason: "ResourceVersionTooLarge".into(),
            message: "Too large resource version".into(),
            field: String::new(),
        };
        Err(Status::timeout(format_args!("Too large resource version: {revision}, current: {}", store.revision()), 1)
            .with_cause(cause))
    }

    /// The state to list, and the key after which this page starts.
    async fn starting_point(&self, options: &ListOptions, filter: &Filter) -> Result<(Snapshot, Option<Key>), Status> {
        let collection = &self.resource.storage()?.collection;
        let revision = options.revision.filter(|revision| *revision != 0);
        if options.continue_token.is_empty() {
            self.reach(options.revision).await?;
            let is_exact =
                options.version_match.map_or(options.limit.is_some(), |wanted| wanted == VersionMatch::Exact);
            let Some(revision) = revision.filter(|_| is_exact) else {
                return Ok((collection.snapshot_for(filter), None));
            };
            let expired = |_| Status::new(Reason::Expired, "The resourceVersion for the provided list is too old.");
            return Ok((collection.snapshot_at(revision, filter.namespace.as_deref()).map_err(expired)?, None));
        }
        let invalid =
            |cause| Status::bad_request(format_args!("invalid continue token: continue key is not valid: {cause}"));
        let (token_revision, after) = self.read_page_token(&options.continue_token).map_err(invalid)?;
        if revision.is_some() {
            return Err(Status::bad_request("specifying resource version is not allowed when using continue"));
        }
        let Ok(token_revision) = Revision::try_from(token_revision) else {
            return Ok((collection.snapshot_for(filter), Some(after)));
        };
        self.reach(Some(token_revision)).await?;
        let snapshot = collection.snapshot_at(token_revision, filter.namespace.as_deref()).map_err(|_| {
            let mut expired = Status::new(Reason::Expired, "The provided continue parameter is too old to display a consistent list result. You can start a new list without the continue parameter, or use the continue token in this response to retrieve the remainder of the results. Continuing with the provided token results in an inconsistent list - objects that were created, modified, or deleted between the time the first chunk was returned and now may show up in the list.");
            expired.continue_token = Some(self.page_token(-1, &after));
            expired
        })?;
        Ok((snapshot, Some(after)))
    }

    /// In upstream's format, where -1 means the latest revision and the key is relative to what is listed.
    fn page_token(&self, revision: i64, last: &Key) -> String {
        let start = if last.namespace == self.namespace {
            format!("{}\0", last.name)
        } else {
            format!("{}/{}\0", last.namespace, last.name)
        };
        URL_SAFE_NO_PAD.encode(json::to_vec(&value!({"v": TOKEN_VERSION, "rv": revision, "start": start})))
    }

    fn read_page_token(&self, token: &str) -> Result<(i64, Key), String> {
        let bytes = URL_SAFE_NO_PAD.decode(token).map_err(|_| "illegal base64 data")?;
        let token = json::parse(&bytes).map_err(|error| error.message)?;
        if token["v"] != TOKEN_VERSION {
            return Err(format!("server does not recognize this encoded version {}", token["v"].text()));
        }
        let revision = token["rv"].as_int().filter(|revision| *revision != 0);
        let revision = revision.ok_or("incorrect encoded start resourceVersion (version meta.k8s.io/v1)")?;
        match token["start"].text().trim_start_matches('/').trim_end_matches('\0') {
            "" => Err("encoded start key empty (version meta.k8s.io/v1)".into()),
            start => {
                let (namespace, name) = start.split_once('/').unwrap_or((self.namespace, start));
                Ok((revision, Key::new(namespace, name)))
            }
        }
    }
}
