//! What the `authorizer` of an expression asks its host, and the answer.

use wherry_object::Str;
use wherry_object::selector::{FieldSelector, LabelSelector};

/// Answers for the user whose request is being admitted, unless the question names a service account.
pub trait Authorizer {
    fn authorize(&self, request: &AccessRequest) -> Decision;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessRequest {
    /// A namespace and a name.
    pub service_account: Option<(Str, Str)>,
    pub verb: Str,
    /// If set, the question is about this path and no resource.
    pub path: Option<Str>,
    pub group: Str,
    pub resource: Str,
    pub subresource: Str,
    pub namespace: Str,
    pub name: Str,
    /// A selector that does not parse is left empty, which asks for more access.
    pub field_selector: FieldSelector,
    pub label_selector: LabelSelector,
}

#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub is_allowed: bool,
    pub reason: String,
    pub error: Option<String>,
}
