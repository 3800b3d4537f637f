//! Certificates. Of a CertificateSigningRequest, the requester, the approver and the signer each write a part of their own.

mod bundles;
mod pod_keys;
mod pod_requests;
mod pod_status;
mod validation;

pub(crate) use bundles::bundle_name_problems;
pub(crate) use pod_requests::{MIN_LIFETIME_SECONDS, max_lifetime_seconds, validate_user_annotations};
pub(crate) use validation::validate_signer_name;

use wherry_object::time;
use wherry_registry::{Part, ResetFields};
use wherry_views::certificates_v1::{CertificateSigningRequest as Csr, CertificateSigningRequestMut as CsrMut};

use self::validation::{Writer, validate_request, validate_status};
use crate::prelude::*;

const SPEC: &str = "io.k8s.api.certificates.v1.CertificateSigningRequestSpec";
const DECISIONS: [&str; 2] = ["Approved", "Denied"];

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![
        Resource::stored(&context.store, "certificatesigningrequests", Requests)
            .short_names(&["csr"])
            .with_part("approval", Approval),
        Resource::stored(&context.store, "clustertrustbundles", bundles::Bundles),
        Resource::stored(&context.store, "podcertificaterequests", pod_requests::PodRequests(context.settings.release))
            .namespaced()
            .with_hooks(pod_status::SignerGuard),
    ]
}

fn has_condition(request: Csr<'_>, wanted: &str) -> bool {
    request.status().conditions().iter().any(|condition| condition.type_() == wanted)
}

struct Requests;

impl Strategy for Requests {
    type View<'a> = Csr<'a>;
    type Edit<'a> = CsrMut<'a>;

    const TRAITS: Traits = Traits { name: NameRule::Custom(|_, _| Vec::new()), ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["spec"], &["status", "conditions"]];
    const RESETS: &'static [&'static [&'static str]] = &[&["spec"], &["status"]];
    const FIELDS: &'static [&'static str] = &["spec.signerName"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::AGE,
        Column::new("SignerName", "string", Description::Field(SPEC, "signerName")),
        Column::new("Requestor", "string", Description::Field(SPEC, "username")),
        Column::new("RequestedDuration", "string", Description::Field(SPEC, "expirationSeconds")),
        Column::new(
            "Condition",
            "string",
            Description::text("Whether the request is pending, approved, denied, failed or issued."),
        ),
    ];

    fn prepare(&self, call: &Call<'_>, mut request: CsrMut<'_>, old: Option<Csr<'_>>) {
        if let Some(old) = old {
            return request.spec().copy_from(old.spec());
        }
        let (user, mut spec) = (call.user.to_value(), request.spec().ensure());
        spec.username().set(&user["username"]);
        spec.uid().set(&user["uid"]);
        spec.groups().set(&user["groups"]);
        spec.extra().set(&user["extra"]);
    }

    fn validate(&self, errs: &mut FieldErrors, request: Csr<'_>, old: Option<Csr<'_>>) {
        // After its creation, this endpoint changes only metadata.
        if old.is_none() {
            validate_request(errs, request.spec());
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut request: CsrMut<'_>, old: Csr<'_>) {
        // A signer's version of a decision is replaced by the stored one. One that it adds or removes is refused.
        for decision in DECISIONS {
            let is_decision = |condition: &&Value| condition["type"] == decision;
            let stored = Vec::from_iter(old.status().conditions().raw().items().iter().filter(is_decision));
            if request.view().status().conditions().raw().items().iter().filter(is_decision).count() == stored.len() {
                let mut status = request.status().ensure();
                let written = status.conditions().iter_mut().filter(|condition| condition.view().type_() == decision);
                written.zip(stored).for_each(|(mut condition, stored)| *condition.raw_mut() = stored.clone());
            }
        }
        stamp_conditions(request, old);
    }

    fn validate_status(&self, errs: &mut FieldErrors, request: Csr<'_>, old: Csr<'_>) {
        validate_status(errs, request, old, Writer::Signer);
    }

    fn row(&self, request: Csr<'_>, now: Timestamp) -> Row {
        let spec = request.spec();
        let mut state = vec![
            ["Denied", "Approved"].into_iter().find(|decision| has_condition(request, decision)).unwrap_or("Pending"),
        ];
        state.extend(has_condition(request, "Failed").then_some("Failed"));
        state.extend((!request.status().certificate().is_empty()).then_some("Issued"));
        let duration = spec
            .expiration_seconds()
            .opt()
            .map(|seconds| time::human_duration(time::SignedDuration::from_secs(seconds)));
        row![
            request.raw().name(),
            age(request.raw(), now),
            spec.signer_name().get(),
            spec.username().get(),
            duration.unwrap_or("<none>".into()),
            state.join(",")
        ]
    }
}

struct Approval;

impl Part for Approval {
    type View<'a> = Csr<'a>;
    type Edit<'a> = CsrMut<'a>;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::exclude(&[&["spec"], &["status", "certificate"]])
    }

    fn prepare(&self, _: &Call<'_>, mut request: CsrMut<'_>, old: Csr<'_>) {
        request.spec().copy_from(old.spec());
        request.status().ensure().certificate().copy_from(old.status().certificate());
        stamp_conditions(request, old);
    }

    fn validate(&self, errs: &mut FieldErrors, request: Csr<'_>, old: Csr<'_>) {
        validate_status(errs, request, old, Writer::Approver);
    }
}

fn stamp_conditions(mut request: CsrMut<'_>, old: Csr<'_>) {
    let now = time::now();
    for mut condition in request.status().ensure().conditions().iter_mut() {
        let view = condition.view();
        let same = old
            .status()
            .conditions()
            .iter()
            .find(|old| old.type_() == view.type_().get() && old.status() == view.status().get());
        let since = same
            .and_then(|old| old.last_transition_time().if_set())
            .map_or(Value::from(&now), |time| time.raw().clone());
        condition.last_update_time().default(&now);
        condition.last_transition_time().default(since);
    }
}
