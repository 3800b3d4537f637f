//! The projected sources that hold certificates.

use wherry_views::core_v1::{ClusterTrustBundleProjection, PodCertificateProjection, VolumeProjection};

use super::volumes::validate_file_path;
use crate::certificates::{
    MIN_LIFETIME_SECONDS, bundle_name_problems, max_lifetime_seconds, validate_signer_name, validate_user_annotations,
};
use crate::checks::{one_of, require};
use crate::prelude::*;

/// Returns the paths of the files.
pub(super) fn validate_certificates<'a>(errs: &mut FieldErrors, source: VolumeProjection<'a>) -> Vec<&'a str> {
    let mut paths = Vec::new();
    if let Some(bundle) = source.cluster_trust_bundle().if_set() {
        validate_bundle(errs, bundle);
        require(errs, bundle.path());
        paths.push(bundle.path());
    }
    if let Some(certificate) = source.pod_certificate().if_set() {
        validate_pod_certificate(errs, certificate);
        let files =
            [certificate.credential_bundle_path(), certificate.key_path(), certificate.certificate_chain_path()];
        if files.iter().all(|path| path.is_empty()) {
            errs.required(
                certificate,
                "specify at least one of credentialBundlePath, keyPath, and certificateChainPath",
            );
        }
        paths.extend(files);
    }
    for path in &paths {
        validate_file_path(errs, path, path.get());
    }
    paths.into_iter().map(Text::get).collect()
}

fn validate_bundle(errs: &mut FieldErrors, bundle: ClusterTrustBundleProjection<'_>) {
    match (bundle.name().opt(), bundle.signer_name().opt()) {
        (Some(_), Some(_)) => errs.invalid(bundle, "only one of name and signerName may be used"),
        (None, None) => errs.required(bundle, "either name or signerName must be specified"),
        (Some(name), None) => {
            if name.is_empty() {
                errs.required(bundle.name(), "must be a valid object name");
            }
            let signer = name.rsplit_once(':').map(|(signer, _)| signer.replace(':', "/")).unwrap_or_default();
            for problem in bundle_name_problems(&signer, name, false) {
                errs.invalid(bundle.name(), format_args!("not a valid clustertrustbundlename: {problem}"));
            }
            if bundle.label_selector().is_set() {
                errs.invalid(bundle.label_selector(), "labelSelector must be unset if name is specified");
            }
        }
        (None, Some(signer)) => {
            if signer.is_empty() {
                errs.required(bundle.signer_name(), "must be a valid signer name");
            }
            validate_signer_name(errs, bundle.signer_name());
            validate_label_selector(errs, bundle.label_selector(), SelectorLeniency::default());
        }
    }
}

fn validate_pod_certificate(errs: &mut FieldErrors, certificate: PodCertificateProjection<'_>) {
    validate_signer_name(errs, certificate.signer_name());
    validate_user_annotations(errs, certificate.user_annotations());
    one_of(errs, certificate.key_type(), &["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"]);
    let (seconds, most) = (certificate.max_expiration_seconds(), max_lifetime_seconds(certificate.signer_name().get()));
    match seconds.opt() {
        Some(..MIN_LIFETIME_SECONDS) => {
            errs.invalid(seconds, format_args!("if provided, maxExpirationSeconds must be >= {MIN_LIFETIME_SECONDS}"));
        }
        Some(long) if long > most => {
            errs.invalid(seconds, format_args!("if provided, maxExpirationSeconds must be <= {most}"))
        }
        _ => {}
    }
}
