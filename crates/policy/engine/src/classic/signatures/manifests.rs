//! `validate.manifests`: the object must equal the signed copy in its annotations, but for what a server adds.

use wherry_object::{Map, Str, Value, format_str, value};

use super::{Unverified, ask, satisfy};
use crate::classic::variables::Scope;
use crate::classic::{Fault, RuleResponse, printed};
use crate::{Gvk, Outcome, wildcard};

/// Set by servers and tools, so never compared.
const ALWAYS_IGNORED: &str = "status metadata.namespace metadata.uid metadata.resourceVersion metadata.generation \
    metadata.creationTimestamp metadata.managedFields metadata.finalizers metadata.labels.app.kubernetes.io/instance \
    metadata.annotations.kubectl.kubernetes.io/last-applied-configuration metadata.annotations.deployment.kubernetes.io/revision \
    metadata.annotations.deprecated.daemonset.template.generation metadata.labels.kubernetes.io/metadata.name";

/// Chosen by the server for each object, so accepted where the signed copy says nothing.
const ASSIGNED: [(&str, &str); 3] = [
    (
        "Service",
        "spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.ports.*.nodePort spec.healthCheckNodePort",
    ),
    ("Pod", "spec.serviceAccount spec.priority spec.preemptionPolicy"),
    ("Namespace", "spec.finalizers"),
];

pub struct SignedManifests(Value);

impl SignedManifests {
    pub fn new(source: &Value) -> SignedManifests {
        SignedManifests(source.clone())
    }

    fn domain(&self) -> &str {
        self.0["annotationDomain"].as_str().filter(|domain| !domain.is_empty()).unwrap_or("cosign.sigstore.dev")
    }

    /// None is a pass.
    pub fn judge(&self, scope: &Scope<'_>, object: &Value) -> Result<Option<RuleResponse>, Fault> {
        if !self.0["repository"].is_zero() || self.0["attestors"].is_zero() {
            return Err(Fault::grave(
                "validate.manifests needs attestors, and cannot read signatures from a repository",
            ));
        }
        match satisfy(self.0["attestors"].items(), "", &mut |attestor| self.verify(scope, object, attestor)) {
            Ok(()) => Ok(None),
            Err(Unverified::Refused(reason)) => {
                Ok(Some((Outcome::Fail, format_str!("manifest verification failed; {reason}"))))
            }
            Err(Unverified::Unknown(fault)) => Err(fault.during("error occurred during manifest verification")),
        }
    }

    fn verify(&self, scope: &Scope<'_>, object: &Value, attestor: &Value) -> Result<(), Unverified> {
        let note = |name: &str| object.annotations().get(&format!("{}/{name}", self.domain()));
        let refused = |reason: &str| Unverified::Refused(reason.into());
        if attestor["annotations"].entries().iter().any(|(key, wanted)| object.annotations().get(key) != Some(wanted)) {
            return Err(refused("annotations mismatch"));
        }
        let signatures = (0..).map(|index| if index == 0 { String::new() } else { format!("_{index}") }).map_while(|suffix| {
            let part = |name: &str| note(&format!("{name}{suffix}"));
            Some(value!({"signature": part("signature")?, "certificate": part("certificate"), "bundle": part("bundle")}))
        });
        let mut attestor = attestor.clone();
        // Manifests that are signed with a key are seldom logged, so a log is asked for only if the policy names one.
        for sort in ["keys", "certificates"] {
            if let Some(terms) = attestor.get_mut(sort)
                && terms["rekor"].is_null()
            {
                terms.set("rekor", value!({"ignoreTlog": true}));
            }
        }
        let message = note("message").ok_or_else(|| refused("YAML manifest not found for this resource"))?;
        let check = value!({"format": "Manifest", "attestor": attestor, "message": message, "signatures": signatures.take(32).collect::<Value>()});
        let documents = &ask(scope, Str::default(), Value::null(), check)?["documents"];
        let signed = documents.items().iter().find(|it| it.kind() == object.kind() && it.name() == object.name());
        let signed = signed.filter(|it| it.namespace().is_empty() || it.namespace() == object.namespace());
        let signed = signed.ok_or_else(|| refused("the signed manifest is for another resource"))?;
        let defaulted = scope.ask(crate::Query::Defaulted(signed.clone()));
        let found = [defaulted.as_ref().unwrap_or(signed), signed].map(|signed| self.difference(signed, object));
        match found {
            [Some(field), Some(_)] => Err(refused(&format!("failed to verify signature. diff found at {field}"))),
            _ => Ok(()),
        }
    }

    /// The first field that differs and may not.
    fn difference(&self, signed: &Value, object: &Value) -> Option<Str> {
        let kind = Gvk::of(object);
        let is_for_object = |selector: &Value| {
            let own = [
                ("group", &*kind.group),
                ("version", &kind.version),
                ("kind", &kind.kind),
                ("namespace", object.namespace()),
                ("name", object.name()),
            ];
            own.iter()
                .all(|(field, text)| selector[*field].is_zero() || wildcard::matches(selector[*field].text(), text))
        };
        let bindings = self.0["ignoreFields"]
            .items()
            .iter()
            .filter(|it| it["objects"].is_zero() || it["objects"].items().iter().any(is_for_object));
        let own_notes = format!("metadata.annotations.{}/*", self.domain());
        let ignored: Vec<&str> = bindings
            .flat_map(|it| it["fields"].items())
            .map(Value::text)
            .chain(ALWAYS_IGNORED.split(' '))
            .chain([&*own_notes])
            .collect();
        let assigned: Vec<&str> =
            ASSIGNED.iter().filter(|(name, _)| *name == kind.kind).flat_map(|(_, fields)| fields.split(' ')).collect();
        let is_under = |patterns: &[&str], field: &str| {
            patterns
                .iter()
                .any(|pattern| wildcard::matches(pattern, field) || wildcard::matches(&format!("{pattern}.*"), field))
        };
        let wanted = leaves(signed);
        let found = leaves(object);
        let differs = |field: &&Str| {
            wanted.get(field) != found.get(field)
                && !is_under(&ignored, field)
                && (wanted.contains_key(field) || !is_under(&assigned, field))
        };
        wanted.keys().chain(found.keys()).find(differs).cloned()
    }
}

/// Each scalar by its dotted path, with the steps to it so that a key with a dot cannot pose as two.
fn leaves(object: &Value) -> Map {
    fn collect(value: &Value, path: &str, depth: usize, leaves: &mut Vec<(Str, Value)>) {
        let below =
            |step: &dyn std::fmt::Display| if path.is_empty() { step.to_string() } else { format!("{path}.{step}") };
        match value {
            Value::Null => {}
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    collect(item, &below(&index), depth + 1, leaves);
                }
            }
            Value::Map(map) => {
                for (key, item) in map.iter() {
                    collect(item, &below(key), depth + 1, leaves);
                }
            }
            scalar => leaves.push((path.into(), value!([printed(scalar), depth]))),
        }
    }
    let mut leaves = Vec::new();
    collect(object, "", 0, &mut leaves);
    let mut ambiguous = Vec::new();
    let mut map = Map::from_entries(leaves, |path| ambiguous.push(path.clone()));
    for path in ambiguous {
        drop(map.insert(path, "written twice"));
    }
    map
}
