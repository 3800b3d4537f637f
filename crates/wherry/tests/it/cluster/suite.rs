//! What every implementation has to do.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::StreamExt;
use tokio::sync::mpsc;
use wherry_auth::{Attributes, User};
use wherry_cache::{Event, EventKind, Filter, Key};
use wherry_cluster::events::{self, Recorder};
use wherry_cluster::resources::{
    CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CONFIG_MAPS, CUSTOM_RESOURCE_DEFINITIONS, EVENTS, NAMESPACES, NEW_EVENTS,
    PODS,
};
use wherry_cluster::{
    ApiResource, Caller, Client, Cluster, Controller, DiscoveryChange, Leadership, LeaseTerms, ListOptions, Progress,
    Queue, Runner, Sources,
};
use wherry_object::selector::LabelSelector;
use wherry_object::time::{SignedDuration, Timestamp};
use wherry_object::{Reason, Status, Value, value};

use super::{Place, eventually, on_each_cluster, soon, with_cluster};

on_each_cluster!(
    discovery_describes_resources_and_their_parts,
    a_cache_has_what_was_there_and_each_change_after,
    the_latest_state_has_every_answered_write,
    a_list_is_narrowed_by_labels_and_a_limit,
    writes_are_conditional_and_a_dry_run_leaves_nothing,
    an_apply_takes_fields_and_a_subresource_is_written_alone,
    a_request_has_the_rights_of_its_user,
    a_definition_comes_and_goes,
    the_owner_index_knows_dependents_of_any_kind,
    repeated_events_are_counted_in_one_object,
    one_candidate_leads,
    a_controller_looks_again_when_the_clock_is_moved,
);

/// The client is an administrator's, and the namespace `shop` exists.
fn in_shop(place: Place, test: impl AsyncFnOnce(&Arc<dyn Cluster>, &Client<'_>)) {
    with_cluster(place, async |cluster| {
        let user = User::server();
        let client = Client::new(&*cluster, &user, "test");
        client.create(&NAMESPACES, value!({"metadata": {"name": "shop"}})).await.unwrap();
        test(&cluster, &client).await;
    });
}

fn named(name: &str) -> Value {
    value!({"metadata": {"namespace": "shop", "name": name, "labels": {"name": name}}, "data": {"a": "b"}})
}

fn key(name: &str) -> Key {
    Key::new("shop", name)
}

fn discovery_describes_resources_and_their_parts(place: Place) {
    with_cluster(place, async |cluster| {
        let discovery = cluster.discovery();
        let deployments = discovery.by_kind("apps/v1", "Deployment").unwrap();
        assert_eq!((deployments.name.as_str(), deployments.namespaced), ("deployments.apps", true));
        assert_eq!(deployments.at("scale").kind(), (&"autoscaling/v1".into(), &"Scale".into()));
        assert!(deployments.at("").schema().is_some());
        assert!(!discovery.find("authentication.k8s.io/v1", "tokenreviews").unwrap().is_stored());
        let events = Vec::from_iter(discovery.stored().filter(|it| it.kind == "Event").map(|it| it.name.as_str()));
        assert_eq!(events, ["events"]);
        let equivalents = Vec::from_iter(discovery.equivalents(EVENTS.at("")).map(|it| &it.name));
        assert_eq!(equivalents, [&NEW_EVENTS.name]);
    });
}

fn a_cache_has_what_was_there_and_each_change_after(place: Place) {
    in_shop(place, async |cluster, client| {
        let early = client.create(&CONFIG_MAPS, named("early")).await.unwrap();
        // The second starts only after the first's changes, which it could otherwise still be behind on.
        for is_whole in [true, false] {
            let cache = if is_whole { cluster.cache(&CONFIG_MAPS) } else { cluster.metadata_cache(&CONFIG_MAPS) };
            cluster.wait_for_sync(&cache).await.unwrap();
            let cached = cache.get("shop", "early").unwrap();
            assert_eq!(cached.attributes().label("name"), Some("early"));
            let mut expected = early.metadata().clone();
            if !cache.is(&cluster.cache(&CONFIG_MAPS)) {
                expected.remove("managedFields");
            }
            assert_eq!((cached.parse().kind(), cached.parse().metadata()), ("ConfigMap", &expected));

            let filter = Filter { namespace: Some("shop".into()), ..Filter::default() };
            let (_, mut changes) = cache.snapshot_and_watch(filter);
            client.create(&CONFIG_MAPS, named("late")).await.unwrap();
            client.merge_patch(&CONFIG_MAPS, key("late"), value!({"data": {"a": "c"}})).await.unwrap();
            client.delete(&CONFIG_MAPS, key("late"), value!({})).await.unwrap();
            for kind in [EventKind::Added, EventKind::Modified, EventKind::Deleted] {
                let event = soon(changes.next()).await.unwrap();
                assert_eq!((event.kind, event.object.key()), (kind, &key("late")));
                assert_eq!(event.previous.is_some(), kind != EventKind::Added);
            }
        }
        assert_eq!(client.cached(&CONFIG_MAPS, &key("early")).unwrap(), early);
    });
}

fn the_latest_state_has_every_answered_write(place: Place) {
    in_shop(place, async |cluster, client| {
        for number in 0..10 {
            let name = format!("map-{number}");
            let created = client.create(&CONFIG_MAPS, named(&name)).await.unwrap();
            let one = cluster.latest(&CONFIG_MAPS, "shop", Some(&name)).await.unwrap();
            assert_eq!(cluster.present(&CONFIG_MAPS, one.get("shop", &name).unwrap().clone()).await.unwrap(), created);
            assert_eq!(cluster.latest(&CONFIG_MAPS, "shop", None).await.unwrap().count(Some("shop"), None), number + 1);
        }
        client.delete_collection(&CONFIG_MAPS, "shop", value!({})).await.unwrap();
        assert_eq!(cluster.latest(&CONFIG_MAPS, "shop", None).await.unwrap().count(Some("shop"), None), 0);
    });
}

fn a_list_is_narrowed_by_labels_and_a_limit(place: Place) {
    in_shop(place, async |_, client| {
        // More than one page.
        let names = Vec::from_iter((0..520).map(|number| format!("map-{number:03}")));
        let creates = names.iter().map(|name| client.create(&CONFIG_MAPS, named(name)));
        let mut creates = futures_util::stream::iter(creates).buffer_unordered(16);
        while let Some(created) = creates.next().await {
            created.unwrap();
        }
        let listed = async |options: ListOptions| {
            let items = client.list(&CONFIG_MAPS, "shop", &options).await.unwrap();
            Vec::from_iter(items.iter().map(|item| item.to_value().name().to_owned()))
        };
        assert_eq!(listed(ListOptions::default()).await, names);
        assert_eq!(listed(ListOptions { limit: Some(2), ..ListOptions::default() }).await, names[..2]);
        let labels = LabelSelector::parse("name in (map-007,other)").unwrap();
        assert_eq!(listed(ListOptions { labels, ..ListOptions::default() }).await, ["map-007"]);
    });
}

fn writes_are_conditional_and_a_dry_run_leaves_nothing(place: Place) {
    in_shop(place, async |_, client| {
        let reason = |failure: Status| failure.reason.clone();
        let rehearsal = Client { caller: Caller { dry_run: true, ..client.caller.clone() }, ..client.clone() };
        rehearsal.create(&CONFIG_MAPS, named("a")).await.unwrap();
        assert_eq!(client.get(&CONFIG_MAPS, "shop", "a").await.map_err(reason), Err(Reason::NotFound));

        let mut first = client.create(&CONFIG_MAPS, named("a")).await.unwrap();
        assert_eq!(client.create(&CONFIG_MAPS, named("a")).await.map_err(reason), Err(Reason::AlreadyExists));
        first.set("data", value!({"a": "c"}));
        let second = client.update(&CONFIG_MAPS, first.clone()).await.unwrap();
        assert_eq!(client.update(&CONFIG_MAPS, first).await.map_err(reason), Err(Reason::Conflict));

        rehearsal.delete(&CONFIG_MAPS, key("a"), value!({})).await.unwrap();
        let of_another = value!({"preconditions": {"uid": "another"}});
        assert_eq!(client.delete(&CONFIG_MAPS, key("a"), of_another).await.map_err(reason), Err(Reason::Conflict));
        assert_eq!(client.get(&CONFIG_MAPS, "shop", "a").await.unwrap(), second);
    });
}

fn an_apply_takes_fields_and_a_subresource_is_written_alone(place: Place) {
    in_shop(place, async |cluster, client| {
        client.create(&CONFIG_MAPS, named("a")).await.unwrap();
        let applier = Client::new(&**cluster, client.caller.user, "applier");
        let wanted = value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "a"}, "data": {"a": "c"}});
        let applied = applier.apply(&CONFIG_MAPS, wanted).await.unwrap();
        assert_eq!(applied["data"]["a"], "c");
        assert!(applied.metadata()["managedFields"].items().iter().any(|entry| entry["manager"] == "applier"));

        let mut namespace = client.get(&NAMESPACES, "", "shop").await.unwrap();
        namespace.entry("spec").remove("finalizers");
        namespace.entry("status").set("conditions", value!([{"type": "Tested", "status": "True"}]));
        let written = client.update_status(&NAMESPACES, namespace).await.unwrap();
        assert_eq!(written["spec"]["finalizers"][0], "kubernetes");
        assert_eq!(written["status"]["conditions"][0]["type"], "Tested");
    });
}

fn a_request_has_the_rights_of_its_user(place: Place) {
    in_shop(place, async |cluster, client| {
        let ann = User::new("ann", ["writers"]).authenticated();
        let as_ann = Client::new(&**cluster, &ann, "test");
        let wanted = Attributes { namespace: "shop", ..Attributes::for_resource(&ann, "create", "", "configmaps") };
        assert!(as_ann.create(&CONFIG_MAPS, named("a")).await.unwrap_err().is(Reason::Forbidden));
        assert!(!cluster.review_access(&wanted).await.is_allowed());

        let rule = value!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]});
        client.create(&CLUSTER_ROLES, value!({"metadata": {"name": "writer"}, "rules": [rule]})).await.unwrap();
        let role = value!({"kind": "ClusterRole", "name": "writer"});
        let binding = value!({"metadata": {"name": "writers"}, "roleRef": role, "subjects": [{"kind": "Group", "name": "writers"}]});
        client.create(&CLUSTER_ROLE_BINDINGS, binding).await.unwrap();
        eventually(async || cluster.authorize(&wanted).await.ok()).await;
        eventually(async || cluster.rbac().authorize(&wanted).is_allowed().then_some(())).await;
        as_ann.create(&CONFIG_MAPS, named("a")).await.unwrap();
        assert!(as_ann.list(&PODS, "shop", &ListOptions::default()).await.is_err_and(|it| it.is(Reason::Forbidden)));
    });
}

static BOATS: ApiResource = ApiResource::in_namespaces("boats.a.test", "a.test/v1", "Boat");

async fn define_boats(client: &Client<'_>) -> Value {
    let schema = value!({"openAPIV3Schema": {"type": "object"}});
    let versions = value!([
        {"name": "v1", "served": true, "storage": true, "schema": &schema},
        {"name": "v1beta1", "served": true, "storage": false, "schema": &schema},
    ]);
    let spec = value!({"group": "a.test", "scope": "Namespaced", "names": {"plural": "boats", "kind": "Boat"}, "versions": versions});
    client
        .create(&CUSTOM_RESOURCE_DEFINITIONS, value!({"metadata": {"name": &BOATS.name}, "spec": spec}))
        .await
        .unwrap();
    let boat = value!({"apiVersion": "a.test/v1", "kind": "Boat", "metadata": {"namespace": "shop", "name": "a"}});
    eventually(async || client.create(&BOATS, boat.clone()).await.ok()).await
}

fn a_definition_comes_and_goes(place: Place) {
    in_shop(place, async |cluster, client| {
        let cache = cluster.cache(&BOATS);
        cluster.wait_for_sync(&cache).await.unwrap();
        let mut changes = cluster.discovery_changes();
        define_boats(client).await;
        assert!(matches!(soon(changes.next()).await, Some(DiscoveryChange::Added(it)) if it.is(&BOATS)));
        let boat = eventually(async || cache.get("shop", "a")).await;
        let older = eventually(async || cluster.discovery().find("a.test/v1beta1", "boats").cloned()).await;
        assert_eq!(cluster.present(&older, boat).await.unwrap().api_version(), "a.test/v1beta1");

        client.delete(&CUSTOM_RESOURCE_DEFINITIONS, Key::new("", BOATS.name.clone()), value!({})).await.unwrap();
        assert!(matches!(soon(changes.next()).await, Some(DiscoveryChange::Removed(it)) if it.is(&BOATS)));
        assert!(cluster.discovery().versions(&BOATS.name).is_empty());
        eventually(async || cache.snapshot().is_empty().then_some(())).await;
    });
}

fn the_owner_index_knows_dependents_of_any_kind(place: Place) {
    in_shop(place, async |cluster, client| {
        let index = Runner::new(cluster.clone(), Leadership::sole()).owner_index();
        let owner = client.create(&CONFIG_MAPS, named("owner")).await.unwrap();
        let mut reference = events::reference(&owner);
        reference.remove("namespace");
        define_boats(client).await;
        client.merge_patch(&BOATS, key("a"), value!({"metadata": {"ownerReferences": [reference]}})).await.unwrap();
        let dependent = eventually(async || index.dependents(&**cluster, &owner, false).await.ok()?.pop()).await;
        assert_eq!((&dependent.resource, &dependent.key), (&BOATS.name, &key("a")));
        assert_eq!(index.dependents(&**cluster, &owner, true).await.unwrap(), []);
    });
}

fn repeated_events_are_counted_in_one_object(place: Place) {
    in_shop(place, async |cluster, client| {
        let regarding = &client.create(&CONFIG_MAPS, named("a")).await.unwrap();
        let recorder = Recorder::new(10);
        recorder.start(cluster, User::server(), "test", 1000);
        let event = events::Event {
            controller: "test",
            is_warning: false,
            reason: "Tested",
            action: "Test",
            regarding,
            related: Value::null(),
            topic: &[],
            tenant: "shop",
        };
        for (note, count) in [("first", Value::Null), ("second", 2.into())] {
            assert!(recorder.record(&event, || note.into()).is_ok());
            let stored = eventually(async || {
                let all = client.list(&EVENTS, "shop", &ListOptions::default()).await.unwrap();
                Some(Vec::from_iter(all.iter().map(|it| it.to_value())))
                    .filter(|all| all.iter().any(|it| it["message"] == note))
            })
            .await;
            assert_eq!(Vec::from_iter(stored.iter().map(|it| &it["series"]["count"])), [&count]);
        }
    });
}

fn one_candidate_leads(place: Place) {
    in_shop(place, async |cluster, _| {
        let duration = std::time::Duration::from_secs(600);
        let elect = |holder: &str| {
            Leadership::elect(cluster, LeaseTerms { namespace: "shop", name: "test", holder: holder.into(), duration })
        };
        let candidates = [elect("a"), elect("b")];
        let leaders = || Some(candidates.iter().filter(|it| it.leads()).count()).filter(|count| *count > 0);
        assert_eq!(eventually(async || leaders()).await, 1);
    });
}

/// Tells the time at which it is asked to work.
struct Watchman(mpsc::UnboundedSender<Timestamp>);

#[async_trait]
impl Controller for Watchman {
    type Key = ();

    fn name(&self) -> &'static str {
        "watchman"
    }

    fn sources(&self) -> Sources {
        Sources::Named(Vec::new())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<()>) {
        queue.add(());
    }

    fn react(&self, _: &ApiResource, _: &Event, _: &Queue<()>) {}

    async fn reconcile(&self, client: &Client<'_>, (): &()) -> Result<Progress, Status> {
        _ = self.0.send(client.cluster.clock().now());
        Ok(Progress::After(std::time::Duration::from_secs(86_400)))
    }
}

fn a_controller_looks_again_when_the_clock_is_moved(place: Place) {
    with_cluster(place, async |cluster| {
        let (sender, mut looks) = mpsc::unbounded_channel();
        Runner::new(cluster.clone(), Leadership::sole()).start(Arc::new(Watchman(sender)));
        let first = soon(looks.recv()).await.unwrap();
        let day = SignedDuration::from_hours(24);
        cluster.clock().advance(day);
        assert!(soon(looks.recv()).await.unwrap().duration_since(first) >= day);
    });
}
