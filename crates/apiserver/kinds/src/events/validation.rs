use wherry_views::core_v1::{Event, EventSeries};

use crate::prelude::*;

const MAX_WORD_LENGTH: usize = 128;
const MAX_MESSAGE_LENGTH: usize = 1024;

/// All that the core group asks, since old clients must keep working. Only `eventTime` tells a newer one.
pub(super) fn validate_leniently(errs: &mut FieldErrors, event: Event<'_>, reporter_field: &str) {
    let (home, subject) = (event.raw().namespace(), event.involved_object().namespace());
    let is_new_style = event.event_time().is_set();
    let is_misplaced = match subject.opt() {
        Some(namespace) => !is_new_style && namespace != home,
        None => home != "default" && !(is_new_style && home == "kube-system"),
    };
    if is_misplaced {
        errs.invalid(subject, "does not match event.namespace");
    }
    if is_new_style {
        let reporter = event.reporting_component().get();
        if reporter.is_empty() {
            errs.required(reporter_field, "");
        }
        errs.invalid_each((reporter_field, reporter), names::qualified_name(reporter));
        for word in [event.reporting_instance(), event.action(), event.reason()] {
            if word.is_empty() {
                errs.required(word, "");
            }
            validate_length(errs, word, MAX_WORD_LENGTH);
        }
        validate_length(errs, event.message(), MAX_MESSAGE_LENGTH);
    }
    errs.invalid_each(("namespace", home), names::dns1123_subdomain(home));
}

fn validate_length(errs: &mut FieldErrors, text: Text<'_>, limit: usize) {
    if text.get().len() > limit {
        errs.invalid((text, ""), format_args!("can have at most {limit} characters"));
    }
}

/// What `events.k8s.io` asks in addition of a new event.
pub(super) fn validate_new(errs: &mut FieldErrors, event: Event<'_>) {
    validate_series(errs, event.series());
    if !event.event_time().is_set() {
        errs.required(event.event_time(), "");
    }
    if !matches!(event.type_().get(), "Normal" | "Warning") {
        errs.invalid((event.type_(), ""), format_args!("has invalid value: {}", event.type_()));
    }
    for key in ["firstTimestamp", "lastTimestamp", "count", "source"] {
        if !event.raw()[key].is_zero() {
            errs.invalid((key, ""), "needs to be unset");
        }
    }
}

/// Through `events.k8s.io`, only the series and the metadata can change.
pub(super) fn validate_change(errs: &mut FieldErrors, event: Event<'_>, old: Event<'_>) {
    if !event.series().same_as(old.series()) {
        validate_series(errs, event.series());
    }
    validate_immutable(errs, event.involved_object(), old.involved_object());
    validate_immutable(errs, event.reason(), old.reason());
    validate_immutable(errs, event.message(), old.message());
    validate_immutable(errs, event.source(), old.source());
    validate_immutable(errs, event.first_timestamp(), old.first_timestamp());
    validate_immutable(errs, event.last_timestamp(), old.last_timestamp());
    validate_immutable(errs, event.count(), old.count());
    validate_immutable(errs, event.type_(), old.type_());
    validate_immutable(errs, event.event_time(), old.event_time());
    validate_immutable(errs, event.action(), old.action());
    validate_immutable(errs, event.related(), old.related());
    let path = FieldPath::new("reportingController");
    validate_immutable(errs, event.reporting_component().at(&path), old.reporting_component());
    validate_immutable(errs, event.reporting_instance(), old.reporting_instance());
}

fn validate_series(errs: &mut FieldErrors, series: EventSeries<'_>) {
    if !series.is_set() {
        return;
    }
    if series.count().get() < 2 {
        errs.invalid((series.count(), ""), "should be at least 2");
    }
    if !series.last_observed_time().is_set() {
        errs.required(series.last_observed_time(), "");
    }
}
