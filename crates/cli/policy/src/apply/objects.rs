//! Prints or saves the objects that were mutated and generated.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ArgMatches;
use wherry_object::{Value, yaml};
use wherry_policy_engine::{Outcome, RuleKind};
use wherry_terminal::one_line;

use crate::run::{Judged, Response};
use crate::{is_on, text};

pub fn emit(matches: &ArgMatches, judged: &[Judged<'_>], out: &mut dyn Write) -> Result<()> {
    match text(matches, "output") {
        "" if is_on(matches, "stdin") => {
            let objects = judged
                .iter()
                .flat_map(|it| [final_object(it)].into_iter().chain(it.responses.iter().flat_map(other_objects)));
            objects.into_iter().try_for_each(|object| writeln!(out, "{}---", yaml::to_string(object)))?;
        }
        "" if is_on(matches, "policy-report") || is_on(matches, "generate-exceptions") => {}
        "" => judged.iter().try_for_each(|judged| print(judged, out))?,
        path => save(Path::new(path), judged)?,
    }
    Ok(())
}

fn final_object<'a>(judged: &'a Judged<'_>) -> &'a Value {
    judged
        .responses
        .iter()
        .map(|response| &response.patched)
        .rfind(|it| !it.is_null())
        .unwrap_or(&judged.resource.value)
}

fn has_mutated(response: &Response<'_>) -> bool {
    response.results.iter().any(|result| result.kind == RuleKind::Mutate && result.outcome == Outcome::Pass)
}

/// What was generated, and the targets that were changed.
fn other_objects<'a>(response: &'a Response<'_>) -> impl Iterator<Item = &'a Value> {
    let passed = response.results.iter().filter(|result| result.outcome == Outcome::Pass);
    passed.flat_map(|result| {
        result.generated.iter().map(|it| &it.object).chain(result.target.iter().map(|it| &it.patched))
    })
}

/// For people. `--stdin` and `--output` give Secrets whole.
fn print(judged: &Judged<'_>, out: &mut dyn Write) -> std::io::Result<()> {
    for response in &judged.responses {
        for object in has_mutated(response).then_some(&response.patched).into_iter().chain(other_objects(response)) {
            let heading = format!("policy {} applied to {}:", response.policy.name(), judged.label());
            writeln!(out, "\n{}\n{}\n---", one_line(&heading), yaml::to_string(&judged.secrets.mask(object)))?;
        }
    }
    Ok(())
}

/// Each resource is saved once, as the last policy left it.
fn save(path: &Path, judged: &[Judged<'_>]) -> Result<()> {
    let is_file = path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    let mut contents: BTreeMap<PathBuf, String> = is_file.then(|| (path.into(), String::new())).into_iter().collect();
    let mut add = |name: &str, ending: &str, object: &Value| {
        // A name from a file must not lead out of the folder.
        let file =
            if is_file { path.into() } else { path.join(format!("{}-{ending}.yaml", name.replace(['/', '\\'], "_"))) };
        contents.entry(file).or_default().extend([&yaml::to_string(object), "---\n"]);
    };
    for judged in judged {
        if judged.responses.iter().flat_map(|it| &it.results).any(|result| result.kind == RuleKind::Mutate) {
            add(judged.resource.value.name(), "mutated", final_object(judged));
        }
        for response in &judged.responses {
            other_objects(response).for_each(|object| add(response.policy.name(), "generated", object));
        }
    }
    for (file, text) in contents {
        let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder
            .and_then(|()| std::fs::write(&file, text))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}
