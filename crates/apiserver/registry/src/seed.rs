//! Objects that the server itself puts in place, outside the verbs.

use std::collections::HashMap;

use wherry_auth::User;
use wherry_object::{Status, Str, Value};
use wherry_store::{Key, Object, Write, WriteError};

use crate::options::WriteOptions;
use crate::{Call, Notes, Registry, Resource};

fn server_options() -> WriteOptions {
    WriteOptions { manager: Str::new_static("kube-apiserver"), ..WriteOptions::default() }
}

pub struct Seed {
    pub object: Value,
    /// Brings an object that exists already, the first argument, in line with the wanted one.
    pub reconcile: Option<fn(&mut Value, &Value)>,
}

impl Seed {
    pub fn if_absent(object: Value) -> Seed {
        Seed { object, reconcile: None }
    }
}

impl Registry {
    /// Stores the seeds, on an embedded store in one commit. They are defaulted, prepared and tracked like any object, but pass no hooks
    /// and no admission: start-up must not wait on something that is itself still to be set up.
    pub async fn plant(&self, seeds: Vec<Seed>) -> Result<(), Status> {
        self.plant_after(|| None, seeds).await
    }

    /// Like [`Registry::plant`], with a write that is made no later than any seed's.
    pub async fn plant_after(&self, first: impl Fn() -> Option<Write>, seeds: Vec<Seed>) -> Result<(), Status> {
        let catalog = self.catalog.snapshot();
        let resources: HashMap<_, _> =
            catalog.iter().map(|it| ((it.kind.api_version.as_str(), it.kind.name.as_str()), it)).collect();
        loop {
            let mut writes = Vec::from_iter(first());
            for seed in &seeds {
                // An API that is switched off gets no objects.
                if let Some(resource) = resources.get(&(seed.object.api_version(), seed.object.kind())) {
                    writes.extend(self.seed_write(resource, seed)?.map(|write| Write { is_essential: true, ..write }));
                }
            }
            if writes.is_empty() {
                return Ok(());
            }
            match self.store.write_each(writes).await {
                Ok(()) => return Ok(()),
                Err(WriteError::Unavailable(cause)) => return Err(Status::unclassified(cause)),
                Err(_) => {}
            }
        }
    }

    /// The write that would store a new object as [`Registry::plant`] does. `None` if its name is taken.
    pub fn creation(&self, object: Value) -> Result<Option<Write>, Status> {
        let catalog = self.catalog.snapshot();
        let resource = catalog.by_kind(object.api_version(), object.kind()).ok_or_else(Status::no_such_path)?;
        self.seed_write(resource, &Seed::if_absent(object))
    }

    /// The write that gives a stored object this status, for a [`Charge`](crate::admission::Charge). It passes no checks.
    pub fn status_write(&self, resource: &Resource, stored: &Object, status: Value) -> Result<Write, Status> {
        let (storage, kind, key) = (resource.storage()?, &resource.kind, stored.key().clone());
        let (user, options, notes) = (User::server(), server_options(), Notes::default());
        let call = Call {
            subresource: resource.subresource("status"),
            ..self.own_call(resource, &key, &user, &options, &notes)
        };
        let live = stored.tree();
        let mut object = live.clone();
        object.set("status", status);
        call.track_fields(&live, &mut object);
        kind.form.settle(&kind.schema, &mut object).map_err(Status::internal)?;
        let draft = storage.draft(&kind.schema, &storage.rules.selectable_values(&object), &mut object)?;
        Ok(Write::putting(&storage.collection, key, draft, Some(stored)))
    }

    fn own_call<'a>(
        &'a self,
        resource: &'a Resource,
        key: &'a Key,
        user: &'a User,
        options: &'a WriteOptions,
        notes: &'a Notes,
    ) -> Call<'a> {
        let (namespace, name) = (&key.namespace, &key.name);
        Call { registry: self, resource, subresource: None, namespace, name, user, options, notes, admits: false }
    }

    fn seed_write(&self, resource: &Resource, seed: &Seed) -> Result<Option<Write>, Status> {
        let (storage, kind, key) =
            (resource.storage()?, &resource.kind, Key::new(seed.object.namespace(), seed.object.name()));
        let (user, options, notes) = (User::server(), server_options(), Notes::default());
        let call = self.own_call(resource, &key, &user, &options, &notes);
        let existing = storage.collection.get(&key.namespace, &key.name);
        let mut object = seed.object.clone();
        kind.adopt(&mut object).map_err(Status::internal)?;
        match (&existing, seed.reconcile) {
            (Some(_), None) => return Ok(None),
            (Some(existing), Some(reconcile)) => {
                let live = existing.parse();
                let wanted = std::mem::replace(&mut object, live.clone());
                reconcile(&mut object, &wanted);
                kind.adopt(&mut object).map_err(Status::internal)?;
                if object == live {
                    return Ok(None);
                }
                call.track_fields(&live, &mut object);
            }
            (None, _) => {
                call.track_fields(&kind.empty_object(), &mut object);
                crate::identifiers::stamp_new(&mut object);
                storage.rules.prepare(&call, &mut object, None);
                if let Some(status) = seed.object.get("status") {
                    object.set("status", status);
                }
            }
        }
        kind.form.settle(&kind.schema, &mut object).map_err(Status::internal)?;
        let draft = storage.draft(&kind.schema, &storage.rules.selectable_values(&object), &mut object)?;
        Ok(Some(Write::putting(&storage.collection, key, draft, existing.as_deref())))
    }
}
