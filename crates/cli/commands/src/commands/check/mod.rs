//! `wherry check`.

mod arguments;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
pub use arguments::command;
use clap::ArgMatches;
use wherry_check::{Baseline, Format, Knowledge, Plan, Report, Settings, is_kyvernos};
use wherry_manifests::{CORES, on_threads};
use wherry_object::Value;
use wherry_release::Version;
use wherry_repository::{Deployer, Reading, Unit};
use wherry_survey::Survey;

use super::local::{self, Blueprint, Sources};
use super::{inputs, remote};
use crate::options::Profile;
use crate::process::{self, print};

/// Returns the exit code. `arguments` are the program's.
pub fn run(matches: &ArgMatches, arguments: &[OsString]) -> Result<u8> {
    let matches = &arguments::with_settings(matches, arguments)?;
    let baseline_path = matches.get_one::<PathBuf>("baseline");
    let is_updating = matches.get_flag("update-baseline");
    let mut baseline = baseline_path.filter(|_| !is_updating).map(|path| Baseline::read(path)).transpose()?;
    let mut report = check(matches)?;
    if let Some(path) = baseline_path.filter(|_| is_updating) {
        baseline.insert(Baseline::of(&report)).write(path)?;
    }
    if let Some(baseline) = baseline {
        baseline.accept(&mut report);
    }
    let format = Format::ALL.into_iter().find(|format| Some(format.name()) == inputs::text(matches, "output"));
    print(format.context("no such format")?.render(&report));
    let code = if report.unreadable.is_empty() { u8::from(report.refused() > 0) } else { 2 };
    // Freeing every object one by one would only delay the exit.
    std::mem::forget(report);
    Ok(code)
}

fn paths(matches: &ArgMatches, names: &[&str]) -> Vec<PathBuf> {
    names.iter().flat_map(|name| matches.get_many::<PathBuf>(name).into_iter().flatten().cloned()).collect()
}

/// Before the flags are settled, which needs the input.
fn is_openshift(matches: &ArgMatches, survey: Option<&Survey>) -> bool {
    match (inputs::texts(matches, "profile").last(), survey) {
        (Some(profile), _) => *profile == "openshift",
        (None, Some(survey)) => local::is_openshift(survey),
        (None, None) => {
            matches.contains_id("openshift-config")
                || std::env::var_os("WHERRY_PROFILE").is_some_and(|it| it == "openshift")
        }
    }
}

fn objects_of(unit: &Unit) -> impl Iterator<Item = &Value> {
    unit.manifests.iter().map(|manifest| &manifest.document.value)
}

fn check(matches: &ArgMatches) -> Result<Report> {
    let inputs = paths(matches, &["paths", "filename"]);
    ensure!(!inputs.is_empty(), "name the files or folders to check, as in: wherry check .");
    let runtime = matches.get_flag("cluster").then(process::runtime).transpose()?;
    let mut namespace = inputs::text(matches, "namespace").map(String::from);
    let mut survey = None;
    if let Some(runtime) = &runtime {
        let server = runtime.block_on(remote::load(matches))?;
        namespace.get_or_insert_with(|| server.namespace().into());
        survey = Some(runtime.block_on(Survey::begin(server))?);
    }

    let options = reading_options(matches, namespace.clone(), survey.as_ref())?;
    let mut reading = wherry_repository::read(&inputs, &options)?;
    if is_openshift(matches, survey.as_ref()) {
        wherry_check::expand_templates(&mut reading, &options.variables);
    }
    let Reading { units, unreadable, mut left_out } = reading;
    for fault in &unreadable {
        eprintln!("error: {}", wherry_terminal::indented(&fault.to_string(), 2));
    }
    // What a failed `helm template` leaves in a pipe must not pass.
    let reasons = String::from_iter(left_out.iter().map(|it| format!("\nleft out: {it}")));
    ensure!(!units.is_empty() || !unreadable.is_empty(), "the input leads to no object{reasons}");
    let (given, state) = read_given(matches, &options, &mut left_out)?;
    let has_gaps = !left_out.is_empty() || !unreadable.is_empty();

    if let Some((runtime, survey)) = runtime.as_ref().zip(survey.as_mut()) {
        let mut placed = Vec::new();
        for unit in units.iter().chain([&given]) {
            let usual = unit.namespace.as_deref().or(namespace.as_deref()).unwrap_or_default();
            placed.extend(
                objects_of(unit).map(|it| (it, if it.namespace().is_empty() { usual } else { it.namespace() })),
            );
        }
        runtime.block_on(survey.read_surroundings(&placed))?;
    }
    let needs_kyverno = units.iter().chain([&given]).flat_map(objects_of).chain(&state).any(is_kyvernos);
    let sources = Sources { survey: survey.as_ref(), state, needs_kyverno, calls_out: matches.get_flag("call-out") };
    let blueprint = Blueprint::draw(&arguments::SERVER_FLAGS, matches, sources)?;
    left_out.extend_from_slice(&blueprint.left_out);

    let server = &blueprint.options;
    let shown = inputs::texts(matches, "show");
    let served =
        |survey: &Survey| survey.discovery.iter().map(|it| (it.api_version.to_string(), it.kind.to_string())).collect();
    let settings = Settings {
        user: inputs::user(matches),
        namespace,
        applier: inputs::applier(matches),
        knowledge: match &survey {
            Some(survey) => Knowledge::Survey(served(survey)),
            None if server.storage.snapshot.is_some() => Knowledge::Snapshot,
            None => Knowledge::Little,
        },
        has_gaps,
        is_strict: matches.get_flag("strict"),
        is_openshift: server.profile == Profile::OpenShift,
        knows_service_range: blueprint.knows_service_range,
        counts_quotas: blueprint.counts_quotas,
        lists_mutations: shown.contains(&"mutations"),
        lists_generated: shown.contains(&"generated"),
    };
    let mut report = Report {
        left_out,
        unreadable,
        inputs: inputs.iter().map(|path| path.display().to_string()).collect(),
        profile: format!("{:?}", server.profile).to_lowercase(),
        release: server.release.version().to_string(),
        ..Report::default()
    };
    rehearse(&blueprint, Plan::new(&given, &units, settings), &mut report)?;
    std::mem::forget(units);
    Ok(report)
}

fn rehearse(blueprint: &Blueprint, plan: Plan<'_>, report: &mut Report) -> Result<()> {
    let shares = on_threads(plan.threads(*CORES), |_| {
        blueprint.run(async |local| Ok((wherry_check::rehearse(&local.sandbox, &plan).await?, local.left_out)))
    })?;
    let mut outcomes = Vec::new();
    for share in shares {
        let (own, left_out) = share?;
        outcomes.extend(own);
        report.left_out.extend(left_out);
    }
    plan.conclude(outcomes, report);
    Ok(())
}

fn reading_options(
    matches: &ArgMatches,
    namespace: Option<String>,
    survey: Option<&Survey>,
) -> Result<wherry_repository::Options> {
    let variable = |text: &str| {
        let (name, value) = text.split_once('=').with_context(|| format!("--var takes NAME=VALUE, not {text:?}"))?;
        Ok((name.into(), value.into()))
    };
    let release = matches.get_one::<Version>("kubernetes-version").copied().or(survey.map(local::release_of));
    let release = release.unwrap_or(Version::DEFAULT);
    let kinds = match survey {
        Some(survey) => survey.discovery.iter().map(|it| (it.api_version.as_str(), it.kind.as_str())).collect(),
        None => usual_kinds(release, is_openshift(matches, None)),
    };
    let api_versions = kinds.into_iter().flat_map(|(version, kind)| [version.into(), format!("{version}/{kind}")]);
    Ok(wherry_repository::Options {
        excluded: inputs::texts(matches, "exclude").into_iter().map(String::from).collect(),
        skips_ignore_files: matches.get_flag("no-ignore"),
        allows_remote: matches.get_flag("allow-remote"),
        allows_plugins: matches.get_flag("allow-plugins"),
        values_files: paths(matches, &["values"]),
        namespace,
        variables: inputs::texts(matches, "var").into_iter().map(variable).collect::<Result<_>>()?,
        kubernetes_version: Some(release.git_version().into()),
        api_versions: BTreeSet::from_iter(api_versions).into_iter().collect(),
    })
}

/// Each with its API version. Helm's own list lacks some groups, and all kinds.
fn usual_kinds(release: Version, is_openshift: bool) -> Vec<(&'static str, &'static str)> {
    const OF_OPENSHIFT: [(&str, &str); 3] = [
        ("route.openshift.io/v1", "Route"),
        ("security.openshift.io/v1", "SecurityContextConstraints"),
        ("image.openshift.io/v1", "ImageStream"),
    ];
    let all = wherry_schema::builtin::of(release).kinds.iter().map(|it| (it.api_version, it.name));
    let is_stable = |version: &str| !["alpha", "beta", "openshift"].iter().any(|it| version.contains(it));
    all.filter(|(version, _)| is_stable(version)).chain(OF_OPENSHIFT.into_iter().filter(|_| is_openshift)).collect()
}

/// What `--policy` leads to: the manifests, and the objects that a server has stored before.
fn read_given(
    matches: &ArgMatches,
    options: &wherry_repository::Options,
    left_out: &mut Vec<String>,
) -> Result<(Unit, Vec<Value>)> {
    let paths = paths(matches, &["policy"]);
    let mut manifests = Vec::new();
    if !paths.is_empty() {
        // A policy that was asked for must not go missing because its folder is excluded from the input.
        let options = wherry_repository::Options { excluded: Vec::new(), ..options.clone() };
        let reading = wherry_repository::read(&paths, &options)?;
        if let Some(fault) = reading.unreadable.into_iter().next() {
            return Err(fault.into());
        }
        ensure!(!reading.units.is_empty(), "--policy leads to no object");
        left_out.extend(reading.left_out);
        manifests.extend(reading.units.into_iter().flat_map(|unit| unit.manifests));
    }
    let is_stored = |object: &Value| !object.uid().is_empty() || !object.resource_version().is_empty();
    let state = manifests.extract_if(.., |it| is_stored(&it.document.value)).map(|it| it.document.value).collect();
    let given = Unit {
        name: "--policy".into(),
        deployer: Deployer::Kubectl,
        namespace: None,
        cluster: None,
        is_undeployed: false,
        manifests,
    };
    Ok((given, state))
}
