//! What `kubectl get crd` prints since 1.37.

use wherry_object::gofmt;
use wherry_registry::row;
use wherry_registry::table::{Column, Description, Row};
use wherry_views::View;
use wherry_views::apiextensions_v1::CustomResourceDefinition;

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

pub(super) static COLUMNS: [Column; 8] = [
    Column::NAME,
    Column::new("Scope", "string", Description::text("Whether its objects are in namespaces.")),
    Column::new("Versions", "string", Description::text("The versions that are served.")),
    Column::new("Created At", "date", Description::Field(OBJECT_META, "creationTimestamp")),
    Column::wide("Group", "string", Description::text("The API group of its objects.")),
    Column::wide("Kind", "string", Description::text("The kind of its objects.")),
    Column::wide("ShortNames", "string", Description::text("What else kubectl calls them.")),
    Column::wide("Established", "boolean", Description::text("Whether it is in force.")),
];

pub(super) fn row(definition: CustomResourceDefinition<'_>) -> Row {
    let (spec, object) = (definition.spec(), definition.raw());
    let served = spec.versions().iter().filter(|version| version.served().get());
    let mut versions =
        Vec::from_iter(served.map(|it| format!("{}{}", it.name(), if it.storage().get() { "(storage)" } else { "" })));
    versions.sort();
    row![
        object.name(),
        spec.scope().get(),
        versions.join(","),
        &object.metadata()["creationTimestamp"],
        spec.group().get(),
        spec.names().kind().get(),
        gofmt::join(spec.names().short_names().texts(), ","),
        super::is_true(definition, "Established"),
    ]
}
