//! A policy's settings, and the variants of it that autogen makes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use wherry_cel_admission::Criteria;
use wherry_object::{Str, Value};

use crate::program::Program;
use crate::{Sort, autogen};

pub struct CelPolicy {
    pub sort: Sort,
    pub source: Value,
    /// Empty unless the kind is a namespaced one.
    pub namespace: Str,
    /// The policy as written, and then its forms for pod controllers.
    pub(crate) variants: Vec<Variant>,
    pub(crate) targets: Option<Criteria>,
}

pub(crate) struct Variant {
    pub criteria: Criteria,
    spec: Value,
    /// The path of the pod template, in a form for controllers.
    template: Option<&'static str>,
    /// Compiled on first use, since most clusters never make some of the kinds that autogen covers.
    program: OnceLock<Program>,
    is_begun: AtomicBool,
}

impl Variant {
    fn new(spec: &Value, template: Option<&'static str>) -> Variant {
        Variant {
            criteria: Criteria::of_match_resources(&spec["matchConstraints"]),
            spec: spec.clone(),
            template,
            program: OnceLock::new(),
            is_begun: AtomicBool::new(false),
        }
    }

    /// What has the labels that the policy's `objectSelector` is about.
    pub fn labelled<'v>(&self, object: &'v Value) -> &'v Value {
        self.template.map_or(object, |path| path.split('.').fold(object, |value, field| &value[field]))
    }

    pub fn program(&self, policy: &CelPolicy) -> &Program {
        if self.program.get().is_none() && self.is_begun.swap(true, Ordering::Relaxed) {
            // Another thread is compiling it, for however long that takes.
            wherry_budget::leave_worker();
        }
        let compile = || Program::compile(policy.sort, &self.spec, !policy.namespace.is_empty());
        self.program.get_or_init(|| wherry_budget::unmetered(compile))
    }
}

/// One of the settings under `spec.evaluation`.
pub(crate) fn switch(spec: &Value, name: &str) -> Option<bool> {
    spec["evaluation"][name]["enabled"].as_bool()
}

pub(crate) fn has_targets(spec: &Value) -> bool {
    ["resourceRules", "expression"].into_iter().any(|field| !spec["targetMatchConstraints"][field].is_zero())
}

impl CelPolicy {
    /// `None` if the object is of another kind. A faulty expression fails when it is evaluated.
    pub fn compile(source: &Value) -> Option<CelPolicy> {
        let sort = Sort::of_kind(source.kind())?;
        let spec = &source["spec"];
        let generated = autogen::configs(sort, spec);
        let forms =
            generated.iter().map(|(family, config)| Variant::new(&config["spec"], autogen::template_of(family)));
        let targets = &spec["targetMatchConstraints"];
        Some(CelPolicy {
            sort,
            source: source.clone(),
            namespace: match source.namespace() {
                _ if !source.kind().starts_with("Namespaced") => Str::default(),
                "" => Str::new_static("default"),
                namespace => namespace.into(),
            },
            variants: [Variant::new(spec, None)].into_iter().chain(forms).collect(),
            targets: (!targets["resourceRules"].is_zero()).then(|| Criteria::of_match_resources(targets)),
        })
    }

    pub fn name(&self) -> &str {
        self.source.name()
    }

    pub fn spec(&self) -> &Value {
        &self.source["spec"]
    }

    /// The criteria of the policy and of its forms for pod controllers.
    pub fn criteria(&self) -> impl Iterator<Item = &Criteria> {
        self.variants.iter().map(|variant| &variant.criteria)
    }

    /// The `matchConstraints` of the policy and of its forms for pod controllers.
    pub fn match_constraints(&self) -> impl Iterator<Item = &Value> {
        self.variants.iter().map(|variant| &variant.spec["matchConstraints"])
    }

    /// The plurals in the rules of all its forms, with `*` for a form that has no rules.
    pub fn named_resources(&self) -> Vec<&str> {
        let mut named = Vec::new();
        for constraints in self.match_constraints() {
            let rules = constraints["resourceRules"].items();
            let resources = rules.iter().flat_map(|rule| rule["resources"].items());
            named.extend(resources.filter_map(|resource| resource.text().split('/').next()));
            named.extend(rules.is_empty().then_some("*"));
        }
        named
    }

    /// Which existing objects a MutatingPolicy changes.
    pub fn target_criteria(&self) -> &Criteria {
        self.targets.as_ref().unwrap_or(&self.variants[0].criteria)
    }

    pub fn has_targets(&self) -> bool {
        has_targets(self.spec())
    }

    /// Whether an expression on the trigger gives the targets.
    pub fn computes_targets(&self) -> bool {
        !self.spec()["targetMatchConstraints"]["expression"].is_zero()
    }

    /// Whether it judges any JSON document, and no request.
    pub fn is_for_json(&self) -> bool {
        self.spec()["evaluation"]["mode"] == "JSON"
    }

    pub fn runs_at_admission(&self) -> bool {
        self.sort != Sort::Deleting && !self.is_for_json() && switch(self.spec(), "admission").unwrap_or(true)
    }

    pub fn runs_in_background(&self) -> bool {
        !self.is_for_json() && switch(self.spec(), "background").unwrap_or(true)
    }

    pub fn verifies_images(&self) -> bool {
        self.source.kind().ends_with("ImageValidatingPolicy")
    }

    pub fn mutates_existing(&self) -> bool {
        switch(self.spec(), "mutateExisting") == Some(true)
    }

    pub fn generates_existing(&self) -> bool {
        switch(self.spec(), "generateExisting") == Some(true)
    }

    pub fn synchronizes(&self) -> bool {
        switch(self.spec(), "synchronize") == Some(true)
    }

    /// Whether it leaves the engine's own writes alone.
    pub fn skips_background_requests(&self) -> bool {
        self.spec()["evaluation"]["skipBackgroundRequests"].as_bool().unwrap_or(true)
    }

    pub fn orphans_downstream(&self) -> bool {
        switch(self.spec(), "orphanDownstreamOnPolicyDelete") == Some(true)
    }

    pub fn ignores_errors(&self) -> bool {
        self.spec()["failurePolicy"] == "Ignore"
    }

    /// `Deny`, `Audit` or `Warn`. A policy that names none denies.
    pub fn has_action(&self, action: &str) -> bool {
        match self.spec()["validationActions"].items() {
            [] => action == "Deny",
            actions => actions.iter().any(|it| *it == action),
        }
    }
}
