use std::collections::HashSet;

use wherry_object::{FieldErrors, names};
use wherry_views::meta_v1::Condition;
use wherry_views::{ListOf, View};

const MAX_REASON_LENGTH: usize = 1024;
const MAX_MESSAGE_LENGTH: usize = 32 * 1024;

pub fn validate_conditions<'a>(errs: &mut FieldErrors, conditions: ListOf<'a, Condition<'a>>) {
    let mut types = HashSet::new();
    for condition in conditions.iter() {
        if !types.insert(condition.type_().get()) {
            errs.duplicate(condition.type_());
        }
        errs.invalid_each(condition.type_(), names::qualified_name(condition.type_().get()));
        if !matches!(condition.status().get(), "True" | "False" | "Unknown") {
            errs.not_supported(condition.status(), &["False", "True", "Unknown"]);
        }
        if condition.observed_generation().get() < 0 {
            errs.invalid(condition.observed_generation(), "must be greater than or equal to zero");
        }
        if !condition.last_transition_time().is_set() {
            errs.required(condition.last_transition_time(), "");
        }
        let reason = condition.reason();
        if reason.is_empty() {
            errs.required(reason, "");
        } else if !is_reason(reason.get()) {
            let rule = "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
            let examples = ["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"];
            errs.invalid(reason, names::regex_error(rule, "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?", &examples));
        }
        for (text, limit) in [(reason, MAX_REASON_LENGTH), (condition.message(), MAX_MESSAGE_LENGTH)] {
            if text.get().len() > limit {
                errs.too_long(text, limit);
            }
        }
    }
}

fn is_reason(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with([',', ':'])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_,:".contains(&byte))
}
