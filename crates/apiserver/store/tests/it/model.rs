//! Seeded random writes, checked against a list of plain maps: one for each revision.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use wherry_object::selector::{FieldSelector, LabelSelector};
use wherry_store::*;

use crate::backends::*;
use crate::support::*;

on_each_backend!(random_histories_match_the_model);

const NAMESPACES: [&str; 3] = ["a", "a-b", "ab"];

#[derive(Clone, Debug)]
struct Entry {
    key: Key,
    app: &'static str,
    node: &'static str,
    revision: Revision,
}

/// By `namespace/name`, which gives etcd's order.
type State = BTreeMap<String, Entry>;
type Predicate = fn(&Entry) -> bool;

#[derive(Default)]
struct Revisions(BTreeMap<String, Revision>);

impl Index for Revisions {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        match object {
            Some(object) => self.0.insert(key.to_string(), object.revision()),
            None => self.0.remove(&key.to_string()),
        };
    }
}

fn filters() -> Vec<(Filter, Predicate)> {
    let filter = |namespace: Option<&str>, labels, fields| Filter {
        namespace: namespace.map(Into::into),
        labels: LabelSelector::parse(labels).unwrap(),
        fields: FieldSelector::parse(fields).unwrap(),
        visibility: None,
    };
    let is_database: Visibility = Arc::new(|object| object.parse()["app"] == "db");
    vec![
        (filter(None, "", ""), |_| true),
        (filter(Some("a"), "", ""), |entry| entry.key.namespace == "a"),
        (filter(None, "app=web", ""), |entry| entry.app == "web"),
        (filter(None, "", "metadata.name=x"), |entry| entry.key.name == "x"),
        (filter(None, "", "spec.nodeName="), |entry| entry.node.is_empty()),
        (filter(None, "", "spec.nodeName!=one"), |entry| entry.node != "one"),
        (filter(Some("ab"), "", "spec.nodeName=one"), |entry| entry.key.namespace == "ab" && entry.node == "one"),
        (filter(None, "!a,!b,!c,!d,!e,!f,!g,!h,app=web", ""), |entry| entry.app == "web"),
        (Filter { visibility: Some(is_database), ..filter(None, "", "") }, |entry| entry.app == "db"),
    ]
}

fn random_key(rng: &mut Rng) -> Key {
    Key::new(rng.choice(NAMESPACES).unwrap(), rng.choice(["x", "y", "z"]).unwrap())
}

/// Tries one write, and adds the state that it should lead to.
async fn write_at_random(rng: &mut Rng, store: &Store, states: &mut Vec<State>) {
    let mut state = states.last().unwrap().clone();
    let (key, revision) = (random_key(rng), states.len() as Revision);
    let (app, node) = (rng.choice(["web", "db"]).unwrap(), rng.choice(["", "one", "two"]).unwrap());
    let stored = state.get(&key.to_string()).map(|entry| Expect::Revision(entry.revision));
    let expect =
        [Expect::Absent, Expect::Revision(1)].get(rng.usize(..10)).copied().or(stored).unwrap_or(Expect::Absent);
    let delete = expect != Expect::Absent && rng.usize(..4) == 0;
    let expected = match (stored, expect) {
        (None, Expect::Revision(_)) => Err(WriteError::Missing),
        (Some(_), Expect::Absent) => Err(WriteError::Exists),
        (Some(stored), _) if stored != expect => Err(WriteError::Conflict),
        _ => Ok(revision),
    };
    let write = Write { key: key.clone(), expect, delete, ..create(store, "", placed(app, node, "")) };
    assert_eq!(store.write(write).await.map(|object| object.revision()), expected);
    if expected.is_ok() {
        state.remove(&key.to_string());
        state.extend((!delete).then(|| (key.to_string(), Entry { key, app, node, revision })));
        states.push(state);
    }
}

fn check_page(rng: &mut Rng, pods: &Collection, states: &[State]) {
    let revision = rng.usize(1..states.len());
    let namespace = rng.choice(NAMESPACES).filter(|_| rng.bool());
    let snapshot = pods.snapshot_at(revision as Revision, namespace).unwrap();
    let after = rng.bool().then(|| random_key(rng));
    let expected: Vec<_> = (states[revision].iter())
        .filter(|(path, _)| after.as_ref().is_none_or(|after| **path > after.to_string()))
        .filter(|(_, entry)| namespace.is_none_or(|namespace| entry.key.namespace == namespace))
        .map(|(_, entry)| entry.revision)
        .collect();
    assert_eq!(snapshot.range(namespace, after.as_ref()).map(|object| object.revision()).collect::<Vec<_>>(), expected);
    assert_eq!(snapshot.count(namespace, after.as_ref()), expected.len());
}

/// Each event must turn the filtered state before its revision into the one at it, and none may be missing.
fn check_events(events: Vec<Event>, states: &[State], after: usize, matches: Predicate) {
    let mut events = events.into_iter();
    for revision in after + 1..states.len() {
        let (before, now) = (&states[revision - 1], &states[revision]);
        let revision_in = |state: &State, path| state.get(path).map(|entry| entry.revision);
        let path = before.keys().chain(now.keys()).find(|path| revision_in(before, *path) != revision_in(now, *path));
        let path = path.unwrap();
        let (kind, shown) = match [before, now].map(|state| state.get(path).filter(|entry| matches(entry))) {
            [None, None] => continue,
            [None, shown] => (EventKind::Added, shown),
            [Some(_), shown @ Some(_)] => (EventKind::Modified, shown),
            [shown, None] => (EventKind::Deleted, shown.filter(|_| now.contains_key(path))),
        };
        let event = events.next().unwrap();
        let object = event.object.parse();
        assert_eq!((event.kind, &event.object.key().to_string()), (kind, path));
        assert_eq!(object.resource_version(), revision.to_string());
        assert!(shown.is_none_or(|entry| object["app"] == entry.app && object["node"] == entry.node));
        assert_eq!(event.previous.map(|previous| previous.revision()), revision_in(before, path));
    }
    assert!(events.next().is_none());
}

async fn random_histories_match_the_model(open: Open) {
    for seed in 0..4 {
        let rng = &mut Rng::with_seed(seed);
        let Fixture { store, .. } = &open(Limits::default());
        let pods = store.collection("pods");
        let mirror = Mirror::<Revisions>::new(pods.clone());
        let mut states = vec![State::new(); 2];
        let mut watches = Vec::new();
        for _ in 0..120 {
            write_at_random(rng, store, &mut states).await;
            check_page(rng, &pods, &states);
            let (after, (filter, matches)) = (rng.usize(1..states.len() + 2), rng.choice(filters()).unwrap());
            let found = pods.snapshot_for(&filter);
            let found = found.range(None, None).filter(|it| filter.matches(it)).map(|it| it.revision());
            assert!(found.eq(states.last().unwrap().values().filter(|it| matches(it)).map(|it| it.revision)));
            watches.push((pods.watch(Start::After(after as Revision), filter).unwrap(), after, matches));
            if rng.usize(..4) == 0 {
                watches.swap_remove(rng.usize(..watches.len()));
            }
            if rng.usize(..6) == 0 {
                let expected = states.last().unwrap().iter().map(|(path, entry)| (path.clone(), entry.revision));
                assert_eq!(mirror.read().0, expected.collect(), "seed {seed}");
            }
        }
        for (mut watch, after, matches) in watches {
            let progress = watch.progress();
            let events = drain(&mut watch);
            assert!(events.iter().all(|event| event.object.revision() > progress), "seed {seed}");
            assert_eq!(watch.progress(), store.revision().max(after as Revision));
            check_events(events, &states, after, matches);
        }
    }
}
