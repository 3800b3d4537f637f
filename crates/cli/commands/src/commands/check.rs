//! `wherry check`.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use clap::{Arg, ArgAction, ArgMatches, Command};
use tokio::sync::Notify;
use wherry_auth::{Authorizer, User};
use wherry_check::{Format, Rehearsal, Settings};

use super::{inputs, server_flags};
use crate::options::{Options, Profile};
use crate::process::print;
use crate::serve::pipeline::{Pipeline, Surroundings};
use crate::serve::reload::Reloads;
use crate::serve::{authorization, storage};

const SERVER_FLAGS: [&str; 12] = [
    "profile",
    "from-snapshot",
    "encryption-provider-config",
    "admission-control-config-file",
    "enable-admission-plugins",
    "disable-admission-plugins",
    "openshift-config",
    "feature-gates",
    "runtime-config",
    "service-cluster-ip-range",
    "enablePolicyException",
    "exceptionNamespace",
];
/// The cluster that kubeadm makes, without the controllers that delete things.
const USUAL: [&str; 3] =
    ["--in-memory", "--allow-privileged=true", "--controllers=serviceaccount,resourcequota,clusterrole-aggregation"];
const USUAL_RANGE: &str = "--service-cluster-ip-range=10.96.0.0/12";
const WEBHOOKS: [&str; 2] = ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"];

pub fn command() -> Command {
    let show =
        Arg::new("show").long("show").value_name("WHAT").value_parser(["mutations", "generated"]).value_delimiter(',');
    let call_out = Arg::new("call-out").long("call-out").action(ArgAction::SetTrue);
    Command::new("check")
        .about("Tell whether manifests, and the pods of their workloads, would be admitted")
        .after_help("Exits with 0 if all is admitted, 1 if something is refused, and 2 if the input cannot be read.")
        .args(inputs::files())
        .arg(inputs::paths("policy", "What the cluster has already: policies, CRDs, namespaces, quotas, roles"))
        .args(inputs::identity())
        .arg(inputs::output(&Format::ALL.map(Format::name)))
        .arg(show.action(ArgAction::Append).help("Also list these"))
        .arg(call_out.help("Let webhooks and policies call other servers"))
        .arg(server_flags::version("The release to check against: 1.34 to 1.37 [default: the snapshot's, or 1.36]"))
        .args(server_flags::arguments(&SERVER_FLAGS))
}

/// Whether all is admitted.
pub fn run(matches: &ArgMatches) -> Result<bool> {
    let manifests = inputs::read(matches, "filename")?;
    let policies = inputs::read(matches, "policy")?;
    let mut options = options(matches)?;
    let shown = inputs::texts(matches, "show");
    let settings = Settings {
        user: inputs::text(matches, "as")
            .map(|name| User::new(name, inputs::texts(matches, "as-group")).impersonated()),
        namespace: inputs::text(matches, "namespace").map(String::from),
        is_openshift: options.profile == Profile::OpenShift,
        offline_error: options.policy.is_offline.then_some(wherry_policy::OFFLINE),
        lists_mutations: shown.contains(&"mutations"),
        lists_generated: shown.contains(&"generated"),
    };
    // On one thread, every controller has done its work by the time that the runtime would sleep.
    let idle = Arc::new(Notify::new());
    let parking = Arc::clone(&idle);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_park(move || parking.notify_waiters())
        .build()?;
    let report = runtime.block_on(async {
        let reloads = &mut Reloads::default();
        let encryption = storage::read_encryption(&options.storage)?;
        let (store, warnings) = storage::open_in_release(&mut options, encryption, reloads).await?;
        for warning in warnings {
            eprintln!("warning: {warning}");
        }
        let authorizer = Authorizer::chain(&store, options.release, authorization::links(&options, reloads)?);
        let surroundings = Surroundings {
            address: (Ipv4Addr::LOCALHOST, 6443).into(),
            seeds: &|_| Vec::new(),
            root_ca: |_| Ok(String::new()),
        };
        let Pipeline { registry, .. } =
            Pipeline::start(&options, store, &Arc::default(), authorizer, surroundings).await?;
        anyhow::Ok(Rehearsal { registry: &registry, settings, idle }.run(&policies, &manifests).await?)
    })?;
    // Freeing every object one by one would only delay the exit.
    std::mem::forget(runtime);
    let format = Format::ALL.into_iter().find(|format| Some(format.name()) == inputs::text(matches, "output"));
    print(format.context("no such format")?.render(&report));
    Ok(report.refused() == 0)
}

fn options(matches: &ArgMatches) -> Result<Box<Options>> {
    let mut usual = USUAL.to_vec();
    if !matches.contains_id("service-cluster-ip-range") {
        usual.push(USUAL_RANGE);
    }
    let mut options = server_flags::options(&SERVER_FLAGS, matches, &usual)?;
    options.policy.keeps_reports = false;
    options.policy.is_offline = !matches.get_flag("call-out");
    if options.policy.is_offline {
        options.admission.enable.retain(|name| !WEBHOOKS.contains(&name.as_str()));
        options.admission.disable.extend(WEBHOOKS.map(String::from));
    }
    Ok(options)
}
