use wherry_views::coordination_v1::{Lease, LeaseMut};

use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![Resource::stored(&context.store, "leases", Leases).namespaced()]
}

struct Leases;

impl Strategy for Leases {
    type View<'a> = Lease<'a>;
    type Edit<'a> = LeaseMut<'a>;

    const TRAITS: Traits = Traits {
        create_on_update: true,
        unconditional_update: false,
        standard_finalizers: false,
        rechecks_metadata: false,
        ..Traits::DEFAULT
    };
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Holder", "string", Description::Field("io.k8s.api.coordination.v1.LeaseSpec", "holderIdentity")),
        Column::AGE,
    ];

    fn prepare(&self, _: &Call<'_>, mut lease: LeaseMut<'_>, _: Option<Lease<'_>>) {
        // Coordinated leader election is off.
        let mut spec = lease.spec().ensure();
        spec.strategy().clear();
        spec.preferred_holder().clear();
    }

    fn validate(&self, errs: &mut FieldErrors, lease: Lease<'_>, _: Option<Lease<'_>>) {
        let seconds = lease.spec().lease_duration_seconds();
        if matches!(seconds.opt(), Some(..=0)) {
            errs.invalid(seconds, "must be greater than 0");
        }
        validate_not_negative(errs, lease.spec().lease_transitions());
    }

    fn row(&self, lease: Lease<'_>, now: Timestamp) -> Row {
        row![lease.raw().name(), lease.spec().holder_identity().get(), age(lease.raw(), now)]
    }
}
