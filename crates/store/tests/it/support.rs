use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tempfile::TempDir;
use wherry_store::*;

/// A store that keeps its folder alive.
pub struct Fixture {
    pub store: Store,
    _folder: Option<TempDir>,
}

pub fn in_memory(limits: Limits) -> Fixture {
    Fixture { store: Store::in_memory_with(limits), _folder: None }
}

pub fn on_disk(limits: Limits) -> Fixture {
    let folder = TempDir::new().unwrap();
    Fixture { store: Store::open_with(folder.path(), limits).unwrap(), _folder: Some(folder) }
}

/// An object with the label `app` and the field `spec.nodeName`.
pub fn placed(app: &str, node: &str, data: &str) -> Draft {
    let before = r#"{"metadata":{"resourceVersion":""#;
    Draft {
        json: format!(r#"{before}"}},"app":"{app}","node":"{node}","data":"{data}"}}"#).into_bytes(),
        revision_at: before.len(),
        attributes: Attributes::new([("app", app)].into_iter(), [("spec.nodeName", node)].into_iter()),
        expires: None,
    }
}

pub fn draft(data: &str) -> Draft {
    placed("web", "one", data)
}

pub fn create(store: &Store, name: &str, draft: Draft) -> Write {
    let key = Key::new("default", name);
    Write { collection: store.collection("pods"), key, expect: Expect::Absent, draft, delete: false }
}

pub fn update(store: &Store, old: &Object, draft: Draft) -> Write {
    Write { expect: Expect::Revision(old.revision()), ..create(store, &old.key().name, draft) }
}

pub fn delete(store: &Store, old: &Object) -> Write {
    Write { delete: true, ..update(store, old, old.to_draft()) }
}

pub async fn rewrite(store: &Store, mut object: Arc<Object>, times: usize, data: &str) -> Arc<Object> {
    for _ in 0..times {
        object = store.write(update(store, &object, draft(data))).await.unwrap();
    }
    object
}

pub fn drain(watch: &mut Watch) -> Vec<Event> {
    let mut events = Vec::new();
    while let Poll::Ready(Ok(())) = watch.poll_events(&mut Context::from_waker(Waker::noop()), &mut events, 3) {}
    events
}

/// Declares each test once per backend.
macro_rules! on_each_backend {
    ($($test:ident),* $(,)?) => {
        $crate::support::on_each_backend!(@in in_memory: $($test)*);
        $crate::support::on_each_backend!(@in on_disk: $($test)*);
    };
    (@in $backend:ident: $($test:ident)*) => {
        mod $backend {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $test() {
                super::$test($crate::support::$backend).await;
            })*
        }
    };
}
pub(crate) use on_each_backend;

pub type Open = fn(Limits) -> Fixture;
