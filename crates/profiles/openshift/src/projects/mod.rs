//! Projects: namespaces, as those who work in them see them.

mod requests;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use requests::Requests;
use wherry_auth::user::MASTERS;
use wherry_auth::{Attributes, User};
use wherry_object::{Field, FieldErrors, Status, Value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::table::Column;
use wherry_registry::{Call, Client, Converter, Facade, NameRule, Resource, Traits, Visibility, row};
use wherry_schema::Link;
use wherry_store::{Object, Store};
use wherry_views::core_v1::{Namespace, NamespaceMut};
use wherry_views::{Edit, MapOf, Text, View};

use crate::Scope;
use crate::api::Project;
use crate::kinds::{Native, column};

const NAMESPACES: (&str, &str) = ("v1", "namespaces");
const DISPLAY_NAME: &str = "openshift.io/display-name";
const DESCRIPTION: &str = "openshift.io/description";

static NATIVE: Native = Native {
    traits: Traits { deletes_collections: false, ..Native::traits(NameRule::Label) },
    columns: &[
        Column::NAME,
        column("Display Name", "The name to show"),
        column("Status", "Whether the project is being deleted"),
    ],
    row: |project, _| {
        let display_name = project.annotations().get(DISPLAY_NAME).map_or("", Value::text);
        row![project.name(), display_name, Project::of(project).status().phase().get()]
    },
    validate,
};

/// A project's administrators must not reach what governs it: its labels and most annotations.
fn validate(errs: &mut FieldErrors, project: &Value, old: &Value) {
    let metadata = Namespace::of(project).metadata();
    if let Some(display_name) = metadata.annotations().get(DISPLAY_NAME)
        && display_name.get().contains(['\n', '\t'])
    {
        errs.invalid(display_name, "may not contain a new line or tab");
    }
    if metadata.name().get().len() < 2 {
        errs.invalid(metadata.name(), "must be at least 2 characters long");
    }
    if let Some(old) = Namespace::of(old).if_set() {
        validate_unchanged(errs, metadata.labels(), old.metadata().labels(), &[]);
        validate_unchanged(errs, metadata.annotations(), old.metadata().annotations(), &[DISPLAY_NAME, DESCRIPTION]);
    }
}

fn validate_unchanged<'a>(
    errs: &mut FieldErrors,
    now: MapOf<'a, Text<'a>>,
    before: MapOf<'a, Text<'a>>,
    exempt: &[&str],
) {
    let added = now.iter().filter(|(key, _)| !before.contains_key(key));
    for (key, _) in before.iter().chain(added) {
        let value = now.get(key).map(Text::get);
        if value != before.get(key).map(Text::get) && !exempt.contains(&key) {
            let field = (now.field_path().key(key), value.unwrap_or_default());
            errs.invalid(field, "field is immutable, try updating the namespace");
        }
    }
}

pub(crate) fn serve(resource: Resource, store: &Store) -> Resource {
    NATIVE.serve(resource).with_storage(|stored| {
        stored.collection = store.collection("namespaces");
        stored.converter = Some(Arc::new(Projects));
        stored.facade = Some(Arc::new(Projects));
    })
}

fn project_of(mut namespace: Value) -> Value {
    namespace.set("apiVersion", "project.openshift.io/v1");
    namespace.set("kind", "Project");
    namespace
}

/// The request has been authorized on the project, so the server acts on the namespace in its own name.
fn server() -> User {
    User::system("system:serviceaccount:openshift-apiserver:openshift-apiserver-sa")
}

fn client<'a>(call: &Call<'a>, user: &'a User) -> Client<'a> {
    let mut client = Client::new(call.registry, user, "openshift-apiserver");
    client.options.dry_run = call.is_dry_run();
    client
}

struct Projects;

#[async_trait]
impl Converter for Projects {
    fn serves_as_stored(&self, _: &Object) -> bool {
        false
    }

    async fn to_served(&self, namespaces: Vec<Value>) -> Result<Vec<Value>, Status> {
        Ok(namespaces.into_iter().map(project_of).collect())
    }

    async fn to_stored(&self, _: Value) -> Result<(Value, Link), Status> {
        Err(Status::internal("a project is written through its namespace"))
    }

    fn view(&self, _: &Value, _: &str) -> Result<Option<(Value, Link)>, Status> {
        Ok(None)
    }
}

#[async_trait]
impl Facade for Projects {
    fn visibility(&self, call: &Call<'_>) -> Option<Visibility> {
        let authorizer = Arc::clone(&call.registry.authorizer);
        let user = call.user.clone();
        Some(Arc::new(move |namespace| {
            let name = &namespace.key().name;
            let wanted =
                Attributes { namespace: name, name, ..Attributes::for_resource(&user, "get", "", "namespaces") };
            Scope::objection(&wanted, authorizer.rbac()).is_none()
                && (user.is_in(MASTERS) || authorizer.rbac().authorize(&wanted).is_allowed())
        }))
    }

    fn visibility_depends_on(&self) -> &'static [&'static str] {
        &[
            "rolebindings.rbac.authorization.k8s.io",
            "roles.rbac.authorization.k8s.io",
            "clusterrolebindings.rbac.authorization.k8s.io",
            "clusterroles.rbac.authorization.k8s.io",
        ]
    }

    async fn write(&self, call: &Call<'_>, project: &Value, old: Option<&Value>) -> Option<Result<Value, Status>> {
        let given = Namespace::of(project).metadata();
        let mut namespace = old.cloned().unwrap_or_default();
        let mut editing = NamespaceMut::of(&mut namespace);
        editing.api_version().clear();
        editing.kind().clear();
        let mut metadata = editing.metadata().ensure();
        metadata.annotations().copy_from(given.annotations());
        if old.is_none() {
            metadata.name().copy_from(given.name());
            metadata.labels().copy_from(given.labels());
        }
        let user = server();
        let client = client(call, &user);
        let written = if old.is_some() {
            client.update(NAMESPACES, namespace).await
        } else {
            client.create(NAMESPACES, namespace).await
        };
        Some(written.map(project_of))
    }

    async fn delete(&self, call: &Call<'_>, options: &Value) -> Option<Result<(), Status>> {
        Some(match DeleteOptions::new(options.clone()) {
            Ok(options) => client(call, &server()).delete(NAMESPACES, "", call.name, &options).await,
            Err(error) => Err(error),
        })
    }
}
