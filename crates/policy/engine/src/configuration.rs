//! The settings in Kyverno's ConfigMap.

use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Quantity, Str, Value, json, names};

use crate::{Gvk, ImageReference, InvalidImage, KindSelector, Request, wildcard};

/// The default filters nothing, as Kyverno does without its ConfigMap.
#[derive(Clone, Debug)]
pub struct Configuration {
    pub default_registry: Str,
    /// Whether the `images` variable shows the default registry.
    pub shows_default_registry: bool,
    pub generates_success_events: bool,
    /// If there are any, only successes with one of these actions have an event.
    pub success_event_actions: Vec<Str>,
    /// What the context entries of one rule may hold together. Zero is no limit.
    pub max_context_bytes: usize,
    /// From `webhooks`: only what both select is admitted under policies.
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    /// CEL conditions in front of all policies, as a list of `{name, expression}`.
    pub match_conditions: Value,
    filters: Vec<Filter>,
    excluded: Requesters,
    included: Requesters,
}

#[derive(Clone, Debug)]
struct Filter {
    kind: KindSelector,
    namespace: Str,
    name: Str,
}

#[derive(Clone, Debug, Default)]
struct Requesters {
    usernames: Vec<Str>,
    groups: Vec<Str>,
    roles: Vec<Str>,
    cluster_roles: Vec<Str>,
}

impl Default for Configuration {
    fn default() -> Configuration {
        Configuration {
            default_registry: Str::new_static("docker.io"),
            shows_default_registry: true,
            generates_success_events: false,
            success_event_actions: Vec::new(),
            max_context_bytes: 2 << 20,
            namespace_selector: LabelSelector::default(),
            object_selector: LabelSelector::default(),
            match_conditions: Value::Null,
            filters: Vec::new(),
            excluded: Requesters::default(),
            included: Requesters::default(),
        }
    }
}

impl Configuration {
    /// Reads a ConfigMap's `data`. A setting that cannot be read keeps its default, and is named in the second result.
    pub fn from_data(data: &Map) -> (Configuration, Vec<String>) {
        let mut configuration = Configuration::default();
        let problems = data
            .iter()
            .filter_map(|(key, value)| Some(format!("{key}: {}", configuration.set(key, value.text()).err()?)))
            .collect();
        (configuration, problems)
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let flag = || match text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
            _ => Err(format!("{text:?} is neither true nor false")),
        };
        let document = || json::parse(text.as_bytes()).map_err(|error| error.to_string());
        match key {
            "resourceFilters" => self.filters = parse_filters(text),
            "defaultRegistry" => {
                let host = text.split_once('/').map_or(text, |(host, _)| host);
                if !names::dns1123_subdomain(&host.to_ascii_lowercase()).is_empty() {
                    return Err(format!("{text:?} does not start with a host name"));
                }
                self.default_registry = text.into();
            }
            "enableDefaultRegistryMutation" => self.shows_default_registry = flag()?,
            "generateSuccessEvents" => self.generates_success_events = flag()?,
            "successEventActions" => {
                let actions = text.split(',').map(str::trim).filter(|action| !action.is_empty());
                self.success_event_actions = actions.map(Str::from).collect();
            }
            "excludeUsernames" => (self.excluded.usernames, self.included.usernames) = parse_exclusions(text),
            "excludeGroups" => (self.excluded.groups, self.included.groups) = parse_exclusions(text),
            "excludeRoles" => (self.excluded.roles, self.included.roles) = parse_exclusions(text),
            "excludeClusterRoles" => {
                (self.excluded.cluster_roles, self.included.cluster_roles) = parse_exclusions(text)
            }
            "matchConditions" => self.match_conditions = document()?,
            "maxContextSize" => {
                let bytes = Quantity::parse(text).map_err(|error| error.to_string())?.value();
                self.max_context_bytes = usize::try_from(bytes).unwrap_or(0);
            }
            "webhooks" => {
                let document = document()?;
                let webhook = document.items().first().unwrap_or(&document);
                let selector = |name| match &webhook[name] {
                    Value::Null => Ok(LabelSelector::default()),
                    given => LabelSelector::from_value(given).map_err(|error| error.to_string()),
                };
                (self.namespace_selector, self.object_selector) =
                    (selector("namespaceSelector")?, selector("objectSelector")?);
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether `resourceFilters` leave an object out. The engine does not apply them: its callers do.
    pub fn filters_out(&self, kind: &Gvk, subresource: &str, namespace: &str, name: &str) -> bool {
        let is_namespace = kind.kind == "Namespace" && kind.group.is_empty();
        self.filters.iter().any(|filter| {
            let is_named = wildcard::matches(&filter.namespace, namespace) && wildcard::matches(&filter.name, name);
            (is_named || is_namespace && wildcard::matches(&filter.namespace, name))
                && filter.kind.matches(kind, subresource)
        })
    }

    /// Whether admission leaves this requester alone. The engine does not apply this: its callers do.
    pub fn excludes_requester(&self, request: &Request) -> bool {
        self.excluded.contain(request) && !self.included.contain(request)
    }

    pub fn needs_roles(&self) -> bool {
        [&self.excluded, &self.included].iter().any(|named| !named.roles.is_empty() || !named.cluster_roles.is_empty())
    }

    /// Parses an image as the `images` variable shows it.
    pub fn image(&self, text: &str) -> Result<ImageReference, InvalidImage> {
        Ok(ImageReference::parse(text)?.completed(self.shown_registry()))
    }

    /// The registry to show for an image that names none. May be empty.
    pub fn shown_registry(&self) -> &str {
        if self.shows_default_registry { &self.default_registry } else { "" }
    }
}

impl Requesters {
    fn contain(&self, request: &Request) -> bool {
        wildcard::any_matches(&self.usernames, request.username())
            || request.groups().any(|group| wildcard::any_matches(&self.groups, group))
            || request.roles.iter().any(|role| wildcard::any_matches(&self.roles, role))
            || request.cluster_roles.iter().any(|role| wildcard::any_matches(&self.cluster_roles, role))
    }
}

/// Reads `[kind,namespace,name]` groups, whatever stands between them.
fn parse_filters(text: &str) -> Vec<Filter> {
    let groups = text.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let filters = groups.filter_map(|group| {
        let mut parts = group.split(',');
        let kind = KindSelector::parse(parts.next().filter(|kind| !kind.is_empty())?);
        Some(Filter { kind, namespace: parts.next().unwrap_or("").into(), name: parts.next().unwrap_or("").into() })
    });
    filters.collect()
}

/// Those to exclude, and those marked `!` to include again.
fn parse_exclusions(text: &str) -> (Vec<Str>, Vec<Str>) {
    let (mut excluded, mut included) = (Vec::new(), Vec::new());
    for entry in text.split(',').map(str::trim) {
        let (list, name) = entry.strip_prefix('!').map_or((&mut excluded, entry), |name| (&mut included, name.trim()));
        list.extend((!name.is_empty()).then(|| name.into()));
    }
    (excluded, included)
}
