//! An ImageValidatingPolicy's `required` is also met by what another one verifies, whichever comes first.

use wherry_policy_cel::CelPolicy;

use crate::Rules;

/// The policies to run before any is judged, for the verifications that they note in the session. The session keeps
/// their look-ups too, so the second run makes none.
pub(crate) fn verifiers<'a>(all: impl Iterator<Item = Rules<'a>>) -> Vec<&'a CelPolicy> {
    let mut verifiers = Vec::new();
    for rules in all {
        if let Rules::Cel(policy) = rules
            && policy.verifies_images()
        {
            verifiers.push(policy);
        }
    }
    if verifiers.len() < 2 {
        return Vec::new();
    }
    verifiers.retain(|policy| policy.namespace.is_empty());
    verifiers
}
