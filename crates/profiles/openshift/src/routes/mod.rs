//! Routes: their defaults, their generated hosts, and who may choose a host or a certificate.

mod ingress;
mod validation;

use async_trait::async_trait;
pub(crate) use ingress::IngressAdmission;
use wherry_auth::{Attributes, User};
use wherry_object::{FieldErrors, Status, Value, gofmt};
use wherry_registry::table::{Column, Row};
use wherry_registry::{Call, Claim, Hooks, NameRule, row};

use crate::find;
use crate::kinds::{Native, column};
use crate::plugins::{may, refuse_any};

const CERTIFICATES: [&str; 5] =
    ["caCertificate", "certificate", "destinationCACertificate", "key", "externalCertificate"];

pub(crate) static NATIVE: Native = Native {
    traits: Native::traits(NameRule::Subdomain),
    columns: &[
        Column::NAME,
        column("Host/Port", "The host that the route answers to"),
        column("Path", "The path that it is limited to"),
        column("Services", "Where its traffic goes"),
        column("Port", "The services' port"),
        column("Termination", "Where TLS ends, and what becomes of plain requests"),
        column("Wildcard", "Whether it also answers to its host's neighbours"),
    ],
    row: |route, _| row(route),
    validate: validation::validate,
};

fn row(route: &Value) -> Row {
    let (spec, tls) = (&route["spec"], &route["spec"]["tls"]);
    let backends = Vec::from_iter([&spec["to"]].into_iter().chain(spec["alternateBackends"].items()));
    let weight = |backend: &Value| backend["weight"].as_int().unwrap_or(0);
    let total: i64 = backends.iter().map(|backend| weight(backend)).sum();
    let services = backends.iter().map(|backend| match backends.len() == 1 && total > 0 {
        true => backend["name"].text().to_owned(),
        false => format!("{}({}%)", backend["name"].text(), weight(backend) * 100 / total.max(1)),
    });
    let port = spec["port"]
        .get("targetPort")
        .map_or("<all>".into(), |port| port.as_str().map_or(port.to_string(), String::from));
    let termination =
        gofmt::join(["termination", "insecureEdgeTerminationPolicy"].iter().filter_map(|it| tls[*it].as_str()), "/");
    row![
        route.name(),
        spec["host"].text(),
        spec["path"].text(),
        gofmt::join(services, ","),
        port,
        termination,
        spec["wildcardPolicy"].text()
    ]
}

fn apply_defaults(spec: &mut Value) {
    let fill = |holder: &mut Value, field: &'static str, default: &'static str| {
        if holder[field].is_zero() {
            holder.set(field, default);
        }
    };
    let complete = |backend: &mut Value| {
        fill(backend, "kind", "Service");
        backend.set("weight", backend["weight"].as_int().unwrap_or(100));
    };
    fill(spec, "wildcardPolicy", "None");
    complete(spec.entry("to"));
    spec.get_mut("alternateBackends").into_iter().flat_map(|list| list.make_list().make_mut()).for_each(complete);
    if let Some(tls) = spec.get_mut("tls") {
        tls.make_map().retain(|_, value| !value.is_zero());
        match tls["termination"].text() {
            "Edge" | "Passthrough" | "Reencrypt" => tls.set("termination", tls["termination"].text().to_lowercase()),
            _ if tls["destinationCACertificate"].is_null() => fill(tls, "termination", "edge"),
            _ => {}
        }
    }
}

async fn may_customize(call: &Call<'_>, verb: &str) -> bool {
    may(call, verb, "route.openshift.io", "routes/custom-host").await
}

async fn check_permissions(errs: &mut FieldErrors, call: &Call<'_>, spec: &Value, old: Option<&Value>) {
    let denial = |what: &str| format!("you do not have permission to set {what} the route");
    let before = old.map_or(Value::null(), |old| &old["spec"]);
    let has_certificates = CERTIFICATES.iter().any(|field| !spec["tls"][*field].is_zero());
    let sets_certificates =
        has_certificates && CERTIFICATES.iter().any(|field| spec["tls"][*field] != before["tls"][*field]);
    let renamed = ["host", "subdomain"].into_iter().find(|field| spec[*field].text() != before[*field].text());
    match (renamed, old) {
        (Some("host"), None) if !may_customize(call, "create").await => {
            errs.forbidden("spec.host", denial("the host field of"))
        }
        (Some(field), Some(_)) if !may_customize(call, "update").await => {
            errs.invalid(
                (format!("spec.{field}").as_str(), spec[field].text()),
                denial(&format!("the {field} field of")),
            );
        }
        _ if sets_certificates
            && !may_customize(call, "create").await
            && !(old.is_some() && may_customize(call, "update").await) =>
        {
            errs.forbidden("spec.tls", denial("certificate fields on"));
        }
        _ => {}
    }
}

/// The router must be able to read the Secret.
async fn check_external_certificate(errs: &mut FieldErrors, call: &Call<'_>, name: &str) {
    const FIELD: &str = "spec.tls.externalCertificate";
    let router = User::new("system:serviceaccount:openshift-ingress:router", [""; 0]);
    for verb in ["get", "watch", "list"] {
        let wanted =
            Attributes { namespace: call.namespace, name, ..Attributes::for_resource(&router, verb, "", "secrets") };
        if call.authorize(&wanted).await.is_err() {
            errs.forbidden(FIELD, format_args!("router serviceaccount does not have permission to {verb} this secret"));
        }
    }
    match call.registry.store.collection("secrets").get(call.namespace, name) {
        None => errs.not_found((FIELD, format!("secrets {name:?} not found"))),
        Some(secret) if secret.field("type") == Some("kubernetes.io/tls") => {}
        Some(_) => errs.invalid((FIELD, name), r#"secret of type "kubernetes.io/tls" required"#),
    }
}

fn generated_host(call: &Call<'_>, route: &Value) -> String {
    let ingress = find(&call.registry.store, "ingresses.config.openshift.io", "cluster");
    let domain =
        ["appsDomain", "domain"].into_iter().map(|field| ingress["spec"][field].text()).find(|it| !it.is_empty());
    format!(
        "{}-{}.{}",
        route.name().replace('.', "-"),
        call.namespace,
        domain.unwrap_or("router.default.svc.cluster.local")
    )
}

pub(crate) struct Hosts;

#[async_trait]
impl Hooks for Hosts {
    async fn before_write(
        &self,
        call: &Call<'_>,
        route: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        if call.subresource.is_some() {
            return Ok(None);
        }
        let (spec, mut errs) = (route.entry("spec"), FieldErrors::new());
        apply_defaults(spec);
        // A manifest without a host can be applied again.
        if let Some(old) = old.filter(|_| spec["host"].is_zero()) {
            spec.copy_from(&old["spec"], "host");
        }
        check_permissions(&mut errs, call, spec, old).await;
        if let Some(name) =
            spec["tls"]["externalCertificate"]["name"].as_str().filter(|_| spec["tls"]["certificate"].is_zero())
        {
            check_external_certificate(&mut errs, call, name).await;
        }
        if old.is_none()
            && spec["host"].is_zero()
            && spec["subdomain"].is_zero()
            && spec["wildcardPolicy"] != "Subdomain"
        {
            let host = generated_host(call, route);
            route.entry("spec").set("host", host);
            route.entry("metadata").entry("annotations").set("openshift.io/host.generated", "true");
        }
        refuse_any(call, route, &errs).map(|()| None)
    }

    fn follows_commits(&self) -> bool {
        false
    }
}
