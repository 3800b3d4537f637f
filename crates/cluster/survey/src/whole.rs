//! All that a cluster stores.

use std::collections::HashSet;

use wherry_object::{Status, Value};

use crate::surroundings::DEFINITIONS;
use crate::{Survey, Wanted};

/// These have no bearing on any verdict, and are most of many a cluster.
const PASSING: [&str; 2] = ["events", "events.events.k8s.io"];

impl Survey {
    /// Custom objects are read in the version that they are stored in. Of other servers' resources, only those are read
    /// that `is_wanted` takes.
    pub async fn read_all(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<(), Status> {
        self.read_resources(&[DEFINITIONS]).await?;
        let mut wanted = Vec::new();
        for spec in self.objects.iter().map(|definition| &definition["spec"]) {
            let stored = spec["versions"].items().iter().find(|version| version["storage"].as_bool() == Some(true));
            let version = format!("{}/{}", spec["group"].text(), stored.map_or("", |it| it["name"].text()));
            wanted.extend(self.discovery.find(&version, spec["names"]["plural"].text()).map(|it| Wanted::list(it, "")));
        }
        let defined = HashSet::<_>::from_iter(self.objects.iter().map(Value::name));
        let others = self.discovery.stored().filter(|it| defined.contains(it.name.as_str()) || is_wanted(&it.name));
        let mut others = Vec::from_iter(others.filter(|it| !PASSING.contains(&it.name.as_str())));
        others.sort_by_key(|it| &it.name);
        wanted.extend(others.into_iter().map(|it| Wanted::list(it, "")));
        self.fetch(wanted).await
    }

    /// Empties each Secret's values, and removes the annotations that may hold a copy. Returns how many there are.
    pub fn blank_secrets(&mut self) -> usize {
        let mut count = 0;
        for secret in self.objects.iter_mut().filter(|it| it.kind() == "Secret" && it.api_version() == "v1") {
            for (_, value) in secret.entry("data").make_map().iter_mut() {
                *value = Value::literal("");
            }
            // Otherwise its true values would be refused as a change.
            secret.remove("immutable");
            let annotations = secret.metadata_mut().entry("annotations").make_map();
            annotations.retain(|key, _| key.starts_with("kubernetes.io/service-account."));
            count += 1;
        }
        count
    }
}
