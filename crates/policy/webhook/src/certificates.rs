//! The serving certificate and its authority, in two Secrets that all replicas share.
//!
//! Any replica makes or renews them, and one that loses the race takes the winner's. A new authority is registered
//! beside the old one long before it signs, so a renewal opens no gap.

use std::sync::Arc;
use std::time::Duration;

use data_encoding::BASE64;
use tokio::sync::watch;
use wherry_cluster::resources::SECRETS;
use wherry_cluster::{CacheScope, Client, Cluster};
use wherry_object::time::Timestamp;
use wherry_object::{Reason, Status, Value, value};
use wherry_policy::{NAMESPACE, digest};
use wherry_transport::{Authority, Identity, KeyPairPem, ServerTls, TlsOptions, pem};

use crate::health::{Health, Problem, Topic};
use crate::{NAME, Options, changed, own_client};

/// Kyverno's own label. A Secret without it is the user's, and is only read.
const MANAGED_BY: &str = "cert.kyverno.io/managed-by";
/// On the certificate's Secret: its hosts, and a digest of its authority's certificate.
const HOSTS: &str = "wherry.io/hosts";
const ISSUER: &str = "wherry.io/issuer";
const CHECK_INTERVAL: Duration = Duration::from_secs(3600);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// The authorities that the API server is to trust, in PEM. Empty until the certificate is served.
pub(crate) type Bundle = watch::Receiver<String>;

/// For the probes that come before the real one can be read. Nobody trusts it.
pub(crate) fn provisional() -> Result<ServerTls, wherry_transport::Error> {
    let pair = Authority::generate(NAME)?.issue_server(NAME, vec![NAME.into()])?;
    ServerTls::new(Identity::from_pem(pair.certificate.as_bytes(), pair.key.as_bytes())?, TlsOptions::default())
}

pub(crate) fn keep(cluster: Arc<dyn Cluster>, options: Arc<Options>, tls: ServerTls, health: Arc<Health>) -> Bundle {
    let (bundle, receiver) = watch::channel(String::new());
    tokio::spawn(async move {
        let scope = |name| CacheScope { is_metadata_only: true, ..CacheScope::object(NAMESPACE, name) };
        let [one, other] = [&options.authority_secret, &options.certificate_secret]
            .map(|it| cluster.scoped_cache(&SECRETS, &scope(it)));
        loop {
            let revisions = [one.last_change(), other.last_change()];
            let outcome = install(&own_client(&*cluster), &options, &tls).await;
            let pause = if outcome.is_ok() { CHECK_INTERVAL } else { RETRY_PAUSE };
            match outcome {
                Ok((authorities, warning)) => {
                    health.report(Topic::Certificates, warning);
                    bundle.send_if_modified(|known| std::mem::replace(known, authorities.clone()) != authorities);
                }
                Err(Trouble::Race) => {}
                Err(Trouble::Problem(problem)) => health.report(Topic::Certificates, [problem]),
            }
            tokio::select! {
                () = changed(&one, revisions[0]) => {}
                () = changed(&other, revisions[1]) => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
    });
    receiver
}

enum Trouble {
    /// Another replica has written first.
    Race,
    Problem(Problem),
}

impl From<Status> for Trouble {
    fn from(failure: Status) -> Trouble {
        if failure.is(Reason::Conflict) || failure.is(Reason::AlreadyExists) {
            return Trouble::Race;
        }
        Trouble::Problem(Problem::new(format_args!("cannot keep the certificates: {failure}"), "it is tried again"))
    }
}

impl From<wherry_transport::Error> for Trouble {
    fn from(cause: wherry_transport::Error) -> Trouble {
        Status::internal(cause).into()
    }
}

fn field(secret: &Value, key: &str) -> String {
    let bytes = BASE64.decode(secret["data"][key].text().as_bytes()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn pair_in(secret: &Value) -> KeyPairPem {
    KeyPairPem { certificate: field(secret, "tls.crt"), key: field(secret, "tls.key") }
}

/// Each certificate of a bundle.
fn split(bundle: &str) -> impl Iterator<Item = &str> {
    bundle.split_inclusive("-----END CERTIFICATE-----\n")
}

/// Zero for one that has expired or cannot be read.
fn time_left(certificate: &str) -> Duration {
    let expiry = pem::expiries(certificate.as_bytes()).first().map_or(0, |(_, expiry)| *expiry);
    Duration::from_secs((expiry - Timestamp::now().as_second()).try_into().unwrap_or(0))
}

fn is_users(secret: &Value) -> bool {
    !secret.is_null() && secret.metadata()["labels"][MANAGED_BY] != "kyverno"
}

async fn read(client: &Client<'_>, name: &str) -> Result<Value, Status> {
    match client.get(&SECRETS, NAMESPACE, name).await {
        Err(absence) if absence.is(Reason::NotFound) => Ok(Value::Null),
        outcome => outcome,
    }
}

/// In place of `earlier`, which may be null.
async fn write(
    client: &Client<'_>,
    name: &str,
    earlier: &Value,
    pair: &KeyPairPem,
    annotations: Value,
) -> Result<Value, Status> {
    let [certificate, key] = [&pair.certificate, &pair.key].map(|it| BASE64.encode(it.as_bytes()));
    let mut secret = value!({
        "metadata": {"namespace": NAMESPACE, "name": name, "labels": {(MANAGED_BY): "kyverno"}, "annotations": annotations},
        "type": "kubernetes.io/tls",
        "data": {"tls.crt": certificate, "tls.key": key},
    });
    secret.entry("metadata").copy_from(earlier.metadata(), "resourceVersion");
    let written =
        if earlier.is_null() { client.create(&SECRETS, secret).await } else { client.update(&SECRETS, secret).await };
    written.inspect(|_| tracing::info!(secret = name, "wrote a new certificate"))
}

/// Serves the certificate. Gives its authorities, and a warning if it is about to expire.
async fn install(
    client: &Client<'_>,
    options: &Options,
    tls: &ServerTls,
) -> Result<(String, Option<Problem>), Trouble> {
    let name = &options.certificate_secret;
    // The certificate first, so that its authority is never older than it.
    let mut secret = read(client, name).await?;
    let mut authority = read(client, &options.authority_secret).await?;
    if !options.leaves_certificates && !is_users(&secret) {
        if !is_users(&authority) {
            authority = renew_authority(client, options, authority).await?;
        }
        secret = renew_certificate(client, options, secret, &authority).await?;
    }
    let problem = |cause: &dyn std::fmt::Display| {
        let remedy = format_args!(
            "give it a tls.crt and a tls.key for {}, or delete it to have one made",
            options.hosts().join(", ")
        );
        Problem::new(format_args!("the Secret {NAMESPACE}/{name} {cause}"), remedy)
    };
    let KeyPairPem { certificate, key } = pair_in(&secret);
    let identity = Identity::from_pem(certificate.as_bytes(), key.as_bytes());
    let identity = identity.map_err(|cause| Trouble::Problem(problem(&format_args!("cannot be used: {cause}"))))?;
    let left = time_left(&certificate);
    if left.is_zero() {
        return Err(Trouble::Problem(problem(&"has an expired certificate")));
    }
    let bundles = [field(&secret, "ca.crt"), field(&authority, "tls.crt")];
    let bundles = Vec::from_iter(bundles.into_iter().filter(|it| pem::certificates(it.as_bytes()).is_ok()));
    if bundles.is_empty() {
        let remedy =
            format_args!("put it in that Secret's ca.crt, or in tls.crt of the Secret {}", options.authority_secret);
        return Err(Trouble::Problem(Problem::new(
            format_args!("the authority of {NAMESPACE}/{name} is unknown"),
            remedy,
        )));
    }
    tls.replace(identity, TlsOptions::default())?;
    let warning = (left < options.renew_before / 2).then(|| problem(&"has a certificate that expires soon"));
    Ok((bundles.join("\n"), warning))
}

async fn renew_authority(client: &Client<'_>, options: &Options, secret: Value) -> Result<Value, Trouble> {
    let known = pair_in(&secret);
    if time_left(&known.certificate) > 2 * options.renew_before && Authority::from_pem(known.clone()).is_ok() {
        return Ok(secret);
    }
    let mut pair = Authority::generate(&format!("{NAME}-{}", Timestamp::now().as_second()))?.pem().clone();
    pair.certificate.extend(split(&known.certificate).filter(|it| !time_left(it).is_zero()));
    Ok(write(client, &options.authority_secret, &secret, &pair, Value::empty_map()).await?)
}

async fn renew_certificate(
    client: &Client<'_>,
    options: &Options,
    secret: Value,
    authority: &Value,
) -> Result<Value, Trouble> {
    let (known, authorities) = (pair_in(&secret), pair_in(authority));
    let annotations = &secret.metadata()["annotations"];
    // Replicas outside the cluster may each have an address of their own.
    let mut hosts = Vec::from_iter(annotations[HOSTS].text().split_terminator(',').map(String::from));
    let lacking = Vec::from_iter(options.hosts().into_iter().filter(|host| !hosts.contains(host)));
    let issuer = split(&authorities.certificate).find(|it| annotations[ISSUER] == digest(it).as_str());
    let newest = split(&authorities.certificate).next().unwrap_or_default();
    let is_issuer_good = issuer.is_some_and(|issuer| issuer == newest || time_left(issuer) > options.renew_before);
    let is_usable = Identity::from_pem(known.certificate.as_bytes(), known.key.as_bytes()).is_ok();
    if is_usable && is_issuer_good && lacking.is_empty() && time_left(&known.certificate) > options.renew_before {
        return Ok(secret);
    }
    hosts.extend(lacking);
    let annotations = value!({(HOSTS): hosts.join(","), (ISSUER): digest(newest)});
    let signer = Authority::from_pem(authorities).map_err(|cause| {
        let problem = format_args!("the Secret {NAMESPACE}/{} cannot sign: {cause}", options.authority_secret);
        Trouble::Problem(Problem::new(
            problem,
            format_args!("give it a key in PKCS #8, or supply {}", options.certificate_secret),
        ))
    })?;
    let pair = signer.issue_server(NAME, hosts)?;
    Ok(write(client, &options.certificate_secret, &secret, &pair, annotations).await?)
}
