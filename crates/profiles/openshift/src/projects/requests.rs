//! Lets a user make a project of their own.

use async_trait::async_trait;
use wherry_object::gofmt::Quoted;
use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, GroupResource, Reason, Status, Value, names, value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::table::{Column, DEFAULT_COLUMNS, Printer, Row};
use wherry_registry::{Action, Call, Client, Computed, Item, Outcome};
use wherry_views::View;

use super::{DESCRIPTION, DISPLAY_NAME, NAMESPACES, client, project_of, server};
use crate::api::{ProjectConfig, ProjectRequest};
use crate::plugins::{may, refuse_any, reserved_prefix};
use crate::{find, templates};

const GROUP: &str = "project.openshift.io";
const RBAC: &str = "rbac.authorization.k8s.io";

pub(crate) struct Requests;

fn configuration(call: &Call<'_>) -> Value {
    find(&call.registry.store, "projects.config.openshift.io", "cluster")
}

impl Printer for Requests {
    fn columns(&self) -> &[Column] {
        DEFAULT_COLUMNS
    }

    fn row(&self, project: &Value, _: Timestamp) -> Row {
        Row::of_default_columns(project)
    }
}

#[async_trait]
impl Computed for Requests {
    /// A list is how `oc` asks whether it may create, so its answer is always a `Status`.
    async fn objects(&self, call: &Call<'_>) -> Result<Vec<Value>, Status> {
        if may(call, "create", GROUP, "projectrequests").await {
            return Err(Status::unclassified("").with_code(200));
        }
        let configuration = configuration(call);
        let message = match ProjectConfig::of(&configuration).spec().project_request_message().get() {
            "" => "You may not request a new project via this API.",
            configured => configured,
        };
        Err(Status::new(Reason::Forbidden, message))
    }

    fn action(&self) -> Option<&dyn Action> {
        Some(self)
    }

    fn verbs(&self) -> &'static [&'static str] {
        &["create", "list"]
    }
}

#[async_trait]
impl Action for Requests {
    async fn run(&self, call: &Call<'_>, request: Value) -> Result<Outcome, Status> {
        let name = request.name();
        let projects = GroupResource::new(GROUP, "project");
        let annotations = value!({
            (DISPLAY_NAME): ProjectRequest::of(&request).display_name().get(),
            (DESCRIPTION): ProjectRequest::of(&request).description().get(),
            "openshift.io/requester": &call.user.name,
        });
        let namespace = value!({"metadata": {"name": name, "annotations": annotations}});
        let mut errs = FieldErrors::new();
        errs.invalid_each(("metadata.name", name), names::dns1123_label(name));
        super::validate(&mut errs, &namespace, Value::null());
        refuse_any(call, &request, &errs)?;
        if let Some(prefix) = reserved_prefix(name) {
            let cause = if prefix == name {
                format!("cannot request a project with the name {}", Quoted(name))
            } else {
                format!("cannot request a project starting with \"{prefix}-\"")
            };
            return Err(Status::forbidden(&projects, name, cause));
        }
        let (namespace, contents) = objects_for(call, &request, namespace)?;
        let user = server();
        let client = client(call, &user);
        let created = client.create(NAMESPACES, namespace).await;
        let created = created
            .map_err(|it| if it.is(Reason::AlreadyExists) { Status::already_exists(&projects, name) } else { it })?;
        for object in contents.into_iter().filter(|_| !call.is_dry_run()) {
            if let Err(error) = create_in(&client, created.name(), object).await {
                // A project that lacks its bindings or its limits must not stay.
                let options = DeleteOptions::new(value!({"preconditions": {"uid": created.uid()}}))?;
                client.delete(NAMESPACES, "", created.name(), &options).await?;
                return Err(error);
            }
        }
        Ok(Outcome::created(Item::Tree(project_of(created))))
    }
}

/// The namespace, and what goes into it.
fn objects_for(call: &Call<'_>, request: &Value, usual: Value) -> Result<(Value, Vec<Value>), Status> {
    let configuration = configuration(call);
    let Some(name) =
        ProjectConfig::of(&configuration).spec().project_request_template().name().opt().filter(|it| !it.is_empty())
    else {
        let binding = value!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": "admin"},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "admin"},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": &call.user.name}],
        });
        return Ok((usual, vec![binding]));
    };
    let faulty = |cause: &str| Status::internal(format_args!("the project template openshift-config/{name} {cause}"));
    let stored = call.registry.store.collection(templates::COLLECTION).get("openshift-config", name);
    let mut template = stored.ok_or_else(|| faulty("does not exist"))?.parse();
    for parameter in template.entry("parameters").make_list().make_mut() {
        let value = match parameter["name"].text() {
            "PROJECT_NAME" => request.name(),
            "PROJECT_DISPLAYNAME" => ProjectRequest::of(request).display_name().get(),
            "PROJECT_DESCRIPTION" => ProjectRequest::of(request).description().get(),
            "PROJECT_ADMIN_USER" | "PROJECT_REQUESTING_USER" => &call.user.name,
            _ => continue,
        };
        parameter.set("value", value);
    }
    let processed = templates::process_template(template)?;
    let (projects, contents): (Vec<_>, Vec<_>) =
        processed["objects"].items().iter().cloned().partition(|it| it.kind() == "Project");
    match &projects[..] {
        [project] => Ok((value!({"metadata": project.metadata()}), contents)),
        _ => Err(faulty("must have exactly one Project")),
    }
}

async fn create_in(client: &Client<'_>, namespace: &str, mut object: Value) -> Result<Value, Status> {
    let catalog = client.registry().catalog.snapshot();
    let resource = catalog.by_kind(object.api_version(), object.kind()).ok_or_else(|| {
        Status::internal(format_args!(
            "the project template has a {} {}, which is not served",
            object.api_version(),
            object.kind()
        ))
    })?;
    if resource.namespaced && object.namespace().is_empty() {
        object.metadata_mut().insert("namespace", namespace);
    }
    client.create((&resource.kind.api_version, &resource.id.resource), object).await
}
