//! What a policy does, whichever of its kinds it has.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Validating,
    Mutating,
    Generating,
    Deleting,
}

impl Sort {
    pub fn of_kind(kind: &str) -> Option<Sort> {
        match kind.strip_prefix("Namespaced").unwrap_or(kind) {
            "ValidatingPolicy" | "ImageValidatingPolicy" => Some(Sort::Validating),
            "MutatingPolicy" => Some(Sort::Mutating),
            "GeneratingPolicy" => Some(Sort::Generating),
            "DeletingPolicy" => Some(Sort::Deleting),
            _ => None,
        }
    }
}
