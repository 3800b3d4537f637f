use wherry_views::apps_v1::{ControllerRevision, ControllerRevisionMut};

use crate::prelude::*;

pub(super) struct ControllerRevisions;

impl Strategy for ControllerRevisions {
    type View<'a> = ControllerRevision<'a>;
    type Edit<'a> = ControllerRevisionMut<'a>;

    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("Controller", "string", Description::text("The object that this is a revision of.")),
        Column::new("Revision", "string", Description::Field("io.k8s.api.apps.v1.ControllerRevision", "revision")),
        Column::AGE,
    ];

    fn validate(&self, errs: &mut FieldErrors, revision: ControllerRevision<'_>, old: Option<ControllerRevision<'_>>) {
        let data = revision.data();
        match old {
            Some(old) => validate_immutable(errs, data, old.data()),
            None if !data.is_set() => errs.required(data, "data is mandatory"),
            None if data.raw().as_map().is_none() => errs.required(data, "data must be a valid JSON object"),
            None => {}
        }
        validate_not_negative(errs, revision.revision());
    }

    fn row(&self, revision: ControllerRevision<'_>, now: Timestamp) -> Row {
        let owner = revision.metadata().owner_references().iter().find(|owner| owner.controller().get());
        let controller = owner.map_or("<none>".into(), |owner| {
            let kind = owner.kind().get().to_lowercase();
            match owner.api_version().get().split_once('/') {
                Some((group, _)) => format!("{kind}.{group}/{}", owner.name()),
                None => format!("{kind}/{}", owner.name()),
            }
        });
        row![revision.raw().name(), controller, revision.revision().get(), age(revision.raw(), now)]
    }
}
