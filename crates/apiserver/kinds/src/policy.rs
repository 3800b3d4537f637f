//! The `policy` group. Evictions, which spend its budgets, are a subresource of pods.

use wherry_views::IntOrText;
use wherry_views::policy_v1::{PodDisruptionBudget, PodDisruptionBudgetMut};

use crate::checks::unset_or_one_of;
use crate::prelude::*;
use crate::workloads::rules::{validate_all_not_negative, validate_selector};
use crate::workloads::share::validate_share_of_whole;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    vec![Resource::stored(&context.store, "poddisruptionbudgets", Budgets).namespaced().short_names(&["pdb"])]
}

struct Budgets;

impl Strategy for Budgets {
    type View<'a> = PodDisruptionBudget<'a>;
    type Edit<'a> = PodDisruptionBudgetMut<'a>;

    const TRAITS: Traits = Traits { name: NameRule::Unchecked, unconditional_update: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Min Available", "string", Description::text("How many pods must stay available.")),
        Column::new("Max Unavailable", "string", Description::text("How many pods may be unavailable at once.")),
        Column::new("Allowed Disruptions", "integer", Description::text("How many pods may be disrupted now.")),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, budget: PodDisruptionBudget<'_>, old: Option<PodDisruptionBudget<'_>>) {
        let spec = budget.spec();
        if spec.min_available().is_set() && spec.max_unavailable().is_set() {
            errs.invalid(spec, "minAvailable and maxUnavailable cannot be both set");
        }
        validate_share_of_whole(errs, spec.min_available());
        validate_share_of_whole(errs, spec.max_unavailable());
        validate_selector(errs, spec.selector(), old.map(|old| old.spec().selector()));
        unset_or_one_of(errs, spec.unhealthy_pod_eviction_policy(), &["AlwaysAllow", "IfHealthyBudget"]);
    }

    fn validate_status(&self, errs: &mut FieldErrors, budget: PodDisruptionBudget<'_>, _: PodDisruptionBudget<'_>) {
        let status = budget.status();
        validate_conditions(errs, status.conditions());
        validate_all_not_negative(
            errs,
            [status.disruptions_allowed(), status.current_healthy(), status.desired_healthy(), status.expected_pods()],
        );
    }

    fn row(&self, budget: PodDisruptionBudget<'_>, now: Timestamp) -> Row {
        let cell = |share: IntOrText<'_>| share.if_set().map_or("N/A".into(), |share| share.to_string());
        let (spec, allowed) = (budget.spec(), budget.status().disruptions_allowed().get());
        row![
            budget.raw().name(),
            cell(spec.min_available()),
            cell(spec.max_unavailable()),
            allowed,
            age(budget.raw(), now)
        ]
    }
}
