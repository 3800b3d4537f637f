//! A definition's names, scope, conversion and stored versions.

use std::collections::HashSet;

use wherry_object::{FieldErrors, FieldPath};
use wherry_release::Release;
use wherry_validation::{validate_immutable, validate_webhook_client};
use wherry_views::View;
use wherry_views::apiextensions_v1::{CustomResourceConversion, CustomResourceDefinition as Crd};

use super::{approval, is_true, names, versions};

pub(super) fn validate(errs: &mut FieldErrors, release: Release, definition: Crd<'_>, old: Option<Crd<'_>>) {
    let (spec, meta) = (definition.spec(), definition.metadata());
    let required_name = format!("{}.{}", spec.names().plural(), spec.group());
    for name in [meta.generate_name(), meta.name()]
        .into_iter()
        .filter(|name| old.is_none() && !name.is_empty() && *name != &*required_name)
    {
        errs.invalid(name, r#"must be spec.names.plural+"."+spec.group"#);
    }
    match wherry_object::names::dns1123_subdomain(spec.group().get()) {
        _ if spec.group().is_empty() => errs.required(spec.group(), ""),
        problems if !problems.is_empty() => errs.invalid(spec.group(), problems.join(",")),
        _ if !spec.group().get().contains('.') => {
            errs.invalid(spec.group(), "should be a domain with at least one dot")
        }
        _ => {}
    }
    validate_choice(errs, spec.scope(), &["Cluster", "Namespaced"]);
    versions::validate(errs, release, definition, old);
    let wanted = spec.names();
    [wanted.plural(), wanted.singular(), wanted.kind(), wanted.list_kind()]
        .into_iter()
        .filter(|name| name.is_empty())
        .for_each(|name| errs.required(name, ""));
    names::validate(errs, wanted);
    validate_conversion(errs, spec.conversion(), old);
    if spec.preserve_unknown_fields().get() {
        if spec.conversion().strategy() != "None" {
            errs.invalid(spec.conversion().strategy(), "must be None if spec.preserveUnknownFields is true");
        }
        errs.invalid(
            spec.preserve_unknown_fields(),
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
        );
    }
    if let Some(old) = old {
        if is_true(old, "Established") {
            validate_immutable(errs, spec.scope(), old.spec().scope());
            validate_immutable(errs, wanted.kind(), old.spec().names().kind());
        }
        validate_immutable(errs, spec.group(), old.spec().group());
        validate_immutable(errs, wanted.plural(), old.spec().names().plural());
    }
    validate_stored_versions(errs, definition);
    approval::validate(errs, definition, old);
}

fn validate_choice(errs: &mut FieldErrors, text: wherry_views::Text<'_>, choices: &[&str]) {
    if text.is_empty() {
        errs.required(text, "");
    } else if !choices.contains(&text.get()) {
        errs.not_supported(text, choices);
    }
}

/// Upstream reports these under the paths of its internal type.
fn validate_conversion(errs: &mut FieldErrors, conversion: CustomResourceConversion<'_>, old: Option<Crd<'_>>) {
    let paths =
        ["webhookClientConfig", "conversionReviewVersions"].map(|key| FieldPath::new("spec.conversion").child(key));
    let (client, versions) = (
        conversion.webhook().client_config().at(&paths[0]),
        conversion.webhook().conversion_review_versions().at(&paths[1]),
    );
    validate_choice(errs, conversion.strategy(), &["None", "Webhook"]);
    if conversion.strategy() != "Webhook" {
        let present = paths.iter().zip([client.is_set(), !versions.is_empty()]).filter(|(_, is_present)| *is_present);
        return present
            .for_each(|(path, _)| errs.forbidden(path, "should not be set when strategy is not set to Webhook"));
    }
    if client.is_set() {
        validate_webhook_client(errs, client.cast())
    } else {
        errs.required(client, "required when strategy is set to Webhook")
    }
    // A bundle may be a placeholder until the definition is in use with a good one, or with none.
    let is_in_use =
        old.is_some_and(|old| is_true(old, "Established") && crate::custom::has_usable_bundle(old.spec().conversion()));
    if is_in_use && !crate::custom::has_usable_bundle(conversion) {
        errs.invalid(client.ca_bundle(), "unable to load root certificates: unable to parse bytes as PEM block");
    }
    if versions.is_empty() {
        return errs.required(versions, "");
    }
    let mut seen = HashSet::new();
    for version in versions.iter() {
        let problems = if seen.insert(version.get()) {
            wherry_object::names::dns1035_label(version.get())
        } else {
            vec!["duplicate version".into()]
        };
        errs.invalid_each(version, problems);
    }
    if !versions.contains("v1") && !versions.contains("v1beta1") {
        errs.invalid(versions, "must include at least one of v1, v1beta1");
    }
}

fn validate_stored_versions(errs: &mut FieldErrors, definition: Crd<'_>) {
    let (stored, versions) = (definition.status().stored_versions(), definition.spec().versions());
    if stored.is_empty() {
        return errs.invalid(stored, "must have at least one stored version");
    }
    let mut unclaimed: HashSet<&str> = stored.texts().collect();
    for version in versions.iter().filter(|version| !unclaimed.remove(version.name().get()) && version.storage().get())
    {
        errs.invalid(stored, format_args!("must have the storage version {}", version.name()));
    }
    for name in stored.iter().rev().filter(|name| unclaimed.remove(name.get())) {
        errs.invalid(name, format_args!("missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until a storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"));
    }
}
