use wherry_views::core_v1::{PodTemplate, PodTemplateMut};

use super::rules::has_new_spec;
use super::table::{CONTAINER_NAMES, IMAGE_NAMES, containers, images, labels};
use crate::pod::{Templates, default_template, prepare_template, warn_about_template};
use crate::prelude::*;

pub(super) struct PodTemplates(pub Templates);

impl Strategy for PodTemplates {
    type View<'a> = PodTemplate<'a>;
    type Edit<'a> = PodTemplateMut<'a>;

    const TRAITS: Traits = Traits { returns_deleted: true, ..Traits::DEFAULT };
    const HAS_GENERATION: bool = true;
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Containers", "string", CONTAINER_NAMES),
        Column::new("Images", "string", IMAGE_NAMES),
        Column::new("Pod Labels", "string", Description::text("The labels that the template gives its pods.")),
    ];

    fn apply_defaults(&self, mut object: PodTemplateMut<'_>) {
        default_template(self.0.release, object.template().ensure());
    }

    fn prepare(&self, _: &Call<'_>, mut object: PodTemplateMut<'_>, old: Option<PodTemplate<'_>>) {
        prepare_template(self.0.release, object.template().ensure(), old.map(PodTemplate::template));
    }

    fn is_new_generation(&self, object: PodTemplate<'_>, old: PodTemplate<'_>) -> bool {
        !object.template().same_as(old.template())
    }

    fn validate(&self, errs: &mut FieldErrors, object: PodTemplate<'_>, old: Option<PodTemplate<'_>>) {
        self.0.validate(errs, object.template(), old.map(PodTemplate::template));
    }

    fn warn(&self, call: &Call<'_>, object: PodTemplate<'_>, old: Option<PodTemplate<'_>>) {
        if has_new_spec(object, old) {
            warn_about_template(call, object.template());
        }
    }

    fn row(&self, object: PodTemplate<'_>, _: Timestamp) -> Row {
        let template = object.template();
        row![object.raw().name(), containers(template), images(template), labels(template.raw().labels())]
    }
}
