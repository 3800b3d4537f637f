//! `wherry policy test`

mod checks;
mod compare;
mod expectation;
mod report;
mod suite;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgMatches, Command};
use report::{Report, Row};
use suite::Suite;
use wherry_manifests::{find_files, read_file};
use wherry_policy_engine::wildcard;

use crate::policies::Schemas;
use crate::registries::Registries;
use crate::{is_on, option, switch, text, texts};

pub fn command() -> Command {
    Command::new("test")
        .about("Run the kyverno-test.yaml files below some folders")
        .args_override_self(true)
        .args(Registries::args())
        .args([
            Arg::new("folders").value_name("DIR").required(true).num_args(1..),
            option("file-name", "NAME", "The name of the test files").short('f').default_value("kyverno-test.yaml"),
            option(
                "test-case-selector",
                "SELECTOR",
                "Check only these results: policy=P,rule=R,resource=N, with wildcards",
            )
            .short('t'),
            option("output-format", "FORMAT", "Print results in this form")
                .short('o')
                .value_parser(["json", "yaml", "markdown", "junit"]),
            switch("fail-only", "Print only the results that fail"),
            switch("detailed-results", "Print each rule's message"),
            switch("remove-color", "Print no colors"),
            switch("require-tests", "Fail if there is no test"),
            option("git-branch", "BRANCH", "").short('b').hide(true),
        ])
}

/// Patterns for the results to check.
pub struct Selector {
    policy: String,
    rule: String,
    resource: String,
}

impl Selector {
    fn parse(text: &str) -> Result<Selector> {
        let mut selector = Selector { policy: "*".into(), rule: "*".into(), resource: "*".into() };
        for term in text.split(',').filter(|term| !term.trim().is_empty()) {
            match term.split_once('=').map(|(key, pattern)| (key.trim(), pattern.trim().to_owned())) {
                Some(("policy", pattern)) => selector.policy = pattern,
                Some(("rule", pattern)) => selector.rule = pattern,
                Some(("resource", pattern)) => selector.resource = pattern,
                _ => bail!("--test-case-selector takes policy=, rule= and resource=, not {term:?}"),
            }
        }
        Ok(selector)
    }

    /// What an expectation leaves open is selected.
    fn selects(pattern: &str, name: &str) -> bool {
        name.is_empty() || wildcard::matches(pattern, name)
    }
}

fn find_tests(matches: &ArgMatches) -> Result<Vec<PathBuf>> {
    let is_test = |path: &Path| path.file_name().is_some_and(|name| name == text(matches, "file-name"));
    let mut tests = Vec::new();
    for given in texts(matches, "folders") {
        if given.contains("://") || matches.contains_id("git-branch") {
            bail!("git repositories and --git-branch are not supported: clone the repository and give its folder");
        }
        let path = Path::new(given);
        tests.extend(if path.is_file() { vec![path.into()] } else { find_files(path, true, &is_test)? });
    }
    Ok(tests)
}

pub fn run(matches: &ArgMatches, out: &mut dyn Write) -> Result<u8> {
    let selector = Selector::parse(text(matches, "test-case-selector"))?;
    let mut suites = Vec::new();
    for path in find_tests(matches)? {
        let documents = read_file(&path)?;
        ensure!(!documents.is_empty(), "{} is empty", path.display());
        for document in documents {
            suites.push(Suite::read(document, &selector)?);
        }
    }
    if suites.is_empty() {
        writeln!(out, "\nNo test yamls available")?;
        return if is_on(matches, "require-tests") { Err(anyhow::anyhow!("no tests found")) } else { Ok(0) };
    }
    let report = Report {
        format: text(matches, "output-format"),
        is_detailed: is_on(matches, "detailed-results"),
        allows_color: !is_on(matches, "remove-color"),
    };
    let registries = Registries::new(matches)?;
    let (mut schemas, mut total, mut failures) = (Schemas::default(), 0, Vec::<Row>::new());
    for suite in suites.iter().filter(|suite| suite.has_work()) {
        let rows = suite.run(&mut schemas, &registries, out)?;
        if !is_on(matches, "fail-only") {
            report.print(&rows, out)?;
        }
        total += rows.len();
        failures.extend(rows.into_iter().filter(|row| !row.is_met));
    }
    report.explain(&failures, out)?;
    let failed = failures.len();
    if is_on(matches, "fail-only") {
        writeln!(out, "\nTest Summary: {failed} out of {total} tests failed\n")?;
        if failed > 0 {
            report.print(&failures, out)?;
        }
    } else {
        writeln!(out, "\nTest Summary: {} tests passed and {failed} tests failed\n", total - failed)?;
    }
    Ok(u8::from(failed > 0))
}
