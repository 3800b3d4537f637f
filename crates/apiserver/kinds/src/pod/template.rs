//! The pod template, as every workload holds it.

use wherry_object::FieldErrors;
use wherry_registry::Call;
use wherry_release::Release;
use wherry_validation::{validate_annotations, validate_labels};
use wherry_views::core_v1::{PodTemplateSpec, PodTemplateSpecMut};

use super::allowances::Allowances;
use super::annotations::validate_pod_annotations;
use super::defaults::{default_spec, drop_init_container_annotations};
use super::gates::drop_gated_spec_fields;
use super::profiles::{has_profile_annotations, validate_seccomp_agreement};
use super::spec::validate_spec;
use super::warnings::warn_about_pod;
use crate::Context;
use crate::checks::{forbid, report_under, under};

pub(crate) fn default_template(release: Release, mut template: PodTemplateSpecMut<'_>) {
    drop_init_container_annotations(template.metadata().ensure());
    default_spec(release, template.spec().ensure());
}

pub(crate) fn prepare_template(
    release: Release,
    mut template: PodTemplateSpecMut<'_>,
    old: Option<PodTemplateSpec<'_>>,
) {
    drop_gated_spec_fields(release, template.spec().ensure(), old.map(PodTemplateSpec::spec));
}

pub(crate) fn warn_about_template(call: &Call<'_>, template: PodTemplateSpec<'_>) {
    warn_about_pod(call, template, true);
}

/// The rules of pods and templates, under the server's settings.
#[derive(Clone, Copy)]
pub(crate) struct Templates {
    pub release: Release,
    pub privileged: bool,
}

impl Templates {
    pub fn new(context: &Context) -> Templates {
        Templates { release: context.settings.release, privileged: context.settings.allow_privileged }
    }

    pub fn validate(self, errs: &mut FieldErrors, template: PodTemplateSpec<'_>, old: Option<PodTemplateSpec<'_>>) {
        let (metadata, spec, allow) = (template.metadata(), template.spec(), Allowances::new(self, old));
        // Upstream leaves `metadata` out of these paths.
        report_under(errs, metadata, template, |errs| {
            validate_labels(errs, metadata.labels());
            validate_annotations(errs, metadata.annotations());
        });
        validate_pod_annotations(errs, metadata.annotations(), under(template, "annotations"), spec, allow);
        validate_spec(errs, spec, None, allow);
        super::network::refuse_ambiguous_addresses(errs, self.release, spec, old.map(PodTemplateSpec::spec));
        if has_profile_annotations(metadata.annotations()) {
            validate_seccomp_agreement(errs, metadata.annotations(), spec);
        }
        forbid(errs, spec.ephemeral_containers(), "ephemeral containers not allowed in pod template");
    }
}
