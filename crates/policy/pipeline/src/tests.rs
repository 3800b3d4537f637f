use std::convert::Infallible;
use std::sync::Arc;

use futures_util::FutureExt;
use wherry_object::{Value, value};
use wherry_policy_cel::CelPolicy;
use wherry_policy_engine::{Configuration, Gvr, NoLookups, Policy, Request, Session};

use super::*;

enum Compiled {
    Classic(Policy),
    Cel(Box<CelPolicy>),
}

/// Notes each result as `step outcome`.
struct Recorder(Vec<String>);

impl Compiled {
    fn rules(&self) -> Rules<'_> {
        match self {
            Compiled::Classic(policy) => Rules::Classic(policy),
            Compiled::Cel(policy) => Rules::Cel(policy),
        }
    }
}

impl Host for Recorder {
    type Policy = Compiled;
    type Error = Infallible;

    fn rules<'a>(&'a self, policy: &'a Compiled, _: Step) -> Option<Rules<'a>> {
        Some(policy.rules())
    }

    async fn apply(
        &mut self,
        policy: &Compiled,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Infallible> {
        let applied = policy.rules().apply(step, shared).await;
        self.0.extend(applied.results.iter().map(|result| format!("{step:?} {}", result.outcome.as_str())));
        Ok(applied.changes(shared.request()))
    }
}

fn classic(body: &str, rule: Value) -> Compiled {
    let rule = value!({"name": "r", "match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]}, (body): rule});
    Compiled::Classic(Policy::compile(
        &value!({"kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"rules": [rule]}}),
    ))
}

fn adds_key() -> Compiled {
    classic("mutate", value!({"patchStrategicMerge": {"data": {"a": "b"}}}))
}

fn requires_key() -> Compiled {
    classic("validate", value!({"pattern": {"data": {"a": "b"}}}))
}

fn generates() -> Compiled {
    classic(
        "generate",
        value!({"apiVersion": "v1", "kind": "Secret", "namespace": "n", "name": "s", "data": {"data": {}}}),
    )
}

fn adds_key_in_cel() -> Compiled {
    let rule =
        value!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]});
    let patch = value!({"expression": "[JSONPatch{op: 'add', path: '/data', value: {'a': 'b'}}]"});
    let spec = value!({"matchConstraints": {"resourceRules": [rule]}, "mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}]});
    let source = value!({"apiVersion": "policies.kyverno.io/v1", "kind": "MutatingPolicy", "metadata": {"name": "p"}, "spec": spec});
    Compiled::Cel(CelPolicy::compile(&source).unwrap().into())
}

/// The results, and whether the object was changed.
fn outcome(steps: &[Step], policies: &[Compiled]) -> (Vec<String>, bool) {
    let object = value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "n", "name": "c"}});
    let resource = Gvr { group: "".into(), version: "v1".into(), resource: "configmaps".into() };
    let request = Request { resource, ..Request::for_object(object) };
    let session = Session::new(Arc::new(NoLookups));
    let configuration = Configuration::default();
    let mut recorder = Recorder(Vec::new());
    let ran = run(&mut recorder, steps, policies, &request, Environment::new(&session, &configuration)).now_or_never();
    let Ok(object) = ran.unwrap();
    (recorder.0, object.is_some())
}

#[test]
fn all_policies_mutate_before_any_validates_or_generates() {
    let (results, is_changed) = outcome(Step::ALL, &[generates(), requires_key(), adds_key()]);
    assert_eq!(results, ["MutateWithTargets pass", "Validate pass", "Generate pass"]);
    assert!(is_changed);
}

#[test]
fn a_classic_policy_sees_what_a_cel_policy_has_made() {
    assert_eq!(outcome(Step::ALL, &[requires_key(), adds_key_in_cel()]).0, ["MutateWithTargets pass", "Validate pass"]);
}

#[test]
fn a_scan_changes_nothing_and_fails_a_mutation_that_is_due() {
    let (results, is_changed) = outcome(&[Step::Scan], &[adds_key(), adds_key_in_cel(), requires_key()]);
    assert_eq!(results, ["Scan fail", "Scan fail"]);
    assert!(!is_changed);
}

#[test]
fn only_rules_with_background_work_are_asked_for_triggers() {
    assert_eq!(outcome(&[Step::Trigger], &[adds_key(), requires_key(), generates()]).0, ["Trigger pass"]);
}

#[test]
fn without_policies_nothing_happens() {
    assert_eq!(outcome(Step::ALL, &[]), (Vec::new(), false));
}
