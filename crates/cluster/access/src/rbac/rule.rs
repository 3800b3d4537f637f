use wherry_object::{Str, Value};

use crate::Attributes;

/// The API's `PolicyRule`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    pub verbs: Vec<Str>,
    pub api_groups: Vec<Str>,
    pub resources: Vec<Str>,
    pub resource_names: Vec<Str>,
    pub non_resource_urls: Vec<Str>,
}

impl Rule {
    /// The rules of a Role or ClusterRole.
    pub fn all_of(role: &Value) -> Vec<Rule> {
        role["rules"].items().iter().map(Rule::from_value).collect()
    }

    pub fn from_value(rule: &Value) -> Rule {
        let texts = |field: &str| rule[field].items().iter().map(|item| item.text().into()).collect();
        Rule {
            verbs: texts("verbs"),
            api_groups: texts("apiGroups"),
            resources: texts("resources"),
            resource_names: texts("resourceNames"),
            non_resource_urls: texts("nonResourceURLs"),
        }
    }

    pub fn to_value(&self) -> Value {
        let fields = [
            ("verbs", &self.verbs),
            ("apiGroups", &self.api_groups),
            ("resources", &self.resources),
            ("resourceNames", &self.resource_names),
            ("nonResourceURLs", &self.non_resource_urls),
        ];
        let present = fields.into_iter().filter(|(_, texts)| !texts.is_empty());
        Value::Map(present.map(|(field, texts)| (field, Value::from_iter(texts))).collect())
    }

    /// What a cluster's administrator holds.
    pub fn everything() -> [Rule; 2] {
        let any = || vec![Str::new_static("*")];
        [
            Rule { verbs: any(), api_groups: any(), resources: any(), ..Rule::default() },
            Rule { verbs: any(), non_resource_urls: any(), ..Rule::default() },
        ]
    }

    pub fn allows(&self, request: &Attributes<'_>) -> bool {
        let Attributes { verb, group, resource, subresource, name, path, .. } = *request;
        self.has_verb(verb)
            && if request.is_resource {
                self.has_resource(group, resource, subresource) && self.has_name(name)
            } else {
                self.has_path(path)
            }
    }

    pub(super) fn has_verb(&self, verb: &str) -> bool {
        includes(&self.verbs, verb)
    }

    pub(super) fn has_resource(&self, group: &str, resource: &str, subresource: &str) -> bool {
        let matches = |entry: &Str| match subresource {
            _ if entry == "*" => true,
            "" => entry == resource,
            _ => (entry.strip_suffix(subresource).and_then(|rest| rest.strip_suffix('/')))
                .is_some_and(|parent| parent == resource || parent == "*"),
        };
        includes(&self.api_groups, group) && self.resources.iter().any(matches)
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.resource_names.is_empty() || self.resource_names.iter().any(|entry| entry == name)
    }

    pub(super) fn has_path(&self, path: &str) -> bool {
        (self.non_resource_urls.iter())
            .any(|entry| entry == path || (entry.ends_with('*') && path.starts_with(entry.trim_end_matches('*'))))
    }
}

fn includes(entries: &[Str], wanted: &str) -> bool {
    entries.iter().any(|entry| entry == wanted || entry == "*")
}
