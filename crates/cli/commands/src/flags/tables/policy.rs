//! Kyverno's flags, under its own names.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("enablePolicyException=false", policy.enables_exceptions = boolean,
        "Honour PolicyExceptions, in the namespace that --exceptionNamespace names."),
    honoured!("exceptionNamespace NAME", policy.exception_namespace = parsed,
        "Where PolicyExceptions count; * is anywhere."),
    honoured!("forceFailurePolicyIgnore=false", policy.ignores_all_errors = boolean,
        "Admit a request on which a rule fails with an error, whatever the policy says."),
    honoured!("protectManagedResources=false", policy.protects_managed_resources = boolean,
        "Let only the policy engine change what it has generated."),
    honoured!("generateValidatingAdmissionPolicy=true", policy.generates_validating_policies = boolean,
        "Make a ValidatingAdmissionPolicy of each policy that asks for one."),
    honoured!("generateMutatingAdmissionPolicy=false", policy.generates_mutating_policies = boolean,
        "Make a MutatingAdmissionPolicy of each policy that asks for one."),
    honoured!("genWorkers COUNT=64", policy.workers = parsed,
        "How many UpdateRequests are worked on at once."),
    honoured!("policyReports=true", policy.keeps_reports = boolean, "Keep PolicyReports."),
    honoured!("openreportsEnabled=false", policy.uses_open_reports = boolean,
        "Serve openreports.io, and keep the reports there."),
    honoured!("admissionReports=true", policy.reports_admission = boolean, "Report the results of admission."),
    honoured!("enableReporting TYPES=validate,mutate,mutateExisting,imageVerify,generate", policy.reported_work = list,
        "The types of rule whose results are reported."),
    honoured!("allowedResults RESULTS=pass,fail,error,warn,skip", policy.reported_results = results,
        "The results that are reported."),
    honoured!("validatingAdmissionPolicyReports=true", policy.reports_validating_policies = boolean,
        "Scan with the ValidatingAdmissionPolicies labelled reports.kyverno.io/enabled."),
    honoured!("mutatingAdmissionPolicyReports=false", policy.reports_mutating_policies = boolean,
        "Scan with the MutatingAdmissionPolicies labelled reports.kyverno.io/enabled."),
    honoured!("backgroundScan=true", policy.scans = boolean, "Scan stored objects with the policies."),
    honoured!("backgroundScanInterval DURATION=1h", policy.scan_interval = interval,
        "How often everything is scanned, and rules for existing objects run again."),
    honoured!("skipResourceFilters=true", policy.scan_skips_filters = boolean,
        "Also scan what the ConfigMap's resourceFilters leave out."),
    honoured!("omitEvents REASONS=PolicyApplied,PolicySkipped", policy.omitted_events = list,
        "The reasons for which no event is sent."),
    honoured!("maxQueuedEvents COUNT=1000", policy.max_queued_events = parsed, "Events beyond these are dropped."),
    honoured!("eventsRateLimitQPS COUNT=1000", policy.events_per_second = parsed, "Events written per second."),
    honoured!("maxAPICallResponseLength BYTES=10000000", policy.max_response_bytes = parsed,
        "The longest answer that a policy may get from another server; 0 is no limit."),
    honoured!("apiCallTimeout DURATION=10s", policy.call_timeout = duration,
        "How long a policy waits for another server; 0 is as long as its request may take."),
    honoured!("maxGlobalContextEntries COUNT=0", policy.max_global_entries = parsed,
        "How many GlobalContextEntries are loaded; 0 is no limit."),
    honoured!("allowHTTPInNamespacedPolicies=false", policy.allows_namespaced_http = boolean,
        "Let namespaced policies call other servers."),
    honoured!("httpBlocklist RULES=127.0.0.0/8,0.0.0.0/8,169.254.0.0/16,100.100.100.200,::/127,fe80::/10,fd00:ec2::254",
        policy.http_blocklist = list,
        "Addresses, ranges, host names and starts of URLs that policies may not call."),
    honoured!("httpAllowlist RULES", policy.http_allowlist = list, "If given, all that policies may call."),
    honoured!("allowInsecureRegistry=false", policy.images.allows_insecure = boolean,
        "Read registries over plain HTTP if they do not speak TLS."),
    honoured!("imagePullSecrets NAMES", policy.images.pull_secrets = list,
        "Secrets with logins for registries, as NAMESPACE/NAME or by their name in the namespace kyverno."),
    honoured!("registryCredentialHelpers NAMES", policy.images.providers = list,
        "Where else logins come from: default (Docker's config.json), amazon, azure, google or github."),
    honoured!("sigstoreTrustedRoot FILE", policy.images.trust_root = trust_root,
        "A trusted_root.json in place of the built-in one of Sigstore's public service."),
    honoured!("enableTuf=false", policy.images.uses_tuf = boolean,
        "Get the trusted root from a TUF repository. Each of the next three flags implies it."),
    honoured!("tufMirror URL", policy.images.tuf.mirror = parsed, "That repository, if it is not Sigstore's."),
    honoured!("tufRoot FILE", policy.images.tuf.root_path = parsed, "The file or URL with its root.json."),
    honoured!("tufRootRaw BASE64", policy.images.tuf.root_data = parsed, "Its root.json itself."),
    honoured!("enableCosignLogging=false", policy.images.logs_requests = boolean, 
        "Log each request to a registry, and why an image is not verified."),
    honoured!("imageVerifyCacheEnabled=true", policy.caches_images = boolean, "Remember which images were verified."),
    honoured!("imageVerifyCacheMaxSize COUNT=1000", policy.images.cache_entries = parsed, "How many are remembered."),
    honoured!("imageVerifyCacheTTLDuration DURATION=60m", policy.images.cache_time = duration, "For how long."),
    without_effect("reports are kept in memory, and none waits in a queue", &["maxBackgroundReports COUNT"]),
    without_effect("events are written in even batches", &["eventsRateLimitBurst COUNT"]),
    without_effect("each object has a timer of its own", &["ttlReconciliationInterval DURATION"]),
    without_effect("context entries are always loaded on first use, from the store itself", &[
        "enableDeferredLoading=true", "enableConfigMapCaching=true",
    ]),
    without_effect("policies run inside the server, with no webhook", &[
        "excludeBootstrapResources=false", "disableCertManagerController=false",
    ]),
];

fn results(text: &str) -> Result<Vec<String>, String> {
    let is_known = |name: &String| ["pass", "fail", "error", "warn", "skip"].contains(&name.as_str());
    Some(list(text)?)
        .filter(|names| names.iter().all(is_known))
        .ok_or_else(|| "use pass, fail, error, warn or skip".into())
}

fn trust_root(path: &str) -> Result<Option<wherry_images::TrustRoot>, String> {
    wherry_images::TrustRoot::parse(&std::fs::read(path).map_err(|cause| cause.to_string())?).map(Some)
}

fn interval(text: &str) -> Result<std::time::Duration, String> {
    Some(duration(text)?).filter(|it| it.as_secs() > 0).ok_or_else(|| "it must be at least 1s".into())
}
