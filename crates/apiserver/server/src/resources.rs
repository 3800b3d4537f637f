//! Turns a request for a resource into a verb of the registry.

use std::sync::Arc;

use http::header::USER_AGENT;
use wherry_budget::Tenant;
use wherry_metrics::Gauge;
use wherry_object::gofmt::Quoted;
use wherry_object::selector::FieldRequirement;
use wherry_object::{Status, Value, names, yaml};
use wherry_registry::options::{DeleteOptions, ListOptions, WriteOptions};
use wherry_registry::{Call, Handler, Outcome, Patch, Resource, Subresource, SubresourceHandler};
use wherry_transport::Incoming;

use crate::encode::Encoder;
use crate::filters::Exchange;
use crate::negotiate::{self, Wanted};
use crate::request_info::RequestInfo;
use crate::{Response, Server, request_body, respond};

static DEPRECATED: Gauge<5> = Gauge::new(
    "apiserver_requested_deprecated_apis",
    "The deprecated APIs that have been asked for.",
    ["group", "version", "resource", "subresource", "removed_release"],
);

impl Server {
    pub(crate) async fn serve_resource(&self, exchange: &Exchange<'_>, body: Incoming) -> Result<Response, Status> {
        let Exchange { head, info, query, user, context } = *exchange;
        let Some(resource) = &context.labels.resource else {
            let catalog = self.registry().catalog.snapshot();
            let is_builtin = catalog.group_rank(info.group).is_some();
            return if is_builtin { Err(Status::no_such_path()) } else { Ok(respond::page_not_found()) };
        };
        let subresource = endpoint(resource, info)?;
        if let Some(warning) = &resource.deprecation {
            context.notes.warn(warning);
            context.notes.annotate("k8s.io/deprecated", "true");
            DEPRECATED.with([info.group, info.version, info.resource, info.subresource, ""]).set(1.0);
        }
        let call = Call {
            registry: self.registry(),
            resource,
            subresource,
            namespace: if resource.namespaced { info.namespace } else { "" },
            name: info.name,
            user,
            options: &WriteOptions::default(),
            notes: &context.notes,
            admits: true,
        };
        if subresource.is_some_and(|it| matches!(it.handler, SubresourceHandler::Connect)) {
            return Box::pin(self.serve_connection(exchange, call, body))
                .await
                .map_err(|status| as_own(status, resource));
        }
        let has_table =
            subresource.map_or(resource.printer().is_some(), |it| !matches!(it.handler, SubresourceHandler::Action(_)));
        let wanted = Wanted::new(head, query, call.kind(), info.verb, has_table)?;
        let encoder = Encoder::new(self.registry().release.version(), Arc::clone(resource), subresource, wanted);
        let response = match info.verb {
            "get" => encoder.object(exchange, Outcome::ok(call.get(ListOptions::parse_revision(query)?).await?)),
            "list" => encoder.list(exchange, call.list(&ListOptions::parse(query, false)?).await?).await?,
            "watch" => {
                let mut options = ListOptions::parse(query, true)?;
                if !info.name.is_empty() {
                    let name =
                        FieldRequirement { field: "metadata.name".into(), value: info.name.into(), negated: false };
                    options.fields.requirements_mut().push(name);
                }
                let open = self.open_watches.open(Tenant::new(&user.name, info.namespace), &resource.id)?;
                return Ok(self.stream_watch(call.watch(&options).await?, &options, encoder, open));
            }
            // Writes need far more state than reads, which should not have to carry it.
            "delete" | "deletecollection" => Box::pin(delete(exchange, call, encoder, body)).await?,
            _ => encoder.object(exchange, Box::pin(write(exchange, call, body)).await?),
        };
        Ok(if wanted.gzip && !self.operations().never_compresses { respond::compressed(response) } else { response })
    }
}

/// Upstream reports a pod's missing node, or a service's missing endpoints, under the resource that was asked for.
fn as_own(status: Status, resource: &Resource) -> Status {
    match &status.details {
        Some(details) if status.code == 404 && matches!(details.kind.as_str(), "nodes" | "endpoints") => {
            Status::not_found(&resource.id, &details.name)
        }
        _ => status,
    }
}

/// Checks that the path and the verb exist, and finds the subresource.
fn endpoint<'a>(resource: &'a Resource, info: &RequestInfo<'_>) -> Result<Option<&'a Subresource>, Status> {
    let subresource = match info.subresource {
        "" => None,
        name => Some(resource.subresource(name).ok_or_else(Status::no_such_path)?),
    };
    let is_a_namespace = info.resource == "namespaces" && info.group.is_empty() && info.name == info.namespace;
    let is_misplaced = match info.namespace {
        "" => resource.namespaced && !info.name.is_empty(),
        _ => !resource.namespaced && !is_a_namespace,
    };
    if subresource.is_some_and(|it| it.name == "proxy") && !is_misplaced {
        return Ok(subresource);
    }
    if is_misplaced || !info.rest.is_empty() || subresource.is_some() && info.name.is_empty() {
        return Err(Status::no_such_path());
    }
    if info.verb == "watch" && matches!(resource.handler, Handler::Computed(_)) {
        return Err(Status::method_not_supported(&resource.id, "watch"));
    }
    let fits_path = match info.verb {
        "list" | "watch" => true,
        _ if resource.namespaced && info.namespace.is_empty() => false,
        "create" => info.name.is_empty() == subresource.is_none(),
        "update" | "patch" => !info.name.is_empty(),
        _ => true,
    };
    if !fits_path || !subresource.map_or(resource.verbs(), |it| it.verbs).contains(&info.verb) {
        return Err(respond::method_not_allowed());
    }
    for (parameter, text) in [("Name", info.name), ("Namespace", info.namespace)] {
        if let Some(problem) = names::path_segment_name(text).first() {
            return Err(Status::bad_request(format_args!(
                "{parameter} parameter invalid: {}: {problem}",
                Quoted(text)
            )));
        }
    }
    Ok(subresource)
}

async fn write(exchange: &Exchange<'_>, call: Call<'_>, body: Incoming) -> Result<Outcome, Status> {
    let Exchange { head, info, query, .. } = *exchange;
    call.catch_up().await?;
    let options = |kind, patch| WriteOptions::parse(kind, query, negotiate::header(head, USER_AGENT), patch);
    if info.verb == "patch" {
        let patch_type = negotiate::patch_type(head, call.kind())?;
        let body = request_body::read(exchange, body).await?;
        let call = Call { options: &options("PatchOptions", Some(patch_type))?, ..call };
        wherry_budget::expect_bytes(body.len());
        exchange.audit(|record| record.request_body(|| yaml::parse(&body).map(|it| it.value).unwrap_or_default()));
        return call.patch(&Patch::parse(patch_type, &body)?).await;
    }
    let format = negotiate::body_format(head, call.kind().is_custom())?;
    let body = request_body::read(exchange, body).await?;
    let is_create = info.verb == "create";
    let call = Call { options: &options(if is_create { "CreateOptions" } else { "UpdateOptions" }, None)?, ..call };
    let object = call.decode(format, &body)?;
    drop(body);
    exchange.audit(|record| record.request_object(&object));
    if is_create { call.create(object).await } else { call.update(object).await }
}

async fn delete(exchange: &Exchange<'_>, call: Call<'_>, encoder: Encoder, body: Incoming) -> Result<Response, Status> {
    call.catch_up().await?;
    let options = match request_body::read(exchange, body).await? {
        body if body.is_empty() => DeleteOptions::from_query(exchange.query)?,
        body => {
            let options = DeleteOptions::from_body(negotiate::body_format(exchange.head, false)?, &body)?;
            exchange.audit(|record| record.request_body(|| Value::clone(wherry_views::View::raw(options.view()))));
            options
        }
    };
    if exchange.info.verb == "delete" {
        return Ok(encoder.object(exchange, call.delete(&options).await?));
    }
    let deleted = call.delete_collection(&options, &ListOptions::parse(exchange.query, false)?).await?;
    encoder.list(exchange, deleted).await
}
