//! `--audit-policy-file`: the first rule that matches a request says what is recorded of it.

use serde::Deserialize;
use wherry_auth::Attributes;
use wherry_config::{Document, Tree};
use wherry_object::{FieldErrors, FieldPath, names};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Level {
    #[default]
    None,
    Metadata,
    Request,
    RequestResponse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Stage {
    RequestReceived,
    ResponseStarted,
    ResponseComplete,
    Panic,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    #[serde(rename = "metadata")]
    _metadata: Tree,
    rules: Vec<Rule>,
    omit_stages: Vec<Stage>,
    omit_managed_fields: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Rule {
    level: Option<Level>,
    users: Vec<String>,
    user_groups: Vec<String>,
    verbs: Vec<String>,
    resources: Vec<GroupResources>,
    namespaces: Vec<String>,
    #[serde(rename = "nonResourceURLs")]
    paths: Vec<String>,
    omit_stages: Vec<Stage>,
    omit_managed_fields: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct GroupResources {
    group: String,
    resources: Vec<String>,
    resource_names: Vec<String>,
}

/// What the policy says about one request.
#[derive(Clone, Copy, Default)]
pub(crate) struct Treatment {
    pub level: Level,
    /// By stage.
    pub omits: [bool; 4],
    pub omits_managed_fields: bool,
}

impl Document for Policy {
    const KIND: &'static str = "Policy";
    const API_VERSIONS: &'static [&'static str] = &["audit.k8s.io/v1"];

    fn validate(&self, errs: &mut FieldErrors) {
        if self.rules.is_empty() {
            errs.required("rules", "a policy needs at least one rule");
        }
        for (index, rule) in self.rules.iter().enumerate() {
            rule.validate(errs, &FieldPath::new("rules").index(index));
        }
    }
}

impl Policy {
    pub(crate) fn treatment(&self, request: &Attributes<'_>) -> Treatment {
        let Some(rule) = self.rules.iter().find(|rule| rule.matches(request)) else { return Treatment::default() };
        let mut omits = [false; 4];
        self.omit_stages.iter().chain(&rule.omit_stages).for_each(|stage| omits[*stage as usize] = true);
        let omits_managed_fields = rule.omit_managed_fields.unwrap_or(self.omit_managed_fields);
        Treatment { level: rule.level.unwrap_or_default(), omits, omits_managed_fields }
    }
}

/// An empty list admits everything.
fn admits(listed: &[String], matches: impl Fn(&str) -> bool) -> bool {
    listed.is_empty() || listed.iter().any(|item| matches(item))
}

impl Rule {
    fn is_for_resources(&self) -> bool {
        !self.resources.is_empty() || !self.namespaces.is_empty()
    }

    fn matches(&self, request: &Attributes<'_>) -> bool {
        let matches_path =
            |path: &str| path.strip_suffix('*').map_or(path == request.path, |it| request.path.starts_with(it));
        let fits_target = match request.is_resource {
            false => !self.is_for_resources() && admits(&self.paths, matches_path),
            true => {
                self.paths.is_empty()
                    && admits(&self.namespaces, |namespace| namespace == request.namespace)
                    && (self.resources.is_empty() || self.resources.iter().any(|it| it.matches(request)))
            }
        };
        fits_target
            && admits(&self.verbs, |verb| verb == request.verb)
            && admits(&self.users, |name| request.user.name == name)
            && admits(&self.user_groups, |group| request.user.is_in(group))
    }

    fn validate(&self, errs: &mut FieldErrors, path: &FieldPath) {
        if self.level.is_none() {
            errs.required(path.child("level"), "");
        }
        if self.is_for_resources() && !self.paths.is_empty() {
            errs.forbidden(path.child("nonResourceURLs"), "a rule is for resources or for other URLs, not both");
        }
        let is_pattern =
            |url: &str| url == "*" || url.starts_with('/') && !url.strip_suffix('*').unwrap_or(url).contains('*');
        for url in self.paths.iter().filter(|url| !is_pattern(url)) {
            errs.invalid(
                (path.child("nonResourceURLs"), url.as_str()),
                "must start with '/', and have '*' only at its end",
            );
        }
        for (index, target) in self.resources.iter().enumerate() {
            let path = path.child("resources").index(index);
            if !matches!(target.group.as_str(), "" | "*") {
                errs.invalid_each(
                    (path.child("group"), target.group.as_str()),
                    names::dns1123_subdomain(&target.group),
                );
            }
            if target.resources.is_empty() && !target.resource_names.is_empty() {
                errs.required(path.child("resources"), "resourceNames need at least one resource");
            }
        }
    }
}

impl GroupResources {
    fn matches(&self, request: &Attributes<'_>) -> bool {
        let matches_resource = |pattern: &str| match pattern.split_once('/') {
            None => pattern == "*" || pattern == request.resource && request.subresource.is_empty(),
            Some((resource, "*")) => resource == request.resource,
            Some((resource, subresource)) => {
                !subresource.is_empty()
                    && subresource == request.subresource
                    && ["*", request.resource].contains(&resource)
            }
        };
        (self.group == "*" || self.group == request.group)
            && admits(&self.resources, matches_resource)
            && admits(&self.resource_names, |name| name == request.name)
    }
}
