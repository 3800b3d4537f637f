//! Which plugins there are, and which of them run.

use std::sync::Arc;

use wherry_config::Problem;
use wherry_object::Value;
use wherry_quota::Turns;
use wherry_registry::admission::{Chain, Plugin};
use wherry_release::{Gate, Release, Version};
use wherry_store::Store;

use crate::*;

/// What plugins are built from.
pub struct Setup {
    pub store: Store,
    pub quota_turns: Turns,
    pub not_ready_toleration_seconds: i64,
    pub unreachable_toleration_seconds: i64,
}

type Built = Result<Arc<dyn Plugin>, Problem>;
/// Gets the plugin's own part of the configuration file.
type Build = Box<dyn FnOnce(&Setup, Option<&Value>) -> Built + Send>;

enum Recipe {
    Build(Build),
    /// Does nothing upstream either, with the gates that are set.
    Inert,
    /// Accepted with this warning.
    Removed(&'static str),
    Unavailable,
}

pub struct Entry {
    name: &'static str,
    is_default: bool,
    recipe: Recipe,
}

impl Entry {
    /// A plugin that runs by default and takes no configuration.
    pub fn new<P: Plugin + 'static>(name: &'static str, build: impl FnOnce(&Setup) -> P + Send + 'static) -> Entry {
        Entry::configured(name, |setup, configuration| match configuration {
            Some(_) => Err(Problem("wherry reads no configuration for this plugin".into())),
            None => Ok(build(setup)),
        })
    }

    pub fn configured<P: Plugin + 'static>(
        name: &'static str,
        build: impl FnOnce(&Setup, Option<&Value>) -> Result<P, Problem> + Send + 'static,
    ) -> Entry {
        let build: Build = Box::new(|setup, configuration| Ok(Arc::new(build(setup, configuration)?)));
        Entry { name, is_default: true, recipe: Recipe::Build(build) }
    }

    /// A name that flags and files may give, of a plugin that does nothing upstream either.
    pub fn inert(name: &'static str) -> Entry {
        Entry { name, is_default: true, recipe: Recipe::Inert }
    }

    fn without_plugin(name: &'static str, recipe: Recipe) -> Entry {
        Entry { name, is_default: false, recipe }
    }

    fn behind(self, release: Release, gate: Gate) -> Entry {
        self.inert_unless(release.has(gate))
    }

    fn inert_unless(self, is_active: bool) -> Entry {
        if is_active { self } else { Entry { recipe: Recipe::Inert, ..self } }
    }

    fn on_request(self) -> Entry {
        Entry { is_default: false, ..self }
    }
}

/// What the flags say about the plugins.
#[derive(Debug, Default)]
pub struct Choices {
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    /// From the older `--admission-control`: these run, and no others.
    pub only: Vec<String>,
    pub configurations: Configurations,
}

/// The plugins in the order in which they run, whatever the order of the flags.
pub struct Plugins(Vec<Entry>);

impl Plugins {
    #[rustfmt::skip]
    pub fn stock(release: Release) -> Plugins {
        use plain_rules::*;
        Plugins(vec![
            Entry::without_plugin("AlwaysAdmit", Recipe::Inert),
            Entry::new("NamespaceAutoProvision", |_| NamespacePresence { creates: true }).on_request(),
            Entry::new("NamespaceLifecycle", |it| namespace_lifecycle::NamespaceLifecycle::new(&it.store)),
            Entry::new("NamespaceExists", |_| NamespacePresence { creates: false }).on_request(),
            Entry::new("LimitPodHardAntiAffinityTopology", |_| LimitPodHardAntiAffinityTopology).on_request(),
            Entry::new("LimitRanger", |it| limit_ranger::LimitRanger::new(&it.store)),
            Entry::new("ServiceAccount", |it| service_account::ServiceAccount::new(&it.store)),
            Entry::new("NodeRestriction", |_| node_restriction::NodeRestriction).on_request(),
            Entry::new("TaintNodesByCondition", |_| taint_nodes_by_condition::TaintNodesByCondition),
            Entry::new("AlwaysPullImages", |_| always_pull_images::AlwaysPullImages).on_request(),
            Entry::without_plugin("ImagePolicyWebhook", Recipe::Unavailable),
            Entry::configured("PodSecurity", pod_security::PodSecurity::new),
            Entry::configured("PodNodeSelector", pod_node_selector::PodNodeSelector::new).on_request(),
            Entry::new("Priority", |it| priority::Priority::new(&it.store)),
            Entry::new("DefaultTolerationSeconds", default_toleration_seconds::DefaultTolerationSeconds::new),
            Entry::configured("PodTolerationRestriction", pod_toleration_restriction::PodTolerationRestriction::new).on_request(),
            Entry::without_plugin("EventRateLimit", Recipe::Unavailable),
            Entry::new("ExtendedResourceToleration", |_| ExtendedResourceToleration).on_request(),
            Entry::without_plugin("PersistentVolumeLabel", Recipe::Removed("Kubernetes 1.31 removed it, with the cloud providers")),
            Entry::new("DefaultStorageClass", |it| default_classes::DefaultClass::of_storage(&it.store)),
            Entry::new("StorageObjectInUseProtection", |_| storage_protection::StorageObjectInUseProtection),
            Entry::new("OwnerReferencesPermissionEnforcement", |_| owner_references::OwnerReferencesPermissionEnforcement).on_request(),
            Entry::new("PersistentVolumeClaimResize", |it| claim_resize::PersistentVolumeClaimResize::new(&it.store)),
            Entry::new("RuntimeClass", |it| runtime_class::RuntimeClass::new(&it.store)),
            Entry::new("CertificateApproval", |_| certificates::SignerPermission::APPROVAL),
            Entry::new("CertificateSigning", |_| certificates::SignerPermission::SIGNING),
            Entry::new("ClusterTrustBundleAttest", |_| certificates::ClusterTrustBundleAttest).behind(release, Gate::ClusterTrustBundle),
            Entry::new("CertificateSubjectRestriction", |_| certificates::SubjectRestriction),
            Entry::new("DefaultIngressClass", |it| default_classes::DefaultClass::of_ingress(&it.store)),
            Entry::new("DenyServiceExternalIPs", |_| DenyServiceExternalIPs).on_request(),
            Entry::new("PodTopologyLabels", |it| pod_topology_labels::PodTopologyLabels::new(&it.store)).behind(release, Gate::PodTopologyLabelsAdmission),
            Entry::without_plugin("PodGroupProtection", Recipe::Inert),
            Entry::without_plugin("PodGroupWorkloadExists", Recipe::Inert),
            Entry::new("NodeDeclaredFeatureValidator", |_| bound_pods::NodeDeclaredFeatureValidator).behind(release, Gate::NodeDeclaredFeatures),
            Entry::without_plugin("JobValidation", Recipe::Inert),
            Entry::new("PodResizeValidator", |_| bound_pods::PodResizeValidator).inert_unless(release.is_at_least(Version::V1_36)),
            Entry::new("MutatingAdmissionPolicy", |it| dynamic::MutatingPolicies::new(&it.store)).behind(release, Gate::MutatingAdmissionPolicy),
            Entry::new("MutatingAdmissionWebhook", |it| dynamic::MutatingWebhooks::new(&it.store)),
            Entry::new("ValidatingAdmissionPolicy", |it| dynamic::ValidatingPolicies::new(&it.store)),
            Entry::new("ValidatingAdmissionWebhook", |it| dynamic::ValidatingWebhooks::new(&it.store)),
            Entry::configured("ResourceQuota", resource_quota::ResourceQuota::new),
            Entry::new("AlwaysDeny", |_| AlwaysDeny).on_request(),
        ])
    }

    /// Puts a profile's plugins in front of the one that is named.
    pub fn insert_before(&mut self, name: &str, entries: impl IntoIterator<Item = Entry>) {
        let at = self.0.iter().position(|entry| entry.name == name).unwrap_or(self.0.len());
        self.0.splice(at..at, entries);
    }

    /// Adds a source to the volume that gives each pod its token.
    pub fn project_beside_tokens(&mut self, source: Value) {
        self.replace(Entry::new("ServiceAccount", |it| {
            service_account::ServiceAccount::new(&it.store).with_projection(source)
        }));
    }

    /// Has Pod Security judge a workload's template as `completion` leaves it.
    pub fn complete_templates(&mut self, completion: Arc<dyn CompletesTemplates>) {
        self.replace(Entry::configured("PodSecurity", |setup, configuration| {
            let mut plugin = pod_security::PodSecurity::new(setup, configuration)?;
            plugin.completion = Some(completion);
            Ok(plugin)
        }));
    }

    fn replace(&mut self, entry: Entry) {
        if let Some(stock) = self.0.iter_mut().find(|stock| stock.name == entry.name) {
            *stock = entry;
        }
    }

    pub fn run_by_default(&mut self, names: &[&str]) {
        self.0.iter_mut().for_each(|entry| entry.is_default |= names.contains(&entry.name));
    }

    /// The error names the flag, or the file and the field.
    pub fn build(self, setup: &Setup, choices: &Choices) -> Result<Chain, String> {
        let configured = Vec::from_iter(choices.configurations.keys().cloned());
        for (flag, names) in [
            ("enable-admission-plugins", &choices.enable),
            ("disable-admission-plugins", &choices.disable),
            ("admission-control", &choices.only),
            ("admission-control-config-file", &configured),
        ] {
            if let Some(unknown) = names.iter().find(|name| self.0.iter().all(|entry| entry.name != *name)) {
                return Err(format!("--{flag}: plugin {unknown:?} is unknown"));
            }
        }
        let mut plugins = Vec::new();
        for Entry { name, is_default, recipe } in self.0 {
            let is_in = |names: &[String]| names.iter().any(|given| given == name);
            let is_default = is_default && choices.only.is_empty() && !is_in(&choices.disable);
            match recipe {
                _ if !(is_default || is_in(&choices.enable) || is_in(&choices.only)) => {}
                Recipe::Inert if choices.configurations.contains_key(name) => {
                    tracing::warn!("the configuration of {name} has no effect, here or upstream");
                }
                Recipe::Inert => {}
                Recipe::Removed(reason) => tracing::warn!("the admission plugin {name} has no effect: {reason}"),
                Recipe::Unavailable => return Err(format!("wherry does not have the admission plugin {name}")),
                Recipe::Build(build) => {
                    let configuration = choices.configurations.get(name);
                    let file = configuration.map(|(path, _)| format!("{}: ", path.display())).unwrap_or_default();
                    let built = build(setup, configuration.map(|(_, document)| document));
                    plugins.push(built.map_err(|problem| format!("{file}{name}: {problem}"))?);
                }
            }
        }
        Ok(Chain(plugins))
    }
}
