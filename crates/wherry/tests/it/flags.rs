use std::time::Duration;

use wherry_commands::flags::{self, Invocation, Request};
use wherry_commands::options::{Options, Profile};

fn parse_as(invocation: Invocation, line: &str, profile: Option<&str>) -> Result<(Box<Options>, Vec<String>), String> {
    let arguments: Vec<_> = line.split_whitespace().map(String::from).collect();
    match flags::parse(invocation, &arguments, &|name| profile.filter(|_| name == "WHERRY_PROFILE").map(String::from))
        .map_err(|error| error.to_string())?
    {
        Request::Serve { mut options, mut warnings } => {
            warnings.extend(options.choose_release(None).map_err(|error| error.to_string())?);
            Ok((options, warnings))
        }
        other => Err(format!("{other:?}")),
    }
}

fn parse(line: &str) -> Result<(Box<Options>, Vec<String>), String> {
    parse_as(Invocation::Serve, line, None)
}

#[test]
fn the_defaults_are_private_and_authorized() {
    let (options, warnings) = parse("").unwrap();
    assert_eq!((options.serving.ip(), options.serving.port), ([127, 0, 0, 1].into(), 6443));
    assert_eq!((options.profile, &*options.access.modes.join(",")), (Profile::Standard, "Node,RBAC"));
    assert_eq!((options.cluster.node_ports, options.cluster.allow_privileged), (30000..=32767, false));
    assert!(warnings.is_empty());
}

#[test]
fn under_its_name_the_defaults_are_kube_apiservers() {
    let (options, warnings) = parse_as(Invocation::KubeApiserver, "", None).unwrap();
    assert_eq!((options.profile, &*options.access.modes.join(",")), (Profile::Bare, "AlwaysAllow"));
    assert!(!options.access.anonymous && warnings[0].contains("--anonymous-auth"));
    let profile = |line| parse_as(Invocation::KubeApiserver, line, Some("standard")).unwrap().0.profile;
    assert_eq!([profile(""), profile("--profile=bare")], [Profile::Standard, Profile::Bare]);
}

#[test]
fn gos_forms_are_understood() {
    let (options, _) = parse(
        "--secure_port 1 --secure-port=2 --allow-privileged --anonymous-auth=F -v5 --event-ttl 1h30m \
         --authorization-mode=RBAC --authorization-mode Node,AlwaysDeny --service-node-port-range=100+5 \
         --service-account-issuer=a,b --service-account-issuer=c --service-cluster-ip-range=fd00::5/108,10.1.2.3/16",
    )
    .unwrap();
    assert_eq!(
        (options.serving.port, options.observability.verbosity, options.storage.event_ttl),
        (2, 5, Duration::from_secs(5400))
    );
    assert!(options.cluster.allow_privileged && !options.access.anonymous);
    assert_eq!(options.access.modes, ["RBAC", "Node", "AlwaysDeny"]);
    assert_eq!(options.service_accounts.issuers, ["a,b", "c"]);
    assert_eq!(options.cluster.api_service_address(), "fd00::1".parse().ok());
    assert_eq!(options.cluster.node_ports, 100..=105);
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("--secure-prot=1", "unknown flag --secure-prot; did you mean --secure-port?"),
        ("--secure-port", "--secure-port needs a value"),
        ("--secure-port=70000", r#"invalid value "70000" for --secure-port"#),
        ("--anonymous-auth false", r#"unexpected argument "false""#),
        ("--profiling=no", "must be true or false"),
        ("--event-ttl=-1s", "must not be negative"),
        ("--service-node-port-range=65535+1", "end by 65535"),
        ("--service-cluster-ip-range=10.0.0.0/8,11.0.0.0/8", "one for IPv4 and one for IPv6"),
        ("--authorization-mode=", "at least one mode"),
        ("--feature-gates=WatchLists=true", "did you mean WatchList?"),
        ("--feature-gates=CBORServingAndStorage=true", "CBORServingAndStorage=true cannot be honoured"),
        ("--emulated-version=1.33", "wherry serves Kubernetes 1.34, 1.35, 1.36 and 1.37"),
        ("--emulated-version=1.34 --feature-gates=NodeDeclaredFeatures=true", "it arrives in 1.35"),
        ("--runtime-config=boats/v1=true", "not a built-in API group"),
        ("--runtime-config=api/all=false", "does not run without v1/namespaces"),
        ("--tls-cert-file=a", "must be given together"),
        ("--insecure-port=8080", "--insecure-port cannot be honoured: plain HTTP is not supported"),
        ("--authorization-mode=Webhook", "--authorization-webhook-config-file must be given together"),
        ("--tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA", "only weak suites"),
        ("--tls-cipher-suites=TLS_FAST", r#""TLS_FAST" is unknown"#),
        ("--oidc-signing-algs=HS256", "the supported ones are RS256"),
        ("--audit-webhook-batch-max-size=0", "must be above 0"),
        ("--enable-admission-plugins=A --disable-admission-plugins=A", r#""A" is in both"#),
    ];
    for (line, expected) in cases {
        let error = parse(line).unwrap_err();
        assert!(error.contains(expected), "{line}: {error}");
    }
}

#[test]
fn a_flag_without_effect_warns_once_unless_it_asks_for_what_happens_anyway() {
    let (_, warnings) = parse("--profiling=false --audit-log-path= --vmodule=a=1 --vmodule=b=2").unwrap();
    assert!(matches!(&warnings[..], [only] if only.starts_with("--vmodule has no effect: ")), "{warnings:?}");
}

#[test]
fn a_flag_that_tunes_what_is_off_warns() {
    for (flag, switch) in [
        ("--oidc-required-claim=team=a", "--oidc-issuer-url=https://a --oidc-client-id=a"),
        ("--requestheader-allowed-names=a", "--requestheader-client-ca-file=a"),
        ("--authorization-webhook-version=v1", "--authorization-mode=Webhook --authorization-webhook-config-file=a"),
        ("--audit-log-maxage=1", "--audit-log-path=a --audit-policy-file=a"),
        ("--encryption-provider-config-automatic-reload", "--encryption-provider-config=a"),
        ("--etcd-prefix=a", "--etcd-servers=a"),
        ("--exceptionNamespace=a", "--enablePolicyException"),
        ("--genWorkers=1 --profile=bare", "--profile=standard"),
    ] {
        let (name, warnings) = (flag.split('=').next().unwrap(), parse(flag).unwrap().1);
        assert!(matches!(&warnings[..], [only] if only.starts_with(&format!("{name} has no effect"))), "{warnings:?}");
        assert_eq!(parse(&format!("{flag} {switch}")).unwrap().1, [""; 0]);
    }
    assert_eq!(parse("--oidc-username-claim=sub --profile=bare --policyReports").unwrap().1, [""; 0]);
}

#[test]
fn every_flag_of_kube_apiserver_is_known_in_its_form() {
    let help = flags::help(Invocation::KubeApiserver, None);
    for line in include_str!("../recorded/kube-apiserver-flags.txt").lines() {
        let (name, form) = line.split_once(' ').unwrap();
        let error = parse(&format!("--{name}")).err().unwrap_or_default();
        assert!(!error.contains("unknown flag"), "{error}");
        assert_eq!(error.contains("needs a value"), form == "value", "--{name}");
        assert_eq!(help.lines().filter(|line| line.split_whitespace().next() == Some(&format!("--{name}"))).count(), 1);
    }
    assert!(!help.contains("--insecure-port"), "envtest would pass it");
}

#[test]
fn gates_and_api_versions_are_switched() {
    let has_policies = |line| parse(line).unwrap().0.release.has(wherry_release::Gate::MutatingAdmissionPolicy);
    assert!(has_policies("") && !has_policies("--emulated-version=kube=1.35"));
    assert!(has_policies("--emulated-version=1.34 --feature-gates=kube:MutatingAdmissionPolicy=true"));

    let (options, warnings) = parse(
        "--runtime-config=batch/v1=false,batch/v1/jobs=true,storage.k8s.io/v1beta1=true \
         --feature-gates=WatchList=true,SELinuxMount=true,CPUManagerPolicyAlphaOptions=true,SCTPSupport=true",
    )
    .unwrap();
    assert_eq!(["jobs", "cronjobs"].map(|resource| options.apis.is_enabled("batch", "v1", resource)), [true, false]);
    let is_named = |name| warnings.iter().any(|warning| warning.contains(name));
    assert!(warnings.len() == 2 && is_named("CPUManagerPolicyAlphaOptions") && is_named("SCTPSupport"), "{warnings:?}");
}

#[test]
fn the_manual_has_the_tables() {
    let path = crate::api::workspace().join("docs/flags.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let wanted = format!("{} -->\n{}", page.split(" -->").next().unwrap(), flags::markdown());
    if std::env::var_os("WHERRY_UPDATE").is_some() {
        return std::fs::write(path, wanted).unwrap();
    }
    assert!(page == wanted, "docs/flags.md is out of date: run `WHERRY_UPDATE=1 cargo test -p wherry flags`");
}

#[test]
fn help_can_be_had_on_one_topic() {
    let help = flags::help(Invocation::Serve, Some("storage"));
    assert!(help.contains("--data-dir") && !help.contains("--audit-log-path"), "{help}");
    assert!(parse("--help=storge").unwrap_err().contains("the topics are cluster, storage, "));
}
