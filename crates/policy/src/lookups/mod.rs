//! Answers what rules ask, as one of the four identities.

mod api;
mod global;
mod http;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use global::{Refresher, check_global_entry};
pub use http::HttpRule;
use wherry_images::Images;
use wherry_object::{Reason, Status, Value, value};
use wherry_policy_engine::{LookupError, Lookups, Query, Session};
use wherry_registry::Call;

use crate::identity::Identity;
use crate::{Engine, NAMESPACE, Settings, resources};

/// Marks the requests that look-ups make.
const IS_LOOKUP: &str = "policy look-up";

/// What look-ups remember between requests.
pub(crate) struct Outside {
    http: http::Clients,
    globals: global::Cache,
    images: Images,
}

impl Outside {
    pub fn new(settings: &Settings) -> Outside {
        let cache_entries = if settings.caches_images { settings.images.cache_entries } else { 0 };
        let images = Images::new(wherry_images::Settings {
            secrets_namespace: NAMESPACE.into(),
            cache_entries,
            ..settings.images.clone()
        });
        Outside { http: <_>::default(), globals: <_>::default(), images }
    }
}

#[derive(Clone)]
struct Asker {
    engine: Arc<Engine>,
    identity: Identity,
    is_dry_run: bool,
    /// A POST passes admission, whose policies could post again without end.
    may_post: bool,
}

impl Engine {
    pub(crate) fn session(self: &Arc<Self>, identity: Identity) -> Session {
        Session::new(Arc::new(Asker { engine: self.clone(), identity, is_dry_run: false, may_post: true }))
    }

    pub(crate) fn session_without_writes(self: &Arc<Self>, identity: Identity) -> Session {
        Session::new(Arc::new(Asker { engine: self.clone(), identity, is_dry_run: true, may_post: true }))
    }

    /// For the admission of `call`.
    pub(crate) fn session_within(self: &Arc<Self>, identity: Identity, call: &Call<'_>) -> Session {
        let may_post = call.notes.kept::<()>(IS_LOOKUP).is_none();
        Session::new(Arc::new(Asker { engine: self.clone(), identity, is_dry_run: call.is_dry_run(), may_post }))
    }
}

fn lookup_error(status: Status) -> LookupError {
    if status.is(Reason::NotFound) {
        LookupError::NotFound(status.to_string())
    } else {
        LookupError::Failed(status.to_string())
    }
}

#[async_trait]
impl Lookups for Asker {
    async fn answer(&self, query: &Query, policy_namespace: &str) -> Result<Value, LookupError> {
        let (engine, settings) = (&self.engine, &self.engine.settings);
        match query {
            Query::Http(_) | Query::Image(_) | Query::Addresses { .. } if settings.is_offline => {
                Err(LookupError::Failed(crate::OFFLINE.into()))
            }
            Query::Http(_) if !policy_namespace.is_empty() && !settings.allows_namespaced_http => {
                Err(LookupError::Failed(
                    "a namespaced policy may make no HTTP calls: see --allowHTTPInNamespacedPolicies".into(),
                ))
            }
            Query::Http(call) => engine.outside.http.call(engine, call).await.map_err(LookupError::Failed),
            Query::Image(asked) => engine.outside.images.answer(asked, self, policy_namespace).await,
            Query::Addresses { host } => http::addresses(engine, host).await.map_err(LookupError::Failed),
            Query::GlobalContext { name, projection } => global::read(engine, name, projection).await,
            _ => self.ask_api(query, policy_namespace).await.map_err(lookup_error),
        }
    }
}

impl Asker {
    async fn ask_api(&self, query: &Query, policy_namespace: &str) -> Result<Value, Status> {
        let registry = self.engine.registry()?;
        let mut client = self.identity.client(&registry);
        client.options.dry_run = self.is_dry_run;
        client.notes.keep(IS_LOOKUP.into(), ());
        let api = api::Api { client, may_post: self.may_post, is_confined: !policy_namespace.is_empty() };
        match query {
            Query::Path { method, path, body } => api.follow(*method, path, body).await,
            Query::Get { api_version, resource, namespace, name } => {
                api.get((api_version, resource), namespace, name).await
            }
            Query::List { api_version, resource, namespace, labels } => {
                api.list_labelled((api_version, resource), namespace, labels).await
            }
            Query::Post { api_version, resource, namespace, body } => {
                api.post((api_version, resource), [namespace, ""], body).await
            }
            Query::Objects { kind, namespace, name, selector } => api.objects(kind, [namespace, name], selector).await,
            Query::Defaulted(object) => {
                let mut object = object.clone();
                let found = resources::of_kind(&registry, object.api_version(), object.kind())?;
                found.kind.adopt(&mut object).map_err(Status::bad_request)?;
                Ok(object)
            }
            Query::Resource { api_version, kind } => {
                let found = resources::of_kind(&registry, api_version, kind)?;
                let (id, version) = (&found.id, found.kind.version());
                Ok(
                    value!({"group": &id.group, "version": version, "resource": &id.resource, "namespaced": found.namespaced}),
                )
            }
            Query::GlobalContext { .. } | Query::Http(_) | Query::Image(_) | Query::Addresses { .. } => {
                Err(Status::no_such_path())
            }
        }
    }
}
