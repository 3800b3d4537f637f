use wherry_object::selector::LabelSelector;
use wherry_registry::{Propagation, Scaling};
use wherry_views::core_v1::{ReplicationController, ReplicationControllerMut};

use super::rules::{SELECTOR_MISMATCH, has_new_spec, validate_long_running, validate_replica_counts};
use super::table::{labels, replica_columns, replica_row};
use crate::pod::{Templates, default_template, prepare_template, warn_about_template};
use crate::prelude::*;
use crate::warnings::warn_about_name;

const SPEC: &str = "io.k8s.api.core.v1.ReplicationControllerSpec";
const STATUS: &str = "io.k8s.api.core.v1.ReplicationControllerStatus";

pub(super) struct ReplicationControllers(pub Templates);

impl Strategy for ReplicationControllers {
    type View<'a> = ReplicationController<'a>;
    type Edit<'a> = ReplicationControllerMut<'a>;

    const TRAITS: Traits = Traits { propagation: Propagation::Orphan, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const FIELDS: &'static [&'static str] = &["status.replicas"];
    const COLUMNS: &'static [Column] = &replica_columns(SPEC, STATUS);

    fn apply_defaults(&self, mut controller: ReplicationControllerMut<'_>) {
        let labels = controller.view().spec().template().metadata().labels().raw().clone();
        controller.metadata().ensure().labels().default(&labels);
        let mut spec = controller.spec().ensure();
        spec.selector().default(labels);
        spec.replicas().default(1);
        if let Some(template) = spec.template().if_set() {
            default_template(self.0.release, template);
        }
    }

    fn prepare(
        &self,
        _: &Call<'_>,
        mut controller: ReplicationControllerMut<'_>,
        old: Option<ReplicationController<'_>>,
    ) {
        if let Some(template) = controller.spec().ensure().template().if_set() {
            prepare_template(self.0.release, template, old.map(|old| old.spec().template()));
        }
    }

    fn validate(
        &self,
        errs: &mut FieldErrors,
        controller: ReplicationController<'_>,
        old: Option<ReplicationController<'_>>,
    ) {
        let spec = controller.spec();
        let template = controller.spec().template();
        validate_not_negative(errs, spec.min_ready_seconds());
        if spec.selector().is_empty() {
            errs.required(spec.selector(), "");
        }
        validate_not_negative(errs, spec.replicas());
        if !template.is_set() {
            return errs.required(template, "");
        }
        if !LabelSelector::from_labels(spec.selector().raw().entries()).matches(template.raw().labels()) {
            errs.invalid(template.metadata().labels(), SELECTOR_MISMATCH);
        }
        self.0.validate(errs, template, old.map(|old| old.spec().template()));
        validate_long_running(errs, template, "ReplicationController");
    }

    fn warn(&self, call: &Call<'_>, controller: ReplicationController<'_>, old: Option<ReplicationController<'_>>) {
        if old.is_none() {
            warn_about_name(call, controller.raw(), "Pod names and hostnames");
        }
        if has_new_spec(controller, old) {
            // On an update, kube-apiserver looks at the template as it was.
            match old {
                Some(old) => warn_about_template(call, old.spec().template()),
                None => warn_about_template(call, controller.spec().template()),
            }
        }
    }

    fn validate_status(
        &self,
        errs: &mut FieldErrors,
        controller: ReplicationController<'_>,
        _: ReplicationController<'_>,
    ) {
        let status = controller.status();
        validate_replica_counts(errs, status.cast(), status.fully_labeled_replicas());
    }

    fn row(&self, controller: ReplicationController<'_>, now: Timestamp) -> Row {
        replica_row(controller.cast(), labels(controller.spec().selector().raw().entries()), now)
    }
}

pub(super) struct Replicas;

impl Scaling for Replicas {
    fn read(&self, _: &Call<'_>, parent: &Value) -> Result<(i64, i64, String), Status> {
        let controller = ReplicationController::of(parent);
        let selector = LabelSelector::from_labels(controller.spec().selector().raw().entries());
        Ok((controller.spec().replicas().get(), controller.status().replicas().get(), selector.to_string()))
    }
}
