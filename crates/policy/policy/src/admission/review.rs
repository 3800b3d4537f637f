//! One request as policies see it, and which of them get to see it at all.

use std::sync::Arc;

use wherry_access::AccessReviews;
use wherry_cel_admission::Inputs;
use wherry_object::{Status, Value};
use wherry_policy_engine::{Gvk, Request, Session};
use wherry_policy_pipeline::Environment;

use super::{AdmissionRequest, Confinement, Equivalent};
use crate::configuration::Configured;
use crate::identity::Identity;
use crate::lookups::Asker;
use crate::policies::{Applicable, Exceptions, PolicySet};
use crate::{Engine, resources};

pub(crate) struct Review<'a> {
    pub call: &'a AdmissionRequest<'a>,
    pub set: PolicySet,
    pub applicable: Arc<Applicable>,
    exceptions: Arc<Exceptions>,
    configured: Arc<Configured>,
    pub(super) asker: Asker,
    pub(super) session: Session,
    /// In the version in which it was made.
    pub request: Request,
    pub(super) access: AccessReviews<'a>,
}

impl<'a> Review<'a> {
    /// `None` if the request is none of the policies' business, or `is_wanted` is false.
    pub async fn open(
        engine: &Arc<Engine>,
        call: &'a AdmissionRequest<'a>,
        object: &Value,
        is_wanted: fn(&Applicable) -> bool,
    ) -> Result<Option<Review<'a>>, Status> {
        // Asked first, so that the removal of a policy does not wait for it to be compiled.
        if call.is_exempt().await {
            return Ok(None);
        }
        let set = engine.policies.of(call.namespace);
        let applicable = set.applicable(call);
        if !is_wanted(&applicable) {
            return Ok(None);
        }
        let namespace = if call.is_for_namespace() { call.name } else { call.namespace };
        let (api_version, kind) = call.resource.at(call.subresource).kind();
        let mut request = Request {
            uid: wherry_object::new_uid(),
            operation: call.operation,
            kind: Gvk::new(api_version, kind),
            parent_kind: resources::gvk(call.resource),
            resource: resources::gvr(call.resource),
            subresource: call.subresource.into(),
            namespace: namespace.into(),
            name: call.name.into(),
            object: object.clone(),
            old_object: call.old.cloned().unwrap_or_default(),
            namespace_object: resources::namespace_object(call.cluster, call.namespace),
            user_info: call.user.to_value(),
            dry_run: call.dry_run,
            options: call.server.options(),
            ..Request::default()
        };
        let exceptions = set.exceptions();
        let configured = engine.configuration.current();
        let asker = engine.asker(Identity::Admission).within(call);
        let session = asker.clone().session();
        let mut policies = applicable.mutating.iter().chain(&applicable.validating).chain(&applicable.background);
        if configured.settings.needs_roles()
            || policies.any(|(it, _)| it.reads_roles)
            || exceptions.classic.iter().any(|it| it.needs_roles)
        {
            call.cluster.wait_for_rbac().await?;
            (request.roles, request.cluster_roles) = call.cluster.rbac().held_roles(call.user, namespace);
        }
        let access = AccessReviews::new(call.cluster, call.user);
        let review = Review { call, set, applicable, exceptions, configured, asker, session, request, access };
        Ok((!review.is_filtered() && review.meets_conditions().await?).then_some(review))
    }

    fn is_filtered(&self) -> bool {
        let settings = &self.configured.settings;
        let request = &self.request;
        let namespace = if self.call.is_for_namespace() { request.subject() } else { &request.namespace_object };
        let mut objects = [&request.object, &request.old_object].into_iter().filter(|it| !it.is_null());
        settings.filters_out(&request.parent_kind, &request.subresource, &request.namespace, &request.name)
            || settings.excludes_requester(request)
            || !namespace.is_null() && !settings.namespace_selector.matches(namespace.labels())
            || !settings.object_selector.is_empty() && !objects.any(|it| settings.object_selector.matches(it.labels()))
    }

    async fn meets_conditions(&self) -> Result<bool, Status> {
        let conditions = &self.configured.conditions;
        if conditions.is_empty() {
            return Ok(true);
        }
        let Request { object, old_object, .. } = &self.request;
        let request = || self.request.to_value();
        let inputs = || Inputs { authorizer: Some(&self.access), ..Inputs::new(object, old_object, &request) };
        let outcome = self.access.settle(|| conditions.hold(inputs())).await;
        outcome.map_err(|cause| self.call.forbidden(object, cause))
    }

    /// `request` in another version, if one is given.
    pub async fn converted(&self, request: &Request, version: &Equivalent) -> Result<Option<Request>, Status> {
        let Some(resource) = version else { return Ok(None) };
        let (api_version, kind) = self.call.endpoint(version).kind();
        Ok(Some(Request {
            kind: Gvk::new(api_version, kind),
            parent_kind: resources::gvk(resource),
            resource: resources::gvr(resource),
            object: self.call.convert(request.object.clone(), &None, version).await?,
            old_object: self.call.convert(request.old_object.clone(), &None, version).await?,
            ..request.clone()
        }))
    }

    /// For a policy of the whole cluster that takes the request as it was made.
    pub fn environment(&self) -> Environment<'_> {
        self.environment_for(&None, None)
    }

    pub fn environment_for<'e>(
        &'e self,
        version: &'e Equivalent,
        confinement: Option<&'e Confinement<'e>>,
    ) -> Environment<'e> {
        let session = confinement.map_or(&self.session, |confinement| &confinement.session);
        Environment {
            schema: self.call.endpoint(version).schema(),
            reviews: Some(&self.access),
            guard: confinement.map(|confinement| confinement as _),
            ..self.exceptions.environment(session, &self.configured.settings)
        }
    }
}
