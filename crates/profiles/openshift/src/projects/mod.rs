//! Projects: namespaces, as those who work in them see them.

mod requests;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use requests::Requests;
use wherry_auth::user::MASTERS;
use wherry_auth::{Attributes, User};
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::table::Column;
use wherry_registry::{Call, Client, Converter, Facade, NameRule, Resource, Traits, Visibility, row};
use wherry_schema::Link;
use wherry_store::{Object, Store};

use crate::Scope;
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
        row![project.name(), project.metadata()["annotations"][DISPLAY_NAME].text(), project["status"]["phase"].text()]
    },
    validate,
};

/// A project's administrators must not reach what governs it: its labels and most annotations.
fn validate(errs: &mut FieldErrors, project: &Value, old: &Value) {
    let display_name = project.metadata()["annotations"][DISPLAY_NAME].text();
    if display_name.contains(['\n', '\t']) {
        errs.invalid(
            (FieldPath::new("metadata.annotations").key(DISPLAY_NAME), display_name),
            "may not contain a new line or tab",
        );
    }
    if project.name().len() < 2 {
        errs.invalid(("metadata.name", project.name()), "must be at least 2 characters long");
    }
    for part in ["labels", "annotations"].into_iter().filter(|_| !old.is_null()) {
        let (now, before) = (&project.metadata()[part], &old.metadata()[part]);
        let added = now.entries().keys().filter(|key| before.get(key).is_none());
        for key in before.entries().keys().chain(added).filter(|key| now.get(key) != before.get(key)) {
            if part == "labels" || ![DISPLAY_NAME, DESCRIPTION].contains(&key.as_str()) {
                let field = (FieldPath::new("metadata").child(part).key(key), now[key.as_str()].text());
                errs.invalid(field, "field is immutable, try updating the namespace");
            }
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
        let (authorizer, user) = (Arc::clone(&call.registry.authorizer), call.user.clone());
        Some(Arc::new(move |namespace| {
            let name = &namespace.key().name;
            let wanted =
                Attributes { namespace: name, name, ..Attributes::for_resource(&user, "get", "", "namespaces") };
            Scope::objection(&wanted, authorizer.rbac()).is_none()
                && (user.is_in(MASTERS) || authorizer.rbac().authorize(&wanted).is_allowed())
        }))
    }

    async fn write(&self, call: &Call<'_>, project: &Value, old: Option<&Value>) -> Option<Result<Value, Status>> {
        let (user, mut namespace) = (server(), old.cloned().unwrap_or_default());
        for key in if old.is_some() { &["annotations"][..] } else { &["name", "labels", "annotations"] } {
            namespace.entry("metadata").copy_from(project.metadata(), key);
        }
        namespace.make_map().retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind"));
        let client = client(call, &user);
        let written = if old.is_some() {
            client.update(NAMESPACES, namespace).await
        } else {
            client.create(NAMESPACES, namespace).await
        };
        Some(written.map(project_of))
    }

    async fn delete(&self, call: &Call<'_>, options: &Value) -> Option<Result<(), Status>> {
        let user = server();
        Some(
            async {
                client(call, &user).delete(NAMESPACES, "", call.name, &DeleteOptions::new(options.clone())?).await
            }
            .await,
        )
    }
}
