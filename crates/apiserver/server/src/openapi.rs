//! `/openapi/v2` and `/openapi/v3`, each document built on its first request.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, LOCATION};
use tokio::sync::Mutex;
use wherry_aggregation::Backend;
use wherry_object::{Reason, Status, Str, Value, json, value};
use wherry_openapi::{Definition, GroupVersion};
use wherry_registry::Resource;
use wherry_schema::Link;

use crate::discovery::{Group, Version, hash};
use crate::filters::Exchange;
use crate::negotiate::{Offer, accepts_gzip};
use crate::{Response, Server, respond};

const JSON: &str = "application/json";
const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
/// The spelling that clients ask for, which is no valid media type.
const V2_PROTOBUF_ASKED: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";

/// Locked while a document is built, so that many clients at once build it once.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Documents>);

#[derive(Default)]
struct Documents {
    generation: Option<u64>,
    served: Vec<Arc<Served>>,
    /// By hash and media type. A document outlives catalog changes that do not concern it.
    built: HashMap<(String, &'static str), Bytes>,
}

struct Served {
    path: String,
    hash: String,
    /// Kept to see whether a later catalog has the same.
    resources: Vec<Arc<Resource>>,
    description: GroupVersion,
}

impl Server {
    /// The aggregated server whose OpenAPI v3 document has this path below `/openapi`.
    pub(crate) fn backend_describing(&self, path: &str) -> Option<Arc<Backend>> {
        let (group, version) = path.strip_prefix("v3/apis/")?.split_once('/')?;
        self.operations().aggregator.find(group, version)
    }

    pub(crate) async fn serve_openapi(&self, exchange: &Exchange<'_>, path: &str) -> Result<Option<Response>, Status> {
        let mut documents = self.openapi.0.lock().await;
        documents.refresh(self);
        let (served, backends) = (documents.served.clone(), self.operations().aggregator.backends());
        let response = match path.split_once('/').unwrap_or((path, "")) {
            ("v2", "") => {
                let media_type = choose(exchange, &[V2_PROTOBUF, V2_PROTOBUF_ASKED])?;
                let (hash, write) = (
                    documents.v2_hash(self.operations().aggregator.generation()),
                    if media_type == JSON { wherry_openapi::v2_json } else { wherry_openapi::v2_protobuf },
                );
                let foreign = Vec::from_iter(backends.iter().map(|backend| backend.documents().openapi_v2.clone()));
                let build =
                    move || write(&Vec::from_iter(served.iter().map(|version| version.description.clone())), &foreign);
                respond::tagged(exchange.head, documents.respond(&hash, media_type, build).await?, &hash)
            }
            ("v3", "") => {
                let foreign = backends.iter().filter_map(|it| {
                    Some((format!("apis/{}/{}", it.group(), it.version()), it.documents().openapi_v3_url.clone()?))
                });
                let urls = served.iter().map(|it| (it.path.clone(), it.url())).chain(foreign);
                let paths = Value::Map(urls.map(|(path, url)| (path, value!({"serverRelativeURL": url}))).collect());
                respond::bytes(200, JSON, json::to_vec(&value!({"paths": paths})))
            }
            ("v3", path) => {
                let Some(version) = served.into_iter().find(|version| version.path == path) else { return Ok(None) };
                choose(exchange, &[])?;
                let (hash, asked) = (version.hash.clone(), exchange.query.text("hash"));
                if !asked.is_empty() && asked != hash {
                    let mut moved = respond::text(301, "");
                    respond::set_header(&mut moved, LOCATION, &version.url());
                    return Ok(Some(moved));
                }
                let mut response =
                    documents.respond(&hash, JSON, move || wherry_openapi::v3_document(&version.description)).await?;
                if !asked.is_empty() {
                    respond::set_header(&mut response, CACHE_CONTROL, "public, immutable");
                }
                respond::tagged(exchange.head, response, &hash)
            }
            _ => return Ok(None),
        };
        Ok(Some(if accepts_gzip(exchange.head) { respond::compressed(response) } else { response }))
    }
}

/// JSON, or the first of `protobuf` if the client prefers any of them.
fn choose(exchange: &Exchange<'_>, protobuf: &[&'static str]) -> Result<&'static str, Status> {
    let chosen = Offer::all(exchange.head).into_iter().find_map(|offer| match offer.media_type {
        JSON | "application/*" | "*/*" => Some(JSON),
        asked => protobuf.first().copied().filter(|_| protobuf.contains(&asked)),
    });
    let accepted = || [&[JSON], protobuf].concat().join(", ");
    chosen.ok_or_else(|| {
        Status::new(Reason::NotAcceptable, format_args!("only the following media types are accepted: {}", accepted()))
    })
}

impl Documents {
    fn refresh(&mut self, server: &Server) {
        let directory = server.directory();
        if self.generation.replace(directory.generation) == Some(directory.generation) {
            return;
        }
        let earlier: HashMap<String, Arc<Served>> = self.served.drain(..).map(|it| (it.path.clone(), it)).collect();
        for group in &directory.groups {
            for version in group.versions.iter().filter(|version| version.backend.is_none()) {
                let is_unchanged = |known: &&Arc<Served>| {
                    known.resources.iter().map(Arc::as_ptr).eq(version.resources.iter().map(Arc::as_ptr))
                };
                let known = earlier.get(&version.path()).filter(is_unchanged).cloned();
                self.served
                    .push(known.unwrap_or_else(|| Arc::new(Served::new(server.registry().release, group, version))));
            }
        }
        self.built.retain(|(hash, _), _| self.served.iter().any(|version| version.hash == *hash));
    }

    fn v2_hash(&self, foreign_generation: u64) -> String {
        let own: String = self.served.iter().map(|version| version.hash.as_str()).collect();
        hash(format!("{own}{foreign_generation}").as_bytes())
    }

    async fn respond(
        &mut self,
        hash: &str,
        media_type: &'static str,
        build: impl FnOnce() -> Vec<u8> + Send + 'static,
    ) -> Result<Response, Status> {
        let key = (hash.to_owned(), media_type);
        let body = match self.built.get(&key) {
            Some(body) => body.clone(),
            None => tokio::task::spawn_blocking(build).await.map_err(Status::internal)?.into_boxed_slice().into(),
        };
        self.built.insert(key, body.clone());
        Ok(respond::bytes(200, media_type, body))
    }
}

impl Served {
    fn new(release: wherry_release::Release, group: &Group, version: &Version) -> Served {
        let resources = version.resources.iter().filter_map(|resource| describe(resource)).collect();
        let description =
            GroupVersion { release, group: group.name.clone(), version: version.name().into(), resources };
        Served {
            path: version.path(),
            hash: wherry_openapi::v3_hash(&description),
            resources: version.resources.clone(),
            description,
        }
    }

    fn url(&self) -> String {
        format!("/openapi/v3/{}?hash={}", self.path, self.hash)
    }
}

fn describe(resource: &Resource) -> Option<wherry_openapi::Resource> {
    let verbs = |verbs: &[&'static str]| verbs.iter().copied().map(Str::new_static).collect();
    let subresources = resource.subresources.iter().map(|subresource| wherry_openapi::Subresource {
        name: subresource.name.into(),
        api_version: subresource.kind.api_version.clone(),
        kind: subresource.kind.name.clone(),
        verbs: verbs(subresource.verbs),
        schema: None,
    });
    Some(wherry_openapi::Resource {
        plural: resource.id.resource.clone(),
        kind: resource.kind.name.clone(),
        list_kind: resource.list_kind.clone(),
        namespaced: resource.namespaced,
        verbs: verbs(resource.verbs()),
        schema: match &resource.kind.schema {
            Link::Static(schema) => Definition::Builtin(schema),
            _ => Definition::Custom(resource.kind.form.custom_schema()?),
        },
        subresources: subresources.collect(),
    })
}
