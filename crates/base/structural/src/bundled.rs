//! Kinds that behave as custom resources but come with the binary. No definition is stored for them.

use wherry_cel::Env;
use wherry_object::{FieldErrors, FieldPath, Value, value};

use crate::{Node, Outline, OutlineError, Place};

/// What a CustomResourceDefinition would say, with the schemas left in an [`Outline`] until they are needed.
#[derive(Clone, Copy)]
pub struct Bundled {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub short_names: &'static [&'static str],
    pub categories: &'static [&'static str],
    pub namespaced: bool,
    pub has_status: bool,
    pub outline: Outline,
    /// The first is the one that is stored.
    pub versions: &'static [Served],
    pub columns: &'static [Column],
    pub selectable_fields: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub struct Served {
    name: &'static str,
    /// The type in the outline that holds the fields besides `apiVersion`, `kind` and `metadata`.
    root: &'static str,
    is_deprecated: bool,
}

#[derive(Clone, Copy)]
pub struct Column {
    name: &'static str,
    cell_type: &'static str,
    json_path: &'static str,
    is_wide: bool,
}

pub struct SchemaChecker(Node);

impl SchemaChecker {
    /// Prunes and defaults `object`. Gives its unknown fields, and the values that the schema refuses.
    pub fn adopt(&self, object: &mut Value) -> Result<(Vec<String>, FieldErrors), wherry_schema::DecodeError> {
        let (unknown, mut errs) = (self.0.prune(object)?, FieldErrors::new());
        self.0.apply_defaults(object);
        self.0.validate_values(&mut errs, &Place::Root(&FieldPath::default()), object, None);
        Ok((unknown, errs))
    }
}

impl Served {
    pub const fn new(name: &'static str, root: &'static str) -> Served {
        Served { name, root, is_deprecated: false }
    }

    pub const fn deprecated(self) -> Served {
        Served { is_deprecated: true, ..self }
    }
}

impl Column {
    pub const AGE: Column = Column::new("Age", "date", ".metadata.creationTimestamp");

    pub const fn new(name: &'static str, cell_type: &'static str, json_path: &'static str) -> Column {
        Column { name, cell_type, json_path, is_wide: false }
    }

    pub const fn text(name: &'static str, json_path: &'static str) -> Column {
        Column::new(name, "string", json_path)
    }

    pub const fn wide(self) -> Column {
        Column { is_wide: true, ..self }
    }
}

impl Bundled {
    /// The base for a group's kinds: cluster-scoped, without a status.
    pub const fn of(group: &'static str, outline: Outline) -> Bundled {
        Bundled {
            group,
            kind: "",
            plural: "",
            short_names: &[],
            categories: &[],
            namespaced: false,
            has_status: false,
            outline,
            versions: &[],
            columns: &[],
            selectable_fields: &[],
        }
    }

    pub const fn named(
        self,
        kind: &'static str,
        plural: &'static str,
        short_names: &'static [&'static str],
    ) -> Bundled {
        Bundled { kind, plural, short_names, ..self }
    }

    pub const fn in_namespaces(self) -> Bundled {
        Bundled { namespaced: true, ..self }
    }

    /// The `openAPIV3Schema` of one of `versions`.
    pub fn schema(&self, version: &Served) -> Result<Value, OutlineError> {
        let mut schema = self.outline.expand(version.root)?;
        for (field, field_type) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            schema.entry("properties").set(field, value!({"type": field_type}));
        }
        Ok(schema)
    }

    /// For checking objects without a server. None if that version is not served.
    pub fn checker(&self, version: &str) -> Option<SchemaChecker> {
        let schema = self.schema(self.versions.iter().find(|served| served.name == version)?).ok()?;
        Some(SchemaChecker(Node::root(&schema, &|_| Env::for_stored_expressions())))
    }

    /// Its CustomResourceDefinition, without the schemas.
    pub fn definition(&self) -> Value {
        let column = |it: &Column| value!({"name": it.name, "type": it.cell_type, "jsonPath": it.json_path, "priority": i64::from(it.is_wide)});
        let columns: Value = self.columns.iter().map(column).collect();
        let selectable = (!self.selectable_fields.is_empty())
            .then(|| Value::from_iter(self.selectable_fields.iter().map(|path| value!({"jsonPath": *path}))));
        let version = |(index, served): (usize, &Served)| {
            value!({
                "name": served.name,
                "served": true,
                "storage": index == 0,
                "deprecated": served.is_deprecated,
                "subresources": {"status": self.has_status.then(Value::empty_map)},
                "additionalPrinterColumns": &columns,
                "selectableFields": selectable.clone(),
            })
        };
        let names = value!({
            "kind": self.kind,
            "listKind": format!("{}List", self.kind),
            "plural": self.plural,
            "singular": self.kind.to_lowercase(),
            "shortNames": Value::from_iter(self.short_names.iter().copied()),
            "categories": Value::from_iter(self.categories.iter().copied()),
        });
        value!({
            "metadata": {"name": format!("{}.{}", self.plural, self.group)},
            "spec": {
                "group": self.group,
                "names": &names,
                "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
                "versions": Value::from_iter(self.versions.iter().enumerate().map(version)),
            },
            "status": {"acceptedNames": names},
        })
    }
}
