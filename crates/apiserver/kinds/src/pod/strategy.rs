use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, Str, value};
use wherry_registry::table::{Column, Row};
use wherry_registry::{Call, Strategy, Traits};
use wherry_views::View;
use wherry_views::core_v1::{Pod, PodMut};

use super::Templates;
use super::allowances::Allowances;
use super::annotations::{validate_annotation_update, validate_pod_annotations};
use super::containers::validate_image_has_no_padding;
use super::{conditions, defaults, gates, label_keys, profiles, spec, status, table, update, warnings};
use crate::addresses::warn_about_ip;
use crate::checks::forbid;
use crate::warnings::warn_about_name;

pub(super) struct Pods(pub Templates);

impl Strategy for Pods {
    type View<'a> = Pod<'a>;
    type Edit<'a> = PodMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };
    const HAS_STATUS: bool = true;
    const HAS_GENERATION: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] =
        &[&["spec"], &["metadata", "deletionTimestamp"], &["metadata", "ownerReferences"]];
    const FIELDS: &'static [&'static str] = &[
        "spec.nodeName",
        "spec.restartPolicy",
        "spec.schedulerName",
        "spec.serviceAccountName",
        "spec.hostNetwork",
        "status.phase",
        "status.podIP",
        "status.podIPs",
        "status.nominatedNodeName",
    ];
    const FIELD_ALIASES: &'static [(&'static str, &'static str)] = &[("spec.host", "spec.nodeName")];
    const COLUMNS: &'static [Column] = table::COLUMNS;

    fn apply_defaults(&self, pod: PodMut<'_>) {
        defaults::default_pod(self.0.release, pod);
    }

    fn prepare(&self, call: &Call<'_>, mut pod: PodMut<'_>, old: Option<Pod<'_>>) {
        gates::drop_gated_spec_fields(self.0.release, pod.spec().ensure(), old.map(Pod::spec));
        if old.is_some() {
            return;
        }
        let (class, is_gated) =
            (wherry_views::qos_class(pod.view().spec()), !pod.view().spec().scheduling_gates().is_empty());
        let mut status = pod.status().ensure();
        status.phase().set("Pending");
        status.qos_class().set(class);
        if is_gated {
            let message = "Scheduling is blocked due to non-empty scheduling gates";
            conditions::set_condition(
                status,
                value!({"type": "PodScheduled", "status": "False", "reason": "SchedulingGated", "message": message}),
            );
        }
        label_keys::merge_label_keys(self.0.release, pod.reborrow());
        profiles::adopt_apparmor_annotations(call, pod);
    }

    fn validate(&self, errs: &mut FieldErrors, pod: Pod<'_>, old: Option<Pod<'_>>) {
        validate_pod(errs, pod, old, self.0);
        match old {
            Some(old) => update::validate_spec_update(errs, pod.spec(), old.spec()),
            None => validate_new_pod(errs, pod),
        }
    }

    fn warn(&self, call: &Call<'_>, pod: Pod<'_>, old: Option<Pod<'_>>) {
        // A pod's spec hardly changes, and its controllers would only log the same warnings again.
        if old.is_none() {
            warn_about_name(call, pod.raw(), "the Pod's hostname");
            warnings::warn_about_pod(call, pod.cast(), false);
        }
    }

    fn prepare_status(&self, _: &Call<'_>, pod: PodMut<'_>, old: Pod<'_>) {
        status::prepare_status(self.0.release, pod, old);
    }

    fn validate_status(&self, errs: &mut FieldErrors, pod: Pod<'_>, old: Pod<'_>) {
        validate_annotations(errs, pod, Some(old), Allowances::new(self.0, Some(old.cast())));
        status::validate_status(errs, self.0.release, pod, old);
    }

    fn warn_status(&self, call: &Call<'_>, pod: Pod<'_>, _: Pod<'_>) {
        let status = pod.status();
        status.pod_ips().iter().for_each(|address| warn_about_ip(call, address.ip()));
        status.host_ips().iter().for_each(|address| warn_about_ip(call, address.ip()));
    }

    fn field(&self, _: Pod<'_>, name: &str) -> Option<Str> {
        // Upstream accepts this selector and gives it no value.
        (name == "status.podIPs").then(Str::default)
    }

    fn row(&self, pod: Pod<'_>, now: Timestamp) -> Row {
        table::row(pod, now)
    }

    fn grace_period(&self, pod: Pod<'_>, requested: Option<i64>) -> Option<i64> {
        let is_running = !pod.spec().node_name().is_empty() && !status::is_finished(pod);
        let seconds = requested.unwrap_or(pod.spec().termination_grace_period_seconds().get());
        Some(if !is_running {
            0
        } else if seconds < 0 {
            1
        } else {
            seconds
        })
    }
}

/// What every write of a pod's spec is checked for.
pub(super) fn validate_pod(errs: &mut FieldErrors, pod: Pod<'_>, old: Option<Pod<'_>>, rules: Templates) {
    let (spec, allow) = (pod.spec(), Allowances::new(rules, old.map(View::cast)));
    validate_annotations(errs, pod, old, allow);
    spec::validate_spec(errs, spec, Some(pod.metadata().name().get()), allow);
    super::network::refuse_ambiguous_addresses(errs, rules.release, spec, old.map(Pod::spec));
    if spec.service_account_name().is_empty() {
        for source in spec.volumes().iter().flat_map(|volume| volume.projected().sources().iter()) {
            forbid(errs, source.service_account_token(), "must not be specified when serviceAccountName is not set");
        }
    }
    spec.containers()
        .iter()
        .chain(spec.init_containers().iter())
        .for_each(|container| validate_image_has_no_padding(errs, container));
}

fn validate_annotations(errs: &mut FieldErrors, pod: Pod<'_>, old: Option<Pod<'_>>, allow: Allowances) {
    let annotations = pod.metadata().annotations();
    validate_pod_annotations(errs, annotations, annotations, pod.spec(), allow);
    if let Some(old) = old {
        validate_annotation_update(errs, annotations, old.metadata().annotations());
    }
}

fn validate_new_pod(errs: &mut FieldErrors, pod: Pod<'_>) {
    let (spec, annotations) = (pod.spec(), pod.metadata().annotations());
    forbid(errs, spec.ephemeral_containers(), "cannot be set on create; use the ephemeralcontainers updates instead");
    if !spec.scheduling_gates().is_empty() {
        forbid(errs, spec.node_name(), "cannot be set until all schedulingGates have been cleared");
    }
    if profiles::has_profile_annotations(annotations) {
        profiles::validate_seccomp_agreement(errs, annotations, spec);
        profiles::validate_apparmor_agreement(errs, annotations, spec);
    }
}
