use wherry_views::storage_v1::{VolumeAttachment, VolumeAttachmentMut, VolumeAttachmentSource};

use super::{CSI_TRAITS, MAX_MAP_BYTES, validate_map_size};
use crate::checks::{require, unset_or_well_formed, well_formed};
use crate::prelude::*;
use crate::volume::sources::validate_csi_driver_name;
use crate::volume::{default_persistent_volume_spec, validate_persistent_volume_spec};

const SPEC: &str = "io.k8s.api.storage.v1.VolumeAttachmentSpec";
const MAX_ERROR_LENGTH: usize = 1024;

pub(super) struct Attachments(pub Release);

impl Strategy for Attachments {
    type View<'a> = VolumeAttachment<'a>;
    type Edit<'a> = VolumeAttachmentMut<'a>;

    const TRAITS: Traits = CSI_TRAITS;
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["metadata"], &["spec"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::with("Attacher", "string", "name", Description::Field(SPEC, "attacher"), 0),
        Column::new(
            "PV",
            "string",
            Description::Field("io.k8s.api.storage.v1.VolumeAttachmentSource", "persistentVolumeName"),
        ),
        Column::new("Node", "string", Description::Field(SPEC, "nodeName")),
        Column::new(
            "Attached",
            "boolean",
            Description::Field("io.k8s.api.storage.v1.VolumeAttachmentStatus", "attached"),
        ),
        Column::AGE,
    ];

    fn apply_defaults(&self, mut attachment: VolumeAttachmentMut<'_>) {
        if let Some(inline) = attachment.spec().ensure().source().ensure().inline_volume_spec().if_set() {
            default_persistent_volume_spec(inline);
        }
    }

    fn validate(&self, errs: &mut FieldErrors, attachment: VolumeAttachment<'_>, old: Option<VolumeAttachment<'_>>) {
        let spec = attachment.spec();
        // Up to 1.35, only a create checks the form.
        if old.is_none() || self.0.is_at_least(Version::V1_36) {
            validate_csi_driver_name(errs, self.0, spec.attacher());
        } else {
            require(errs, spec.attacher());
        }
        validate_source(errs, self.0, spec.source());
        well_formed(errs, spec.node_name(), names::dns1123_subdomain);
        match old {
            Some(old) => validate_immutable(errs, spec, old.spec()),
            None => unset_or_well_formed(errs, spec.source().persistent_volume_name(), names::dns1123_subdomain),
        }
    }

    fn prepare_status(&self, _: &Call<'_>, mut attachment: VolumeAttachmentMut<'_>, old: VolumeAttachment<'_>) {
        wherry_registry::keep_metadata(attachment.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, attachment: VolumeAttachment<'_>, _: VolumeAttachment<'_>) {
        let status = attachment.status();
        validate_map_size(errs, status.attachment_metadata());
        for code in [status.attach_error().error_code(), status.detach_error().error_code()] {
            crate::checks::within(errs, code, 0, i32::MAX.into());
        }
        for message in [status.attach_error().message(), status.detach_error().message()] {
            if message.get().len() > MAX_ERROR_LENGTH {
                // Upstream's message names the wrong limit.
                errs.too_long(message, MAX_MAP_BYTES);
            }
        }
    }

    fn row(&self, attachment: VolumeAttachment<'_>, now: Timestamp) -> Row {
        let spec = attachment.spec();
        row![
            attachment.raw().name(),
            spec.attacher().get(),
            spec.source().persistent_volume_name().get(),
            spec.node_name().get(),
            attachment.status().attached().get(),
            age(attachment.raw(), now),
        ]
    }
}

fn validate_source(errs: &mut FieldErrors, release: Release, source: VolumeAttachmentSource<'_>) {
    const EXACTLY_ONE: &str = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    match (source.persistent_volume_name().opt(), source.inline_volume_spec().if_set()) {
        (None, None) => errs.required(source, EXACTLY_ONE),
        (Some(_), Some(_)) => errs.forbidden(source, EXACTLY_ONE),
        (Some(""), None) => {
            errs.required(source.persistent_volume_name(), "must specify non empty persistentVolumeName")
        }
        (Some(_), None) => {}
        (None, Some(inline)) => validate_persistent_volume_spec(errs, release, inline, None),
    }
}
