use wherry_store::{Collection, Store};
use wherry_views::Flag;
use wherry_views::resource_v1::*;

use super::{claim_spec, claim_status};
use crate::prelude::*;

const ADMIN_ACCESS_LABEL: &str = "resource.kubernetes.io/admin-access";

/// Only a namespace that is labelled for it may use devices that others hold.
pub(super) struct AdminAccess {
    namespaces: Collection,
}

impl AdminAccess {
    pub fn new(store: &Store) -> AdminAccess {
        AdminAccess { namespaces: store.collection("namespaces") }
    }

    fn validate<'a>(&self, errs: &mut FieldErrors, object: &Value, mut wishes: impl Iterator<Item = Flag<'a>>) {
        let is_allowed = || {
            self.namespaces
                .get("", object.namespace())
                .is_some_and(|it| it.attributes().label(ADMIN_ACCESS_LABEL) == Some("true"))
        };
        if let Some(wish) = wishes.find(|wish| wish.get()).filter(|_| !is_allowed()) {
            errs.forbidden(wish, format_args!("admin access to devices requires the `{ADMIN_ACCESS_LABEL}: true` label on the containing namespace"));
        }
    }

    /// Upstream reports a template's requests under a claim's path too.
    fn validate_spec(&self, errs: &mut FieldErrors, object: &Value, spec: ResourceClaimSpec<'_>) {
        let path = FieldPath::new("spec");
        let requests = spec.at(&path).devices().requests();
        let paths = Vec::from_iter(requests.iter().map(|request| request.field_path()));
        self.validate(
            errs,
            object,
            requests.iter().zip(&paths).map(|(request, path)| request.exactly().at(path).admin_access()),
        );
    }
}

pub(super) struct Claims(pub AdminAccess, pub Release);

impl Strategy for Claims {
    type View<'a> = ResourceClaim<'a>;
    type Edit<'a> = ResourceClaimMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["spec"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new(
            "State",
            "string",
            Description::text("Whether the claim is pending, allocated, reserved or deleted."),
        ),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut claim: ResourceClaimMut<'_>) {
        let is_v1beta1 = claim.view().raw().api_version() == super::v1beta1::VERSION;
        claim_spec::apply_defaults(claim.spec().ensure(), is_v1beta1);
        if let Some(mut allocation) = claim.status().ensure().allocation().if_set() {
            allocation
                .devices()
                .ensure()
                .results()
                .for_each(|mut result| result.tolerations().for_each(|mut it| it.operator().default("Equal")));
        }
    }

    fn validate(&self, errs: &mut FieldErrors, claim: ResourceClaim<'_>, old: Option<ResourceClaim<'_>>) {
        // Since 1.35, a spec that cannot change is not checked again.
        if old.is_none() || !self.1.is_at_least(Version::V1_35) {
            claim_spec::validate(errs, self.1, claim.spec());
        }
        match old {
            Some(old) => validate_immutable(errs, claim.spec(), old.spec()),
            None => self.0.validate_spec(errs, claim.raw(), claim.spec()),
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut claim: ResourceClaimMut<'_>, old: ResourceClaim<'_>) {
        wherry_registry::keep_metadata(claim.raw_mut(), old.raw());
        claim_status::prepare(claim.status().ensure(), old.status());
    }

    fn validate_status(&self, errs: &mut FieldErrors, claim: ResourceClaim<'_>, old: ResourceClaim<'_>) {
        claim_status::validate(errs, self.1, claim, old);
        if !old.status().allocation().devices().results().iter().any(|result| result.admin_access().get()) {
            let results = claim.status().allocation().devices().results();
            self.0.validate(errs, claim.raw(), results.iter().map(DeviceRequestAllocationResult::admin_access));
        }
    }

    fn row(&self, claim: ResourceClaim<'_>, now: Timestamp) -> Row {
        let (is_deleted, is_allocated) = (claim.raw().is_deleting(), claim.status().allocation().is_set());
        let is_reserved = is_allocated && !claim.status().reserved_for().is_empty();
        let states = [
            ("deleted", is_deleted),
            ("pending", !is_deleted && !is_allocated),
            ("allocated", is_allocated),
            ("reserved", is_reserved),
        ];
        row![
            claim.raw().name(),
            gofmt::join(states.iter().filter(|(_, holds)| *holds).map(|(state, _)| state), ","),
            age(claim.raw(), now)
        ]
    }
}

pub(super) struct Templates(pub AdminAccess, pub Release);

impl Strategy for Templates {
    type View<'a> = ResourceClaimTemplate<'a>;
    type Edit<'a> = ResourceClaimTemplateMut<'a>;

    const TRAITS: Traits = super::TRAITS;
    const COLUMNS: &'static [Column] = &[Column::NAME, Column::AGE];

    fn apply_defaults(&self, mut template: Self::Edit<'_>) {
        let is_v1beta1 = template.view().raw().api_version() == super::v1beta1::VERSION;
        claim_spec::apply_defaults(template.spec().ensure().spec().ensure(), is_v1beta1);
    }

    fn validate(&self, errs: &mut FieldErrors, template: Self::View<'_>, old: Option<Self::View<'_>>) {
        let (spec, meta) = (template.spec(), template.spec().metadata());
        validate_annotations(errs, meta.annotations());
        validate_labels(errs, meta.labels());
        for key in meta.raw().entries().keys().filter(|key| !matches!(key.as_str(), "annotations" | "labels")) {
            errs.forbidden(meta.field_path().child(key), "cannot be set");
        }
        claim_spec::validate(errs, self.1, spec.spec());
        match old {
            Some(old) => validate_immutable(errs, spec, old.spec()),
            None => self.0.validate_spec(errs, template.raw(), spec.spec()),
        }
    }

    fn row(&self, template: Self::View<'_>, now: Timestamp) -> Row {
        row![template.raw().name(), age(template.raw(), now)]
    }
}
