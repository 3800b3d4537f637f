//! Copies objects from any API server, so that a pipeline or a policy can run on them elsewhere.
//!
//! Invariant: every request is a GET (`tests/interop/test_check_cluster.py`).
//! Invariant: what may not be read is listed as unseen. Any other failure is an error.

mod policies;
mod surroundings;
mod whole;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use futures_util::{StreamExt as _, stream};
use wherry_access::User;
use wherry_access::user::MASTERS;
use wherry_cluster::{ApiResource, Client, Cluster as _, Discovery, ListOptions};
use wherry_object::{Reason, Status, Str, Value};
use wherry_remote::Remote;
use wherry_remote_cluster::RemoteCluster;
use wherry_terminal::Progress;

const AT_ONCE: usize = 16;

pub struct Survey {
    cluster: RemoteCluster,
    pub discovery: Arc<Discovery>,
    /// As `/version` gives it.
    pub version: Value,
    /// In the order in which they were read, and each once.
    pub objects: Vec<Value>,
    /// The resource, the namespace and the name of each object, and of each list without the name.
    read: HashSet<[Str; 3]>,
    /// The namespaces in which each resource may not be read. The empty one stands for the cluster.
    forbidden: BTreeMap<Str, BTreeSet<Str>>,
}

/// A list, or with a name one object.
#[derive(Clone)]
struct Wanted {
    resource: Arc<ApiResource>,
    namespace: Str,
    name: Str,
}

impl Wanted {
    fn list(resource: &Arc<ApiResource>, namespace: &str) -> Wanted {
        Wanted::object(resource, namespace, "")
    }

    fn object(resource: &Arc<ApiResource>, namespace: &str, name: &str) -> Wanted {
        let namespace = if resource.namespaced { namespace } else { "" };
        Wanted { resource: resource.clone(), namespace: namespace.into(), name: name.into() }
    }
}

impl Survey {
    pub async fn begin(remote: Remote) -> Result<Survey, Status> {
        let cluster = RemoteCluster::connect(remote).await?;
        let version = cluster.version().await?;
        let discovery = cluster.discovery();
        Ok(Survey {
            cluster,
            discovery,
            version,
            objects: Vec::new(),
            read: HashSet::new(),
            forbidden: BTreeMap::new(),
        })
    }

    /// The minor version of Kubernetes that it behaves as.
    pub fn minor(&self) -> u32 {
        let minor = self.version["emulationMinor"].as_str().unwrap_or(self.version["minor"].text());
        minor.trim_end_matches('+').parse().unwrap_or(0)
    }

    /// By a name such as `deployments.apps`.
    pub fn resource(&self, name: &str) -> Option<Arc<ApiResource>> {
        self.discovery.storage_version(name).cloned()
    }

    /// Says what could not be read, if anything.
    pub fn unseen(&self) -> Option<String> {
        let describe = |(resource, namespaces): (&Str, &BTreeSet<Str>)| {
            let names = Vec::from_iter(namespaces.iter().map(Str::as_str)).join(", ");
            let plural = resource.split('.').next().unwrap_or_default();
            if namespaces.contains("") { plural.into() } else { format!("{plural} in {names}") }
        };
        let all = Vec::from_iter(self.forbidden.iter().map(describe));
        (!all.is_empty()).then(|| format!("what you may not read in the cluster: {}", all.join("; ")))
    }

    /// Lists these in all namespaces, as far as they are served.
    pub async fn read_resources(&mut self, names: &[&str]) -> Result<(), Status> {
        let resources = names.iter().filter_map(|name| self.resource(name));
        self.fetch(Vec::from_iter(resources.map(|resource| Wanted::list(&resource, "")))).await
    }

    fn has_read(&self, Wanted { resource, namespace, name }: &Wanted) -> bool {
        let covering = [["", ""], [namespace.as_str(), ""], [namespace.as_str(), name.as_str()]];
        covering
            .iter()
            .any(|[namespace, name]| self.read.contains(&[resource.name.clone(), (*namespace).into(), (*name).into()]))
    }

    async fn fetch(&mut self, mut wanted: Vec<Wanted>) -> Result<(), Status> {
        let mut seen = HashSet::new();
        wanted.retain(|it| {
            !self.has_read(it) && seen.insert([it.resource.name.clone(), it.namespace.clone(), it.name.clone()])
        });
        // This stands for the kubeconfig's own user.
        let user = User::new("survey", [MASTERS]);
        let client = &Client::new(&self.cluster, &user, "survey");
        let ask = |wanted: Wanted| async move {
            let Wanted { resource, namespace, name } = &wanted;
            let answer = match name.is_empty() {
                true => {
                    let items = client.list(resource, namespace, &ListOptions::default()).await;
                    items.map(|items| Vec::from_iter(items.iter().map(|item| item.to_value())))
                }
                false => client.get(&**resource, namespace, name).await.map(|object| vec![object]),
            };
            (wanted, answer)
        };
        let progress = Progress::default();
        let mut answers = stream::iter(wanted).map(ask).buffered(AT_ONCE);
        while let Some((Wanted { resource, namespace, name }, answer)) = answers.next().await {
            progress.show(format_args!("{} objects read from the cluster", self.objects.len()));
            let objects = match answer {
                Ok(objects) => objects,
                Err(failure) if failure.is(Reason::Forbidden) => {
                    self.forbidden.entry(resource.name.clone()).or_default().insert(namespace);
                    continue;
                }
                // No object can have a name that no path can hold.
                Err(failure) if failure.is(Reason::NotFound) || failure.is(Reason::BadRequest) && !name.is_empty() => {
                    Vec::new()
                }
                Err(failure) => {
                    return Err(Status::unclassified(format_args!(
                        "cannot read the cluster's {}: {failure}",
                        resource.name
                    )));
                }
            };
            for object in objects {
                if self.read.insert([resource.name.clone(), object.namespace().into(), object.name().into()]) {
                    self.objects.push(object);
                }
            }
            self.read.insert([resource.name.clone(), namespace, name]);
        }
        Ok(())
    }
}
