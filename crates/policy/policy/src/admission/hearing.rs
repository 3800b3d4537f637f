//! One request as policies see it, and which of them get to see it at all.

use std::sync::Arc;

use wherry_admission::{Access, Target, request_options};
use wherry_auth::Attributes;
use wherry_object::{Status, Value};
use wherry_policy_engine::{Gvk, Operation, Request, Session};
use wherry_registry::admission::Attempt;

use super::Confinement;
use crate::configuration::Configured;
use crate::identity::{BOOKKEEPER, Identity};
use crate::lookups::Asker;
use crate::policies::{Exceptions, Judging, PolicySet};
use crate::{Engine, resources};

pub(crate) struct Hearing<'a> {
    pub attempt: &'a Attempt<'a>,
    pub set: PolicySet,
    exceptions: Arc<Exceptions>,
    pub configured: Arc<Configured>,
    pub(super) asker: Asker,
    pub(super) session: Session,
    /// In the version in which it was made.
    pub request: Request,
    pub(super) access: Access<'a>,
}

impl<'a> Hearing<'a> {
    /// `None` if the request is none of the policies' business.
    pub async fn open(
        engine: &Arc<Engine>,
        attempt: &'a Attempt<'a>,
        object: &Value,
    ) -> Result<Option<Hearing<'a>>, Status> {
        if is_exempt(attempt).await {
            return Ok(None);
        }
        let (call, is_namespace) = (&attempt.call, attempt.concerns("", "namespaces"));
        let namespace = if is_namespace { attempt.name } else { call.namespace };
        let mut request = Request {
            uid: wherry_object::new_uid(),
            operation: Operation::parse(attempt.operation.as_str()).unwrap_or_default(),
            kind: Gvk::new(&call.kind().api_version, &call.kind().name),
            parent_kind: resources::gvk(call.resource),
            resource: resources::gvr(call.resource),
            subresource: call.subresource_name().into(),
            namespace: namespace.into(),
            name: attempt.name.into(),
            object: object.clone(),
            old_object: attempt.old.cloned().unwrap_or_default(),
            namespace_object: resources::namespace_object(call.registry, call.namespace),
            user_info: call.user.to_value(),
            dry_run: call.is_dry_run(),
            options: request_options(attempt),
            ..Request::default()
        };
        let set = engine.policies.of(call.namespace);
        let exceptions = set.exceptions();
        let configured = engine.configuration.current();
        let asker = engine.asker(Identity::Admission).within(call);
        let session = asker.clone().session();
        let applicable = set.applicable(call);
        let mut policies = applicable.mutating.iter().chain(&applicable.validating).chain(&applicable.background);
        if configured.settings.needs_roles()
            || policies.any(|(it, _)| it.reads_roles)
            || exceptions.classic.iter().any(|it| it.needs_roles)
        {
            (request.roles, request.cluster_roles) = call.registry.authorizer.rbac().held_roles(call.user, namespace);
        }
        let hearing =
            Hearing { attempt, set, exceptions, configured, asker, session, request, access: Access::new(call) };
        Ok((!hearing.is_filtered() && hearing.meets_conditions().await?).then_some(hearing))
    }

    fn is_filtered(&self) -> bool {
        let (settings, request) = (&self.configured.settings, &self.request);
        let namespace =
            if self.attempt.concerns("", "namespaces") { request.subject() } else { &request.namespace_object };
        let mut objects = [&request.object, &request.old_object].into_iter().filter(|it| !it.is_null());
        settings.filters_out(&request.parent_kind, &request.subresource, &request.namespace, &request.name)
            || settings.excludes_requester(request)
            || !namespace.is_null() && !settings.namespace_selector.matches(namespace.labels())
            || !settings.object_selector.is_empty() && !objects.any(|it| settings.object_selector.matches(it.labels()))
    }

    async fn meets_conditions(&self) -> Result<bool, Status> {
        let (attempt, target, conditions) = (self.attempt, &Target::Requested, &self.configured.conditions);
        if conditions.is_empty() {
            return Ok(true);
        }
        let objects = target.objects(attempt, &self.request.object).await?;
        let outcome = self.access.evaluate(attempt, target, &objects, |inputs| conditions.hold(inputs)).await;
        outcome.map_err(|cause| attempt.forbidden(&self.request.object, cause))
    }

    /// The request in another version. `None` if the target is the version that it was made in.
    pub async fn converted(&self, target: &Target) -> Result<Option<Request>, Status> {
        let Target::Equivalent(resource) = target else { return Ok(None) };
        let (objects, kind) =
            (target.objects(self.attempt, &self.request.object).await?, target.kind(&self.attempt.call));
        Ok(Some(Request {
            kind: Gvk::new(&kind.api_version, &kind.name),
            parent_kind: resources::gvk(resource),
            resource: resources::gvr(resource),
            object: objects.new,
            old_object: objects.old,
            ..self.request.clone()
        }))
    }

    pub fn judging<'j>(
        &'j self,
        target: &'j Target,
        converted: Option<&'j Request>,
        confinement: Option<&'j Confinement<'j>>,
    ) -> Judging<'j> {
        let request = converted.unwrap_or(&self.request);
        let session = confinement.map_or(&self.session, |confinement| &confinement.session);
        let judging = Judging::new(request, session, &self.configured.settings, &self.exceptions)
            .with_schema(&target.kind(&self.attempt.call).schema);
        match confinement {
            Some(confinement) => judging.with_access(&self.access, confinement),
            None => judging.with_access(&self.access, &self.access),
        }
    }
}

/// No policy may stand in the way of its own removal by an administrator, or of the engine's records.
pub(crate) async fn is_exempt(attempt: &Attempt<'_>) -> bool {
    let (call, id) = (&attempt.call, &attempt.call.resource.id);
    let is_going = attempt.operation == wherry_registry::admission::Operation::Delete
        || attempt.old.is_some_and(Value::is_deleting);
    let is_removal = is_going && super::is_own_kind(attempt);
    call.user.name == BOOKKEEPER.name
        || matches!(id.group.as_str(), "wgpolicyk8s.io" | "reports.kyverno.io")
        || is_removal
            && call.authorize(&Attributes::for_resource(call.user, "*", &id.group, &id.resource)).await.is_ok()
}
