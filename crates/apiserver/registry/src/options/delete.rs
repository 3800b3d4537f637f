use wherry_object::{FieldErrors, Status, Value, value};
use wherry_schema::{Numbers, normalize};
use wherry_views::{View, meta_v1};

use super::{Query, check, read_dry_run};
use crate::Format;

/// A checked `DeleteOptions` object.
#[derive(Clone, Debug, Default)]
pub struct DeleteOptions(Value);

impl DeleteOptions {
    pub fn new(mut options: Value) -> Result<DeleteOptions, Status> {
        normalize(meta_v1::DeleteOptions::schema(), &mut options, Numbers::Lenient).map_err(Status::bad_request)?;
        if !matches!(options.kind(), "" | "DeleteOptions") {
            return Err(Status::bad_request("decoded object cannot be converted to DeleteOptions"));
        }
        options.set("apiVersion", "meta.k8s.io/v1");
        options.set("kind", "DeleteOptions");
        // The feature that gives it a meaning is off.
        options.remove("ignoreStoreReadErrorWithClusterBreakingPotential");
        let (view, mut errs) = (meta_v1::DeleteOptions::of(&options), FieldErrors::new());
        if let Some(policy) = view.propagation_policy().if_set() {
            if view.orphan_dependents().is_set() {
                errs.invalid(policy, "orphanDependents and deletionPropagation cannot be both set");
            }
            if !matches!(policy.get(), "Foreground" | "Background" | "Orphan") {
                errs.not_supported(policy, &["Foreground", "Background", "Orphan", "nil"]);
            }
        }
        read_dry_run(&mut errs, view.dry_run().texts());
        check("DeleteOptions", &errs)?;
        Ok(DeleteOptions(options))
    }

    pub fn from_body(format: Format, body: &[u8]) -> Result<DeleteOptions, Status> {
        DeleteOptions::new(format.parse(meta_v1::DeleteOptions::schema(), body).map_err(Status::bad_request)?.value)
    }

    pub fn from_query(query: &Query<'_>) -> Result<DeleteOptions, Status> {
        let first = |name| query.all(name).next();
        let preconditions = value!({"uid": first("uid"), "resourceVersion": first("resourceVersion")});
        DeleteOptions::new(value!({
            "gracePeriodSeconds": query.int("gracePeriodSeconds")?,
            "orphanDependents": query.flag("orphanDependents"),
            "propagationPolicy": first("propagationPolicy"),
            "dryRun": query.all("dryRun").collect::<Value>(),
            "preconditions": preconditions.entries().values().any(|it| !it.is_null()).then_some(&preconditions),
        }))
    }

    pub fn view(&self) -> meta_v1::DeleteOptions<'_> {
        View::of(&self.0)
    }

    pub fn is_dry_run(&self) -> bool {
        !self.view().dry_run().is_empty()
    }
}
