use wherry_views::Int;
use wherry_views::flowcontrol_v1::*;

use crate::checks::one_of;
use crate::prelude::*;

const QUEUING: &str = "io.k8s.api.flowcontrol.v1.QueuingConfiguration";
const MAX_QUEUES: i64 = 10_000_000;
/// Dealing a hand draws on the bits of one hash.
const MAX_HASH_BITS: f64 = 60.0;

pub(super) struct PriorityLevels(pub Release);

impl Strategy for PriorityLevels {
    type View<'a> = PriorityLevelConfiguration<'a>;
    type Edit<'a> = PriorityLevelConfigurationMut<'a>;

    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = super::STATUS_RESETS;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new(
            "Type",
            "string",
            Description::Field("io.k8s.api.flowcontrol.v1.PriorityLevelConfigurationSpec", "type"),
        ),
        Column::new(
            "NominalConcurrencyShares",
            "string",
            Description::Field(
                "io.k8s.api.flowcontrol.v1.LimitedPriorityLevelConfiguration",
                "nominalConcurrencyShares",
            ),
        ),
        Column::new("Queues", "string", Description::Field(QUEUING, "queues")),
        Column::new("HandSize", "string", Description::Field(QUEUING, "handSize")),
        Column::new("QueueLengthLimit", "string", Description::Field(QUEUING, "queueLengthLimit")),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut level: Self::Edit<'_>) {
        let mut spec = level.spec().ensure();
        if let Some(mut exempt) = spec.exempt().if_set() {
            exempt.nominal_concurrency_shares().default(0);
            exempt.lendable_percent().default(0);
        }
        if let Some(mut limited) = spec.limited().if_set() {
            limited.nominal_concurrency_shares().default(30);
            limited.lendable_percent().default(0);
            if let Some(mut queuing) = limited.limit_response().ensure().queuing().if_set() {
                queuing.queues().default(64);
                queuing.hand_size().default(8);
                queuing.queue_length_limit().default(50);
            }
        }
    }

    fn validate(&self, errs: &mut FieldErrors, level: Self::View<'_>, _: Option<Self::View<'_>>) {
        let (spec, name) = (level.spec(), level.raw().name());
        if (name == "exempt") != (spec.type_() == "Exempt") {
            errs.invalid(spec.type_(), "must be 'Exempt' if and only if `name` is 'exempt'");
        }
        match spec.type_().get() {
            "Exempt" => {
                if spec.limited().is_set() {
                    errs.forbidden(spec.limited(), "must be nil if the type is not Limited");
                }
                validate_shares(errs, spec.exempt().cast());
            }
            "Limited" => {
                if spec.exempt().is_set() {
                    errs.forbidden(spec.exempt(), "must be nil if the type is Limited");
                }
                match spec.limited().if_set() {
                    Some(limited) => validate_limited(errs, self.0, limited),
                    None => errs.required(spec.limited(), "must not be empty when type is Limited"),
                }
            }
            "" if self.0.is_at_least(Version::V1_36) => errs.required(spec.type_(), ""),
            _ => one_of(errs, spec.type_(), &["Exempt", "Limited"]),
        }
        // The exempt level's shares are the administrator's to choose.
        if name != "exempt" {
            super::validate_fixed(errs, spec, name, super::standard::mandatory_level(name));
        } else if spec.type_() != "Exempt" || spec.limited().is_set() {
            errs.invalid(spec, "spec of 'exempt' except the 'spec.exempt' field must equal the fixed value");
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut level: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(level.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, level: Self::View<'_>, _: Self::View<'_>) {
        super::validate_condition_types(errs, level.status().conditions().cast());
    }

    fn row(&self, level: Self::View<'_>, now: Timestamp) -> Row {
        let limited = level.spec().limited();
        let queuing = limited.limit_response().queuing();
        let cell = |number: Int<'_>| number.opt().map_or(Value::literal("<none>"), Value::Int);
        row![
            level.raw().name(),
            level.spec().type_().get(),
            cell(limited.nominal_concurrency_shares()),
            cell(queuing.queues()),
            cell(queuing.hand_size()),
            cell(queuing.queue_length_limit()),
            age(level.raw(), now),
        ]
    }
}

fn validate_shares(errs: &mut FieldErrors, level: LimitedPriorityLevelConfiguration<'_>) {
    if level.nominal_concurrency_shares().get() < 0 {
        errs.invalid(level.nominal_concurrency_shares(), "must be a non-negative integer");
    }
    if !(0..=100).contains(&level.lendable_percent().get()) {
        errs.invalid(level.lendable_percent(), "must be between 0 and 100, inclusive");
    }
}

fn validate_limited(errs: &mut FieldErrors, release: Release, limited: LimitedPriorityLevelConfiguration<'_>) {
    validate_shares(errs, limited);
    if limited.borrowing_limit_percent().get() < 0 {
        errs.invalid(limited.borrowing_limit_percent(), "if specified, must be a non-negative integer");
    }
    let (response, queuing) = (limited.limit_response(), limited.limit_response().queuing());
    match (response.type_().get(), queuing.is_set()) {
        ("Reject", true) => errs.forbidden(queuing, "must be nil if limited.limitResponse.type is not Limited"),
        ("Queue", false) => errs.required(queuing, "must not be empty if limited.limitResponse.type is Limited"),
        ("Queue", true) => validate_queuing(errs, queuing),
        ("", _) if release.is_at_least(Version::V1_36) => errs.required(response.type_(), ""),
        _ => one_of(errs, response.type_(), &["Queue", "Reject"]),
    }
}

fn validate_queuing(errs: &mut FieldErrors, queuing: QueuingConfiguration<'_>) {
    let (queues, hand) = (queuing.queues(), queuing.hand_size());
    for number in [queuing.queue_length_limit(), queues, hand].into_iter().filter(|number| number.get() <= 0) {
        errs.invalid(number, "must be positive");
    }
    if queues.get() > MAX_QUEUES {
        errs.invalid(queues, format_args!("must not be greater than {MAX_QUEUES}"));
    }
    let bits = ((queues.get() as f64).log2() * hand.get() as f64).ceil();
    if hand.get() > 0 && hand.get() > queues.get() {
        errs.invalid(hand, format_args!("should not be greater than queues ({})", queues.get()));
    } else if hand.get() > 0 && bits > MAX_HASH_BITS {
        errs.invalid(
            hand,
            format_args!(
                "required entropy bits of deckSize {} and handSize {} should not be greater than {MAX_HASH_BITS}",
                queues.get(),
                hand.get()
            ),
        );
    }
}
