//! The server's pipeline in this process, on a snapshot or on objects copied from a cluster.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use clap::ArgMatches;
use tokio::sync::Notify;
use wherry_auth::Authorizer;
use wherry_check::Sandbox;
use wherry_object::Value;
use wherry_release::Version;
use wherry_store::Store;
use wherry_survey::Survey;

use super::server_flags;
use crate::options::Options;
use crate::serve::pipeline::{Pipeline, Surroundings};
use crate::serve::reload::Reloads;
use crate::serve::{authorization, storage};

const RANGE_FLAG: &str = "service-cluster-ip-range";
/// That of the cluster which kubeadm makes.
const USUAL_RANGE: &str = "10.96.0.0/12";
const WEBHOOKS: [&str; 2] = ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"];
const EXCEPTION_FLAGS: [&str; 2] = ["--enablePolicyException", "--exceptionNamespace"];

/// What each thread starts its own pipeline from.
pub struct Blueprint {
    pub options: Box<Options>,
    pub counts_quotas: bool,
    pub knows_service_range: bool,
    /// What is known to differ from the cluster.
    pub left_out: Vec<String>,
    stored: Store,
    state: Vec<Value>,
}

/// What a blueprint is drawn from, besides flags.
#[derive(Default)]
pub struct Sources<'a> {
    pub survey: Option<&'a Survey>,
    /// More of the cluster's objects.
    pub state: Vec<Value>,
    /// Whether there are policies of Kyverno's besides the cluster's own.
    pub needs_kyverno: bool,
    pub calls_out: bool,
}

pub struct Local {
    pub sandbox: Sandbox,
    pub engine: Option<Arc<wherry_policy::Engine>>,
    /// The cluster's objects that it could not take.
    pub left_out: Vec<String>,
}

pub fn release_of(survey: &Survey) -> Version {
    Version::ALL.into_iter().find(|it| it.minor() >= survey.minor()).unwrap_or(Version::NEWEST)
}

pub fn is_openshift(survey: &Survey) -> bool {
    survey.resource("securitycontextconstraints.security.openshift.io").is_some()
}

/// The flags that make a pipeline like the cluster's.
fn flags_of(survey: &Survey, needs_kyverno: bool) -> Vec<String> {
    let has_kyverno = survey.has_kyverno() || needs_kyverno;
    let profile = if is_openshift(survey) {
        "openshift"
    } else if has_kyverno {
        "standard"
    } else {
        "bare"
    };
    let mut flags = vec![format!("--profile={profile}"), format!("--emulated-version={}", release_of(survey))];
    if let Some(own) = survey.kyverno_flags() {
        let is_about_exceptions = |flag: &&str| EXCEPTION_FLAGS.contains(&flag.split('=').next().unwrap_or_default());
        flags.push("--enablePolicyException=false".into());
        flags.extend(own.into_iter().filter(is_about_exceptions).map(String::from));
    }
    flags
}

impl Blueprint {
    /// `flag_names` are the server's flags that `matches` has.
    pub fn draw(flag_names: &[&str], matches: &ArgMatches, sources: Sources<'_>) -> Result<Blueprint> {
        let Sources { survey, state, needs_kyverno, calls_out } = sources;
        let state = Vec::from_iter(survey.iter().flat_map(|it| it.objects.iter().cloned()).chain(state));
        let counts_quotas = !state.iter().any(|it| it.kind() == "ResourceQuota" && !it["status"]["used"].is_zero());
        // None of the controllers that delete things.
        let controllers = format!(
            "--controllers=serviceaccount,clusterrole-aggregation{}",
            if counts_quotas { ",resourcequota" } else { "" }
        );
        let usual =
            ["--in-memory", "--allow-privileged=true", "--enablePolicyException=true", "--exceptionNamespace=*"];
        let mut flags = Vec::from_iter(usual.map(String::from).into_iter().chain([controllers]));
        flags.extend(survey.iter().flat_map(|survey| flags_of(survey, needs_kyverno)));
        let range = state.iter().find(|it| it.kind() == "ServiceCIDR" && it.name() == "kubernetes");
        let range = range.map(|it| Vec::from_iter(it["spec"]["cidrs"].items().iter().map(Value::text)).join(","));
        let is_range_given = flag_names.contains(&RANGE_FLAG) && matches.contains_id(RANGE_FLAG);
        if !is_range_given {
            flags.push(format!("--{RANGE_FLAG}={}", range.as_deref().unwrap_or(USUAL_RANGE)));
        }

        let mut options = server_flags::options(flag_names, matches, &flags)?;
        options.policy.keeps_reports = false;
        options.policy.is_offline = !calls_out;
        if !calls_out {
            options.admission.enable.retain(|name| !WEBHOOKS.contains(&name.as_str()));
            options.admission.disable.extend(WEBHOOKS.map(String::from));
        }
        let encryption = storage::read_encryption(&options.storage)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (stored, warnings) =
            runtime.block_on(storage::open_in_release(&mut options, encryption, &mut Reloads::default()))?;
        for warning in warnings {
            eprintln!("warning: {warning}");
        }

        let mut left_out = Vec::from_iter(survey.and_then(Survey::unseen));
        let release = options.release.version();
        if let Some(minor) = survey.map(Survey::minor).filter(|minor| *minor != release.minor()) {
            left_out.push(format!("where Kubernetes 1.{minor}, which the cluster has, differs from {release}"));
        }
        let knows_service_range = is_range_given || range.is_some() || options.storage.snapshot.is_some();
        Ok(Blueprint { options, counts_quotas, knows_service_range, left_out, stored, state })
    }

    /// Starts a pipeline on this thread.
    pub fn run<R>(&self, work: impl AsyncFnOnce(Local) -> Result<R>) -> Result<R> {
        // On one thread, every controller has done its work by the time that the runtime would sleep.
        let idle = Arc::new(Notify::new());
        let parking = Arc::clone(&idle);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .on_thread_park(move || parking.notify_waiters())
            .build()?;
        let outcome = runtime.block_on(async { work(self.start(idle).await?).await });
        // Freeing every object one by one would only delay the exit.
        std::mem::forget(runtime);
        outcome
    }

    async fn start(&self, idle: Arc<Notify>) -> Result<Local> {
        let options = &*self.options;
        let store = wherry_check::copy_of(&self.stored).await?;
        let links = authorization::links(options, &mut Reloads::default())?;
        let authorizer = Authorizer::chain(&store, options.release, links);
        let surroundings = Surroundings {
            address: (Ipv4Addr::LOCALHOST, 6443).into(),
            seeds: &|_| Vec::new(),
            root_ca: |_| Ok(String::new()),
        };
        let Pipeline { registry, settings, extensions, policy, .. } =
            Pipeline::start(options, store, &Arc::default(), authorizer, surroundings).await?;
        extensions.follow_store(&registry);
        let sandbox =
            Sandbox { registry, idle, offline_error: options.policy.is_offline.then_some(wherry_policy::OFFLINE) };
        let left_out = sandbox.load(&self.state).await?;
        if !self.state.is_empty() {
            wherry_kinds::repair_allocations(&sandbox.registry, &settings).await?;
        }
        Ok(Local { sandbox, engine: policy, left_out })
    }
}
