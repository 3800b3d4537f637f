//! `wherry policy apply`

mod objects;
mod reports;
mod sources;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};
use wherry_manifests::{Document, read_objects, read_single};
use wherry_object::{Map, Value};
use wherry_policy_engine::{Configuration, FailureAction, Gvk, Outcome, RuleKind, RuleResult};
use wherry_schema::builtin;
use wherry_terminal::one_line;

use crate::cluster::Cluster;
use crate::inputs::{self, Values};
use crate::policies::{Compiled, Loaded, Policies, Schemas};
use crate::registries::Registries;
use crate::run::{Input, Judged, Response, Runner};
use crate::table;
use crate::{belongs_to_authz, is_on, list_option, option, switch, text, texts};

/// Flags of the kyverno CLI that read from git, or tune how it reads a cluster.
const UNSUPPORTED: [&str; 6] =
    ["username", "password", "concurrent", "batch-size", "continue-on-error", "show-performance"];
const CLUSTER_FLAGS: [&str; 4] = ["namespace", "kubeconfig", "context", "cluster-wide-resources"];

const AUTHZ_FLAGS: [&str; 2] = ["envoy-payload", "http-payload"];

pub fn command() -> Command {
    let hidden = |name: &'static str| Arg::new(name).long(name).num_args(0..=1).hide(true);
    Command::new("apply")
        .about("Apply policies to resources in files, in a repository or in a cluster")
        .args_override_self(true)
        .args(Registries::args())
        .args(UNSUPPORTED.map(hidden))
        .args(AUTHZ_FLAGS.map(hidden))
        .args([
            Arg::new("policies")
                .value_name("POLICY")
                .required(true)
                .num_args(1..)
                .help("Files, folders, or - for standard input"),
            list_option("resource", "PATH", "The resources: a file, a folder, or - for standard input")
                .short('r')
                .alias("resources"),
            list_option("json", "FILE", "A JSON payload, for policies in JSON mode").conflicts_with("resource"),
            list_option("target-resource", "PATH", "Existing objects, for rules with targets and clones")
                .alias("target-resources"),
            list_option("parameter-resource", "PATH", "Parameters of admission policies"),
            list_option("exception", "PATH", "Policy exceptions").short('e').alias("exceptions"),
            switch("exceptions-within-resources", "Also use the exceptions among the resources")
                .alias("exceptions-with-resources"),
            switch("exceptions-within-policies", "Also use the exceptions among the policies"),
            list_option("crd-paths", "PATH", "Definitions of custom kinds: their plurals, scopes and schemas")
                .alias("crd-path"),
            option("values-file", "FILE", "Values for variables").short('f'),
            list_option("set", "KEY=VALUE", "A value for a variable").short('s'),
            option("userinfo", "FILE", "Who is asking").short('u'),
            option("context-file", "FILE", "Objects and images for CEL policies to look up"),
            option("output", "PATH", "Write mutated and generated objects to this .yaml file, or into this folder")
                .short('o'),
            switch("stdin", "Print only the mutated objects, for a pipe to kubectl").short('i'),
            switch("policy-report", "Print a report").short('p'),
            switch("generate-exceptions", "Print an exception for each violation"),
            option("generated-exception-ttl", "DURATION", "How long those exceptions live").default_value("720h"),
            option("output-format", "FORMAT", "The form of reports and exceptions")
                .value_parser(["yaml", "json"])
                .default_value("yaml"),
            switch("table", "Print a table").short('t'),
            switch("detailed-results", "Print each rule's message in the table"),
            switch("remove-color", "Print no colors"),
            switch("audit-warn", "Count violations of Audit rules as warnings"),
            option("warn-exit-code", "CODE", "The exit code for warnings")
                .value_parser(clap::value_parser!(u8))
                .default_value("0"),
            switch("warn-no-pass", "Also exit with that code if nothing passed"),
            switch("continue-on-fail", "Go on after a resource whose policies fail, as is always done"),
            option("exclude", "PATTERN", "In folders, pass over these, written as in a .gitignore")
                .action(ArgAction::Append),
            switch("no-ignore", "In folders, also read what ignore files name"),
            switch("allow-remote", "Let kustomize and helm fetch bases and charts"),
            switch("allow-plugins", "Let kustomize run the plugins that a folder names"),
            switch("cluster", "Take the resources from a cluster, which is only read; --resource then gives names")
                .short('c'),
            option("namespace", "NAME", "With --cluster, only this namespace").short('n'),
            switch("cluster-wide-resources", "With --cluster, only objects that have no namespace"),
            option("kubeconfig", "FILE", "Where that cluster is [default: $KUBECONFIG, or ~/.kube/config]"),
            option("context", "NAME", "The context to use [default: the current one]"),
            hidden("git-branch").short('b'),
        ])
}

/// A result with all that it belongs to.
struct Finding<'a> {
    judged: &'a Judged<'a>,
    response: &'a Response<'a>,
    result: &'a RuleResult,
    /// As it is counted.
    outcome: Outcome,
}

impl Judged<'_> {
    fn label(&self) -> String {
        let object = &self.resource.value;
        if self.input == Input::Payload {
            "JSON payload".into()
        } else {
            format!("{}/{}/{}", object.namespace(), object.kind(), object.name())
        }
    }
}

pub fn run(matches: &ArgMatches, out: &mut dyn Write) -> Result<u8> {
    check_flags(matches)?;
    let mut cluster = Cluster::new(Registries::new(matches)?);
    for path in texts(matches, "crd-paths").filter(|path| !path.trim().is_empty()) {
        cluster.kinds.read_definitions(Path::new(path))?;
    }
    let is_entry = |it: &Document| it.value.kind() == "GlobalContextEntry" && Gvk::of(&it.value).group == "kyverno.io";
    let (documents, mut unreadable) = sources::read(matches, "policies")?;
    let found = if is_on(matches, "cluster") {
        sources::read_cluster(matches, &documents, &mut cluster)?
    } else {
        let (found, faults) = sources::read(matches, "resource")?;
        unreadable += faults;
        found
    };
    let (entries, resources): (Vec<_>, Vec<_>) = cluster.kinds.as_resources(found)?.into_iter().partition(is_entry);
    let namespaces =
        resources.iter().map(|it| &it.value).filter(|it| it.kind() == "Namespace" && it.api_version() == "v1");
    cluster.namespaces = namespaces.map(|it| (it.name().into(), it.clone())).collect();
    let targets = cluster.kinds.read_resources(texts(matches, "target-resource"))?;
    let payloads = texts(matches, "json").map(|path| read_single(Path::new(path))).collect::<Result<Vec<_>>>()?;
    if resources.is_empty() && payloads.is_empty() {
        eprintln!("warning: --resource leads to no object");
    }
    for document in resources.iter().filter(|it| is_misspelt(&it.value)) {
        let note =
            format!("{}: {} has no kind {:?}", document.place(), document.value.api_version(), document.value.kind());
        eprintln!("warning: {}", one_line(&note));
    }
    let policies = load_policies(matches, documents, &resources)?;
    let is_for_program = ["stdin", "policy-report", "generate-exceptions"].iter().any(|flag| is_on(matches, flag));
    if !is_for_program {
        let rules: usize = policies.all.iter().map(|it| it.classic().map_or(1, |policy| policy.rules().len())).sum();
        let with = Some(policies.exception_count())
            .filter(|count| *count > 0)
            .map(|count| format!(" with {count} exception(s)"));
        writeln!(
            out,
            "\nApplying {rules} policy rule(s) to {} resource(s){}...",
            resources.len() + payloads.len(),
            with.unwrap_or_default()
        )?;
    }
    // Where nothing can read one resource for another, a Secret among them need not be hidden in all messages.
    let are_looked_up = !entries.is_empty() || policies.all.iter().any(Loaded::reads_other_objects);
    fill(&mut cluster, matches, if are_looked_up { &resources } else { &[] }, &targets)?;
    entries.iter().try_for_each(|entry| cluster.add_global_context_entry(entry))?;
    let runner = runner(matches, &policies, cluster)?;
    let mut judged = runner.judge_all(&resources, Input::Resource(None))?;
    judged.extend(runner.judge_all(&targets, Input::Existing)?);
    judged.extend(runner.judge_all(&payloads, Input::Payload)?);
    runner.cluster.notes_on_calls().iter().for_each(|note| eprintln!("warning: {}", one_line(note)));
    let findings = findings(&judged, is_on(matches, "audit-warn"));
    objects::emit(matches, &judged, out)?;

    let count = |outcome| findings.iter().filter(|finding| finding.outcome == outcome).count();
    let [pass, fail, warn, mut error, skip] = Outcome::ALL.map(count);
    error += unreadable;
    error += policies.all.iter().filter(|policy| matches!(policy.compiled, Compiled::Invalid(_))).count();
    if is_on(matches, "policy-report") {
        reports::print_reports(&findings, text(matches, "output-format"), out)?;
    } else if is_on(matches, "generate-exceptions") {
        reports::print_exceptions(
            &findings,
            text(matches, "generated-exception-ttl"),
            text(matches, "output-format"),
            out,
        )?;
    } else if is_on(matches, "table") {
        print_table(matches, &findings, out)?;
    } else {
        let mut errors = std::io::stderr();
        let out: &mut dyn Write = if is_for_program { &mut errors } else { out };
        print_problems(&findings, out)?;
        writeln!(out, "\npass: {pass}, fail: {fail}, warn: {warn}, error: {error}, skip: {skip} ")?;
    }
    let is_warned = warn > 0 || pass == 0 && is_on(matches, "warn-no-pass");
    Ok(if fail + error > 0 { 1 } else { matches.get_one("warn-exit-code").copied().filter(|_| is_warned).unwrap_or(0) })
}

fn check_flags(matches: &ArgMatches) -> Result<()> {
    if let Some(flag) = ["git-branch"].into_iter().chain(UNSUPPORTED).find(|flag| matches.contains_id(flag)) {
        bail!("--{flag} is not supported: git is not read, and reading a cluster needs no tuning");
    }
    let is_from_cluster = is_on(matches, "cluster");
    if let Some(flag) = CLUSTER_FLAGS.into_iter().find(|flag| matches.contains_id(flag) && !is_from_cluster) {
        bail!("--{flag} needs --cluster");
    }
    if let Some(flag) = AUTHZ_FLAGS.into_iter().find(|flag| matches.contains_id(flag)) {
        bail!(belongs_to_authz(format_args!("--{flag}")));
    }
    if !matches.contains_id("resource") && !matches.contains_id("json") && !is_from_cluster {
        bail!("give the resources with --resource or --cluster, or a payload with --json");
    }
    if texts(matches, "policies").chain(texts(matches, "resource")).filter(|path| *path == "-").count() > 1 {
        bail!("standard input can hold the policies or the resources, not both");
    }
    let mut forms = ["policy-report", "generate-exceptions", "table"].into_iter().filter(|flag| is_on(matches, flag));
    if let Some(chosen) = forms.next() {
        forms.for_each(|flag| eprintln!("warning: --{flag} has no effect beside --{chosen}"));
    }
    Ok(())
}

/// No rule would match it, which looks like a pass.
fn is_misspelt(object: &Value) -> bool {
    builtin::by_kind(object.api_version(), object.kind()).is_none()
        && builtin::any().kinds.iter().any(|kind| kind.api_version == object.api_version())
}

fn load_policies(matches: &ArgMatches, mut documents: Vec<Document>, resources: &[Document]) -> Result<Policies> {
    let mut exceptions = read_objects(texts(matches, "exception"))?;
    let is_exception = |it: &Document| it.value.kind() == "PolicyException";
    if is_on(matches, "exceptions-within-resources") {
        exceptions.extend(resources.iter().filter(|it| is_exception(it)).cloned());
    }
    if is_on(matches, "exceptions-within-policies") {
        exceptions.extend(documents.extract_if(.., |it| is_exception(it)));
    }
    let policies = Policies::load(&documents, &exceptions, &mut Schemas::default())?;
    policies.notes.iter().for_each(|note| eprintln!("warning: {}", one_line(note)));
    for policy in &policies.all {
        if let Compiled::Invalid(fault) = &policy.compiled {
            eprintln!(
                "error: {}",
                one_line(&format!("policy {} is invalid and was not applied: {fault}", policy.name()))
            );
        }
    }
    if policies.all.is_empty() {
        bail!("no policy was found in {}", texts(matches, "policies").collect::<Vec<_>>().join(", "));
    }
    Ok(policies)
}

fn fill(cluster: &mut Cluster, matches: &ArgMatches, resources: &[Document], targets: &[Document]) -> Result<()> {
    let parameters = cluster.kinds.read_resources(texts(matches, "parameter-resource"))?;
    cluster.objects.extend(targets.iter().chain(&parameters).map(|it| it.value.clone()));
    cluster.resources.extend(resources.iter().map(|it| it.value.clone()));
    cluster.serves_paths = true;
    matches.get_one::<String>("context-file").map_or(Ok(()), |path| cluster.add_context(Path::new(path)))
}

fn runner<'a>(matches: &ArgMatches, policies: &'a Policies, cluster: Cluster) -> Result<Runner<'a>> {
    let path = |flag| matches.get_one::<String>(flag).map(Path::new);
    let pair = |pair: &str| {
        let (key, value) = pair.split_once('=').with_context(|| format!("--set takes KEY=VALUE, not {pair:?}"))?;
        Ok((key.trim().to_owned(), Value::from(value.trim())))
    };
    let overrides = texts(matches, "set").map(pair).collect::<Result<Map>>()?;
    let values = Values::new(path("values-file").map(Values::read).transpose()?.into(), overrides);
    let user = path("userinfo").map(inputs::read_user).transpose()?.into();
    Ok(Runner { policies, cluster: cluster.into(), values, user, configuration: Configuration::default() })
}

fn findings<'a>(judged: &'a [Judged<'a>], warns_of_audits: bool) -> Vec<Finding<'a>> {
    let mut findings = Vec::new();
    for (judged, response) in
        judged.iter().flat_map(|judged| judged.responses.iter().map(move |response| (judged, response)))
    {
        findings.extend(response.results.iter().map(|result| {
            let is_audited =
                warns_of_audits && result.outcome == Outcome::Fail && result.action == FailureAction::Audit;
            Finding {
                judged,
                response,
                result,
                outcome: if is_audited { Outcome::Warn } else { response.outcome_of(result) },
            }
        }));
    }
    findings
}

fn print_problems(findings: &[Finding<'_>], out: &mut dyn Write) -> Result<()> {
    let mut rule_places = HashMap::new();
    for of_response in findings.chunk_by(|a, b| std::ptr::eq(a.response, b.response)) {
        let (judged, policy) = (of_response[0].judged, of_response[0].response.policy);
        let pair = || one_line(&format!("policy {} -> resource {}", policy.name(), judged.label())).into_owned();
        if of_response.iter().any(|it| it.result.kind == RuleKind::Mutate && it.outcome == Outcome::Skip) {
            writeln!(out, "\nskipped mutate {}", pair())?;
        }
        for (outcome, ending) in [
            (Outcome::Fail, "failed"),
            (Outcome::Warn, "failed as audit warning"),
            (Outcome::Error, "could not be evaluated"),
        ] {
            let mut problems = of_response.iter().filter(|it| it.outcome == outcome).map(|it| it.result).peekable();
            if problems.peek().is_none() {
                continue;
            }
            writeln!(out, "{} {ending}:", pair())?;
            for (index, RuleResult { rule, message, .. }) in problems.enumerate() {
                let place =
                    rule_places.entry((std::ptr::from_ref(policy), rule)).or_insert_with(|| policy.place_of_rule(rule));
                let message = if message.is_empty() { "validation failed" } else { message.as_str() };
                writeln!(out, "{} - {} {}", index + 1, one_line(rule), one_line(message))?;
                writeln!(out, "    {}", one_line(&format!("at {}, by the rule at {place}", judged.resource.place())))?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

fn print_table(matches: &ArgMatches, findings: &[Finding<'_>], out: &mut dyn Write) -> Result<()> {
    let row = |(index, finding): (usize, &Finding<'_>)| {
        let (policy, outcome) = (finding.response.policy, finding.outcome.as_str());
        let rule = if policy.classic().is_some() { finding.result.rule.as_str() } else { "" };
        let outcome = outcome[..1].to_uppercase() + &outcome[1..];
        [&(index + 1).to_string(), &*policy.key(), rule, &finding.judged.label(), &outcome, "", &finding.result.message]
            .map(String::from)
    };
    let rows: Vec<_> = findings.iter().enumerate().map(row).collect();
    Ok(table::print(out, table::headings(is_on(matches, "detailed-results")), &rows, !is_on(matches, "remove-color"))?)
}
