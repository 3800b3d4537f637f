//! `wherry policy serve` and `wherry policy install`.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use wherry_object::{Status, Value};
use wherry_policy_webhook::install::{self, Install, Part};
use wherry_registry::Kind;

use crate::flags::{self, Invocation, Request};
use crate::options::Options;
use crate::process::{self, print};
use crate::serve::release::builtin_resources;

const PARTS: [(&str, Part); 4] =
    [("crds", Part::Definitions), ("accounts", Part::Accounts), ("rbac", Part::Access), ("workload", Part::Workload)];
/// Kyverno's variables whose value is not a choice here.
const FIXED_VARIABLES: [&str; 2] = ["KYVERNO_NAMESPACE", "INIT_CONFIG"];

pub fn commands() -> [Command; 2] {
    let flags = Arg::new("flags").value_name("FLAG").num_args(0..).allow_hyphen_values(true);
    let option = |name: &'static str, value: &'static str| Arg::new(name).long(name).value_name(value);
    [
        Command::new("serve")
            .about("Enforce policies in any cluster, as its webhook; `wherry policy serve --help` lists the flags")
            .disable_help_flag(true)
            .arg(flags.clone().value_parser(value_parser!(OsString))),
        Command::new("install")
            .about("Print the manifests that run `wherry policy serve` in a cluster, or write them as a Helm chart")
            .arg(option("image", "IMAGE").help("An image whose entry point is wherry"))
            .arg(
                option("replicas", "COUNT")
                    .value_parser(value_parser!(u16).range(1..))
                    .default_value("2")
                    .help("How many run"),
            )
            .arg(
                Arg::new("host-network")
                    .long("host-network")
                    .action(ArgAction::SetTrue)
                    .help("For an API server that cannot reach pods"),
            )
            .arg(
                option("only", "PARTS")
                    .value_delimiter(',')
                    .value_parser(PARTS.map(|(name, _)| name))
                    .help("Print only these"),
            )
            .arg(
                option("chart", "DIR")
                    .value_parser(value_parser!(PathBuf))
                    .conflicts_with("only")
                    .help("Write a chart into this new or empty folder"),
            )
            .arg(flags.last(true).help("For `wherry policy serve`")),
    ]
}

fn apply_builtin_defaults(object: &mut Value) -> Result<(), Status> {
    static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
        builtin_resources(&Default::default(), Default::default()).iter().map(|it| it.kind.clone()).collect()
    });
    match KINDS.iter().find(|kind| kind.api_version == object.api_version() && kind.name == object.kind()) {
        Some(kind) => kind.adopt(object).map(drop).map_err(Status::bad_request),
        None => Ok(()),
    }
}

pub fn serve(mut options: Options) -> Result<()> {
    options.policy.builtin_defaults = Some(apply_builtin_defaults);
    for name in FIXED_VARIABLES {
        if std::env::var_os(name).is_some_and(|value| value != wherry_policy::NAMESPACE) {
            bail!("{name} cannot be honoured: the namespace and the ConfigMap must both be called kyverno");
        }
    }
    process::raise_open_file_limit();
    let runtime = process::runtime()?;
    let outcome = runtime.block_on(runtime.spawn(async {
        let told_to_stop = process::told_to_stop(false)?;
        Ok(wherry_policy_webhook::run(options.webhook, options.policy, told_to_stop).await?)
    }));
    runtime.shutdown_background();
    outcome?
}

/// What the flags amount to in a pod, whatever this process's environment has.
pub fn options_of(flags: &[String]) -> Result<(Box<Options>, Vec<String>)> {
    match flags::parse(Invocation::PolicyServe, flags, &|_| None)? {
        Request::Serve { options, warnings } => Ok((options, warnings)),
        Request::Help(_) | Request::Version => bail!("these flags ask for no server"),
    }
}

pub fn install(matches: &ArgMatches) -> Result<()> {
    let flags = Vec::from_iter(matches.get_many::<String>("flags").into_iter().flatten().cloned());
    let (options, warnings) = options_of(&flags)?;
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    let only = Vec::from_iter(matches.get_many::<String>("only").into_iter().flatten().map(String::as_str));
    let parts = Vec::from_iter(
        PARTS.into_iter().filter(|(name, _)| only.is_empty() || only.contains(name)).map(|(_, part)| part),
    );
    let image = matches.get_one::<String>("image").cloned().unwrap_or_default();
    ensure!(!image.is_empty() || !parts.contains(&Part::Workload), "give --image; examples/Dockerfile builds one");
    let install = Install {
        image,
        replicas: *matches.get_one("replicas").context("give --replicas")?,
        uses_host_network: matches.get_flag("host-network"),
        flags,
        options: options.webhook,
        settings: options.policy,
    };
    let Some(folder) = matches.get_one::<PathBuf>("chart") else {
        print(install.manifests(&parts).map_err(|cause| anyhow!(cause))?.trim_end());
        return Ok(());
    };
    ensure!(
        !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()),
        "{} is not empty",
        folder.display()
    );
    for (name, text) in install::chart(&install).map_err(|cause| anyhow!(cause))? {
        let path = folder.join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
