use wherry_views::coordination_v1::{Lease, LeaseMut};

use wherry_views::coordination_v1beta1::{LeaseCandidate, LeaseCandidateMut};

use crate::checks::{require, under};
use crate::prelude::*;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![
        Resource::stored(&context.store, "leases", Leases).namespaced(),
        Resource::stored(&context.store, "leasecandidates", Candidates).namespaced(),
    ]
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

    fn validate(&self, errs: &mut FieldErrors, lease: Lease<'_>, _: Option<Lease<'_>>) {
        let seconds = lease.spec().lease_duration_seconds();
        if matches!(seconds.opt(), Some(..=0)) {
            errs.invalid(seconds, "must be greater than 0");
        }
        validate_not_negative(errs, lease.spec().lease_transitions());
        let (strategy, preferred) = (lease.spec().strategy(), lease.spec().preferred_holder());
        if strategy.is_set() {
            validate_strategy(errs, strategy);
        }
        if strategy.is_empty() && !preferred.is_empty() {
            errs.forbidden(preferred, "may only be specified if `strategy` is defined");
        }
    }

    fn row(&self, lease: Lease<'_>, now: Timestamp) -> Row {
        row![lease.raw().name(), lease.spec().holder_identity().get(), age(lease.raw(), now)]
    }
}

const OLDEST: &str = "OldestEmulationVersion";

fn validate_strategy(errs: &mut FieldErrors, strategy: Text<'_>) {
    let field = (under(strategy, "strategy"), strategy.get());
    if strategy.get().contains('/') {
        errs.invalid_each(field, names::qualified_name(strategy.get()));
    } else if strategy != OLDEST {
        errs.not_supported(field, &[OLDEST]);
    }
}

struct Candidates;

impl Strategy for Candidates {
    type View<'a> = LeaseCandidate<'a>;
    type Edit<'a> = LeaseCandidateMut<'a>;

    const TRAITS: Traits = Traits { name: NameRule::Custom(|name, _| names::config_map_key(name)), ..Leases::TRAITS };
    const FIELDS: &'static [&'static str] = &["spec.leaseName"];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("LeaseName", "string", Description::text("The lease that the candidate contends for.")),
        Column::new("BinaryVersion", "string", Description::text("The version of the candidate's program.")),
        Column::new("EmulationVersion", "string", Description::text("The version that it emulates.")),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, candidate: Self::View<'_>, old: Option<Self::View<'_>>) {
        let spec = candidate.spec();
        require(errs, spec.lease_name());
        let [emulated, binary] = [spec.emulation_version(), spec.binary_version()].map(|text| {
            let version = semver::Version::parse(text.get());
            if version.is_err() && !text.is_empty() {
                errs.invalid(text, "must be a valid semantic version");
            }
            version.unwrap_or(semver::Version::new(0, 0, 0))
        });
        if require(errs, spec.binary_version()) && binary.cmp_precedence(&emulated).is_lt() {
            errs.invalid(spec.binary_version(), "must be greater than or equal to `emulationVersion`");
        }
        if spec.strategy() == OLDEST && emulated == semver::Version::new(0, 0, 0) {
            errs.required(spec.emulation_version(), "must be specified when `strategy` is 'OldestEmulationVersion'");
        }
        if require(errs, spec.strategy()) {
            validate_strategy(errs, spec.strategy());
        }
        if let Some(old) = old {
            validate_immutable(errs, spec.lease_name(), old.spec().lease_name());
        }
    }

    fn row(&self, candidate: Self::View<'_>, now: Timestamp) -> Row {
        let spec = candidate.spec();
        let [lease, binary, emulated] =
            [spec.lease_name(), spec.binary_version(), spec.emulation_version()].map(Text::get);
        row![candidate.raw().name(), lease, binary, emulated, age(candidate.raw(), now)]
    }
}
