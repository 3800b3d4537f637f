//! Assigning a pod to a node, through `pods/binding` or `bindings`.

use async_trait::async_trait;
use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, GroupResource, Status, Value, value};
use wherry_registry::{Action, Call, Outcome};
use wherry_release::{Gate, Release};
use wherry_views::core_v1::{Binding, PodMut};
use wherry_views::{Edit, View};

use super::conditions::set_condition;
use crate::checks::require;

pub(super) struct Bind;

#[async_trait]
impl Action for Bind {
    async fn run(&self, call: &Call<'_>, object: Value) -> Result<Outcome, Status> {
        if call.subresource.is_some() && object.name() != call.name {
            return Err(Status::bad_request("name in URL does not match name in Binding object"));
        }
        let (binding, mut errs) = (Binding::of(&object), FieldErrors::new());
        if !matches!(binding.target().kind().get(), "" | "Node") {
            errs.not_supported(binding.target().kind(), &["Node", "<empty>"]);
        }
        require(&mut errs, binding.target().name());
        if !errs.is_empty() {
            return Err(Status::unclassified(errs));
        }
        if object.name().is_empty() {
            return Err(Status::bad_request("Name parameter required."));
        }
        let pods = call.registry.catalog.find("", "v1", "pods").ok_or_else(Status::no_such_path)?;
        let call = Call { resource: &pods, subresource: None, name: object.name(), ..*call };
        call.modify(&|pod| assign(call.release(), pod, binding)).await?;
        Ok(Outcome::success(201, value!({"code": 201})))
    }
}

fn assign(release: Release, pod: &mut Value, binding: Binding<'_>) -> Result<(), Status> {
    let (wanted, name) = (binding.raw(), binding.raw().name());
    let key = format!("/registry/pods/{}/{name}", pod.namespace());
    for (field, wanted, actual) in
        [("UID", wanted.uid(), pod.uid()), ("ResourceVersion", wanted.resource_version(), pod.resource_version())]
    {
        if !wanted.is_empty() && wanted != actual {
            let cause = format!(
                "StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: Precondition failed: {field} in precondition: {wanted}, {field} in object meta: {actual}"
            );
            return Err(Status::conflict(&GroupResource::new("", "pods"), name, cause));
        }
    }
    let mut pod = PodMut::of(pod);
    let spec = pod.view().spec();
    let obstacle = if pod.view().raw().is_deleting() {
        "is being deleted, cannot be assigned to a host".into()
    } else if !spec.node_name().is_empty() {
        format!("is already assigned to node {}", Quoted(spec.node_name().get()))
    } else if !spec.scheduling_gates().is_empty() {
        "has non-empty .spec.schedulingGates".into()
    } else {
        pod.spec().ensure().node_name().copy_from(binding.target().name());
        for (key, value) in wanted.annotations() {
            pod.metadata().ensure().annotations().insert(key.clone(), value);
        }
        if release.has(Gate::PodTopologyLabelsAdmission) {
            for (key, value) in wanted.labels() {
                pod.metadata().ensure().labels().insert(key.clone(), value);
            }
        }
        if release.has(Gate::ClearingNominatedNodeNameAfterBinding) {
            pod.status().ensure().nominated_node_name().clear();
        }
        set_condition(pod.status().ensure(), value!({"type": "PodScheduled", "status": "True"}));
        return Ok(());
    };
    Err(Status::conflict(&GroupResource::new("", "pods/binding"), name, format_args!("pod {name} {obstacle}")))
}
