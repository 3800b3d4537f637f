//! Typed views of OpenShift's kinds, which the build script declares from the outlines.

#![allow(dead_code, reason = "every field has a method, whether or not a rule reads it")]
#![allow(clippy::upper_case_acronyms, reason = "the kinds' names")]

use wherry_object::Str;
use wherry_schema::{Field, Omit};
use wherry_views::{
    Blob, Entries, Flag, Int, IntOrText, Items, Json, ListOf, MapOf, Node, Plain, Text, Time, outlined, views,
};

static NAMES: &[Str] = &FIELD_NAMES;

fn field(node: Node<'_>, step: u16) -> Node<'_> {
    node.outlined_field(&NAMES, step)
}

include!(concat!(env!("OUT_DIR"), "/views.rs"));

#[cfg(test)]
mod tests {
    use wherry_object::{Field, value};
    use wherry_views::{Edit, View};

    use super::{RoleBindingRestriction, SecurityContextConstraintsMut};

    #[test]
    fn a_path_goes_on_into_a_built_in_type() {
        let object = value!({"spec": {"userrestriction": {"labels": [{"matchExpressions": [{"key": "team"}]}]}}});
        let selector = RoleBindingRestriction::of(&object).spec().userrestriction().labels().item(0);
        let key = selector.match_expressions().item(0).key();
        assert_eq!(key.get(), "team");
        assert_eq!(key.field_path().as_str(), "spec.userrestriction.labels[0].matchExpressions[0].key");
    }

    #[test]
    fn zero_values_stay_and_a_required_field_is_cleared_to_null() {
        let mut object = value!({"priority": 1, "users": ["a"]});
        let mut scc = SecurityContextConstraintsMut::of(&mut object);
        scc.priority().clear();
        scc.users().clear();
        scc.groups().push("b");
        scc.allow_host_pid().default(false);
        assert_eq!(object, value!({"priority": null, "groups": ["b"], "allowHostPID": false}));
    }
}
