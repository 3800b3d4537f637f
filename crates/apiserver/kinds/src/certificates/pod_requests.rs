//! PodCertificateRequests. The rules are written for v1beta1, which has the fields of all other versions.

use wherry_views::MapOf;
use wherry_views::certificates_v1beta1::{PodCertificateRequest, PodCertificateRequestMut};

use super::{pod_keys, pod_status, validate_signer_name};
use crate::checks::{limit_bytes, well_formed};
use crate::prelude::*;

pub(crate) const MIN_LIFETIME_SECONDS: i64 = 3600;
const DAY: i64 = 24 * 3600;
const MAX_UID_BYTES: usize = 128;
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub(crate) fn max_lifetime_seconds(signer: &str) -> i64 {
    let domain = signer.split('/').next().unwrap_or_default();
    if domain == "kubernetes.io" || domain.ends_with(".kubernetes.io") { DAY } else { 91 * DAY }
}

pub(crate) fn validate_user_annotations<'a>(errs: &mut FieldErrors, annotations: MapOf<'a, Text<'a>>) {
    for key in annotations.iter().map(|(key, _)| key.to_lowercase()) {
        if key.is_empty() {
            errs.required(annotations, "");
            continue;
        }
        let mut problems = names::qualified_name(&key);
        if problems.is_empty() && !key.contains('/') {
            problems.push("must be a domain-prefixed key (such as \"acme.io/foo\")".into());
        }
        errs.invalid_each((annotations, key.as_str()), problems);
    }
    if annotations.iter().map(|(key, value)| key.len() + value.get().len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        errs.too_long(annotations, MAX_ANNOTATION_BYTES);
    }
}

pub(super) struct PodRequests(pub Release);

impl Strategy for PodRequests {
    type View<'a> = PodCertificateRequest<'a>;
    type Edit<'a> = PodCertificateRequestMut<'a>;

    const TRAITS: Traits = Traits { unconditional_update: false, rechecks_metadata: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const RESETS: &'static [&'static [&'static str]] = &[];
    const FIELDS: &'static [&'static str] = &["spec.signerName", "spec.podName", "spec.nodeName"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("PodName", "string", Description::text("The pod that the certificate is for.")),
        Column::new("ServiceAccountName", "string", Description::text("The pod's service account.")),
        Column::new("NodeName", "string", Description::text("The pod's node.")),
        Column::new("SignerName", "string", Description::text("The signer that is asked.")),
        Column::new("State", "string", Description::text("Whether the request is pending, issued, denied or failed.")),
        Column::new(
            "UnverifiedUserAnnotations",
            "string",
            Description::text("What the pod's author tells the signer."),
        ),
    ];

    fn apply_defaults(&self, mut request: Self::Edit<'_>) {
        request.spec().ensure().max_expiration_seconds().default(DAY);
    }

    fn validate(&self, errs: &mut FieldErrors, request: Self::View<'_>, old: Option<Self::View<'_>>) {
        let spec = request.spec();
        if let Some(old) = old {
            return validate_immutable(errs, spec, old.spec());
        }
        validate_signer_name(errs, spec.signer_name());
        validate_user_annotations(errs, spec.unverified_user_annotations());
        for (name, uid) in [
            (spec.pod_name(), spec.pod_uid()),
            (spec.service_account_name(), spec.service_account_uid()),
            (spec.node_name(), spec.node_uid()),
        ] {
            well_formed(errs, name, names::dns1123_subdomain);
            if uid.is_empty() {
                errs.invalid(uid, "must not be empty");
            }
            limit_bytes(errs, uid, MAX_UID_BYTES);
        }
        let (seconds, most) = (spec.max_expiration_seconds(), max_lifetime_seconds(spec.signer_name().get()));
        if !(MIN_LIFETIME_SECONDS..=most).contains(&seconds.get()) {
            errs.invalid(seconds, format_args!("must be in the range [{MIN_LIFETIME_SECONDS}, {most}]"));
        }
        pod_keys::validate(errs, self.0, spec);
    }

    fn prepare_status(&self, _: &Call<'_>, mut request: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(request.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, request: Self::View<'_>, old: Self::View<'_>) {
        pod_status::validate(errs, request, old);
    }

    fn row(&self, request: Self::View<'_>, _: Timestamp) -> Row {
        let spec = request.spec();
        let annotations = spec.unverified_user_annotations().iter().map(|(key, value)| format!("{key}={value}"));
        row![
            request.raw().name(),
            spec.pod_name().get(),
            spec.service_account_name().get(),
            spec.node_name().get(),
            spec.signer_name().get(),
            pod_status::outcome(request).unwrap_or("Pending"),
            crate::cells::text_or(gofmt::join(annotations, ","), "<none>"),
        ]
    }
}
