use wherry_object::gofmt::Quoted;
use wherry_object::{Field, FieldErrors, names};
use wherry_release::Version;
use wherry_validation::{validate_annotations, validate_labels};
use wherry_views::core_v1::{
    DownwardAPIVolumeFile, EphemeralVolumeSource, KeyToPath, PodSpec, ProjectedVolumeSource, Volume,
};
use wherry_views::{Int, ListOf, View};

use super::allowances::Allowances;
use super::environment::{FILE_FIELDS, validate_divisor, validate_field_selector, validate_resource_selector};
use crate::checks::{Seen, empty_or_well_formed, report_under, require, require_well_formed, under};
use crate::volume::sources::{
    choose_source, require_secret_name, validate_csi_driver_name, validate_descending_path, validate_source,
};
use crate::volume::validate_claim_spec;

const MAX_NAME_LENGTH: usize = 253;
/// In the order that decides which of several counts.
const SOURCES: &[&str] = &[
    "emptyDir",
    "hostPath",
    "gitRepo",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "secret",
    "nfs",
    "iscsi",
    "glusterfs",
    "flocker",
    "persistentVolumeClaim",
    "rbd",
    "cinder",
    "cephfs",
    "quobyte",
    "downwardAPI",
    "fc",
    "flexVolume",
    "configMap",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "storageos",
    "projected",
    "scaleIO",
    "csi",
    "ephemeral",
    "image",
];

/// The names of the valid volumes. A container cannot refer to an invalid one.
pub(super) struct Volumes<'a> {
    pub all: Seen<&'a str>,
    /// Those that a claim backs, and so can be block devices.
    pub claimed: Seen<&'a str>,
}

pub(super) fn validate_volumes<'a>(
    errs: &mut FieldErrors,
    spec: PodSpec<'a>,
    pod_name: Option<&str>,
    allow: Allowances,
) -> Volumes<'a> {
    let (is_pod, pod_name) = (pod_name.is_some(), pod_name.unwrap_or(""));
    let mut valid = Volumes { all: Seen::new(), claimed: Seen::new() };
    let ephemeral: Seen<&str> =
        spec.volumes().iter().filter(|volume| volume.ephemeral().is_set()).map(|volume| volume.name().get()).collect();
    for volume in spec.volumes().iter() {
        let (name, errors_before) = (volume.name(), errs.len());
        let source = choose_source(errs, volume, SOURCES);
        match source {
            Some("image") => {
                if is_pod || allow.release.is_at_least(Version::V1_37) {
                    require(errs, volume.image().reference());
                }
                crate::checks::require_one_of(errs, volume.image().pull_policy(), &["Always", "IfNotPresent", "Never"]);
            }
            Some(source) => validate_pod_source(errs, volume, source, pod_name, allow),
            None => errs.required(volume, "must specify a volume type"),
        }
        require_well_formed(errs, name, names::dns1123_label);
        if valid.all.contains(name.get()) {
            errs.duplicate(name);
        }
        if errs.len() == errors_before {
            valid.all.insert(name.get());
            if matches!(source, Some("persistentVolumeClaim" | "ephemeral")) {
                valid.claimed.insert(name.get());
            }
        }
        let claim = volume.persistent_volume_claim().claim_name();
        let suffix = claim.get().strip_prefix(pod_name).and_then(|rest| rest.strip_prefix('-'));
        if !pod_name.is_empty() && suffix.is_some_and(|suffix| ephemeral.contains(suffix)) {
            errs.invalid(claim, "must not reference a PVC that gets created for an ephemeral volume");
        }
    }
    valid
}

fn validate_pod_source(errs: &mut FieldErrors, volume: Volume<'_>, source: &str, pod_name: &str, allow: Allowances) {
    let name = volume.name().get();
    match source {
        "emptyDir" => {
            if volume.empty_dir().size_limit().opt().is_some_and(|limit| limit.sign() < 0) {
                errs.forbidden(volume.empty_dir().size_limit(), "SizeLimit field must be a valid resource quantity");
            }
        }
        "gitRepo" => {
            let repository = volume.git_repo();
            require(errs, repository.repository());
            validate_descending_path(errs, repository.directory(), repository.directory().get());
        }
        "secret" => {
            require(errs, volume.secret().secret_name());
            validate_mode(errs, volume.secret().default_mode());
            validate_items(errs, volume.secret().items());
        }
        "configMap" => {
            require(errs, volume.config_map().name());
            validate_mode(errs, volume.config_map().default_mode());
            validate_items(errs, volume.config_map().items());
        }
        "persistentVolumeClaim" => {
            require(errs, volume.persistent_volume_claim().claim_name());
        }
        "downwardAPI" => {
            let source = volume.downward_api();
            validate_mode(errs, source.default_mode());
            source
                .items()
                .iter()
                .for_each(|file| report_under(errs, file, source, |errs| validate_downward_file(errs, file)));
        }
        "projected" => validate_projected(errs, volume.projected(), allow),
        "csi" => {
            validate_csi_driver_name(errs, allow.release, volume.csi().driver());
            let secret = volume.csi().node_publish_secret_ref();
            require_secret_name(errs, secret);
            report_under(errs, secret, volume.csi(), |errs| {
                empty_or_well_formed(errs, secret.name(), names::dns1123_subdomain)
            });
        }
        "ephemeral" => {
            validate_ephemeral(errs, volume.ephemeral());
            // A pod name that is too long by itself is reported already.
            if (1..=MAX_NAME_LENGTH).contains(&pod_name.len()) && !name.is_empty() {
                let claim = format!("{pod_name}-{name}");
                for problem in names::dns1123_subdomain(&claim) {
                    errs.invalid(volume.name(), format_args!("PVC name {}: {problem}", Quoted(&claim)));
                }
            }
        }
        shared => validate_source(errs, volume, shared, name),
    }
}

fn validate_mode(errs: &mut FieldErrors, mode: Int<'_>) {
    if !(0..=0o777).contains(&mode.get()) {
        errs.invalid(mode, "must be a number between 0 and 0777 (octal), both inclusive");
    }
}

/// Names that start with two dots are the kubelet's own.
pub(super) fn validate_file_path(errs: &mut FieldErrors, field: impl Field, path: &str) {
    validate_descending_path(errs, &field, path);
    if path.starts_with("..") && !path.starts_with("../") {
        errs.invalid((field, path), "must not start with '..'");
    }
}

fn validate_items<'a>(errs: &mut FieldErrors, items: ListOf<'a, KeyToPath<'a>>) {
    for item in items.iter() {
        require(errs, item.key());
        require(errs, item.path());
        validate_file_path(errs, item.path(), item.path().get());
        validate_mode(errs, item.mode());
    }
}

fn validate_downward_file(errs: &mut FieldErrors, file: DownwardAPIVolumeFile<'_>) {
    require(errs, file.path());
    validate_file_path(errs, file.path(), file.path().get());
    match (file.field_ref().if_set(), file.resource_field_ref().if_set()) {
        (Some(selector), resource) => {
            validate_field_selector(errs, selector, FILE_FIELDS);
            if resource.is_some() {
                errs.invalid((file, "resource"), "fieldRef and resourceFieldRef can not be specified simultaneously");
            }
        }
        (None, Some(selector)) if require(errs, selector.container_name()) => {
            validate_resource_selector(errs, selector)
        }
        (None, Some(selector)) => validate_divisor(errs, selector),
        (None, None) => errs.required(file, "one of fieldRef and resourceFieldRef is required"),
    }
    validate_mode(errs, file.mode());
}

fn validate_projected(errs: &mut FieldErrors, projected: ProjectedVolumeSource<'_>, allow: Allowances) {
    validate_mode(errs, projected.default_mode());
    let mut paths = Seen::new();
    let mut claim_path = |errs: &mut FieldErrors, path, owner: &str| {
        if !str::is_empty(path) && !paths.insert(path) {
            errs.invalid(
                (projected, &owner[..owner.floor_char_boundary(2 * MAX_NAME_LENGTH)]),
                "conflicting duplicate paths",
            );
        }
    };
    for source in projected.sources().iter() {
        let keyed = [source.secret().if_set(), source.config_map().if_set().map(View::cast)];
        for projection in keyed.into_iter().flatten() {
            require(errs, projection.name());
            validate_items(errs, projection.items());
            projection.items().iter().for_each(|item| claim_path(errs, item.path().get(), projection.name().get()));
        }
        for file in source.downward_api().items().iter() {
            report_under(errs, file, source.downward_api(), |errs| validate_downward_file(errs, file));
            claim_path(errs, file.path().get(), file.path().get());
        }
        if let Some(token) = source.service_account_token().if_set() {
            match token.expiration_seconds().get() {
                ..600 => errs.invalid(token.expiration_seconds(), "may not specify a duration less than 10 minutes"),
                0x1_0000_0001.. => {
                    errs.invalid(token.expiration_seconds(), "may not specify a duration larger than 2^32 seconds")
                }
                _ => {}
            }
            if token.path().is_empty() {
                errs.required(under(projected, "path"), "");
            } else if !allow.escaping_token_paths {
                validate_file_path(errs, under(projected, "path"), token.path().get());
            }
        }
        for path in super::projections::validate_certificates(errs, source) {
            claim_path(errs, path, path);
        }
        if source.raw().entries().len() > 1 {
            errs.forbidden(source, "may not specify more than 1 volume type per source");
        }
    }
}

fn validate_ephemeral(errs: &mut FieldErrors, source: EphemeralVolumeSource<'_>) {
    let Some(template) = source.volume_claim_template().if_set() else {
        return errs.required(source.volume_claim_template(), "");
    };
    let metadata = template.metadata();
    validate_annotations(errs, metadata.annotations());
    validate_labels(errs, metadata.labels());
    for (key, _) in metadata
        .raw()
        .entries()
        .iter()
        .filter(|(key, value)| !value.is_null() && !matches!(key.as_str(), "annotations" | "labels"))
    {
        // Upstream derives the name from the Go field's.
        errs.forbidden(metadata.field_path().child(if key == "uid" { "uID" } else { key }), "cannot be set");
    }
    validate_claim_spec(errs, template.spec(), None);
}
