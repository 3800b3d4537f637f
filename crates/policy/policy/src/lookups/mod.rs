//! Answers what rules ask, as one of the four identities.

mod api;
mod defaults;
mod global;
mod http;
mod images;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use global::{Refresher, check_global_entry};
pub use http::HttpRule;
use wherry_images::Images;
use wherry_object::{Reason, Status, Value, value};
use wherry_policy_engine::{Gvr, LookupError, Lookups, Method, Query, Session};

use crate::actor::Actor;
use crate::author::Author;
use crate::identity::Identity;
use crate::secrecy::Seen;
use crate::{AdmissionRequest, Engine, NAMESPACE, Settings, resources};

const NO_NAMESPACED_HTTP: &str = "a namespaced policy may make no HTTP calls: see --allowHTTPInNamespacedPolicies";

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
pub(crate) struct Asker {
    engine: Arc<Engine>,
    identity: Identity,
    /// Present if a namespaced policy asks.
    author: Option<Arc<Author>>,
    pub is_dry_run: bool,
    /// For a policy that holds what its author may not read: it sends nothing anywhere.
    pub stays_inside: bool,
    /// Is told of the Secrets among the answers.
    pub seen: Option<Arc<Seen>>,
    /// A POST passes admission, whose policies could post again without end.
    may_post: bool,
}

impl Engine {
    pub(crate) fn asker(self: &Arc<Self>, identity: Identity) -> Asker {
        let engine = self.clone();
        Asker { engine, identity, author: None, is_dry_run: false, stays_inside: false, seen: None, may_post: true }
    }
}

impl Asker {
    /// For the admission of `call`.
    pub fn within(self, call: &AdmissionRequest<'_>) -> Asker {
        Asker { is_dry_run: call.dry_run, may_post: !call.origin.is_lookup, ..self }
    }

    pub fn for_author(self, author: Option<&Arc<Author>>) -> Asker {
        Asker { author: author.cloned(), ..self }
    }

    pub fn session(self) -> Session {
        Session::new(Arc::new(self))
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
        let engine = &self.engine;
        let settings = &engine.settings;
        let author = self.author.as_deref();
        match query {
            Query::Http(_) | Query::Image(_) | Query::Addresses { .. } if settings.is_offline => {
                Err(LookupError::Failed(crate::OFFLINE.into()))
            }
            Query::Http(_)
            | Query::Image(_)
            | Query::Addresses { .. }
            | Query::Post { .. }
            | Query::Path { method: Method::Post, .. }
                if self.stays_inside =>
            {
                Err(LookupError::Failed("a policy whose author may not read the object may send nothing".into()))
            }
            Query::Http(_) if author.is_some() && !settings.allows_namespaced_http => {
                Err(LookupError::Failed(NO_NAMESPACED_HTTP.into()))
            }
            Query::Http(call) => engine.outside.http.call(engine, call).await.map_err(LookupError::Failed),
            Query::Image(asked) => images::answer(self, asked, policy_namespace).await,
            Query::Addresses { host } => http::addresses(engine, host, author).await.map_err(LookupError::Failed),
            Query::GlobalContext { name, projection } => global::read(engine, name, projection, author).await,
            _ => self.ask_api(query).await.map_err(lookup_error),
        }
        .inspect(|found| {
            if let Some(seen) = &self.seen {
                seen.add(found);
            }
        })
    }
}

impl Asker {
    async fn ask_api(&self, query: &Query) -> Result<Value, Status> {
        let cluster = &*self.engine.cluster;
        let mut actor = Actor::new(cluster, self.identity, self.author.as_ref());
        actor.account.caller.dry_run = self.is_dry_run;
        actor.account.caller.origin.is_lookup = true;
        let api = api::Api { actor, may_post: self.may_post };
        match query {
            Query::Path { method, path, body } => api.follow(*method, path, body).await,
            Query::Get { api_version, resource, namespace, name } => {
                api.actor.get((api_version, resource), namespace, name).await
            }
            Query::List { api_version, resource, namespace, labels } => {
                api.list_labelled((api_version, resource), namespace, labels).await
            }
            Query::Post { api_version, resource, namespace, body } => {
                api.post((api_version, resource), [namespace, ""], body).await
            }
            Query::Objects { kind, namespace, name, selector } => api.objects(kind, [namespace, name], selector).await,
            Query::Defaulted(object) => Box::pin(defaults::defaulted(&self.engine, object.clone())).await,
            Query::Resource { api_version, kind } => {
                let found = resources::of_kind(cluster, api_version, kind)?;
                let Gvr { group, version, resource } = resources::gvr(&found);
                Ok(value!({"group": group, "version": version, "resource": resource, "namespaced": found.namespaced}))
            }
            Query::GlobalContext { .. } | Query::Http(_) | Query::Image(_) | Query::Addresses { .. } => {
                Err(Status::no_such_path())
            }
        }
    }
}
