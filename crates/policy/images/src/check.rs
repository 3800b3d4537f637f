//! The `check` of a query, read once. Its keys are named here and nowhere else in this crate.

use wherry_object::Value;

use crate::{Checked, TufRepository};

pub enum Check<'a> {
    /// Nothing is checked: the image's manifest and configuration are wanted.
    Metadata,
    Digest {
        uses_cache: bool,
    },
    Signatures(SignatureCheck<'a>),
    Manifest(ManifestCheck<'a>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Cosign,
    SigstoreBundle,
    Notary,
}

pub struct SignatureCheck<'a> {
    pub format: Format,
    pub attestor: AttestorEntry<'a>,
    /// Empty where a signature is wanted rather than attestations.
    pub predicate_type: &'a str,
    /// Where the signatures are. Empty if they are beside the image.
    pub repository: &'a str,
    /// Those of the attestor, or else those of the rule. Null for attestations, unless `annotatesStatements` is set.
    pub annotations: &'a Value,
    pub tag_prefix: &'a str,
    pub cosign_oci11: bool,
    pub uses_cache: bool,
}

pub struct ManifestCheck<'a> {
    pub attestor: AttestorEntry<'a>,
    pub message: &'a Value,
    pub signatures: Vec<ManifestSignature<'a>>,
}

/// Each part as its annotation holds it, or null.
pub struct ManifestSignature<'a> {
    pub signature: &'a Value,
    pub certificate: &'a Value,
    pub bundle: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AttestorKind {
    Keys,
    Certificates,
    /// Also an entry that names nobody.
    Keyless,
}

/// An entry of a classic policy's attestors, with the fields of its `keys`, `certificates` or `keyless`.
pub struct AttestorEntry<'a> {
    pub kind: AttestorKind,
    pub public_keys: &'a str,
    pub kms: &'a str,
    /// The Secret whose key takes the place of `public_keys`.
    pub secret: Option<SecretReference<'a>>,
    pub cert: &'a str,
    pub cert_chain: &'a str,
    pub roots: &'a str,
    /// One of them must fit a signing certificate.
    pub identities: Vec<Identity<'a>>,
    pub rekor: Log<'a>,
    pub ctlog: Log<'a>,
    pub tsa_cert_chain: &'a str,
    /// JSON. It comes before `tuf`, and that before the root of the settings.
    pub trusted_root: &'a str,
    pub tuf: Option<TufRepository>,
    /// Empty for the default, SHA-256.
    pub signature_algorithm: &'a str,
    pub annotations: &'a Value,
}

#[derive(Clone, Copy)]
pub struct SecretReference<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

#[derive(Clone, Copy)]
pub struct Log<'a> {
    pub url: &'a str,
    pub pubkey: &'a str,
    pub is_ignored: bool,
}

pub struct Identity<'a> {
    pub subject: Pattern<'a>,
    pub issuer: Pattern<'a>,
    pub additional_extensions: &'a Value,
}

/// A text must match both. An empty one matches anything.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub wildcard: &'a str,
    pub regexp: &'a str,
}

/// A variable can put a value of any type into a field. To read that as empty would drop the requirement.
fn text<'a>(holder: &'a Value, field: &str) -> Checked<&'a str> {
    match &holder[field] {
        Value::Null => Ok(""),
        Value::String(text) => Ok(text),
        other => Err(format!("{field} must be a string, not a value of type {}", other.type_name()).into()),
    }
}

fn is_true(flag: &Value) -> bool {
    flag.as_bool() == Some(true)
}

impl<'a> Check<'a> {
    pub fn read(check: &'a Value) -> Checked<Check<'a>> {
        if check.is_null() {
            return Ok(Check::Metadata);
        }
        let uses_cache = check["useCache"].as_bool() != Some(false);
        let format = match text(check, "format")? {
            "Digest" => return Ok(Check::Digest { uses_cache }),
            "Manifest" => return ManifestCheck::read(check).map(Check::Manifest),
            "Notary" => Format::Notary,
            "SigstoreBundle" => Format::SigstoreBundle,
            _ => Format::Cosign,
        };
        let attestor = AttestorEntry::read(&check["attestor"])?;
        let predicate_type = text(check, "predicateType")?;
        let annotations = match attestor.annotations {
            _ if !predicate_type.is_empty() && !is_true(&check["annotatesStatements"]) => Value::null(),
            Value::Null => &check["annotations"],
            own => own,
        };
        Ok(Check::Signatures(SignatureCheck {
            format,
            predicate_type,
            repository: match text(&check["attestor"], "repository")? {
                "" => text(check, "repository")?,
                own => own,
            },
            annotations,
            tag_prefix: text(check, "tagPrefix")?,
            cosign_oci11: is_true(&check["cosignOCI11"]),
            uses_cache,
            attestor,
        }))
    }
}

impl<'a> ManifestCheck<'a> {
    fn read(check: &'a Value) -> Checked<ManifestCheck<'a>> {
        let signatures = check["signatures"].items().iter().map(|signed| ManifestSignature {
            signature: &signed["signature"],
            certificate: &signed["certificate"],
            bundle: &signed["bundle"],
        });
        Ok(ManifestCheck {
            attestor: AttestorEntry::read(&check["attestor"])?,
            message: &check["message"],
            signatures: signatures.collect(),
        })
    }
}

impl<'a> AttestorEntry<'a> {
    fn read(entry: &'a Value) -> Checked<AttestorEntry<'a>> {
        let (kind, terms) = match (entry.get("keys"), entry.get("certificates")) {
            (Some(keys), _) => (AttestorKind::Keys, keys),
            (None, Some(certificates)) => (AttestorKind::Certificates, certificates),
            (None, None) => (AttestorKind::Keyless, &entry["keyless"]),
        };
        let public_keys = text(terms, "publicKeys")?;
        let kms = text(terms, "kms")?;
        let secret = match kind {
            AttestorKind::Keys => SecretReference::read(public_keys, kms, &terms["secret"]),
            AttestorKind::Certificates | AttestorKind::Keyless => None,
        };
        let identities = terms["identities"].as_list().unwrap_or(std::slice::from_ref(terms));
        let algorithms = [text(terms, "signatureAlgorithm")?, text(entry, "signatureAlgorithm")?];
        let tuf = &entry["tuf"];
        let tuf = TufRepository {
            mirror: text(tuf, "mirror")?.into(),
            root_path: text(&tuf["root"], "path")?.into(),
            root_data: text(&tuf["root"], "data")?.into(),
        };
        let rekor = &terms["rekor"];
        let ctlog = &terms["ctlog"];
        Ok(AttestorEntry {
            kind,
            public_keys,
            kms,
            secret,
            cert: text(terms, "cert")?,
            cert_chain: text(terms, "certChain")?,
            roots: text(terms, "roots")?,
            identities: identities.iter().map(Identity::read).collect::<Checked<_>>()?,
            rekor: Log {
                url: text(rekor, "url")?,
                pubkey: text(rekor, "pubkey")?,
                is_ignored: is_true(&rekor["ignoreTlog"]),
            },
            ctlog: Log { url: "", pubkey: text(ctlog, "pubkey")?, is_ignored: is_true(&ctlog["ignoreSCT"]) },
            tsa_cert_chain: text(ctlog, "tsaCertChain")?,
            trusted_root: text(entry, "trustedRoot")?,
            tuf: (tuf != TufRepository::default()).then_some(tuf),
            signature_algorithm: algorithms.into_iter().find(|name| !matches!(*name, "" | "sha256")).unwrap_or(""),
            annotations: &entry["annotations"],
        })
    }

    /// False if the entry has all that it needs by itself.
    pub fn needs_root(&self) -> bool {
        self.kind == AttestorKind::Keyless
            || !self.rekor.is_ignored && self.rekor.pubkey.is_empty()
            || !self.cert_chain.is_empty()
    }
}

impl<'a> SecretReference<'a> {
    /// From `namespace/name`, or from a name in `home`.
    pub fn parse(text: &'a str, home: &'a str) -> SecretReference<'a> {
        let text = text.strip_prefix('/').unwrap_or(text);
        let (namespace, name) = text.split_once('/').unwrap_or((home, text));
        SecretReference { namespace, name }
    }

    /// From a `k8s://namespace/name` in either text, or else from `secret` where no key is given.
    fn read(public_keys: &'a str, kms: &'a str, secret: &'a Value) -> Option<SecretReference<'a>> {
        for text in [public_keys, kms] {
            if let Some((namespace, name)) = text.trim().strip_prefix("k8s://").and_then(|rest| rest.split_once('/')) {
                return Some(SecretReference { namespace, name });
            }
        }
        if !public_keys.is_empty() {
            return None;
        }
        Some(SecretReference { namespace: secret["namespace"].as_str()?, name: secret["name"].text() })
    }
}

impl<'a> Identity<'a> {
    fn read(identity: &'a Value) -> Checked<Identity<'a>> {
        Ok(Identity {
            subject: Pattern { wildcard: text(identity, "subject")?, regexp: text(identity, "subjectRegExp")? },
            issuer: Pattern { wildcard: text(identity, "issuer")?, regexp: text(identity, "issuerRegExp")? },
            additional_extensions: &identity["additionalExtensions"],
        })
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;
    use crate::Failure;

    #[test]
    fn a_key_comes_from_a_secret_unless_it_is_given() {
        let secret = value!({"namespace": "a", "name": "b"});
        let cases = [
            (value!({"secret": &secret}), Some(("a", "b"))),
            (value!({"secret": &secret, "publicKeys": "-----BEGIN"}), None),
            (value!({"secret": &secret, "publicKeys": " k8s://c/d\n"}), Some(("c", "d"))),
            (value!({"kms": "k8s://c/d"}), Some(("c", "d"))),
            (value!({"kms": "awskms://c/d"}), None),
        ];
        for (keys, expected) in cases {
            let entry = value!({"keys": keys});
            let found = AttestorEntry::read(&entry).unwrap().secret;
            assert_eq!(found.map(|secret| (secret.namespace, secret.name)), expected, "{entry}");
        }
    }

    #[test]
    fn an_identity_of_the_wrong_type_is_refused() {
        let check = value!({"format": "Cosign", "attestor": {"keyless": {"subject": ["dev@example.com"]}}});
        let Err(Failure::Refused(reason)) = Check::read(&check) else { panic!("it was read") };
        assert!(reason.starts_with("subject must be a string"), "{reason}");
    }
}
