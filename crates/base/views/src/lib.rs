//! Typed views of the built-in kinds, such as `pod.spec().containers()`. They borrow the value tree, so a
//! misspelt field fails to compile and nothing is converted.
//!
//! There is a module for each API version (`core_v1`, `apps_v1`) with a view (`Pod`) and a mutable view (`PodMut`)
//! of each type, and a method for each field in snake case (`type` is `type_`). Inlined Go structs are flattened.
//!
//! Invariant: reading never fails. What is absent reads as Go's zero value, and [`View::is_set`] tells them apart.
//! Invariant: a view knows its field path, which becomes a string only for an error.

#[macro_use]
mod declare;
mod collections;
mod edit;
pub mod outlined;
mod path;
pub mod pod_totals;
mod qos;
mod scalars;
mod storage_class;
mod view;

pub use collections::{ListOf, MapOf};
pub use edit::{Edit, Entries, Items, Plain, Slot};
pub use qos::qos_class;
pub use scalars::{Amount, Blob, Flag, Int, IntOrText, Json, Text, Time};
pub use storage_class::{STORAGE_CLASS_ANNOTATION, storage_class};
pub use view::{Node, View};

include!(concat!(env!("OUT_DIR"), "/views.rs"));

#[cfg(test)]
mod tests {
    use wherry_object::{Field, FieldPath, value};

    use crate::core_v1::{Pod, PodMut};
    use crate::{Edit, View};

    #[test]
    fn a_view_knows_its_path_even_where_nothing_is() {
        let object = value!({"spec": {"containers": [{}, {"resources": {"limits": {"cpu": "2"}}}]}});
        let container = Pod::of(&object).spec().containers().item(1);
        let (_, cpu) = container.resources().limits().iter().next().unwrap();
        assert_eq!(cpu.field_path().as_str(), "spec.containers[1].resources.limits[cpu]");
        assert_eq!(cpu.get().value(), 2);
        assert_eq!(
            container.ports().item(70_000).host_ip().field_path().as_str(),
            "spec.containers[1].ports[70000].hostIP"
        );
        assert_eq!(container.at(&FieldPath::new("other")).name().field_path().as_str(), "other.name");
    }

    #[test]
    fn edits_keep_gos_zero_value_rules() {
        let mut object = value!({"spec": {"hostPID": true, "priority": 0}});
        let mut pod = PodMut::of(&mut object);
        let mut spec = pod.spec().ensure();
        spec.host_pid().set(false);
        spec.priority().default(5);
        spec.containers().push(value!({"name": "a"}));
        spec.containers().for_each(|mut container| container.image().default("b"));
        let containers = value!([{"name": "a", "image": "b", "resources": {}}]);
        assert_eq!(object, value!({"spec": {"priority": 0, "containers": containers}}));
    }
}
