//! Checks of `verifyImages` and `validate.manifests`.

use wherry_object::Value;

use super::Checker;
use super::variables::has_variables;
use crate::FailureAction;
use crate::classic::signatures::modernized;

impl Checker<'_> {
    pub fn image_verification(&mut self, rule: &Value, path: &str) {
        let mut extractors = rule["imageExtractors"].entries().values().flat_map(Value::items);
        let rewrites_images = extractors.any(|extractor| !extractor["jmesPath"].is_zero());
        for (index, entry) in rule["verifyImages"].items().iter().map(modernized).enumerate() {
            let (path, pins) = (format!("{path}.verifyImages[{index}]"), entry["mutateDigest"] == Value::Bool(true));
            let action = FailureAction::parse(
                entry.get("failureAction").unwrap_or(&self.spec()["validationFailureAction"]).text(),
            );
            if pins && action != Some(FailureAction::Enforce) {
                self.invalid(
                    format_args!("{path}.mutateDigest"),
                    &entry["mutateDigest"],
                    "mutateDigest must be set to false for ‘Audit’ failure action",
                );
            }
            let references = entry["imageReferences"].items();
            let problems = [
                (references.is_empty(), "An image reference is required"),
                (references.iter().any(|it| has_variables(it.text())), "variables are not allowed in image reference"),
                (
                    pins && rewrites_images,
                    "jmespath may not be used in an image extractor when mutating digests with verify images",
                ),
            ];
            problems.into_iter().filter(|(applies, _)| *applies).for_each(|(_, problem)| self.refuse(&path, problem));
            self.attestor_sets(&entry, &path, entry["type"] == "Notary");
            self.conditions(&entry["validate"]["deny"]["conditions"], &format!("{path}.validate.deny.conditions"));
            for (index, attestation) in entry["attestations"].items().iter().enumerate() {
                let path = format!("{path}.attestations[{index}]");
                self.attestor_sets(attestation, &path, entry["type"] == "Notary");
                attestation["conditions"]
                    .items()
                    .iter()
                    .for_each(|conditions| self.conditions(conditions, &format!("{path}.conditions")));
            }
            if self.is_namespaced() && !entry["imageRegistryCredentials"]["providers"].is_zero() {
                self.warn(format!(
                    "{path}.imageRegistryCredentials.providers has no effect: a namespaced policy uses only pull secrets"
                ));
            }
        }
        let (manifests, path) = (&rule["validate"]["manifests"], format!("{path}.validate.manifests"));
        self.attestor_sets(manifests, &path, false);
        if !manifests["repository"].is_zero() {
            self.refuse(
                format_args!("{path}.repository"),
                "signatures of manifests are read only from their annotations",
            );
        }
    }

    fn attestor_sets(&mut self, holder: &Value, path: &str, is_notary: bool) {
        for (index, set) in holder["attestors"].items().iter().enumerate() {
            self.attestor_set(set, &format!("{path}.attestors[{index}]"), is_notary);
        }
    }

    fn attestor_set(&mut self, set: &Value, path: &str, is_notary: bool) {
        let entries = set["entries"].items();
        if entries.is_empty() {
            self.refuse(path, "An entry is required");
        } else if set["count"].as_int().is_some_and(|count| count > entries.len() as i64) {
            self.refuse(path, "Count cannot exceed length of entries");
        }
        for (index, entry) in entries.iter().enumerate() {
            let path = format!("{path}.entries[{index}]");
            let sorts: Vec<&str> = ["keys", "certificates", "keyless", "attestor"]
                .into_iter()
                .filter(|sort| !entry[*sort].is_null())
                .collect();
            let terms = sorts.first().map_or(Value::null(), |sort| &entry[*sort]);
            let lacks = |fields: &[&str]| fields.iter().all(|field| terms[*field].is_zero());
            match sorts[..] {
                ["attestor"] => self.attestor_set(terms, &format!("{path}.attestor"), is_notary),
                [sort @ ("keys" | "keyless")] if is_notary => {
                    self.refuse(&path, format_args!("{sort} field is not allowed for type notary"))
                }
                ["keys"] if lacks(&["publicKeys", "kms", "secret"]) => {
                    self.refuse(&path, "A public key, kms key or secret is required")
                }
                ["keys"]
                    if !matches!(
                        terms["signatureAlgorithm"].text(),
                        "" | "sha224" | "sha256" | "sha384" | "sha512"
                    ) =>
                {
                    self.refuse(&path, "Invalid signature algorithm provided");
                }
                ["keys"] if lacks(&["publicKeys", "secret"]) && !terms["kms"].text().starts_with("k8s://") => {
                    self.warn(format!(
                        "{path}.keys.kms is not supported, so this attestor verifies nothing: give the public key"
                    ));
                }
                ["certificates"] if lacks(&["cert", "certChain"]) => self.refuse(&path, "cert or certChain required"),
                ["keyless"] if lacks(&["rekor", "roots"]) => {
                    self.refuse(&path, "Either Rekor URL or roots are required")
                }
                [_] => {}
                _ => self.refuse(&path, "keys, certificates, keyless, or a nested attestor is required"),
            }
        }
    }
}
