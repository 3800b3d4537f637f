//! GlobalContextEntry: data that is fetched once for all policies, as the admission identity.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_cache::{Event, Revision};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_jmespath::{Budget, Expression, Surroundings};
use wherry_object::{FieldErrors, FieldPath, Map, Status, Str, Value, time};
use wherry_policy_engine::{Case, HttpCall, LookupError, Lookups, Method, Query, Request};

use crate::author::Author;
use crate::identity::{BOOKKEEPER, Identity};
use crate::kinds::GLOBAL_CONTEXT_ENTRIES;
use crate::{Engine, status};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(600);

struct Fetched {
    spec: Value,
    /// The data under the empty name, and each projection under its own.
    views: HashMap<Str, Value>,
    at: Instant,
    /// The last change to the resource, for an entry that follows one.
    revision: Option<Revision>,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Str, Arc<Fetched>>>);

impl Cache {
    fn put(&self, name: &str, fetched: Arc<Fetched>, limit: usize) -> Result<(), String> {
        let mut entries = self.0.lock();
        check_room(&entries, name, limit)?;
        entries.insert(name.into(), fetched);
        Ok(())
    }
}

fn check_room(entries: &HashMap<Str, Arc<Fetched>>, name: &str, limit: usize) -> Result<(), String> {
    if limit == 0 || entries.len() < limit || entries.contains_key(name) {
        return Ok(());
    }
    Err(format!("the global context is full: see --maxGlobalContextEntries, which is {limit}"))
}

pub(crate) fn check_global_entry(entry: &Value) -> FieldErrors {
    let (mut errs, spec, root) = (FieldErrors::new(), &entry["spec"], FieldPath::new("spec"));
    let (resource, call) = (&spec["kubernetesResource"], &spec["apiCall"]);
    if resource.is_null() == call.is_null() {
        errs.forbidden(
            root.child("kubernetesResource"),
            "A global context entry should either have KubernetesResource or APICall",
        );
    }
    if !resource.is_null() && resource["group"].is_zero() && resource["version"] != "v1" {
        errs.required(root.child("kubernetesResource.group"), "A Resource entry requires a group");
    }
    if !call.is_null() && call["service"].is_null() == call["urlPath"].is_zero() {
        errs.forbidden(root.child("apiCall.service"), "An External API call should either have Service or URLPath");
    }
    if !call["data"].is_null() && call["method"] != "POST" {
        errs.forbidden(root.child("apiCall.method"), "An External API call with data should have method as POST");
    }
    if call["refreshInterval"].as_str().is_some_and(|text| !time::parse_duration(text).is_ok_and(|it| it.is_positive()))
    {
        errs.required(
            root.child("apiCall.refreshInterval"),
            "A Resource entry requires a refresh interval greater than 0 seconds",
        );
    }
    for (index, projection) in spec["projections"].items().iter().enumerate() {
        let (path, expression) = (root.child("projections").index(index), projection["jmesPath"].text());
        if projection["name"].is_zero() || projection["name"] == entry.name() {
            errs.required(
                path.child("name"),
                "A projection entry requires a name different from the global context entry name",
            );
        }
        errs.invalid_each((path.child("jmesPath"), expression), Expression::compile(expression).err());
    }
    errs
}

fn interval(spec: &Value) -> Duration {
    let given = time::parse_duration(spec["apiCall"]["refreshInterval"].text());
    given.map_or(DEFAULT_INTERVAL, |it| it.unsigned_abs().max(Duration::from_secs(1)))
}

fn query(spec: &Value) -> Query {
    let text = |value: &Value| Str::from(value.text());
    let (resource, call) = (&spec["kubernetesResource"], &spec["apiCall"]);
    if !resource.is_null() {
        let api_version =
            format!("{}/{}", resource["group"].text(), resource["version"].text()).trim_start_matches('/').into();
        return Query::List {
            api_version,
            resource: text(&resource["resource"]),
            namespace: text(&resource["namespace"]),
            labels: Map::new(),
        };
    }
    let method = if call["method"] == "POST" { Method::Post } else { Method::Get };
    let body = Value::Map(call["data"].items().iter().map(|it| (text(&it["key"]), it["value"].clone())).collect());
    let Some(service) = call.get("service") else { return Query::Path { method, path: text(&call["urlPath"]), body } };
    let headers = service["headers"].items().iter().map(|it| (text(&it["key"]), text(&it["value"]))).collect();
    let [url, ca_bundle] = ["url", "caBundle"].map(|field| text(&service[field]));
    Query::Http(HttpCall { method, url, ca_bundle, headers, body, takes_any_status: false })
}

fn followed_resource(engine: &Engine, spec: &Value) -> Option<Arc<ApiResource>> {
    let [group, version, plural] =
        ["group", "version", "resource"].map(|field| spec["kubernetesResource"][field].text());
    engine.cluster.discovery().find(format!("{group}/{version}").trim_start_matches('/'), plural).cloned()
}

fn followed_revision(engine: &Engine, spec: &Value) -> Option<Revision> {
    let resource = followed_resource(engine, spec).filter(|resource| resource.is_stored())?;
    Some(engine.last_change(&resource, spec["kubernetesResource"]["namespace"].text()))
}

fn project(engine: &Arc<Engine>, expression: &str, data: &Value) -> Result<Value, wherry_jmespath::Error> {
    let (request, configured, session) =
        (Request::default(), engine.configuration.current(), engine.asker(Identity::Admission).session());
    let (host, budget) = (&Case::new(&request, &configured.settings, &session), &Budget::default());
    Expression::compile(expression)?
        .search(data, Surroundings { host, budget, bindings: &[] })
        .map(|found| found.into_owned())
}

async fn fetch(engine: &Arc<Engine>, entry: &Value) -> Result<Arc<Fetched>, String> {
    check_room(&engine.outside.globals.0.lock(), entry.name(), engine.settings.max_global_entries)?;
    let (spec, at) = (&entry["spec"], Instant::now());
    let revision = followed_revision(engine, spec);
    let asker = engine.asker(Identity::Admission);
    let answer = asker.answer(&query(spec), "").await.map_err(|cause| cause.to_string())?;
    let data = if revision.is_some() { answer["items"].clone() } else { answer };
    let mut views = HashMap::default();
    for projection in spec["projections"].items() {
        let view = project(engine, projection["jmesPath"].text(), &data).map_err(|cause| cause.to_string())?;
        views.insert(projection["name"].text().into(), view);
    }
    views.insert(Str::default(), data);
    let fetched = Arc::new(Fetched { spec: spec.clone(), views, at, revision });
    engine.outside.globals.put(entry.name(), fetched.clone(), engine.settings.max_global_entries)?;
    Ok(fetched)
}

/// Whether the entry holds only what the author could list in the policy's own namespace.
async fn is_within_reach(engine: &Engine, spec: &Value, author: &Author) -> bool {
    let Some(resource) = followed_resource(engine, spec) else { return false };
    resource.namespaced
        && spec["kubernetesResource"]["namespace"] == author.namespace.as_str()
        && author.may(&*engine.cluster, "list", &resource, [""; 2]).await.is_ok()
}

/// Fetches what the leader has not: on another server, or after a change to a followed resource.
pub(super) async fn read(
    engine: &Arc<Engine>,
    name: &str,
    projection: &str,
    author: Option<&Author>,
) -> Result<Value, LookupError> {
    let entry = engine.cluster.cache(&GLOBAL_CONTEXT_ENTRIES).get("", name).map(|it| it.tree());
    if let Some(author) = author
        && !is_within_reach(engine, &entry.as_ref().unwrap_or(Value::null())["spec"], author).await
    {
        return Err(LookupError::Failed(
            "a namespaced policy may read only a GlobalContextEntry of resources in its own namespace that its author \
             may list"
                .into(),
        ));
    }
    let entry = entry.ok_or_else(|| LookupError::NotFound(format!("there is no GlobalContextEntry {name:?}")))?;
    let spec = &entry["spec"];
    let is_fresh = |it: &Arc<Fetched>| {
        it.spec == *spec
            && it.revision == followed_revision(engine, spec)
            && (it.revision.is_some() || it.at.elapsed() < 2 * interval(spec))
    };
    let known = engine.outside.globals.0.lock().get(name).cloned().filter(is_fresh);
    let fetched = match known {
        Some(known) => known,
        // What is fetched is for everybody.
        None => wherry_budget::exempt(fetch(engine, &entry)).await.map_err(LookupError::Failed)?,
    };
    fetched
        .views
        .get(projection)
        .cloned()
        .ok_or_else(|| LookupError::Failed(format!("{name} has no projection {projection:?}")))
}

/// Fetches each entry on its interval, and writes its status.
pub(crate) struct Refresher(pub Arc<Engine>);

#[async_trait]
impl Controller for Refresher {
    type Key = Str;

    fn name(&self) -> &'static str {
        "kyverno-global-context"
    }

    fn user(&self) -> User {
        BOOKKEEPER.clone()
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&GLOBAL_CONTEXT_ENTRIES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend(
            cluster.cache(&GLOBAL_CONTEXT_ENTRIES).snapshot().range(None, None).map(|it| it.key().name.clone()),
        );
    }

    fn react(&self, _: &ApiResource, event: &Event, queue: &Queue<Str>) {
        if status::changes_spec(event) {
            queue.add(event.object.key().name.clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let Some(entry) = self.0.cluster.cache(&GLOBAL_CONTEXT_ENTRIES).get("", name).map(|it| it.parse()) else {
            self.0.outside.globals.0.lock().remove(name);
            return Ok(Progress::Done);
        };
        let (outcome, mut wanted) = (fetch(&self.0, &entry).await, entry["status"].clone());
        let message = outcome.as_ref().map_or_else(String::as_str, |_| "Ready");
        wanted.set("conditions", vec![status::condition(&wanted["conditions"], "Ready", outcome.is_ok(), message)]);
        match &outcome {
            Ok(_) => wanted.set("lastRefreshTime", time::now()),
            Err(_) if wanted == entry["status"] => {}
            Err(cause) => self.0.reporter("kyverno-globalcontext").send(
                crate::events::ERROR,
                "None",
                [&entry, Value::null()],
                || cause.clone(),
            ),
        }
        status::write(client, &entry, wanted).await?;
        Ok(match outcome {
            Ok(fetched) if fetched.revision.is_some() => Progress::Done,
            Ok(_) => Progress::After(interval(&entry["spec"])),
            Err(_) => Progress::Waiting,
        })
    }
}
