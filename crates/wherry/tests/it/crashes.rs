//! What a kill in the middle of writes leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;

use tempfile::TempDir;
use wherry_object::{Value, value};

use crate::api::{Cluster, Connection};

const KILLS: usize = 50;
const WRITERS: usize = 4;
const MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// An acknowledged write to an object: its revision, and the count that it holds, or none after a delete.
type Acknowledged = (String, u64, Option<i64>);

/// Creates, updates and deletes objects of its own until the server is gone.
fn write_until_killed(mut connection: Connection, prefix: &str, log: &mpsc::Sender<Acknowledged>) -> Option<()> {
    for count in 0.. {
        let name = format!("{prefix}-{}", count / 3);
        let object = value!({"metadata": {"name": &name}, "data": {"count": count.to_string()}});
        let (line, is_delete) = match count % 6 {
            0 | 3 => (format!("POST {MAPS}"), false),
            2 => (format!("DELETE {MAPS}/{name}"), true),
            _ => (format!("PUT {MAPS}/{name}"), false),
        };
        let (code, answer) = connection.call(&line, if is_delete { Value::null() } else { &object }).ok()?;
        assert!(code < 300, "{answer}");
        log.send((name, answer.resource_version().parse().unwrap_or(0), (!is_delete).then_some(count))).unwrap();
    }
    None
}

#[test]
fn kills_lose_no_acknowledged_write_and_reuse_no_revision() {
    let (folder, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let (mut latest, mut revisions) = (BTreeMap::<String, Option<i64>>::new(), BTreeSet::new());
    for round in 0..=KILLS {
        let mut cluster = Cluster::wherry_in(folder.path(), &[]);
        let list = cluster.connect().must(&format!("GET {MAPS}"), Value::null());
        let count_of = |object: &Value| object["data"]["count"].text().parse::<i64>().unwrap();
        let stored: BTreeMap<&str, i64> = list["items"].items().iter().map(|it| (it.name(), count_of(it))).collect();
        for (name, acknowledged) in &latest {
            // The write after the last acknowledged one may have been committed too.
            match (*acknowledged, stored.get(name.as_str())) {
                (Some(count), Some(found)) => assert!((count..=count + 1).contains(found), "{name} went back"),
                (Some(count), None) => assert_eq!(count % 6, 1, "{name} was lost"),
                (None, found) => assert_eq!(found, None, "{name} came back"),
            }
        }
        let floor: u64 = list.resource_version().parse().unwrap();
        assert!(revisions.last().is_none_or(|highest| floor >= *highest), "the revision went back");
        if round == KILLS {
            break;
        }
        let (log, acknowledgements) = mpsc::channel();
        let writers = Vec::from_iter((0..WRITERS).map(|writer| {
            let (connection, log) = (cluster.connect(), log.clone());
            std::thread::spawn(move || write_until_killed(connection, &format!("r{round}-w{writer}"), &log))
        }));
        drop(log);
        let kill_after = random.usize(1..40);
        for (index, (name, revision, count)) in acknowledgements.iter().enumerate() {
            if index == kill_after {
                cluster.process.0.kill().unwrap();
            }
            assert!(
                count.is_none() || revision > floor && revisions.insert(revision),
                "revision {revision} was reused"
            );
            latest.insert(name, count);
        }
        writers.into_iter().for_each(|writer| assert_eq!(writer.join().unwrap(), None));
    }
    assert!(revisions.len() >= KILLS);
}
