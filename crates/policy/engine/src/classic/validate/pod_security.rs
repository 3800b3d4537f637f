//! `validate.podSecurity`: a Pod Security Standard with exclusions.

use wherry_object::{Map, Str, Value, format_str, gofmt, value};
use wherry_podsecurity::{Holder, Level, Offence, Version, Violation, controls};

use crate::classic::images::pod_template_path;
use crate::classic::{Exception, Fault, RuleResponse, printed, strings};
use crate::{Configuration, Outcome, wildcard};

pub struct PodSecurity {
    source: Value,
    standard: Result<(Level, Version), &'static str>,
    exclusions: Vec<Exclusion>,
}

pub struct Exclusion {
    control: Str,
    images: Vec<Str>,
    /// With `[*]` for indices. Empty is any field of the control.
    field: Str,
    values: Vec<Str>,
}

/// The name under which policies know a control.
pub fn control_name(id: &str) -> &'static str {
    match id {
        "allowPrivilegeEscalation" => "Privilege Escalation",
        "appArmorProfile" => "AppArmor",
        "capabilities_baseline" | "capabilities_restricted" => "Capabilities",
        "hostNamespaces" => "Host Namespaces",
        "hostPathVolumes" => "HostPath Volumes",
        "hostPorts" => "Host Ports",
        "privileged" => "Privileged Containers",
        "procMount" => "/proc Mount Type",
        "restrictedVolumes" => "Volume Types",
        "runAsNonRoot" => "Running as Non-root",
        "runAsUser" => "Running as Non-root user",
        "seLinuxOptions" => "SELinux",
        "seccompProfile_baseline" | "seccompProfile_restricted" => "Seccomp",
        "sysctls" => "Sysctls",
        "windowsHostProcess" => "HostProcess",
        _ => "",
    }
}

impl Exclusion {
    pub fn compile_all(list: &Value) -> Vec<Exclusion> {
        let compile = |source: &Value| Exclusion {
            control: source["controlName"].text().into(),
            images: strings(&source["images"]),
            field: source["restrictedField"].text().into(),
            values: strings(&source["values"]),
        };
        list.items().iter().map(compile).collect()
    }

    /// Without images it covers the pod's own fields, and settings that containers would inherit from the pod.
    fn excuses(&self, control: &str, offence: &Offence<'_>) -> bool {
        let is_in_reach = match offence.holder {
            Holder::Container { .. } if self.images.is_empty() => offence.value.is_null(),
            Holder::Container { container, .. } => wildcard::any_matches(&self.images, container["image"].text()),
            _ => self.images.is_empty(),
        };
        let found = offence.value.as_list().unwrap_or(std::slice::from_ref(&offence.value));
        let is_listed = |value: &Value| {
            matches!(value, Value::Null | Value::Map(_)) || wildcard::any_matches(&self.values, &printed(value))
        };
        is_in_reach
            && self.control == control_name(control)
            && (self.field.is_empty() || without_numbers(&self.field) == without_numbers(&offence.path()))
            && (self.values.is_empty() || control == "restrictedVolumes" || found.iter().all(is_listed))
    }
}

fn without_numbers(path: &str) -> String {
    path.split(|character: char| character.is_ascii_digit())
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("*")
}

fn drop_excused<'e>(violations: &mut Vec<Violation<'_>>, exclusions: impl Iterator<Item = &'e Exclusion> + Clone) {
    violations.retain_mut(|Violation { control, offences }| {
        let exclusions = exclusions.clone().take_while(|_| wherry_budget::checkpoint().is_ok());
        offences.retain(|offence| !exclusions.clone().any(|exclusion| exclusion.excuses(control.id, offence)));
        !offences.is_empty()
    });
}

impl PodSecurity {
    pub fn compile(source: &Value) -> PodSecurity {
        let version = source["version"].as_str().filter(|version| !version.is_empty()).unwrap_or("latest");
        let standard = source["level"].text().parse().and_then(|level| Ok((level, version.parse()?)));
        PodSecurity { source: source.clone(), standard, exclusions: Exclusion::compile_all(&source["exclude"]) }
    }

    /// What is left after the rule's own exclusions.
    fn violations<'v>(&self, object: &'v Value) -> Result<Vec<Violation<'v>>, Fault> {
        let (level, version) =
            self.standard.map_err(|cause| Fault::new(format!("the pod security level or version {cause}")))?;
        let path =
            pod_template_path(object.kind()).ok_or_else(|| Fault::new(format!("a {} holds no pod", object.kind())))?;
        let pod = path.iter().fold(object, |value, key| &value[*key]);
        let mut violations = controls(level).filter_map(|control| control.check(version, pod)).collect();
        drop_excused(&mut violations, self.exclusions.iter());
        Ok(violations)
    }

    /// None is a pass, and `skip` means that exceptions cover all violations.
    pub fn judge(&self, rule: &str, object: &Value, exceptions: &[&Exception]) -> Result<Option<RuleResponse>, Fault> {
        let mut violations = self.violations(object)?;
        if violations.is_empty() {
            return Ok(None);
        }
        drop_excused(&mut violations, exceptions.iter().flat_map(|exception| &exception.pod_security));
        if violations.is_empty() {
            return Ok(Some((Outcome::Skip, Str::default())));
        }
        let prefix: String =
            pod_template_path(object.kind()).unwrap_or_default().iter().flat_map(|key| [key, "."]).collect();
        let word = |offence: &Offence<'_>| match &offence.value {
            Value::Null => format!("{prefix}{}: Required value", offence.path()),
            Value::Map(_) => format!("{prefix}{}: Forbidden", offence.path()),
            found => format!("{prefix}{} is forbidden, forbidden values found: {}", offence.path(), printed(found)),
        };
        let worded = violations.iter().map(|violation| {
            let fields = gofmt::join(violation.offences.iter().map(word), ", ");
            format!("(Forbidden reason: {}, field error list: [{fields}])", violation.reason())
        });
        let level = self.source["level"].text();
        let version = self.source["version"].text();
        let worded: String = worded.collect();
        Ok(Some((
            Outcome::Fail,
            format_str!("Validation rule '{rule}' failed. It violates PodSecurity \"{level}:{version}\": {worded}"),
        )))
    }

    /// Adds what a report says of the controls that failed.
    pub fn describe(&self, object: &Value, exceptions: &[&Exception], properties: &mut Map) {
        let mut violations = self.violations(object).unwrap_or_default();
        drop_excused(&mut violations, exceptions.iter().flat_map(|exception| &exception.pod_security));
        let control = |violation: &Violation<'_>| {
            let mut images: Vec<&Value> = (violation.offences.iter())
                .filter_map(|offence| {
                    if let Holder::Container { container, .. } = offence.holder {
                        Some(&container["image"])
                    } else {
                        None
                    }
                })
                .collect();
            images.dedup();
            let in_full = |image: &&Value| {
                Configuration::default().image(image.text()).map_or((*image).clone(), |it| it.to_string().into())
            };
            let images = value!((!images.is_empty()).then(|| Value::from_iter(images.iter().map(in_full))));
            format!(
                r#"{{"ID":"{}","Name":"{}","Images":{images}}}"#,
                violation.control.id,
                control_name(violation.control.id)
            )
        };
        properties.insert("standard", self.source["level"].text());
        properties.insert("version", self.source["version"].text());
        properties.insert("controls", gofmt::join(violations.iter().map(|violation| violation.control.id), ","));
        properties.insert("controlsJSON", format!("[{}]", gofmt::join(violations.iter().map(control), ",")));
    }
}
