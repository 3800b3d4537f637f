//! What a namespace asks for: the configured defaults, changed by its labels.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::Deserialize;
use wherry_config::Document;
use wherry_object::{FieldErrors, FieldPath, Value, names};
use wherry_podsecurity::{Level, Standard, Version};

/// For each mode, the labels of its level and of its version.
pub(super) const LABELS: [(&str, &str, &str); 3] = [
    ("enforce", "pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/enforce-version"),
    ("audit", "pod-security.kubernetes.io/audit", "pod-security.kubernetes.io/audit-version"),
    ("warn", "pod-security.kubernetes.io/warn", "pod-security.kubernetes.io/warn-version"),
];

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub enforce: Standard,
    pub audit: Standard,
    pub warn: Standard,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Configuration {
    defaults: Defaults,
    pub exemptions: Exemptions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Defaults {
    enforce: String,
    enforce_version: String,
    audit: String,
    audit_version: String,
    warn: String,
    warn_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Exemptions {
    usernames: Vec<String>,
    namespaces: Vec<String>,
    runtime_classes: Vec<String>,
}

impl Policy {
    /// In the order of [`LABELS`].
    pub fn modes(self) -> [Standard; 3] {
        [self.enforce, self.audit, self.warn]
    }

    pub fn is_privileged(self) -> bool {
        self.modes().iter().all(|mode| mode.level == Level::Privileged)
    }

    /// A label that cannot be read enforces the most, and audits or warns about nothing.
    pub fn with_labels<'a>(self, label: impl Fn(&str) -> Option<&'a str>) -> (Policy, FieldErrors) {
        let (mut modes, mut errs) = (self.modes(), FieldErrors::new());
        for (mode, (name, level, version)) in modes.iter_mut().zip(LABELS) {
            let if_unreadable = if name == "enforce" { Level::Restricted } else { Level::Privileged };
            mode.level = read_label(&mut errs, level, label(level), if_unreadable).unwrap_or(mode.level);
            mode.version = read_label(&mut errs, version, label(version), Version::Latest).unwrap_or(mode.version);
        }
        let ([enforce, audit, mut warn], [(_, enforce_label, _), _, (_, warn_label, warn_version)]) = (modes, LABELS);
        // Unless the namespace says otherwise, a workload is warned about what its pods will be refused for.
        let is_enforce_given = label(enforce_label).is_some_and(|level| level.parse::<Level>().is_ok());
        if is_enforce_given && label(warn_label).is_none() && enforce.level > warn.level {
            warn = Standard { level: enforce.level, ..if label(warn_version).is_some() { warn } else { enforce } };
        }
        (Policy { enforce, audit, warn }, errs)
    }
}

fn read_label<T: FromStr<Err = &'static str>>(
    errs: &mut FieldErrors,
    key: &str,
    text: Option<&str>,
    fallback: T,
) -> Option<T> {
    Some(text?.parse().unwrap_or_else(|cause| {
        errs.invalid((FieldPath::new("metadata.labels").key(key), text), cause);
        fallback
    }))
}

impl Configuration {
    fn given(&self) -> [(&str, &str); 3] {
        let Defaults { enforce, enforce_version, audit, audit_version, warn, warn_version } = &self.defaults;
        [(enforce, enforce_version), (audit, audit_version), (warn, warn_version)]
    }

    pub fn default_policy(&self) -> Policy {
        let [enforce, audit, warn] = self.given().map(|(level, version)| Standard {
            level: level.parse().unwrap_or_default(),
            version: version.parse().unwrap_or_default(),
        });
        Policy { enforce, audit, warn }
    }
}

impl Document for Configuration {
    const KIND: &'static str = "PodSecurityConfiguration";
    const API_VERSIONS: &'static [&'static str] = &[
        "pod-security.admission.config.k8s.io/v1",
        "pod-security.admission.config.k8s.io/v1beta1",
        "pod-security.admission.config.k8s.io/v1alpha1",
    ];

    fn validate(&self, errs: &mut FieldErrors) {
        for ((level, version), (mode, ..)) in self.given().into_iter().zip(LABELS) {
            let faults =
                [("", level, level.parse::<Level>().err()), ("-version", version, version.parse::<Version>().err())];
            for (suffix, text, fault) in faults.into_iter().filter(|(_, text, _)| !text.is_empty()) {
                errs.invalid_each((FieldPath::new(format!("defaults.{mode}{suffix}")), text), fault);
            }
        }
        let is_given = |name: &str| Vec::from_iter(name.is_empty().then(|| "username must not be empty".to_owned()));
        for (field, entries, check) in [
            ("namespaces", &self.exemptions.namespaces, names::dns1123_label as fn(&str) -> Vec<String>),
            ("runtimeClasses", &self.exemptions.runtime_classes, names::dns1123_subdomain),
            ("usernames", &self.exemptions.usernames, is_given),
        ] {
            let mut seen = BTreeSet::new();
            for (index, entry) in entries.iter().enumerate() {
                let at = (FieldPath::new("exemptions").child(field).index(index), entry.as_str());
                errs.invalid_each(&at, check(entry));
                if !seen.insert(entry) {
                    errs.duplicate(at);
                }
            }
        }
    }
}

impl Exemptions {
    pub fn reason(&self, namespace: &str, user: &str, pod: &Value) -> Option<&'static str> {
        let candidates = [
            ("namespace", &self.namespaces, namespace),
            ("user", &self.usernames, user),
            ("runtimeClass", &self.runtime_classes, pod["spec"]["runtimeClassName"].text()),
        ];
        candidates.into_iter().find(|(_, exempt, name)| exempt.iter().any(|it| it == name)).map(|(reason, ..)| reason)
    }
}
