//! A snapshot of a server that is not wherry, made from lists of its objects.

use anyhow::{Result, anyhow};
use clap::ArgMatches;
use wherry_manifests::on_large_stack;
use wherry_remote::Remote;
use wherry_survey::Survey;
use wherry_terminal::{counted, printable};

use super::local::{Blueprint, Sources};

/// Of the groups that OpenShift serves without definitions, these are stored here too. Others hold tokens.
const OPENSHIFT_GROUPS: [&str; 6] = [
    "apps.openshift.io",
    "build.openshift.io",
    "template.openshift.io",
    "route.openshift.io",
    "image.openshift.io",
    "user.openshift.io",
];

/// The whole file.
pub async fn take(server: Remote, matches: &ArgMatches) -> Result<Vec<u8>> {
    let mut survey = Survey::begin(server).await?;
    let discovery = survey.discovery.clone();
    let is_wanted = |name: &str| {
        let is_stored_here = |group| OPENSHIFT_GROUPS.contains(&group);
        discovery.storage_version(name).is_some_and(|it| {
            is_stored_here(it.group()) || it.schema.is_some() && !it.group().ends_with("openshift.io")
        })
    };
    survey.read_all(is_wanted).await?;
    if !matches.get_flag("include-secrets") {
        let count = survey.blank_secrets();
        if count > 0 {
            eprintln!("left out: the values of {}; --include-secrets saves them", counted(count, "Secret"));
        }
    }
    // The pipeline needs a thread with a runtime of its own.
    tokio::task::block_in_place(|| on_large_stack(|| archive(&survey, matches)))
}

fn archive(survey: &Survey, matches: &ArgMatches) -> Result<Vec<u8>> {
    let blueprint = Blueprint::draw(&[], matches, Sources { survey: Some(survey), ..Sources::default() })?;
    blueprint.run(async |local| {
        for left_out in blueprint.left_out.iter().chain(&local.left_out) {
            eprintln!("left out: {}", printable(left_out));
        }
        // Loading has taken their conversion webhooks away.
        for definition in survey.objects.iter().filter(|it| it["spec"]["conversion"]["strategy"] == "Webhook") {
            local.sandbox.put(definition.clone()).await?;
        }
        let chunks = local.sandbox.registry.store.archive(None).await.map_err(|cause| anyhow!(cause))?;
        Ok(chunks.collect::<Result<Vec<_>, _>>().map_err(|cause| anyhow!(cause))?.concat())
    })
}
