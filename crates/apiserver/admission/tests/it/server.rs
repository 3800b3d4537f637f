//! The built-in kinds on an empty store, behind one plugin.

use std::sync::Arc;
use std::time::Duration;

use wherry_admission::{Choices, Plugins, Setup};
use wherry_auth::{Authorizer, Mode, User};
use wherry_kinds::{Context, Settings};
use wherry_object::{Status, Value};
use wherry_registry::{Catalog, Client, Registry};
use wherry_release::Release;
use wherry_store::Store;

use crate::objects::{NAMESPACE, object, parse};

pub enum Expected {
    /// A dotted path of the answer, and its value in YAML.
    Has(&'static str, &'static str),
    Refused(u16, &'static str),
}

fn registry(plugin: &str) -> Registry {
    let store = Store::in_memory();
    let settings = Settings {
        release: Release::new(wherry_release::Version::V1_34),
        allow_privileged: true,
        event_ttl: Duration::from_secs(3600),
        service_ranges: vec!["10.96.0.0/16".into()],
        node_ports: 30000..=32767,
        secure_port: 6443,
        endpoint_address: None,
    };
    let context = Context { store: store.clone(), authenticator: Arc::default(), settings };
    let setup = Setup {
        store: store.clone(),
        quota_turns: Default::default(),
        not_ready_toleration_seconds: 300,
        unreachable_toleration_seconds: 300,
    };
    let choices = Choices { only: vec![plugin.into()], ..Choices::default() };
    Registry {
        etcd_request_bytes: None,
        release: Release::new(wherry_release::Version::V1_34),
        catalog: Catalog::new(wherry_kinds::resources(&context, Vec::new())),
        authorizer: Arc::new(Authorizer::new(
            &store,
            Release::new(wherry_release::Version::V1_34),
            &[Mode::AlwaysAllow],
        )),
        admission: Plugins::stock(Release::new(wherry_release::Version::V1_34)).build(&setup, &choices).unwrap(),
        store,
    }
}

async fn create(registry: &Registry, object: Value) -> Result<Value, Status> {
    let resource = registry.catalog.snapshot().iter().find(|it| it.kind.name == object.kind()).unwrap().clone();
    let user = User::new("admin", ["system:masters"]);
    Client::new(registry, &user, "test").create((&resource.kind.api_version, &resource.id.resource), object).await
}

/// Creates the `given` objects, and then compares the answer to the creation of `subject`.
#[track_caller]
pub fn check(plugin: &str, given: &[&Value], subject: Value, expected: Expected) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let answer = runtime.block_on(async {
        let registry = registry(plugin);
        if given.iter().all(|it| it.kind() != "Namespace") {
            create(&registry, object("Namespace", NAMESPACE, "")).await.unwrap();
        }
        for &each in given {
            create(&registry, each.clone()).await.unwrap();
        }
        create(&registry, subject).await
    });
    match (expected, answer) {
        (Expected::Has(path, value), answer) => assert_eq!(*at(&answer.unwrap(), path), parse(value)),
        (Expected::Refused(code, message), answer) => {
            assert_eq!(answer.map_err(|it| (it.code, it.message.clone())), Err((code, message.into())));
        }
    }
}

fn at<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, |value, step| step.parse().map_or(&value[step], |index: usize| &value[index]))
}
