//! Who must have signed, and what must vouch for the signature.
//!
//! `sigstore-verify` judges a bundle whose log entries count. It takes no signature that lacks a vouched time, and no
//! `intoto` 0.0.1 entry, so the other forms are put to its sibling crates step by step.

use sigstore_trust_root::TrustedRoot;
use sigstore_verify::types::{ArtifactDigest, Bundle, DerCertificate, DerPublicKey};
use sigstore_verify::{Policy, PublicKeyVerificationPolicy, VerificationPolicy, Verifier};
use wherry_object::time::Timestamp;

use crate::check::{AttestorEntry, AttestorKind};
use crate::evidence::{Content, Evidence, LogRecord};
use crate::promise::{self, Logged};
use crate::{Checked, TrustRoot, certificate, identity, key, timestamp};

enum Signer {
    Keys(Vec<DerPublicKey>),
    /// The holder of a certificate from the root's authorities: this one, or the one that comes with the signature.
    Certified {
        pinned: Option<DerCertificate>,
    },
}

pub struct Attestor<'a> {
    entry: &'a AttestorEntry<'a>,
    signer: Signer,
    /// With the entry's own authorities and keys in place.
    root: TrustedRoot,
    /// Must have stamped the signature.
    timestamp_authority: Option<timestamp::Certificates>,
}

impl<'a> Attestor<'a> {
    /// An entry that names nobody stands for anyone whom the root's authorities certify.
    pub fn new(entry: &'a AttestorEntry<'a>, secret_key: Option<&str>, root: &TrustRoot) -> Checked<Attestor<'a>> {
        let signer = match entry.kind {
            AttestorKind::Keys => Signer::of_keys(secret_key.unwrap_or(entry.public_keys), entry.kms)?,
            AttestorKind::Certificates | AttestorKind::Keyless => Signer::of_certificates(entry)?,
        };
        let timestamp_authority = timestamp::Certificates::read(entry.tsa_cert_chain)?;
        Ok(Attestor { entry, signer, root: root.for_attestor(entry)?, timestamp_authority })
    }

    pub fn needs_log(&self) -> bool {
        !self.entry.rekor.is_ignored
    }

    pub fn verify(&self, evidence: &Evidence) -> Checked<()> {
        let stamps = self.stamped_times(evidence)?;
        let pinned = match &self.signer {
            Signer::Keys(keys) => {
                let attempts = keys.iter().map(|key| self.verify_with(key, evidence, &stamps).map(drop));
                return attempts.reduce(Result::or).unwrap_or(Err("no key".into()));
            }
            Signer::Certified { pinned } => pinned.as_ref(),
        };
        let leaf = pinned.or(evidence.certificates.first()).ok_or("no certificate found on signature")?;
        match &evidence.log_record {
            LogRecord::Bundle(bundle, image) if self.entry.kind == AttestorKind::Keyless => {
                let policy = VerificationPolicy::any_identity();
                let policy = if self.entry.ctlog.is_ignored { policy.skip_sct() } else { policy };
                self.verify_bundle(bundle, image, evidence, &policy)?;
                stamps.iter().try_for_each(|time| certificate::check_valid(leaf, *time))?;
            }
            _ => {
                let times = self.verify_with(&certificate::key_of(leaf)?, evidence, &stamps)?;
                self.verify_certificate(leaf, evidence.certificates.get(1..).unwrap_or_default(), times)?;
            }
        }
        let attempts = self.entry.identities.iter().map(|wanted| identity::check(leaf, wanted));
        attempts.reduce(Result::or).unwrap_or(Err("no identity is allowed".into()))
    }

    /// A timestamp of another authority proves nothing, and spoils nothing.
    fn stamped_times(&self, evidence: &Evidence) -> Checked<Vec<Timestamp>> {
        let Evidence { timestamps, signature, .. } = evidence;
        if let Some(authority) = &self.timestamp_authority {
            return Ok(vec![authority.verify(timestamps, signature)?]);
        }
        let authorities = self.root.tsa_authorities();
        Ok(timestamps.iter().filter_map(|token| timestamp::by_authorities(token, signature, &authorities)).collect())
    }

    /// Gives the times at which others saw the signature.
    fn verify_with(&self, signer: &DerPublicKey, evidence: &Evidence, stamps: &[Timestamp]) -> Checked<Vec<Timestamp>> {
        if !key::verifiers(signer, self.entry.signature_algorithm)?.iter().any(|key| evidence.is_signed_by(key)) {
            return Err("invalid signature".into());
        }
        let mut times = stamps.to_vec();
        match (&evidence.log_record, &evidence.content) {
            _ if !self.needs_log() => {}
            (LogRecord::Promise(promise), Content::Message(payload) | Content::Statement(payload)) => {
                let logged = Logged { payload, signature: &evidence.signature, signer };
                times.push(promise::verify(promise, &logged, &self.root)?);
            }
            (LogRecord::Bundle(bundle, image), _) => {
                times.extend(match bundle.signing_certificate() {
                    Some(own) if certificate::key_of(own)? == *signer => {
                        let policy = VerificationPolicy::any_identity().skip_certificate_chain();
                        self.verify_bundle(bundle, image, evidence, &policy)?
                    }
                    _ => {
                        self.verify_bundle(bundle, image, evidence, &PublicKeyVerificationPolicy::new(signer.clone()))?
                    }
                });
            }
            _ => {
                return Err(
                    "the signature has no promise from a transparency log; set rekor.ignoreTlog to do without".into()
                );
            }
        }
        Ok(times)
    }

    fn verify_bundle(
        &self,
        bundle: &Bundle,
        image: &ArtifactDigest,
        evidence: &Evidence,
        policy: &impl Policy,
    ) -> Checked<Vec<Timestamp>> {
        let mut bundle = bundle.clone();
        let authorities = self.root.tsa_authorities();
        let stamps = &mut bundle.verification_material.timestamp_verification_data.rfc3161_timestamps;
        stamps
            .retain(|it| timestamp::by_authorities(&it.signed_timestamp, &evidence.signature, &authorities).is_some());
        Ok(Verifier::new(&self.root)?.verify(image.clone(), &bundle, policy)?.verified_timestamps().to_vec())
    }

    /// At each of `times`, or else at present.
    fn verify_certificate(
        &self,
        leaf: &DerCertificate,
        intermediates: &[DerCertificate],
        mut times: Vec<Timestamp>,
    ) -> Checked<()> {
        if times.is_empty() {
            times.push(Timestamp::now());
        }
        for time in times {
            let authorities = self.root.certificate_authorities.iter();
            let in_office = authorities.filter(|it| it.valid_for.is_none_or(|period| period.contains(time)));
            let trusted = in_office.flat_map(|it| &it.cert_chain.certificates).map(|it| it.raw_bytes.clone());
            let trusted = Vec::from_iter(trusted);
            let issuer = certificate::verify_chain(leaf, intermediates, &trusted, time)?;
            if !self.entry.ctlog.is_ignored {
                certificate::verify_sct(leaf, issuer, &self.root)?;
            }
        }
        Ok(())
    }
}

impl Signer {
    fn of_keys(public_keys: &str, kms: &str) -> Checked<Signer> {
        if !public_keys.contains("-----BEGIN") && (public_keys.contains("://") || !kms.is_empty()) {
            return Err("keys in a KMS are not supported: give the public key".into());
        }
        key::keys_in(public_keys).map(Signer::Keys)
    }

    fn of_certificates(entry: &AttestorEntry<'_>) -> Checked<Signer> {
        let has_authorities = !entry.cert_chain.is_empty() || !entry.roots.is_empty();
        match key::certificates_of("cert", entry.cert)?.into_iter().next() {
            Some(alone) if !has_authorities => Ok(Signer::Keys(vec![certificate::key_of(&alone)?])),
            None if !has_authorities && entry.kind == AttestorKind::Certificates => {
                Err("cert or certChain required".into())
            }
            pinned => Ok(Signer::Certified { pinned }),
        }
    }
}
