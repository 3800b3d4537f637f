//! Between served objects and the store's bytes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt as _;
use wherry_object::{Reason, Status, Str, Value, format_str};
use wherry_schema::{Link, Schema};
use wherry_store::{Collection, Draft, Item, Key, Object, Store, Write, WriteError};

use crate::admission::{Attempt, Charge};
use crate::{Answer, Backing, Call, Converter, Facade, Hooks, Parent, Reshape, Resource, Rules};

/// kube-apiserver's limit on a request's body.
const MAX_STORED_BYTES: usize = 3 * 1024 * 1024;
const MAX_STORED_DEPTH: usize = wherry_object::json::MAX_DEPTH + 16;
/// What marking an object as deleted, or reporting on its deletion, may add to it on a full disk.
const DELETION_BYTES: usize = 4096;

/// Where and how a resource's objects are kept.
#[derive(Clone)]
pub struct Stored {
    pub collection: Collection,
    /// The store that has the collection, if it is not the registry's, and what makes writes to it durable.
    pub own_store: Option<(Store, Arc<dyn Backing>)>,
    /// The CustomResourceDefinition, which no create may outlive.
    pub definition: Option<Arc<Parent>>,
    pub rules: Arc<dyn Rules>,
    /// The version in which objects are stored, if it is not this one.
    pub api_version: Option<Str>,
    /// Present where the stored form may differ from the served one.
    pub converter: Option<Arc<dyn Converter>>,
    /// For a built-in kind, the one API version whose fields are laid out otherwise.
    pub reshape: Option<&'static Reshape>,
    pub hooks: Vec<Arc<dyn Hooks>>,
    pub facade: Option<Arc<dyn Facade>>,
    /// How long an object lives after its last write.
    pub time_to_live: Option<Duration>,
}

impl Stored {
    pub fn new(collection: Collection, rules: Arc<dyn Rules>) -> Stored {
        Stored {
            collection,
            own_store: None,
            definition: None,
            rules,
            api_version: None,
            converter: None,
            reshape: None,
            hooks: Vec::new(),
            facade: None,
            time_to_live: None,
        }
    }

    pub(crate) fn draft(
        &self,
        schema: &Schema,
        fields: &[(&str, Str)],
        stored_form: &mut Value,
    ) -> Result<Draft, Status> {
        let draft = self.unchecked_draft(schema, fields, stored_form);
        if draft.json.len() > MAX_STORED_BYTES {
            return Err(Status::too_large(format_args!(
                "the object takes {} bytes; the limit is {MAX_STORED_BYTES}",
                draft.json.len()
            )));
        }
        // Counting brackets is far quicker than the walk, and settles it for most objects.
        let count = |bracket| memchr::memchr_iter(bracket, &draft.json).count();
        if count(b'{') + count(b'[') > MAX_STORED_DEPTH && stored_form.is_deeper_than(MAX_STORED_DEPTH) {
            return Err(Status::bad_request("the object exceeded max depth"));
        }
        Ok(draft)
    }

    fn unchecked_draft(&self, schema: &Schema, fields: &[(&str, Str)], stored_form: &mut Value) -> Draft {
        let expires = self.time_to_live.and_then(|time| SystemTime::now().checked_add(time));
        Draft { expires, ..Draft::encode(schema, fields, stored_form) }
    }

    /// What controllers follow and quotas count.
    pub fn durable(&self) -> &Collection {
        self.own_store.as_ref().map_or(&self.collection, |(_, backing)| backing.collection())
    }

    fn is_followed(&self) -> bool {
        self.hooks.iter().any(|hooks| hooks.follows_commits())
    }

    /// Whether the stored bytes are what this version serves.
    pub fn serves_as_stored(&self, object: &Object) -> bool {
        self.converter.as_ref().is_none_or(|converter| converter.serves_as_stored(object))
    }

    pub async fn present(&self, object: Arc<Object>) -> Result<Item, Status> {
        if self.serves_as_stored(&object) {
            return Ok(Item::Stored(object));
        }
        self.present_all(vec![object]).await?.pop().ok_or_else(lost_in_conversion)
    }

    /// Converts those that need it in one go, as a conversion webhook expects.
    pub async fn present_all(&self, objects: Vec<Arc<Object>>) -> Result<Vec<Item>, Status> {
        let Some(converter) = &self.converter else { return Ok(objects.into_iter().map(Item::Stored).collect()) };
        let others: Vec<Value> =
            objects.iter().filter(|it| !converter.serves_as_stored(it)).map(|it| it.parse()).collect();
        let mut converted = if others.is_empty() { others } else { converter.to_served(others).await? }.into_iter();
        let present = |object: Arc<Object>| match converter.serves_as_stored(&object) {
            true => Ok(Item::Stored(object)),
            false => converted.next().map(Item::Tree).ok_or_else(lost_in_conversion),
        };
        objects.into_iter().map(present).collect()
    }
}

impl Resource {
    /// How this server would store an object that another one has stored in this version.
    pub fn draft_of(&self, mut object: Value) -> Result<Draft, Status> {
        let (storage, kind) = (self.storage()?, &self.kind);
        kind.label(&mut object);
        kind.adopt(&mut object).map_err(Status::internal)?;
        kind.form.settle(&kind.schema, &mut object).map_err(Status::internal)?;
        let fields = storage.rules.selectable_values(&object);
        let (mut stored_form, schema) = match &storage.converter {
            // Only a custom kind's conversion has to wait.
            Some(converter) => converter.to_stored(object).now_or_never().ok_or_else(lost_in_conversion)??,
            None => (object, kind.schema.clone()),
        };
        Ok(storage.unchecked_draft(&schema, &fields, &mut stored_form))
    }
}

fn unavailable(cause: String) -> Status {
    Status::new(Reason::InternalError, cause)
}

fn lost_in_conversion() -> Status {
    Status::internal("conversion returned fewer objects than it was given")
}

/// An object as it is stored now, and its served form.
pub(crate) struct Current {
    pub stored: Arc<Object>,
    pub value: Value,
}

/// What became of a write that was valid.
pub(crate) enum Commit {
    Done(Item),
    /// Another write came between reading and committing.
    Overtaken,
}

impl Call<'_> {
    pub(crate) async fn read_current(&self) -> Result<Option<Current>, Status> {
        let storage = self.resource.storage()?;
        let Some(stored) = storage.collection.get(self.namespace, self.name) else { return Ok(None) };
        let value = match storage.converter.as_ref().is_some_and(|converter| converter.only_hides()) {
            true => stored.parse(),
            false => storage.present(stored.clone()).await?.to_value(),
        };
        Ok(Some(Current { stored, value }))
    }

    pub(crate) fn store(&self) -> &Store {
        let Ok(storage) = self.resource.storage() else { return &self.registry.store };
        storage.own_store.as_ref().map_or_else(|| self.registry.store.holding(&storage.collection), |(own, _)| own)
    }

    /// Waits until this server has every write to the resource that any replica has acknowledged.
    pub async fn catch_up(&self) -> Result<(), Status> {
        let (Ok(storage), store) = (self.resource.storage(), self.store()) else { return Ok(()) };
        if let Some((_, backing)) = &storage.own_store {
            return backing.catch_up().await.map_err(unavailable);
        }
        store.catch_up().await.and_then(|()| store.confirm_readable(&storage.collection)).map_err(unavailable)
    }

    pub(crate) fn not_found(&self) -> Status {
        Status::not_found(&self.resource.id, self.name)
    }

    /// Stores `object` in place of `current`. A dry run, or a write that changes nothing, commits nothing.
    pub(crate) async fn commit(&self, object: Value, current: Option<&Current>) -> Result<Commit, Status> {
        self.commit_with(object, current, Vec::new()).await
    }

    /// Like [`Call::commit`], in one transaction with what admission charges for the write.
    pub(crate) async fn commit_charged(&self, object: Value, current: Option<&Current>) -> Result<Commit, Status> {
        let name = Str::new(object.name());
        let attempt = Attempt::new(self, &name, current.map(|current| &current.value));
        if let Some(facade) = &self.resource.storage()?.facade
            && let Some(written) = facade.write(self, &object, attempt.old).await
        {
            return written.map(|object| Commit::Done(Item::Tree(object)));
        }
        loop {
            let charges = self.registry.admission.charge(&attempt, &object).await?;
            if charges.is_empty() {
                return self.commit(object, current).await;
            }
            let commit = self.commit_with(object.clone(), current, charges).await?;
            let stored = self.resource.storage()?.collection.get(self.namespace, &name);
            let is_as_read = stored.map(|it| it.revision()) == current.map(|it| it.stored.revision());
            if !(matches!(commit, Commit::Overtaken) && is_as_read) {
                return Ok(commit);
            }
        }
    }

    pub(crate) async fn commit_with(
        &self,
        mut object: Value,
        current: Option<&Current>,
        charges: Vec<Charge>,
    ) -> Result<Commit, Status> {
        let (storage, kind) = (self.resource.storage()?, &self.resource.kind);
        object.metadata_mut().remove("selfLink");
        kind.form.settle(&kind.schema, &mut object).map_err(Status::internal)?;
        if let Some(current) = current {
            wherry_patch::ignore_timestamp_only_changes(&current.value, &mut object);
        }
        let key = Key::new(self.namespace, object.name());
        let fields = storage.rules.selectable_values(&object);
        let (mut stored_form, schema): (Value, Link) = match &storage.converter {
            Some(converter) => converter.to_stored(object).await?,
            None => (object, kind.schema.clone()),
        };
        let mut draft = storage.draft(&schema, &fields, &mut stored_form)?;
        let mut spellings = self.notes.spellings.lock().clone();
        if let Some(current) = current {
            spellings.learn_json(&schema, &current.stored.json().bytes());
        }
        draft.json = spellings.restore_json(&schema, draft.json);
        if self.is_dry_run() {
            if current.is_none() && storage.collection.get(&key.namespace, &key.name).is_some() {
                return Ok(Commit::Overtaken);
            }
            return self.rehearse(stored_form, current).await.map(Commit::Done);
        }
        if let Some(current) = current.filter(|current| current.stored.equals_draft(&draft))
            && !self.store().is_stale(&storage.collection, &key).await.map_err(unavailable)?
        {
            return storage.present(current.stored.clone()).await.map(Commit::Done);
        }
        self.confirm_etcd_takes(&schema, &stored_form, draft.json.len())?;
        let mut write = Write::putting(&storage.collection, key, draft, current.map(|current| &*current.stored));
        write.is_essential = current.is_some_and(|current| {
            stored_form.is_deleting() && write.draft.json.len() <= current.stored.json().len() + DELETION_BYTES
        });
        write.tree = self.store().is_shared().then(|| stored_form.clone());
        // Only hooks want the tree after this, and without a converter it is the served one.
        let tree = Some(stored_form).filter(|_| storage.converter.is_none() && storage.is_followed());
        self.write(write, charges, tree, current).await
    }

    /// Removes `current`. The answer is its last state.
    pub(crate) async fn commit_removal(&self, current: &Current, charges: Vec<Charge>) -> Result<Commit, Status> {
        if self.is_dry_run() {
            return Ok(Commit::Done(Item::Tree(current.value.clone())));
        }
        let write = Write::removing(&self.resource.storage()?.collection, &current.stored);
        self.write(write, charges, None, Some(current)).await
    }

    async fn write(
        &self,
        write: Write,
        charges: Vec<Charge>,
        mut tree: Option<Value>,
        current: Option<&Current>,
    ) -> Result<Commit, Status> {
        let (storage, is_removal) = (self.resource.storage()?, write.delete);
        let _commit = wherry_budget::begin_commit()?;
        let began = Instant::now();
        let outcome = self.transact(write, charges, current.is_none()).await?;
        let (taken, id) = (began.elapsed(), &self.resource.id);
        let operation = if is_removal { "delete" } else { current.map_or("create", |_| "update") };
        crate::metrics::COMMITS.with([operation, &id.group, &id.resource]).observe(taken.as_secs_f64());
        self.notes.spent("commit to storage", taken);
        let item = match outcome {
            Ok(written) => {
                if let Some(tree) = &mut tree {
                    tree.metadata_mut().insert("resourceVersion", format_str!("{}", written.revision()));
                }
                storage.present(written).await?
            }
            Err(WriteError::Exists | WriteError::Missing | WriteError::Conflict) => return Ok(Commit::Overtaken),
            Err(WriteError::Unavailable(cause)) => {
                self.notes.is_in_doubt.store(self.store().is_shared(), Relaxed);
                return Err(unavailable(cause));
            }
        };
        if storage.is_followed() {
            let object = (!is_removal).then(|| tree.unwrap_or_else(|| item.to_value()));
            for hooks in &storage.hooks {
                wherry_budget::exempt(hooks.after_commit(self, object.as_ref(), current.map(|it| &it.value))).await;
            }
        }
        Ok(Commit::Done(item))
    }

    /// What reading a dry run's object back would give.
    async fn rehearse(&self, mut stored_form: Value, current: Option<&Current>) -> Result<Item, Status> {
        match current {
            Some(current) => {
                stored_form.metadata_mut().insert("resourceVersion", format_str!("{}", current.stored.revision()))
            }
            None => stored_form.metadata_mut().remove("resourceVersion"),
        };
        match &self.resource.storage()?.converter {
            Some(converter) => {
                converter.to_served(vec![stored_form]).await?.pop().map(Item::Tree).ok_or_else(lost_in_conversion)
            }
            None => Ok(Item::Tree(stored_form)),
        }
    }

    /// Changes the stored object without admission, validation or field tracking, retrying until it commits.
    /// For the server's own bookkeeping, such as a binding.
    pub fn modify<'c>(&'c self, change: &'c (dyn Fn(&mut Value) -> Result<(), Status> + Sync)) -> Answer<'c, Item> {
        Box::pin(async move {
            loop {
                let current = self.read_current().await?.ok_or_else(|| self.not_found())?;
                let mut object = current.value.clone();
                change(&mut object)?;
                if let Commit::Done(item) = self.commit(object, Some(&current)).await? {
                    return Ok(item);
                }
            }
        })
    }
}
