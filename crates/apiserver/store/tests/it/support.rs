use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use wherry_store::*;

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
    Write::putting(&store.collection("pods"), key, draft, None)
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
