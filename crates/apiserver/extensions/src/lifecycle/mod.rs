//! Keeps the catalog, and each definition's conditions, in step with the stored definitions.

mod cleanup;
mod naming;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use tokio::sync::Mutex;
use wherry_auth::User;
use wherry_object::{GroupResource, Status, Str, Value};
use wherry_registry::{Call, Client, Hooks, Registry, Resource};
use wherry_release::Release;
use wherry_store::{Collection, Filter, Object, Store, WatchEnd};
use wherry_views::View;
use wherry_views::apiextensions_v1::CustomResourceDefinition as Crd;

use self::naming::Names;
use crate::custom::{self, Gate, Origin};
use crate::definition::{CLEANUP_FINALIZER, Definitions, is_true};

const API_VERSION: &str = "apiextensions.k8s.io/v1";
const PLURAL: &str = "customresourcedefinitions";
const MANAGER: &str = "kube-apiserver";

#[derive(Clone)]
pub struct Extensions(Arc<Shared>);

struct Shared {
    release: Release,
    store: Store,
    definitions: Collection,
    registry: OnceLock<Weak<Registry>>,
    /// The resources that are served without a definition, which none can replace or take away.
    builtin: OnceLock<HashSet<GroupResource>>,
    /// Locked while one definition is brought in step, since its names depend on the others'.
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    definitions: BTreeMap<Str, Seen>,
    names: Names,
}

/// What was last seen of a definition.
#[derive(Default)]
struct Seen {
    uid: Str,
    /// The generation and the names that the catalog has.
    served: Option<(i64, Value)>,
    gate: Gate,
    is_being_emptied: bool,
}

impl Extensions {
    pub fn new(store: &Store, release: Release) -> Extensions {
        let definitions = store.collection("customresourcedefinitions.apiextensions.k8s.io");
        Extensions(Arc::new(Shared {
            store: store.clone(),
            release,
            definitions,
            registry: OnceLock::new(),
            builtin: OnceLock::new(),
            known: Mutex::default(),
        }))
    }

    pub fn resource(&self) -> Resource {
        Resource::stored(&self.0.store, PLURAL, Definitions(self.0.release))
            .short_names(&["crd", "crds"])
            .category("api-extensions")
            .with_hooks(self.clone())
    }

    /// Serves the stored definitions, and finishes what a crash interrupted.
    pub async fn start(&self, registry: &Arc<Registry>) {
        self.0.registry.get_or_init(|| Arc::downgrade(registry));
        self.0.builtin.get_or_init(|| registry.catalog.snapshot().iter().map(|it| it.id.clone()).collect());
        if self.0.store.is_shared() {
            self.follow_store(registry);
        }
        let (mut known, mut unsettled) = (self.0.known.lock().await, Vec::new());
        // Those that are in use keep their names, so they come first.
        for stored in self.0.definitions.snapshot().range(None, None) {
            let definition = stored.parse();
            self.serve(registry, &mut known, stored, Crd::of(&definition)).await;
            if known.names.wanted_status(Crd::of(&definition)) != definition["status"] {
                unsettled.push(stored.key().name.clone());
            }
        }
        for name in unsettled {
            self.bring_in_step(registry, &mut known, &name, None).await;
        }
    }

    /// For a store that others than this registry write to.
    pub fn follow_store(&self, registry: &Arc<Registry>) {
        tokio::spawn(self.clone().follow_changes(Arc::clone(registry)));
    }

    async fn follow_changes(self, registry: Arc<Registry>) {
        loop {
            let (stored, mut changes) = self.0.definitions.snapshot_and_watch(Filter::default());
            let mut names = BTreeSet::from_iter(self.0.known.lock().await.definitions.keys().cloned());
            names.extend(stored.range(None, None).map(|definition| definition.key().name.clone()));
            drop(stored);
            for name in names {
                self.take_in(&registry, &name, None).await;
            }
            loop {
                match changes.next().await {
                    Ok(event) => self.take_in(&registry, &event.object.key().name, None).await,
                    Err(WatchEnd::Closed) => return,
                    Err(WatchEnd::TooSlow) => break,
                }
            }
        }
    }

    /// Brings a changed definition in step, and then those that may have been waiting for its names.
    async fn take_in(&self, registry: &Registry, changed: &str, parsed: Option<Value>) {
        let mut known = self.0.known.lock().await;
        self.bring_in_step(registry, &mut known, changed, parsed).await;
        for name in known.names.waiting_beside(changed) {
            self.bring_in_step(registry, &mut known, &name, None).await;
        }
    }

    fn is_builtin(&self, definition: &str) -> bool {
        self.0.builtin.get().is_some_and(|builtin| builtin.contains(&resource_id(definition)))
    }

    /// `parsed` is a recent state of the definition, which spares decoding it if it is still the stored one.
    async fn bring_in_step(&self, registry: &Registry, known: &mut Known, name: &str, mut parsed: Option<Value>) {
        while let Some(stored) = self.0.definitions.get("", name) {
            let is_current = |parsed: &Value| parsed.resource_version().parse() == Ok(stored.revision());
            let definition = parsed.take().filter(is_current).unwrap_or_else(|| stored.parse());
            let status = known.names.wanted_status(Crd::of(&definition));
            if status != definition["status"] {
                match write_status(registry, &definition, status).await {
                    Ok(written) if written.resource_version() != definition.resource_version() => {
                        parsed = Some(written);
                        continue;
                    }
                    // The error's reason does not tell, since a webhook can give any.
                    Err(_)
                        if self.0.definitions.get("", name).is_none_or(|now| now.revision() != stored.revision()) =>
                    {
                        continue;
                    }
                    Err(error) => tracing::warn!(definition = name, error = ?error.message, "cannot update the status"),
                    Ok(_) => {}
                }
            }
            return self.serve(registry, known, &stored, Crd::of(&definition)).await;
        }
        known.names.forget(name);
        if known.definitions.remove(name).is_some_and(|seen| seen.served.is_some()) {
            registry.catalog.replace(&resource_id(name), Vec::new());
            self.0.store.collection(name).retire();
        }
    }

    async fn serve(&self, registry: &Registry, known: &mut Known, stored: &Arc<Object>, definition: Crd<'_>) {
        let (object, id) = (definition.raw(), resource_id(definition.raw().name()));
        known.names.record(definition);
        let seen = known.definitions.entry(object.name().into()).or_default();
        if seen.uid != object.uid() {
            if seen.served.is_some() {
                registry.catalog.replace(&id, Vec::new());
            }
            *seen = Seen { uid: object.uid().into(), ..Seen::default() };
        }
        let is_builtin = self.is_builtin(object.name());
        let is_in_use = is_true(definition, "Established") && !is_builtin;
        let wanted = is_in_use.then(|| (object.generation(), definition.status().accepted_names().raw().clone()));
        if seen.served != wanted && is_in_use {
            registry.catalog.replace(
                &id,
                custom::resources(&self.0.store, &Origin::stored(stored), definition, &seen.gate, |version| {
                    version.served().get()
                }),
            );
            seen.served = wanted;
        }
        if object.is_deleting()
            && definition.metadata().finalizers().contains(CLEANUP_FINALIZER)
            && !seen.is_being_emptied
        {
            seen.is_being_emptied = true;
            let instances =
                custom::resources(&self.0.store, &Origin::stored(stored), definition, &seen.gate, |version| {
                    version.storage().get()
                })
                .pop()
                .filter(|_| is_in_use);
            if let Some(registry) = self.0.registry.get().and_then(Weak::upgrade) {
                tokio::spawn(cleanup::run(registry, object.name().into(), seen.gate.clone(), instances));
            }
        }
    }
}

#[async_trait]
impl Hooks for Extensions {
    async fn after_commit(&self, call: &Call<'_>, definition: Option<&Value>, old: Option<&Value>) {
        let Some(changed) = definition.or(old) else { return };
        // A status written under the lock below comes through here too.
        if call.subresource.is_some() && call.options.manager == MANAGER && call.user.name == User::server().name {
            return;
        }
        if old.is_none() && self.is_builtin(changed.name()) {
            call.warn(format!("{} is built into this server, so this definition has no effect", changed.name()));
        }
        self.take_in(call.registry, changed.name(), definition.cloned()).await;
    }
}

/// A definition is named after its resource.
fn resource_id(name: &str) -> GroupResource {
    let (plural, group) = name.split_once('.').unwrap_or((name, ""));
    GroupResource::new(group, plural)
}

async fn write_status(registry: &Registry, definition: &Value, status: Value) -> Result<Value, Status> {
    let mut updated = definition.clone();
    updated.set("status", status);
    Client::new(registry, &User::server(), MANAGER)
        .update((API_VERSION, "customresourcedefinitions/status"), updated)
        .await
}
