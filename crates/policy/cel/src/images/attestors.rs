//! A policy's attestors, some of whose fields are computed.

use wherry_object::{FieldErrors, FieldPath, Value, value};

/// Where an `expression` may stand in for a field.
const COMPUTED: [(&[&str], &str); 6] = [
    (&["cosign", "key"], "data"),
    (&["cosign", "certificate", "cert"], "value"),
    (&["cosign", "certificate", "certChain"], "value"),
    (&["cosign", "trustedRoot"], "value"),
    (&["notary", "certs"], "value"),
    (&["notary", "tsaCerts"], "value"),
];

/// An expression in an attestor, and the field beside it that takes its result.
pub(super) struct Computed {
    attestor: usize,
    holder: &'static [&'static str],
    /// If `holder` is a list.
    item: Option<usize>,
    source_field: &'static str,
    target_field: &'static str,
    pub source: String,
}

impl Computed {
    pub fn all(spec: &Value) -> Vec<Computed> {
        let mut found = Vec::new();
        for (index, attestor) in spec["attestors"].items().iter().enumerate() {
            let at = |holder: &[&str]| holder.iter().fold(attestor, |value, key| &value[*key]);
            let mut add =
                |holder: &'static [&'static str], item: Option<usize>, source_field: &'static str, target_field| {
                    let source = item.map_or(at(holder), |item| &at(holder)[item])[source_field].text();
                    if !source.is_empty() {
                        let source = source.into();
                        found.push(Computed { attestor: index, holder, item, source_field, target_field, source });
                    }
                };
            for (holder, field) in COMPUTED {
                add(holder, None, "expression", field);
            }
            let identities = &["cosign", "keyless", "identities"];
            for item in 0..at(identities).items().len() {
                add(identities, Some(item), "subjectExpression", "subjectRegExp");
            }
        }
        found
    }

    pub fn path(&self) -> String {
        let item = self.item.map(|item| format!("[{item}]")).unwrap_or_default();
        format!("spec.attestors[{}].{}{item}.{}", self.attestor, self.holder.join("."), self.source_field)
    }

    /// An empty field would ask for less than the policy means to.
    pub fn fill(&self, attestors: &mut [Value], result: Value) -> Result<(), String> {
        if result.text().is_empty() {
            return Err(format!("{} must give a string that is not empty", self.path()));
        }
        let holder = self.holder.iter().fold(&mut attestors[self.attestor], |value, key| value.entry(key));
        let holder = match self.item {
            Some(item) => &mut holder.make_list().make_mut()[item],
            None => holder,
        };
        holder.set(self.target_field, result);
        Ok(())
    }
}

/// `problem` says what is wrong with an expression that is to give a string.
pub(crate) fn check_attestors(errs: &mut FieldErrors, spec: &Value, problem: impl Fn(&str) -> Option<String>) {
    for computed in Computed::all(spec) {
        let path = computed.path();
        errs.invalid_each((FieldPath::new(&path), computed.source.as_str()), problem(&computed.source));
        let identities = &spec["attestors"][computed.attestor]["cosign"]["keyless"]["identities"];
        if computed.item.is_some_and(|item| !identities[item]["subjectRegExp"].is_zero()) {
            errs.forbidden(FieldPath::new(&path), "subjectExpression and subjectRegExp are mutually exclusive");
        }
    }
}

/// In the words of classic policies, which is how the registry client takes it.
pub(super) fn check_for(attestor: &Value) -> Result<Value, String> {
    if let Some(notary) = attestor.get("notary") {
        let terms =
            value!({"cert": &notary["certs"]["value"], "ctlog": {"tsaCertChain": &notary["tsaCerts"]["value"]}});
        return Ok(value!({"format": "Notary", "attestor": {"certificates": terms}}));
    }
    let cosign = &attestor["cosign"];
    let log = &attestor["cosign"]["ctlog"];
    let key = &cosign["key"];
    let certificate = &cosign["certificate"];
    let (sort, mut terms) = match cosign.get("keyless") {
        _ if !key.is_zero() => (
            "keys",
            value!({"publicKeys": &key["data"], "kms": &key["kms"], "signatureAlgorithm": &key["hashAlgorithm"]}),
        ),
        _ if !certificate.is_zero() => (
            "certificates",
            value!({"cert": &certificate["cert"]["value"], "certChain": &certificate["certChain"]["value"]}),
        ),
        Some(keyless) => {
            let mut identities = keyless["identities"].items().to_vec();
            for identity in &mut identities {
                identity.copy_from(keyless, "additionalExtensions");
            }
            ("keyless", value!({"identities": identities, "roots": &keyless["roots"]}))
        }
        None => return Err(format!("attestor {} has no key, certificate or keyless identity", attestor["name"])),
    };
    terms.set(
        "rekor",
        value!({"url": &log["url"], "pubkey": &log["rekorPubKey"], "ignoreTlog": &log["insecureIgnoreTlog"]}),
    );
    terms.set("ctlog", value!({"pubkey": &log["ctLogPubKey"], "ignoreSCT": &log["insecureIgnoreSCT"], "tsaCertChain": &log["tsaCertChain"]}));
    let source = &cosign["source"];
    Ok(value!({
        "attestor": {(sort): terms, "trustedRoot": &cosign["trustedRoot"]["value"], "tuf": &cosign["tuf"]},
        "format": "Cosign", "annotations": &cosign["annotations"], "annotatesStatements": true,
        "repository": &source["repository"], "tagPrefix": &source["tagPrefix"], "pullSecrets": &source["PullSecrets"],
    }))
}
