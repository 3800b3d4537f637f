//! ClusterTrustBundles.

use std::collections::BTreeMap;

use wherry_views::certificates_v1::{ClusterTrustBundle, ClusterTrustBundleMut};
use x509_parser::pem::Pem;

use super::validate_signer_name;
use crate::prelude::*;

const MAX_BYTES: usize = 1024 * 1024;

pub(super) struct Bundles;

impl Strategy for Bundles {
    type View<'a> = ClusterTrustBundle<'a>;
    type Edit<'a> = ClusterTrustBundleMut<'a>;

    const TRAITS: Traits =
        Traits { name: NameRule::Custom(|_, _| Vec::new()), unconditional_update: false, ..Traits::DEFAULT };
    const FIELDS: &'static [&'static str] = &["spec.signerName"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new(
            "SignerName",
            "string",
            Description::Field("io.k8s.api.certificates.v1beta1.ClusterTrustBundleSpec", "signerName"),
        ),
    ];

    fn validate(&self, errs: &mut FieldErrors, bundle: Self::View<'_>, old: Option<Self::View<'_>>) {
        let (spec, signer, metadata) = (bundle.spec(), bundle.spec().signer_name(), bundle.metadata());
        for (name, is_prefix) in [(metadata.generate_name(), true), (metadata.name(), false)] {
            if !name.is_empty() {
                errs.invalid_each(name, bundle_name_problems(signer.get(), name.get(), is_prefix));
            }
        }
        if !signer.is_empty() {
            validate_signer_name(errs, signer);
        }
        if !old.is_some_and(|old| spec.trust_bundle().same_as(old.spec().trust_bundle())) {
            validate_anchors(errs, spec.trust_bundle());
        }
        if let Some(old) = old {
            validate_immutable(errs, signer, old.spec().signer_name());
        }
    }

    fn row(&self, bundle: Self::View<'_>, _: Timestamp) -> Row {
        row![bundle.raw().name(), bundle.spec().signer_name().opt().unwrap_or("<none>")]
    }
}

/// A signer's bundle is named after the signer, with colons for slashes.
pub(crate) fn bundle_name_problems(signer: &str, name: &str, is_prefix: bool) -> Vec<String> {
    let prefix = if signer.is_empty() { String::new() } else { format!("{}:", signer.replace('/', ":")) };
    match name.strip_prefix(&prefix) {
        None => vec![format!("ClusterTrustBundle for signerName {signer} must be named with prefix {prefix}")],
        Some(rest) if signer.is_empty() && rest.contains(':') => {
            vec!["ClusterTrustBundle without signer name must not have \":\" in its name".into()]
        }
        Some(rest) => NameRule::Subdomain.check(rest, is_prefix),
    }
}

fn validate_anchors(errs: &mut FieldErrors, text: Text<'_>) {
    if text.get().len() > MAX_BYTES {
        return errs.too_long(text, MAX_BYTES);
    }
    let mut problems = Vec::new();
    let mut places = BTreeMap::<Vec<u8>, Vec<usize>>::new();
    for (index, block) in Pem::iter_from_buffer(text.get().as_bytes()).map_while(Result::ok).enumerate() {
        match block.parse_x509().map(|certificate| certificate.is_ca()) {
            _ if block.label != "CERTIFICATE" => {
                problems.push(format!("entry {index} has bad block type: {}", block.label))
            }
            Err(_) => problems.push(format!("entry {index} does not parse as X.509")),
            Ok(false) => problems.push(format!("entry {index} does not have the CA bit set")),
            Ok(true) => places.entry(block.contents.clone()).or_default().push(index),
        }
    }
    if problems.is_empty() && places.is_empty() {
        problems.push("at least one trust anchor must be provided".into());
    } else if problems.is_empty() {
        let repeated = places.values().filter(|indices| indices.len() > 1);
        problems.extend(
            repeated.map(|indices| format!("duplicate trust anchor (indices [{}])", gofmt::join(indices, " "))),
        );
    }
    errs.invalid_each((text, "<value omitted>"), problems);
}
