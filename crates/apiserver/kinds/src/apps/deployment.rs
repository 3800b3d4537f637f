use wherry_views::apps_v1::{Deployment, DeploymentMut, DeploymentStrategy};

use super::replica_set::validate_replicated_pods;
use super::{validate_collision_count, validate_numeric_annotation};
use crate::checks::forbid;
use crate::pod::{Templates, default_template, prepare_template, warn_about_template};
use crate::prelude::*;
use crate::warnings::warn_about_name;
use crate::workloads::rules::{has_new_spec, validate_all_not_negative, validate_replica_counts};
use crate::workloads::share::{magnitude, validate_share, validate_share_of_whole};
use crate::workloads::table::{CONTAINERS, IMAGES, containers, images, selector};

const STATUS: &str = "io.k8s.api.apps.v1.DeploymentStatus";

pub(super) struct Deployments(pub Templates);

impl Strategy for Deployments {
    type View<'a> = Deployment<'a>;
    type Edit<'a> = DeploymentMut<'a>;

    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["spec"], &["metadata", "labels"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Ready", "string", Description::text("How many of the wanted pods are ready.")),
        Column::new("Up-to-date", "string", Description::Field(STATUS, "updatedReplicas")),
        Column::new("Available", "string", Description::Field(STATUS, "availableReplicas")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        Column::wide("Selector", "string", Description::Field("io.k8s.api.apps.v1.DeploymentSpec", "selector")),
    ];

    fn apply_defaults(&self, mut deployment: DeploymentMut<'_>) {
        let mut spec = deployment.spec().ensure();
        spec.replicas().default(1);
        spec.revision_history_limit().default(10);
        spec.progress_deadline_seconds().default(600);
        default_template(self.0.release, spec.template().ensure());
        let mut strategy = spec.strategy().ensure();
        strategy.type_().default("RollingUpdate");
        if strategy.view().type_() == "RollingUpdate" {
            let mut rolling = strategy.rolling_update().ensure();
            rolling.max_unavailable().default("25%");
            rolling.max_surge().default("25%");
        }
    }

    fn prepare(&self, _: &Call<'_>, mut deployment: DeploymentMut<'_>, old: Option<Deployment<'_>>) {
        prepare_template(
            self.0.release,
            deployment.spec().ensure().template().ensure(),
            old.map(|old| old.spec().template()),
        );
    }

    /// Annotations count, because the controller copies them to the replica sets.
    fn is_new_generation(&self, deployment: Deployment<'_>, old: Deployment<'_>) -> bool {
        !deployment.spec().same_as(old.spec()) || deployment.raw().annotations() != old.raw().annotations()
    }

    fn validate(&self, errs: &mut FieldErrors, deployment: Deployment<'_>, old: Option<Deployment<'_>>) {
        let spec = deployment.spec();
        validate_replicated_pods(errs, self.0, spec.cast(), old.map(|old| old.spec().cast()));
        validate_strategy(errs, spec.strategy());
        validate_numeric_annotation(errs, deployment.metadata(), "deprecated.deployment.rollback.to");
        validate_all_not_negative(errs, [spec.revision_history_limit(), spec.progress_deadline_seconds()]);
        if spec.progress_deadline_seconds().get() <= spec.min_ready_seconds().get() {
            errs.invalid(spec.progress_deadline_seconds(), "must be greater than minReadySeconds");
        }
    }

    fn warn(&self, call: &Call<'_>, deployment: Deployment<'_>, old: Option<Deployment<'_>>) {
        if old.is_none() {
            warn_about_name(call, deployment.raw(), "Pod names and hostnames");
        }
        if has_new_spec(deployment, old) {
            warn_about_template(call, deployment.spec().template());
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut deployment: DeploymentMut<'_>, old: Deployment<'_>) {
        deployment.metadata().ensure().labels().copy_from(old.metadata().labels());
    }

    fn validate_status(&self, errs: &mut FieldErrors, deployment: Deployment<'_>, old: Deployment<'_>) {
        let status = deployment.status();
        validate_replica_counts(errs, status.cast(), status.updated_replicas());
        validate_not_negative(errs, status.unavailable_replicas());
        validate_not_negative(errs, status.terminating_replicas());
        validate_collision_count(errs, status.collision_count(), old.status().collision_count());
    }

    fn row(&self, deployment: Deployment<'_>, now: Timestamp) -> Row {
        let spec = deployment.spec();
        let status = deployment.status();
        row![
            deployment.raw().name(),
            format!("{}/{}", status.ready_replicas().get(), spec.replicas().get()),
            status.updated_replicas().get(),
            status.available_replicas().get(),
            age(deployment.raw(), now),
            containers(spec.template()),
            images(spec.template()),
            selector(spec.selector()),
        ]
    }
}

fn validate_strategy(errs: &mut FieldErrors, strategy: DeploymentStrategy<'_>) {
    let rolling = strategy.rolling_update();
    match strategy.type_().get() {
        "Recreate" => forbid(errs, rolling, "may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            validate_share_of_whole(errs, rolling.max_unavailable());
            validate_share(errs, rolling.max_surge());
            if magnitude(rolling.max_unavailable()) == 0 && magnitude(rolling.max_surge()) == 0 {
                errs.invalid(rolling.max_unavailable(), "may not be 0 when `maxSurge` is 0");
            }
        }
        _ => errs.not_supported(strategy, &["Recreate", "RollingUpdate"]),
    }
}
