use std::collections::HashSet;

use wherry_validation::validate_webhook_client;
use wherry_views::admissionregistration_v1::*;

use super::matching::{validate_match_conditions, validate_rule, validate_selection};
use crate::checks::{distinct, one_of};
use crate::prelude::*;

const COLUMNS: &[Column] = &[
    Column::NAME,
    Column::new("Webhooks", "integer", Description::text("How many webhooks are configured.")),
    Column::AGE,
];

pub(super) struct ValidatingConfigurations(pub Release);

impl Strategy for ValidatingConfigurations {
    type View<'a> = ValidatingWebhookConfiguration<'a>;
    type Edit<'a> = ValidatingWebhookConfigurationMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = COLUMNS;

    fn apply_defaults(&self, mut configuration: Self::Edit<'_>) {
        for mut webhook in configuration.webhooks().iter_mut() {
            webhook.failure_policy().default("Fail");
            webhook.match_policy().default("Equivalent");
            webhook.namespace_selector().ensure();
            webhook.object_selector().ensure();
            webhook.timeout_seconds().default(10);
            webhook.rules().for_each(|mut rule| rule.scope().default("*"));
            if let Some(mut service) = webhook.client_config().ensure().service().if_set() {
                service.port().default(443);
            }
        }
    }

    fn is_new_generation(&self, configuration: Self::View<'_>, old: Self::View<'_>) -> bool {
        !configuration.webhooks().same_as(old.webhooks())
    }

    fn warn(&self, call: &Call<'_>, configuration: Self::View<'_>, _: Option<Self::View<'_>>) {
        super::warn_about_name(call, configuration.raw());
    }

    fn validate(&self, errs: &mut FieldErrors, configuration: Self::View<'_>, old: Option<Self::View<'_>>) {
        super::validate_name(errs, self.0, configuration.raw(), old.is_some());
        configuration.webhooks().iter().for_each(|webhook| validate_webhook(errs, self.0.version(), webhook));
        distinct(errs, configuration.webhooks().iter().map(ValidatingWebhook::name));
    }

    fn row(&self, configuration: Self::View<'_>, now: Timestamp) -> Row {
        row![configuration.raw().name(), configuration.webhooks().len(), age(configuration.raw(), now)]
    }
}

/// Adds one field to a validating configuration.
pub(super) struct MutatingConfigurations(pub Release);

impl Strategy for MutatingConfigurations {
    type View<'a> = MutatingWebhookConfiguration<'a>;
    type Edit<'a> = MutatingWebhookConfigurationMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = COLUMNS;

    fn apply_defaults(&self, mut configuration: Self::Edit<'_>) {
        ValidatingConfigurations(self.0).apply_defaults(Edit::of(configuration.raw_mut()));
        configuration.webhooks().for_each(|mut webhook| webhook.reinvocation_policy().default("Never"));
    }

    fn is_new_generation(&self, configuration: Self::View<'_>, old: Self::View<'_>) -> bool {
        !configuration.webhooks().same_as(old.webhooks())
    }

    fn warn(&self, call: &Call<'_>, configuration: Self::View<'_>, _: Option<Self::View<'_>>) {
        super::warn_about_name(call, configuration.raw());
    }

    fn validate(&self, errs: &mut FieldErrors, configuration: Self::View<'_>, old: Option<Self::View<'_>>) {
        ValidatingConfigurations(self.0).validate(errs, configuration.cast(), old.map(View::cast));
        configuration
            .webhooks()
            .iter()
            .for_each(|webhook| one_of(errs, webhook.reinvocation_policy(), &["IfNeeded", "Never"]));
    }

    fn row(&self, configuration: Self::View<'_>, now: Timestamp) -> Row {
        ValidatingConfigurations(self.0).row(configuration.cast(), now)
    }
}

fn validate_webhook(errs: &mut FieldErrors, version: Version, webhook: ValidatingWebhook<'_>) {
    let name = webhook.name();
    match names::dns1123_subdomain(name.get()) {
        _ if name.is_empty() => errs.required(name, ""),
        problems if !problems.is_empty() => errs.invalid(name, problems.join(",")),
        _ if name.get().split('.').count() < 3 => {
            errs.invalid(name, "should be a domain with at least three segments separated by dots")
        }
        _ => {}
    }
    webhook.rules().iter().for_each(|rule| validate_rule(errs, rule));
    one_of(errs, webhook.failure_policy(), &["Fail", "Ignore"]);
    validate_selection(errs, webhook.cast());
    match webhook.side_effects().if_set() {
        Some(effects) => one_of(errs, effects, &["None", "NoneOnDryRun"]),
        None => errs.required(webhook.side_effects(), "must specify one of None, NoneOnDryRun"),
    }
    if !(1..=30).contains(&webhook.timeout_seconds().get()) {
        errs.invalid(webhook.timeout_seconds(), "the timeout value must be between 1 and 30 seconds");
    }
    validate_webhook_client(errs, webhook.client_config());
    validate_match_conditions(errs, version, webhook.match_conditions(), false);
    validate_review_versions(errs, webhook.admission_review_versions());
}

fn validate_review_versions<'a>(errs: &mut FieldErrors, versions: ListOf<'a, Text<'a>>) {
    if versions.is_empty() {
        return errs.required(versions, "must specify one of v1, v1beta1");
    }
    let mut seen = HashSet::new();
    for version in versions.iter() {
        match seen.insert(version.get()) {
            true => errs.invalid_each(version, names::dns1035_label(version.get())),
            false => errs.invalid(version, "duplicate version"),
        }
    }
    if !versions.contains("v1") && !versions.contains("v1beta1") {
        errs.invalid(versions, "must include at least one of v1, v1beta1");
    }
}
