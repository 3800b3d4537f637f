//! The configuration of ImagePolicy.

use std::collections::HashSet;

use serde::Deserialize;
use wherry_config::{Document, Tree};
use wherry_object::selector::LabelSelector;
use wherry_object::{FieldErrors, FieldPath, GroupResource, Map, Value};
use wherry_views::View;

use crate::api::Image;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Configuration {
    pub resolve_images: Resolution,
    resolution_rules: Option<Vec<ResolutionRule>>,
    execution_rules: Vec<ExecutionRule>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub(super) enum Resolution {
    RequiredRewrite,
    Required,
    AttemptRewrite,
    #[default]
    Attempt,
    DoNotAttempt,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Target {
    group: String,
    resource: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ResolutionRule {
    policy: Option<Resolution>,
    target_resource: Target,
    local_names: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ExecutionRule {
    name: String,
    reject: bool,
    ignore_namespace_override: bool,
    on_resources: Vec<Target>,
    invert_match: bool,
    skip_on_resolution_failure: bool,
    match_integrated_registry: bool,
    match_registries: Vec<String>,
    match_docker_image_labels: Vec<Pair>,
    match_image_labels: Vec<Tree>,
    match_image_annotations: Vec<Pair>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pair {
    key: String,
    /// Whether any value will do.
    set: bool,
    value: String,
}

/// What is known of a container's image.
pub(super) struct Facts {
    pub registry: String,
    pub is_integrated: bool,
    /// The Image object, if the reference was resolved.
    pub image: Option<Value>,
}

impl Document for Configuration {
    const KIND: &'static str = "ImagePolicyConfig";
    const API_VERSIONS: &'static [&'static str] = &["image.openshift.io/v1", "v1"];

    fn validate(&self, errs: &mut FieldErrors) {
        let mut names = HashSet::new();
        for (index, rule) in self.execution_rules.iter().enumerate() {
            let path = FieldPath::new("executionRules").index(index);
            if !names.insert(&rule.name) {
                errs.duplicate((path.child("name"), rule.name.as_str()));
            }
            for Tree(selector) in &rule.match_image_labels {
                errs.invalid_each(
                    (path.child("matchImageLabels"), selector),
                    LabelSelector::from_value(selector).err(),
                );
            }
            if self.resolve_images == Resolution::DoNotAttempt && rule.needs_image() {
                errs.forbidden(path, "images are not being resolved, this condition will always fail");
            }
        }
        for (index, _) in
            self.resolution_rules.iter().flatten().enumerate().filter(|(_, it)| it.target_resource.resource.is_empty())
        {
            errs.required(
                FieldPath::new("resolutionRules").index(index).child("targetResource.resource"),
                "a target resource name or '*' must be provided",
            );
        }
    }
}

impl Resolution {
    pub fn is_required(self) -> bool {
        matches!(self, Resolution::Required | Resolution::RequiredRewrite)
    }

    fn rewrites(self) -> bool {
        matches!(self, Resolution::AttemptRewrite | Resolution::RequiredRewrite)
    }
}

impl Target {
    fn covers(&self, id: &GroupResource) -> bool {
        self.group == id.group && (self.resource == id.resource || self.resource == "*")
    }
}

impl Pair {
    fn is_in(&self, map: &Map) -> bool {
        if self.set { map.contains_key(&self.key) } else { map.get(&self.key).map_or("", Value::text) == self.value }
    }
}

impl ExecutionRule {
    fn covers(&self, id: &GroupResource) -> bool {
        self.on_resources.iter().any(|target| target.covers(id))
            || self.on_resources.is_empty() && *id == GroupResource::new("", "pods")
    }

    fn needs_image(&self) -> bool {
        !(self.match_docker_image_labels.is_empty()
            && self.match_image_labels.is_empty()
            && self.match_image_annotations.is_empty())
    }

    fn matches(&self, facts: &Facts) -> bool {
        let has_all = |pairs: &[Pair], map: &Map| pairs.iter().all(|pair| pair.is_in(map));
        let selects = |image: &Value| {
            // This is Docker's own format, which the outline leaves open.
            let docker_labels = &Image::of(image).docker_image_metadata().raw()["Config"]["Labels"];
            has_all(&self.match_docker_image_labels, docker_labels.entries())
                && has_all(&self.match_image_annotations, image.annotations())
                && self
                    .match_image_labels
                    .iter()
                    .all(|it| LabelSelector::from_value(&it.0).is_ok_and(|it| it.matches(image.labels())))
        };
        let holds = (facts.is_integrated || !self.match_integrated_registry)
            && (self.match_registries.is_empty() || self.match_registries.contains(&facts.registry))
            && facts.image.as_ref().map_or(!self.needs_image(), selects);
        holds != self.invert_match
    }
}

impl Configuration {
    fn executing(&self, id: &GroupResource) -> impl Iterator<Item = &ExecutionRule> + Clone {
        self.execution_rules.iter().filter(|rule| rule.covers(id))
    }

    /// For each rule about the resource, whether it rewrites local names, and whether it rewrites all.
    fn resolving(&self, id: &GroupResource) -> Vec<(bool, bool)> {
        let Some(rules) = &self.resolution_rules else {
            let is_executed = self.executing(id).next().is_some();
            return Vec::from_iter(
                (id.resource != "podtemplates").then_some((true, is_executed && self.resolve_images.rewrites())),
            );
        };
        let rules = rules.iter().filter(|rule| rule.target_resource.covers(id));
        rules.map(|rule| (rule.local_names, rule.policy.unwrap_or(self.resolve_images).rewrites())).collect()
    }

    pub fn covers(&self, id: &GroupResource) -> bool {
        self.executing(id).next().is_some() || !self.resolving(id).is_empty()
    }

    pub fn resolves(&self, id: &GroupResource) -> bool {
        self.resolve_images != Resolution::DoNotAttempt || !self.resolving(id).is_empty()
    }

    pub fn rewrites(&self, id: &GroupResource, is_local: bool) -> bool {
        let rules = self.resolving(id);
        rules.iter().any(|(local, all)| *all || *local && is_local)
            || rules.is_empty() && self.resolve_images.rewrites()
    }

    /// Once any rule allows, an image that no rule allows is refused. `waived` are the rules that the namespace turns off.
    pub fn accepts(&self, id: &GroupResource, facts: &Facts, waived: &str) -> bool {
        let is_skipped = |rule: &ExecutionRule| {
            !rule.ignore_namespace_override && !waived.is_empty() && waived.split(',').any(|name| name == rule.name)
                || rule.skip_on_resolution_failure && facts.image.is_none()
        };
        let mut matching = self.executing(id).filter(|rule| !is_skipped(rule) && rule.matches(facts));
        !matching.clone().any(|rule| rule.reject)
            && (matching.next().is_some() || self.executing(id).all(|rule| rule.reject))
    }
}
