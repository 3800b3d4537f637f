use wherry_views::apps_v1::{StatefulSet, StatefulSetMut, StatefulSetSpec, StatefulSetUpdateStrategy};
use wherry_views::core_v1::PodTemplateSpec;

use super::{validate_collision_count, validate_narrow_selector};
use crate::checks::{Seen, empty_or_well_formed, one_of};
use crate::pod::{Templates, default_template, prepare_template, warn_about_template};
use crate::prelude::*;
use crate::volume::{default_claim, validate_claim_spec, warn_about_claim_spec};
use crate::workloads::rules::{
    has_new_spec, validate_all_not_negative, validate_at_most, validate_long_running, validate_selects_template,
};
use crate::workloads::share::{magnitude, validate_share_of_whole};
use crate::workloads::table::{CONTAINERS, IMAGES, containers, images};

const MUTABLE: [&str; 7] = [
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
];

pub(super) struct StatefulSets(pub Templates);

impl Strategy for StatefulSets {
    type View<'a> = StatefulSet<'a>;
    type Edit<'a> = StatefulSetMut<'a>;

    const TRAITS: Traits = Traits { name: NameRule::Label, rechecks_metadata: false, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Ready", "string", Description::text("How many of the wanted pods are ready.")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
    ];

    fn apply_defaults(&self, mut set: StatefulSetMut<'_>) {
        let mut spec = set.spec().ensure();
        spec.replicas().default(1);
        spec.revision_history_limit().default(10);
        spec.pod_management_policy().default("OrderedReady");
        default_template(self.0.release, spec.template().ensure());
        for mut claim in spec.volume_claim_templates().iter_mut() {
            claim.api_version().set("v1");
            claim.kind().set("PersistentVolumeClaim");
            default_claim(claim);
        }
        let mut retention = spec.persistent_volume_claim_retention_policy().ensure();
        retention.when_deleted().default("Retain");
        retention.when_scaled().default("Retain");
        let mut strategy = spec.update_strategy().ensure();
        let given = strategy.view();
        if given.type_().is_empty() || given.type_() == "RollingUpdate" && given.rolling_update().is_set() {
            strategy.type_().set("RollingUpdate");
            let mut rolling = strategy.rolling_update().ensure();
            rolling.partition().default(0);
            if self.0.release.has(Gate::MaxUnavailableStatefulSet) {
                rolling.max_unavailable().default(1);
            }
        }
    }

    fn prepare(&self, _: &Call<'_>, mut set: StatefulSetMut<'_>, old: Option<StatefulSet<'_>>) {
        let mut spec = set.spec().ensure();
        prepare_template(self.0.release, spec.template().ensure(), old.map(|old| old.spec().template()));
    }

    fn validate(&self, errs: &mut FieldErrors, set: StatefulSet<'_>, old: Option<StatefulSet<'_>>) {
        let (spec, old) = (set.spec(), old.map(StatefulSet::spec));
        if !matches!(spec.pod_management_policy().get(), "OrderedReady" | "Parallel") {
            errs.invalid(spec.pod_management_policy(), "must be 'OrderedReady' or 'Parallel'");
        }
        validate_strategy(errs, spec.update_strategy());
        let retention = spec.persistent_volume_claim_retention_policy();
        one_of(errs, retention.when_deleted(), &["Retain", "Delete"]);
        one_of(errs, retention.when_scaled(), &["Retain", "Delete"]);
        validate_all_not_negative(errs, [spec.replicas(), spec.min_ready_seconds(), spec.ordinals().start()]);
        if !spec.selector().is_set() {
            errs.required(spec.selector(), "");
        }
        validate_narrow_selector(errs, spec.selector(), old.map(StatefulSetSpec::selector), "statefulset");
        if validate_selects_template(errs, spec.selector(), spec.template()) {
            self.validate_template(errs, spec, old);
        } else {
            errs.invalid(spec.selector(), "");
        }
        validate_long_running(errs, spec.template(), "StatefulSet");
        match old {
            Some(old) => validate_update(errs, spec, old),
            None => {
                spec.volume_claim_templates().iter().for_each(|claim| validate_claim_spec(errs, claim.spec(), None));
                empty_or_well_formed(errs, spec.service_name(), names::dns1123_label);
            }
        }
    }

    fn warn(&self, call: &Call<'_>, set: StatefulSet<'_>, old: Option<StatefulSet<'_>>) {
        if has_new_spec(set, old) {
            warn_about_template(call, set.spec().template());
        }
        for claim in set.spec().volume_claim_templates().iter() {
            // Upstream leaves `spec` out of these paths.
            warn_about_claim_spec(call, claim.spec().at(&claim.field_path()));
        }
        if set.spec().revision_history_limit().get() < 0 {
            call.warn("spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended");
        }
    }

    fn validate_status(&self, errs: &mut FieldErrors, set: StatefulSet<'_>, old: StatefulSet<'_>) {
        let status = set.status();
        validate_all_not_negative(errs, [status.replicas(), status.observed_generation()]);
        for part in
            [status.ready_replicas(), status.current_replicas(), status.updated_replicas(), status.available_replicas()]
        {
            validate_not_negative(errs, part);
            validate_at_most(errs, part, status.replicas(), "status.replicas");
        }
        validate_at_most(errs, status.available_replicas(), status.ready_replicas(), "status.readyReplicas");
        validate_collision_count(errs, status.collision_count(), old.status().collision_count());
    }

    fn row(&self, set: StatefulSet<'_>, now: Timestamp) -> Row {
        let (ready, template) =
            (format!("{}/{}", set.status().ready_replicas().get(), set.spec().replicas().get()), set.spec().template());
        row![set.raw().name(), ready, age(set.raw(), now), containers(template), images(template)]
    }
}

impl StatefulSets {
    /// Templates went unchecked for years, so one that is stored invalid stays unchecked.
    fn validate_template(&self, errs: &mut FieldErrors, spec: StatefulSetSpec<'_>, old: Option<StatefulSetSpec<'_>>) {
        let path = spec.template().field_path();
        let errors_of = |spec: StatefulSetSpec<'_>| {
            let mut errs = FieldErrors::new();
            self.0.validate(
                &mut errs,
                PodTemplateSpec::of(&template_of_pods(spec)).at(&path),
                old.map(StatefulSetSpec::template),
            );
            errs
        };
        let found = errors_of(spec);
        if !found.is_empty() && old.is_none_or(|old| errors_of(old).is_empty()) {
            errs.extend(found);
        }
    }
}

/// The template as the controller completes it: with a volume for each claim, and without a host name.
fn template_of_pods(spec: StatefulSetSpec<'_>) -> Value {
    let (mut claimed, mut template) = (Seen::new(), spec.template().raw().clone());
    let names = spec.volume_claim_templates().iter().map(|claim| claim.metadata().name().get());
    let mut volumes: Vec<Value> = names
        .filter(|name| claimed.insert(*name))
        .map(|name| value!({"name": name, "persistentVolumeClaim": {"claimName": name}}))
        .collect();
    let own = spec.template().spec().volumes().iter().filter(|volume| !claimed.contains(volume.name().get()));
    volumes.extend(own.map(|volume| volume.raw().clone()));
    let pod = template.entry("spec");
    pod.set("volumes", volumes);
    pod.remove("hostname");
    pod.remove("subdomain");
    template
}

fn validate_strategy(errs: &mut FieldErrors, strategy: StatefulSetUpdateStrategy<'_>) {
    let rolling = strategy.rolling_update();
    match strategy.type_().get() {
        "OnDelete" if rolling.is_set() => errs.invalid(rolling, "only allowed for updateStrategy 'RollingUpdate'"),
        "OnDelete" => {}
        "RollingUpdate" => {
            validate_not_negative(errs, rolling.partition());
            if let Some(most) = rolling.max_unavailable().if_set() {
                validate_share_of_whole(errs, most);
                if magnitude(most) == 0 {
                    errs.invalid(most, "cannot be 0");
                }
            }
        }
        _ => errs.invalid(strategy, "must be 'RollingUpdate' or 'OnDelete'"),
    }
}

fn validate_update(errs: &mut FieldErrors, spec: StatefulSetSpec<'_>, old: StatefulSetSpec<'_>) {
    let mut rest = spec.raw().clone();
    MUTABLE.into_iter().for_each(|field| rest.copy_from(old.raw(), field));
    if !StatefulSetSpec::of(&rest).same_as(old) {
        let [others @ .., last] = MUTABLE.map(|field| format!("'{field}'"));
        errs.forbidden(
            spec,
            format_args!(
                "updates to statefulset spec for fields other than {} and {last} are forbidden",
                others.join(", ")
            ),
        );
    }
}
