//! Which groups, versions and resources are served, in the plain and the aggregated form.

mod documents;
mod groups;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::header::CACHE_CONTROL;
use parking_lot::Mutex;
use wherry_object::{Status, Value, json, value};
use wherry_registry::Format;

pub(crate) use self::groups::{Group, Version};
use crate::filters::Exchange;
use crate::negotiate::{Offer, Wanted};
use crate::{Response, Server, encode, respond};

const AGGREGATED_JSON: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const AGGREGATED_PROTOBUF: &str =
    "application/vnd.kubernetes.protobuf;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// Built on the first request after the catalog has changed.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Option<Arc<Directory>>>);

pub(crate) struct Directory {
    pub generation: u64,
    /// The core group first.
    pub groups: Vec<Group>,
    /// For `/apis` and `/api`, in JSON and in protobuf, each with its hash.
    aggregated: [[OnceLock<(Bytes, String)>; 2]; 2],
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    data_encoding::HEXUPPER.encode(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}

impl Server {
    pub(crate) fn directory(&self) -> Arc<Directory> {
        let mut cached = self.discovery.0.lock();
        let catalog = self.registry().catalog.snapshot();
        let aggregator = &self.operations().aggregator;
        // Both only grow, so their sum changes whenever either does.
        let generation = catalog.generation() + aggregator.generation();
        cached.take_if(|directory| directory.generation != generation);
        let build = || {
            let mut groups = Group::all(&catalog);
            aggregator.backends().into_iter().for_each(|backend| Group::add_backend(&mut groups, backend));
            Directory { generation, groups, aggregated: Default::default() }
        };
        Arc::clone(cached.get_or_insert_with(|| Arc::new(build())))
    }

    pub(crate) fn serve_discovery(&self, exchange: &Exchange<'_>, is_core: bool) -> Result<Option<Response>, Status> {
        let (info, directory) = (exchange.info, self.directory());
        let groups = directory.groups.iter().filter(|group| group.name.is_empty() == is_core);
        let group = groups.clone().find(|group| group.name == info.group);
        let document = if !info.version.is_empty() {
            let version = group.and_then(|group| group.versions.iter().find(|version| version.name() == info.version));
            let Some(version) = version else { return Ok(None) };
            documents::resource_list(version, self.registry().release)
        } else if !info.group.is_empty() {
            let Some(group) = group else { return Ok(None) };
            documents::labelled("APIGroup", documents::group(group))
        } else if let Some(format) = aggregated_format(exchange) {
            let is_protobuf = format == Format::Protobuf;
            let (body, hash) = directory.aggregated[usize::from(is_core)][usize::from(is_protobuf)].get_or_init(|| {
                let body = encode::document(&documents::aggregated(groups), Wanted { format, ..Wanted::default() });
                let hash = hash(&body);
                (body.into(), hash)
            });
            let mut response =
                respond::bytes(200, if is_protobuf { AGGREGATED_PROTOBUF } else { AGGREGATED_JSON }, body.clone());
            respond::set_header(&mut response, CACHE_CONTROL, "public");
            return Ok(Some(respond::tagged(exchange.head, response, hash)));
        } else if is_core {
            let address = value!({"clientCIDR": "0.0.0.0/0", "serverAddress": self.config.address.to_string()});
            value!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": [address]})
        } else {
            documents::labelled("APIGroupList", value!({"groups": groups.map(documents::group).collect::<Value>()}))
        };
        Ok(Some(respond::document(200, &document, Wanted::for_errors(exchange.head, exchange.query))))
    }

    pub(crate) fn serve_index(&self) -> Response {
        let fixed =
            ["/apis", "/apis/", "/metrics", "/metrics/slis", "/openapi/v2", "/openapi/v3", "/openapi/v3/", "/version"];
        let issuer = ["/.well-known/openid-configuration", "/openid/v1/jwks"]
            .into_iter()
            .filter(|it| self.serve_issuer(&it[1..]).is_some());
        let mut paths = Vec::from_iter(fixed.into_iter().chain(issuer).chain(self.zpages()).map(String::from));
        paths.extend(crate::health::ENDPOINTS.map(|endpoint| format!("/{endpoint}")));
        paths.extend(
            self.checks.iter().flat_map(|check| check.endpoints.iter().map(|it| format!("/{it}/{}", check.name))),
        );
        for group in &self.directory().groups {
            paths.push(if group.name.is_empty() { "/api".into() } else { format!("/apis/{}", group.name) });
            paths.extend(group.versions.iter().map(|version| format!("/{}", version.path())));
        }
        paths.sort();
        respond::bytes(200, "application/json", json::to_vec_indented(&json::to_vec(&value!({"paths": paths}))))
    }
}

/// The format of the aggregated form, if the client prefers it to the plain one.
fn aggregated_format(exchange: &Exchange<'_>) -> Option<Format> {
    for offer in Offer::all(exchange.head) {
        match (offer.format(), offer.parameter("as"), offer.parameter("g"), offer.parameter("v")) {
            (
                Some(format @ (Format::Json | Format::Protobuf)),
                "APIGroupDiscoveryList",
                "apidiscovery.k8s.io",
                "v2",
            ) => return Some(format),
            (Some(_), "", ..) => return None,
            _ => {}
        }
    }
    None
}
