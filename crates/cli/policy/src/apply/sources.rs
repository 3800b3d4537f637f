//! Where the policies and the resources come from: files, repositories, or a cluster.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgMatches;
use wherry_manifests::{Document, parse, read_objects};
use wherry_object::Value;
use wherry_remote::Remote;
use wherry_survey::Survey;
use wherry_terminal::{indented, one_line};

use crate::cluster::Cluster;
use crate::{is_on, text, texts};

/// Files are taken as they are, and folders as `wherry check` takes them. Also counts what could not be read there.
pub fn read(matches: &ArgMatches, flag: &str) -> Result<(Vec<Document>, usize)> {
    let options = wherry_repository::Options {
        excluded: texts(matches, "exclude").map(String::from).collect(),
        skips_ignore_files: is_on(matches, "no-ignore"),
        allows_remote: is_on(matches, "allow-remote"),
        allows_plugins: is_on(matches, "allow-plugins"),
        ..Default::default()
    };
    let mut documents = Vec::new();
    let mut faults = 0;
    for path in texts(matches, flag).map(PathBuf::from) {
        if path.as_os_str() == "-" || !path.is_dir() {
            documents.extend(read_objects([path])?);
            continue;
        }
        let reading = wherry_repository::read(&[path], &options)?;
        for left_out in &reading.left_out {
            eprintln!("warning: left out: {}", one_line(left_out));
        }
        for fault in &reading.unreadable {
            eprintln!("error: {}", indented(&fault.to_string(), 2));
        }
        faults += reading.unreadable.len();
        for unit in reading.units {
            documents
                .extend(unit.manifests.into_iter().map(|manifest| manifest.into_document(unit.namespace.as_deref())));
        }
    }
    Ok((documents, faults))
}

/// The objects that the policies may match. What they look up goes into `cluster`.
pub fn read_cluster(matches: &ArgMatches, policies: &[Document], cluster: &mut Cluster) -> Result<Vec<Document>> {
    let policies = Vec::from_iter(policies.iter().map(|policy| policy.value.clone()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut matched, survey) = runtime.block_on(async {
        let kubeconfig = matches.get_one::<String>("kubeconfig").map(Path::new);
        let server = Remote::load(kubeconfig, matches.get_one::<String>("context").map(String::as_str)).await?;
        let mut survey = Survey::begin(server).await?;
        let matched = survey.read_matched(&policies, text(matches, "namespace")).await?;
        survey.read_resources(&["namespaces"]).await?;
        survey.read_looked_up(&policies).await?;
        survey.read_definitions(matched.iter()).await?;
        anyhow::Ok((matched, survey))
    })?;
    if let Some(unseen) = survey.unseen() {
        eprintln!("warning: left out: {}", one_line(&unseen));
    }
    let names = Vec::from_iter(texts(matches, "resource"));
    matched.retain(|it| names.is_empty() || names.contains(&it.name()));
    if is_on(matches, "cluster-wide-resources") {
        matched.retain(|it| it.namespace().is_empty());
    }
    let document = |object: &Value| parse(Path::new("the cluster"), &object.to_string());
    for definition in survey.objects.iter().filter(|it| it.kind() == "CustomResourceDefinition") {
        document(definition)?.iter().try_for_each(|it| cluster.kinds.define(it))?;
    }
    cluster.add_whole(survey.objects);
    Ok(matched.iter().map(document).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
