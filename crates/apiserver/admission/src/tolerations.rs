//! Compares and joins tolerations.

use wherry_object::Value;
use wherry_views::View;
use wherry_views::core_v1::Toleration;

/// Each toleration is compared with every other, so longer lists are joined without thinning them out.
const MAX_COMPARED_TOLERATIONS: usize = 1000;

pub(crate) fn without_redundant(all: Vec<Toleration<'_>>) -> Vec<Value> {
    let mut kept: Vec<Toleration<'_>> = Vec::new();
    for (index, &toleration) in all.iter().enumerate() {
        let is_redundant = all.len() <= MAX_COMPARED_TOLERATIONS
            && (kept.iter().any(|&earlier| covers(earlier, toleration))
                || all.iter().skip(index + 1).any(|&later| !later.same_as(toleration) && covers(later, toleration)));
        if !is_redundant {
            kept.push(toleration);
        }
    }
    kept.into_iter().map(|toleration| toleration.raw().clone()).collect()
}

/// Whether `wide` tolerates all that `narrow` does.
pub(crate) fn covers(wide: Toleration<'_>, narrow: Toleration<'_>) -> bool {
    let covers_key = wide.key() == narrow.key().get() || wide.key().is_empty() && wide.operator() == "Exists";
    let covers_effect = wide.effect().is_empty() || wide.effect() == narrow.effect().get();
    let limit = wide.toleration_seconds().opt().filter(|_| wide.effect() == "NoExecute");
    let lasts = limit.is_none_or(|limit| narrow.toleration_seconds().opt().is_some_and(|seconds| seconds <= limit));
    let covers_value = match wide.operator().get() {
        "" | "Equal" => narrow.operator() == "Equal" && wide.value() == narrow.value().get(),
        other => other == "Exists",
    };
    wide.same_as(narrow) || covers_key && covers_effect && lasts && covers_value
}
