use std::collections::HashMap;

use wherry_views::apiserverinternal_v1alpha1::*;

use crate::checks::{Seen, distinct, require_all, well_formed};
use crate::prelude::*;

const MAX_SHOWN: usize = 3;

pub(super) struct StorageVersions;

impl Strategy for StorageVersions {
    type View<'a> = StorageVersion<'a>;
    type Edit<'a> = StorageVersionMut<'a>;

    const TRAITS: Traits = Traits {
        name: NameRule::Custom(|name, _| name_problems(name)),
        unconditional_update: false,
        rechecks_metadata: false,
        ..Traits::DEFAULT
    };
    const HAS_STATUS: bool = true;
    const STATUS_RESETS: &'static [&'static [&'static str]] = &[&["metadata"], &["spec"]];
    const COLUMNS: &'static [Column] = &[
        Column::NAME,
        Column::new("CommonEncodingVersion", "string", Description::text("The version that all servers store.")),
        Column::new("StorageVersions", "string", Description::text("The version that each server stores.")),
        Column::AGE,
    ];

    /// Its spec is empty.
    fn validate(&self, _: &mut FieldErrors, _: Self::View<'_>, _: Option<Self::View<'_>>) {}

    fn prepare_status(&self, _: &Call<'_>, mut report: Self::Edit<'_>, old: Self::View<'_>) {
        wherry_registry::keep_metadata(report.raw_mut(), old.raw());
    }

    fn validate_status(&self, errs: &mut FieldErrors, report: Self::View<'_>, _: Self::View<'_>) {
        let (status, servers) = (report.status(), report.status().storage_versions());
        distinct(errs, servers.iter().map(ServerStorageVersion::api_server_id));
        servers.iter().for_each(|server| validate_server(errs, server));
        let mut versions = servers.iter().map(|server| server.encoding_version().get());
        let common = versions.next().filter(|first| versions.all(|other| other == *first));
        let stated = status.common_encoding_version();
        match (common, stated.opt()) {
            (common, stated) if common == stated => {}
            (None, _) => errs.invalid(stated, "should be nil if servers do not agree on the same encoding version, or if there is no server reporting the supported versions yet"),
            (Some(common), None) => errs.invalid((stated, Value::Null), format_args!("the common encoding version is {common}")),
            (Some(common), Some(_)) => errs.invalid(stated, format_args!("the actual common encoding version is {common}")),
        }
        let mut places = HashMap::new();
        for (index, condition) in status.conditions().iter().enumerate() {
            // Upstream leaves `conditions` out of these paths.
            let path = status.field_path().index(index);
            let condition = condition.at(&path);
            if let Some(other) = places.insert(condition.type_().to_string(), index) {
                let cause =
                    format_args!("the type of the condition is not unique, it also appears in conditions[{other}]");
                errs.invalid(condition.type_(), cause);
            }
            well_formed(errs, condition.type_(), names::qualified_name);
            well_formed(errs, condition.status(), names::qualified_name);
            require_all(errs, [condition.reason(), condition.message()]);
        }
    }

    fn row(&self, report: Self::View<'_>, now: Timestamp) -> Row {
        let servers = report.status().storage_versions();
        let shown =
            servers.iter().take(MAX_SHOWN).map(|it| format!("{}={}", it.api_server_id(), it.encoding_version()));
        let shown = match servers.len() {
            0 => "<unset>".into(),
            1..=MAX_SHOWN => gofmt::join(shown, ","),
            count => format!("{} + {} more...", gofmt::join(shown, ","), count - MAX_SHOWN),
        };
        let common = report.status().common_encoding_version().opt().unwrap_or("<unset>");
        row![report.raw().name(), common, shown, age(report.raw(), now)]
    }
}

fn prefixed(prefix: &str, problems: Vec<String>) -> Vec<String> {
    problems.iter().map(|problem| format!("{prefix}{problem}")).collect()
}

fn name_problems(name: &str) -> Vec<String> {
    let Some((group, resource)) = name.rsplit_once('.') else {
        return vec!["name must be in the form of <group>.<resource>".into()];
    };
    let group = prefixed("the group segment ", names::dns1123_subdomain(group));
    [group, prefixed("the resource segment ", names::dns1035_label(resource))].concat()
}

fn validate_api_version(errs: &mut FieldErrors, text: Text<'_>) {
    let check = |part: &str, rule: fn(&str) -> Vec<String>| {
        if part.is_empty() { vec!["must be non-empty".into()] } else { rule(part) }
    };
    let (group, version) =
        text.get().split_once('/').map_or((None, text.get()), |(group, version)| (Some(group), version));
    let mut problems =
        group.map(|group| prefixed("group part: ", check(group, names::dns1123_subdomain))).unwrap_or_default();
    problems.extend(prefixed("version part: ", check(version, names::dns1035_label)));
    if !problems.is_empty() {
        errs.invalid(text, problems.join(","));
    }
}

fn validate_server(errs: &mut FieldErrors, server: ServerStorageVersion<'_>) {
    let (encoding, decodable) = (server.encoding_version(), server.decodable_versions());
    well_formed(errs, server.api_server_id(), names::dns1123_subdomain);
    for version in [encoding].into_iter().chain(decodable.iter()).chain(server.served_versions().iter()) {
        validate_api_version(errs, version);
    }
    let known: Seen<&str> = decodable.texts().collect();
    if !known.contains(encoding.get()) {
        errs.invalid(decodable, format_args!("decodableVersions must include encodingVersion {encoding}"));
    }
    // One cause, since each would repeat the whole list.
    if let Some(served) = server.served_versions().iter().find(|served| !known.contains(served.get())) {
        let listed = gofmt::join(decodable.texts(), " ");
        errs.invalid(
            served,
            format_args!("individual served version : {served} must be included in decodableVersions : [{listed}]"),
        );
    }
}
