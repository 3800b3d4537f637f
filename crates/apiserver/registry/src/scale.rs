//! The `scale` subresource: a small object that stands for a workload's number of replicas.

use std::sync::Arc;

use wherry_object::{FieldErrors, FieldPath, Status, Value, value};
use wherry_patch::ScaleOwnership;
use wherry_views::View;
use wherry_views::autoscaling_v1::Scale;

use crate::{Call, Kind, NameRule, Resource, Subresource, SubresourceHandler};
use wherry_validation::{validate_metadata, validate_not_negative};

pub trait Scaling: Send + Sync {
    /// Where this version keeps the wanted number.
    fn replicas_path(&self) -> Vec<&str> {
        vec!["spec", "replicas"]
    }

    /// The wanted number, the present number and the selector as text.
    fn read(&self, call: &Call<'_>, parent: &Value) -> Result<(i64, i64, String), Status>;

    /// Refuses a read of a parent that has no number yet. A write may still give it one.
    fn confirm_readable(&self, _parent: &Value) -> Result<(), Status> {
        Ok(())
    }
}

impl Resource {
    pub fn with_scale(self, scaling: impl Scaling + 'static) -> Resource {
        let (kind, handler) = (Kind::builtin(Scale::schema()), SubresourceHandler::Scale(Arc::new(scaling)));
        self.with_subresource(Subresource { name: "scale", kind, verbs: &["get", "patch", "update"], handler })
    }
}

impl<'a> Call<'a> {
    pub(crate) fn scaling(&self) -> Option<&'a dyn Scaling> {
        if let SubresourceHandler::Scale(scaling) = &self.subresource?.handler { Some(&**scaling) } else { None }
    }

    pub(crate) fn scale_of(&self, scaling: &dyn Scaling, parent: &Value) -> Result<Value, Status> {
        let (wanted, present, selector) = scaling.read(self, parent)?;
        let mut metadata = Value::empty_map();
        for key in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
            metadata.copy_from(parent.metadata(), key);
        }
        let mut scale = value!({"metadata": metadata, "spec": {"replicas": wanted}, "status": {"replicas": present, "selector": selector}});
        self.kind().label(&mut scale);
        self.kind().adopt(&mut scale).map_err(Status::internal)?;
        Ok(scale)
    }

    /// The scale that a write starts from, with those who own the number.
    pub(crate) fn owned_scale_of(&self, scaling: &dyn Scaling, parent: &Value) -> Result<Value, Status> {
        let mut scale = self.scale_of(scaling, parent)?;
        self.scale_ownership(scaling).to_scale(parent, &mut scale).map_err(Status::unclassified)?;
        Ok(scale)
    }

    /// The parent with the number, the owners and the precondition of a written scale.
    pub(crate) fn scaled(&self, scaling: &dyn Scaling, parent: &Value, scale: &Value) -> Result<Value, Status> {
        let (view, mut errs) = (Scale::of(scale), FieldErrors::new());
        validate_metadata(
            &mut errs,
            view.metadata().at(&FieldPath::new("metadata")),
            self.resource.namespaced,
            NameRule::Subdomain,
        );
        validate_not_negative(&mut errs, view.spec().replicas());
        if !errs.is_empty() {
            return Err(Status::invalid(&self.kind().group_kind(), self.name, &errs));
        }
        let mut parent = parent.clone();
        *scaling.replicas_path().into_iter().fold(&mut parent, Value::entry) = view.spec().replicas().get().into();
        // A scale without a version applies to whatever is there.
        if !scale.resource_version().is_empty() {
            parent.metadata_mut().insert("resourceVersion", scale.resource_version());
        }
        let api_version = &self.resource.kind.api_version;
        self.scale_ownership(scaling).to_parent(scale, &mut parent, api_version).map_err(Status::unclassified)?;
        Ok(parent)
    }

    fn scale_ownership(&self, scaling: &dyn Scaling) -> ScaleOwnership {
        let catalog = self.registry.catalog.snapshot();
        let mut paths = vec![(self.resource.kind.api_version.as_str(), scaling.replicas_path())];
        for version in catalog.versions(&self.resource.id.group, &self.resource.id.resource) {
            if let Some(SubresourceHandler::Scale(other)) = version.subresource("scale").map(|it| &it.handler) {
                paths.push((&version.kind.api_version, other.replicas_path()));
            }
        }
        ScaleOwnership::new(paths.iter().map(|(api_version, path)| (*api_version, path.as_slice())))
    }
}
