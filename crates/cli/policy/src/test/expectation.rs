//! An entry of `results`, and whether it is met.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wherry_manifests::Document;
use wherry_object::Value;
use wherry_policy_engine::{Gvk, Operation, Outcome, RuleKind, RuleResult};

use super::{Row, Selector, compare};
use crate::inputs;
use crate::policies::{Compiled, Loaded, names_rule};
use crate::run::{Input, Judged, Response, Runner};

const FIELDS: &str = "policy rule kind resources resourceSpecs result patchedResources generatedResource \
    generatedResources failOnMissingResources operation \
    cloneSourceResource isValidatingPolicy isMutatingPolicy isGeneratingPolicy isDeletingPolicy isImageValidatingPolicy \
    isValidatingAdmissionPolicy isMutatingAdmissionPolicy";

pub struct Expectation {
    entry: Document,
    wanted: Outcome,
    pub operation: Option<Operation>,
    /// `name` or `namespace/name`.
    names: Vec<String>,
}

/// A resource or a target, with the results of the expectation's rule for it.
struct Subject<'a> {
    object: &'a Value,
    label: String,
    /// The file of a payload.
    path: Option<&'a Path>,
    findings: Vec<(&'a Response<'a>, &'a RuleResult)>,
}

/// What the files of patched and generated resources hold.
struct Expected {
    documents: Vec<Document>,
    /// If so, a patched resource that it lacks is only warned about.
    may_lack_some: bool,
}

fn label(object: &Value) -> String {
    format!("{}/{}/{}/{}", object.api_version(), object.kind(), object.namespace(), object.name())
}

impl Expectation {
    pub fn read(mut entry: Document) -> Result<Expectation> {
        entry.value = inputs::checked(&entry, &FIELDS.split(' ').collect::<Vec<_>>())?;
        let (result, resources) = (&entry.value["result"], &entry.value["resources"]);
        let unknown =
            || entry.error("result", format_args!("result must be pass, fail, warn, error or skip, not {result}"));
        let wanted = Outcome::parse(result.text()).ok_or_else(unknown)?;
        if !resources.is_null() && resources.as_list().is_none() {
            return Err(entry.error("resources", "resources must be a list of names"));
        }
        let operation = match entry.value["operation"].text() {
            "" if entry.value["operation"].is_zero() => None,
            known @ ("CREATE" | "UPDATE" | "DELETE") => Operation::parse(known),
            _ => return Err(entry.error("operation", "operation must be CREATE, UPDATE or DELETE")),
        };
        if operation.is_some() && entry.value["isDeletingPolicy"] == Value::Bool(true) {
            return Err(entry.error("operation", "a deleting policy judges no request, and so no operation"));
        }
        if !matches!(entry.value["failOnMissingResources"], Value::Null | Value::Bool(_)) {
            return Err(entry.error("failOnMissingResources", "failOnMissingResources must be true or false"));
        }
        if !matches!(entry.value["generatedResources"], Value::Null | Value::List(_)) {
            return Err(entry.error("generatedResources", "generatedResources must be a list of files"));
        }
        let names =
            resources.items().iter().map(|name| name.as_str().map_or_else(|| name.to_string(), String::from)).collect();
        Ok(Expectation { entry, wanted, operation, names })
    }

    /// None if the selector leaves nothing of it.
    pub fn narrow(mut self, selector: &Selector) -> Option<Expectation> {
        let had_names = !self.names.is_empty();
        self.names.retain(|name| Selector::selects(&selector.resource, name));
        let is_selected = Selector::selects(&selector.policy, self.text("policy"))
            && Selector::selects(&selector.rule, self.text("rule"));
        (is_selected && had_names != self.names.is_empty()).then_some(self)
    }

    fn text(&self, field: &str) -> &str {
        self.entry.value[field].text()
    }

    pub fn files(&self, field: &str) -> Vec<PathBuf> {
        let folder = self.entry.path().parent().unwrap_or(Path::new(""));
        let given = &self.entry.value[field];
        let names = given.as_list().unwrap_or(std::slice::from_ref(given)).iter().filter(|name| !name.is_zero());
        names.map(|name| folder.join(name.text())).collect()
    }

    /// Without a `rule`, it is about all rules.
    fn is_about_rule(&self, rule: &str) -> bool {
        self.text("rule").is_empty() || names_rule(self.text("rule"), rule)
    }

    fn is_about(&self, policy: &Loaded) -> bool {
        match self.text("policy").split_once('/') {
            Some((namespace, name)) => {
                name == policy.name() && [namespace, ""].contains(&policy.document.value.namespace())
            }
            None => self.text("policy") == policy.name(),
        }
    }

    pub fn check(&self, runner: &Runner<'_>, judged: &[Judged<'_>], notes: &mut Vec<String>) -> Result<Vec<Row>> {
        let subjects = self.subjects(judged);
        // What was asked for by one name is judged together.
        let mut groups: Vec<Vec<&Subject<'_>>> = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let (namespace, short) =
                name.split_once('/').map_or((None, name.as_str()), |(namespace, name)| (Some(namespace), name));
            let is_named = |it: &&Subject<'_>| match it.path {
                Some(path) => path.ends_with(name.trim_start_matches("./")),
                None => it.object.name() == short && namespace.is_none_or(|wanted| compare::is_in(it.object, wanted)),
            };
            groups.push(subjects.iter().filter(is_named).collect());
            if groups[index].is_empty() && judged.iter().all(|it| it.input != Input::Payload) {
                notes.push(format!(
                    "{}: no resource is named {name}",
                    self.entry.place_of(&format!("resources[{index}]"))
                ));
            }
        }
        for spec in self.entry.value["resourceSpecs"].items() {
            let is_specified = |it: &&Subject<'_>| {
                let kind = Gvk::of(it.object);
                let found = [
                    ("group", &*kind.group),
                    ("version", &kind.version),
                    ("kind", &kind.kind),
                    ("namespace", it.object.namespace()),
                ];
                spec["name"] == it.object.name()
                    && found.iter().all(|(field, text)| spec[*field].is_zero() || spec[*field] == *text)
            };
            groups.push(subjects.iter().filter(is_specified).collect());
        }
        if groups.iter().all(Vec::is_empty) {
            groups = vec![subjects.iter().collect()];
        }
        let paths =
            ["patchedResources", "generatedResource", "generatedResources"].map(|field| self.files(field)).concat();
        let expected = (!paths.is_empty()).then(|| runner.cluster.kinds.read_resources(paths)).transpose()?;
        let is_listed = |expected: &[Document]| {
            groups.iter().flatten().any(|it| compare::counterpart(expected, it.object).is_some())
        };
        let expected = expected
            .map(|documents| Expected { may_lack_some: !self.needs_all_objects() && is_listed(&documents), documents });
        let policy = runner.policies.all.iter().find(|policy| self.is_about(policy));
        let mut rows: Vec<Row> =
            groups.iter().flat_map(|group| self.rows(group, policy, expected.as_ref(), notes)).collect();
        if rows.is_empty() {
            rows.push(self.row(&self.names.join(","), false, "Not found", "the test has no resources".into()));
        }
        Ok(rows)
    }

    fn needs_all_objects(&self) -> bool {
        self.entry.value["failOnMissingResources"] == Value::Bool(true)
    }

    fn subjects<'a>(&self, judged: &'a [Judged<'a>]) -> Vec<Subject<'a>> {
        let (mut triggers, mut targets) = (Vec::new(), Vec::new());
        for Judged { resource, input, responses, .. } in judged {
            let of_policy = responses.iter().filter(|response| self.is_about(response.policy));
            let mut findings: Vec<_> =
                of_policy.flat_map(|response| response.results.iter().map(move |result| (response, result))).collect();
            findings
                .retain(|(response, result)| response.policy.classic().is_none() || self.is_about_rule(&result.rule));
            for finding in &findings {
                let Some(target) = &finding.1.target else { continue };
                targets.push(Subject {
                    object: &target.patched,
                    label: label(&target.patched),
                    path: None,
                    findings: vec![*finding],
                });
            }
            let path = (*input == Input::Payload).then(|| resource.path());
            let file_name = path.and_then(Path::file_name).map(|name| name.display().to_string());
            let label = file_name.unwrap_or_else(|| label(&resource.value));
            let subject = Subject { object: &resource.value, label, path, findings };
            match input {
                Input::Existing if subject.findings.is_empty() => {}
                Input::Existing => targets.push(subject),
                _ => triggers.push(subject),
            }
        }
        // A target may be among the resources too, where it would have no result.
        triggers.retain(|it| !it.findings.is_empty() || targets.iter().all(|target| target.label != it.label));
        targets.into_iter().chain(triggers).collect()
    }

    fn rows(
        &self,
        group: &[&Subject<'_>],
        policy: Option<&Loaded>,
        expected: Option<&Expected>,
        notes: &mut Vec<String>,
    ) -> Vec<Row> {
        let is_of_kind = |it: &Subject<'_>| self.text("kind").rsplit('/').next() == Some(it.object.kind());
        let has_kind = group.iter().any(|it| is_of_kind(it) && !it.findings.is_empty());
        let has_findings = group.iter().any(|it| !it.findings.is_empty());
        let mut rows = Vec::new();
        for subject in group {
            let is_as_wanted =
                subject.findings.iter().all(|(response, result)| response.outcome_of(result) == self.wanted);
            if has_kind && !is_of_kind(subject) && !is_as_wanted || subject.findings.is_empty() {
                rows.push(self.silence(subject, policy, has_findings));
                continue;
            }
            for (response, result) in &subject.findings {
                let mut judge = |label: &str, object: &Value| {
                    rows.push(self.verdict(label, object, response, result, expected, notes))
                };
                match &result.target {
                    Some(target) => judge(&subject.label, &target.patched),
                    None if result.generated.is_empty() => judge(&subject.label, &response.patched),
                    None => result.generated.iter().for_each(|it| judge(&format!("/{}", it.object.name()), &it.object)),
                }
            }
        }
        rows
    }

    /// No result is a `skip`. It is also fine for a namesake of a resource that has one.
    fn silence(&self, subject: &Subject<'_>, policy: Option<&Loaded>, has_namesake: bool) -> Row {
        let (label, is_met) = (&subject.label, has_namesake || self.wanted == Outcome::Skip);
        let Some(policy) = policy else {
            return self.row(label, false, "Not found", format!("no policy is named {}", self.text("policy")));
        };
        let lacks_rule =
            policy.classic().is_some_and(|it| !it.rules().iter().any(|rule| self.is_about_rule(rule.name())));
        match &policy.compiled {
            Compiled::Invalid(fault) if is_met || self.wanted == Outcome::Error => {
                Row { is_skipped: true, ..self.row(label, true, "Invalid Policy", fault.clone()) }
            }
            Compiled::Invalid(fault) => self.row(label, false, "Invalid Policy", fault.clone()),
            _ if is_met => self.row(label, true, "Excluded", "Excluded".into()),
            _ if lacks_rule => {
                self.row(label, false, "Not found", format!("the policy has no rule {:?}", self.text("rule")))
            }
            _ => {
                let message = format!(
                    "the rule at {} gives no result for this resource",
                    policy.place_of_rule(self.text("rule"))
                );
                self.row(label, false, &format!("Want {}, got no result", self.wanted.as_str()), message)
            }
        }
    }

    /// A rule that passes with another object than the expected one counts as `fail`.
    fn verdict(
        &self,
        label: &str,
        object: &Value,
        response: &Response<'_>,
        result: &RuleResult,
        expected: Option<&Expected>,
        notes: &mut Vec<String>,
    ) -> Row {
        let outcome = response.outcome_of(result);
        let has_output = result.kind != RuleKind::Generate || !result.generated.is_empty();
        let counterpart =
            expected.filter(|_| has_output).map(|expected| compare::counterpart(&expected.documents, object));
        let row = match counterpart {
            Some(Some(document)) => compare::difference(document, object).map(|found| ("Resource diff", found)),
            Some(None)
                if result.kind == RuleKind::Generate
                    || result.target.is_some()
                    || self.needs_all_objects()
                    || outcome == Outcome::Pass && expected.is_some_and(|it| !it.may_lack_some) =>
            {
                Some((
                    "Resource error",
                    format!("{} {} is not among the expected resources", object.kind(), object.name()),
                ))
            }
            Some(None) if outcome == Outcome::Pass => {
                notes.push(format!(
                    "{}: {label} is not among the expected resources, so it was not compared",
                    self.entry.place()
                ));
                None
            }
            _ => None,
        };
        let row = match row {
            Some((reason, found)) if self.needs_all_objects() && reason == "Resource error" => {
                self.row(label, false, reason, found)
            }
            Some((_, found)) if self.wanted == Outcome::Fail && outcome != Outcome::Error => {
                self.row(label, true, "Ok", found)
            }
            Some((reason, found)) if outcome == self.wanted => self.row(label, false, reason, found),
            _ if outcome == self.wanted => self.row(label, true, "Ok", result.message.to_string()),
            _ => self.row(
                label,
                false,
                &format!("Want {}, got {}", self.wanted.as_str(), outcome.as_str()),
                result.message.to_string(),
            ),
        };
        Row { rule_place: if row.is_met { String::new() } else { response.policy.place_of_rule(&result.rule) }, ..row }
    }

    fn row(&self, resource: &str, is_met: bool, reason: &str, message: String) -> Row {
        Row {
            policy: self.text("policy").into(),
            rule: self.text("rule").into(),
            resource: resource.into(),
            is_met,
            reason: reason.into(),
            message,
            place: if is_met { String::new() } else { self.entry.place_of("result").to_string() },
            ..Row::default()
        }
    }
}
