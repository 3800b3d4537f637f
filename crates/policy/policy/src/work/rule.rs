//! The settings of a rule that has background work, whether it is classic or a whole CEL policy.

use wherry_object::{Str, Value};
use wherry_policy_cel::{CelPolicy, Sort};
use wherry_policy_engine::{KindSelector, Operation, RuleKind};

use crate::policies::Body;

/// Signs of a patch that appends, that is computed from its target, or that differs each time. Too many cost only a write.
const CLASSIC_ACCUMULATING: &[&str] = &["patchesJson6902", "target.", "@", "apiCall", "time_", "random"];
const CEL_ACCUMULATING: &[&str] = &["JSONPatch", "object", "resource.", "time.", "random"];

fn mentions(parts: [&Value; 2], words: &[&str]) -> bool {
    parts.map(Value::to_string).iter().any(|text| words.iter().any(|word| text.contains(word)))
}

#[derive(Clone, Default)]
pub(crate) struct WorkRule {
    /// Empty for a CEL policy.
    pub name: Str,
    /// Otherwise it mutates existing objects.
    pub generates: bool,
    pub synchronizes: bool,
    /// Whether triggers that are older than the policy count.
    pub covers_existing: bool,
    /// Whether what it generated goes when it does.
    pub takes_downstream_along: bool,
    /// Whether it names the operation `DELETE`, which otherwise triggers nothing.
    pub names_delete: bool,
    pub skips_own_writes: bool,
    /// Whether a second run for the same trigger may change its targets again.
    pub accumulates: bool,
    /// What a classic rule generates and from which source, without the data.
    pub target: Vec<Value>,
    /// The kinds and the namespaces that `cloneList` takes from.
    pub listed_sources: Vec<(KindSelector, Str)>,
}

impl WorkRule {
    pub fn all_of(source: &Value, body: &Body) -> Vec<WorkRule> {
        let spec = &source["spec"];
        match body {
            Body::Classic(policy) => {
                let rules = policy
                    .rules()
                    .iter()
                    .filter(|rule| matches!(rule.kind(), RuleKind::Generate | RuleKind::MutateExisting));
                rules
                    .map(|rule| WorkRule {
                        names_delete: rule.names_operation(Operation::Delete),
                        ..WorkRule::classic(spec, rule.source())
                    })
                    .collect()
            }
            Body::Cel(policy) => {
                let generates = policy.sort == Sort::Generating;
                let rule = WorkRule {
                    generates,
                    synchronizes: generates && policy.synchronizes(),
                    covers_existing: policy.generates_existing() || !generates,
                    takes_downstream_along: policy.synchronizes() && !policy.orphans_downstream(),
                    names_delete: spec["matchConstraints"]["resourceRules"]
                        .items()
                        .iter()
                        .any(|it| it["operations"].items().contains(&"DELETE".into())),
                    skips_own_writes: policy.skips_background_requests(),
                    accumulates: !generates && mentions([&spec["mutations"], &spec["variables"]], CEL_ACCUMULATING),
                    ..WorkRule::default()
                };
                Vec::from_iter((generates || policy.mutates_existing()).then_some(rule))
            }
        }
    }

    /// Without compiling the policy, and so without `names_delete` and the rules that autogen derives.
    pub fn written_in(source: &Value) -> Vec<WorkRule> {
        if let Some(policy) = CelPolicy::compile(source) {
            return WorkRule::all_of(source, &Body::Cel(policy));
        }
        let has_work = |rule: &&Value| match rule["mutate"].is_zero() {
            true => !rule["generate"].is_zero(),
            false => !rule["mutate"]["targets"].is_zero(),
        };
        let spec = &source["spec"];
        spec["rules"].items().iter().filter(has_work).map(|rule| WorkRule::classic(spec, rule)).collect()
    }

    fn classic(spec: &Value, rule: &Value) -> WorkRule {
        let generate = &rule["generate"];
        let (generates, synchronizes) = (!generate.is_null(), generate["synchronize"].as_bool() == Some(true));
        let (own, switch) =
            if generates { (generate, "generateExisting") } else { (&rule["mutate"], "mutateExistingOnPolicyUpdate") };
        let lists = [generate].into_iter().chain(generate["foreach"].items()).map(|target| &target["cloneList"]);
        let sources = |list: &Value| {
            Vec::from_iter(
                list["kinds"]
                    .items()
                    .iter()
                    .map(|kind| (KindSelector::parse(kind.text()), list["namespace"].text().into())),
            )
        };
        WorkRule {
            name: rule["name"].text().into(),
            generates,
            synchronizes,
            covers_existing: own[switch].as_bool().or(spec[switch].as_bool()) == Some(true),
            takes_downstream_along: synchronizes && generate["orphanDownstreamOnPolicyDelete"].as_bool() != Some(true),
            names_delete: false,
            skips_own_writes: rule["skipBackgroundRequests"].as_bool() != Some(false),
            accumulates: !generates && mentions([&rule["mutate"], &rule["context"]], CLASSIC_ACCUMULATING),
            target: ["apiVersion", "kind", "namespace", "name", "clone", "cloneList"]
                .map(|field| generate[field].clone())
                .into(),
            listed_sources: lists.flat_map(sources).collect(),
        }
    }

    pub fn kind(&self) -> RuleKind {
        if self.generates { RuleKind::Generate } else { RuleKind::MutateExisting }
    }
}
