//! Lets a user make a project of their own.

use async_trait::async_trait;
use wherry_object::gofmt::Quoted;
use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, GroupResource, Reason, Status, Value, names, value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::table::{Column, DEFAULT_COLUMNS, Printer, Row};
use wherry_registry::{Action, Call, Computed, Item, Outcome};
use wherry_views::View;

use super::{DESCRIPTION, DISPLAY_NAME, NAMESPACES, client, project_of, server};
use crate::api::{ProjectConfig, ProjectRequest};
use crate::find;
use crate::plugins::{may, refuse_any, reserved_prefix};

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
        let configuration = configuration(call);
        let template = ProjectConfig::of(&configuration).spec().project_request_template().name().get();
        if !template.is_empty() {
            call.warn(format!(
                "projectRequestTemplate {} has no effect: wherry does not process templates",
                Quoted(template)
            ));
        }
        let user = server();
        let client = client(call, &user);
        let created = client.create(NAMESPACES, namespace).await;
        let created = created
            .map_err(|it| if it.is(Reason::AlreadyExists) { Status::already_exists(&projects, name) } else { it })?;
        let binding = value!({
            "metadata": {"namespace": name, "name": "admin"},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "admin"},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": &call.user.name}],
        });
        if !call.is_dry_run()
            && let Err(error) = client.create(("rbac.authorization.k8s.io/v1", "rolebindings"), binding).await
        {
            // A project that its requester cannot enter would only block the name.
            client
                .delete(NAMESPACES, "", name, &DeleteOptions::new(value!({"preconditions": {"uid": created.uid()}}))?)
                .await?;
            return Err(error);
        }
        Ok(Outcome::created(Item::Tree(project_of(created))))
    }
}
