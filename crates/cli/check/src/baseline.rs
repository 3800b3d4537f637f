//! Findings that a project knows of, and accepts for now.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context as _, Result};
use wherry_object::{Value, value, yaml};

use crate::{Checked, Finding, Report};

/// No line is among them, so that an entry outlasts edits around its field.
const KEYS: [&str; 6] = ["file", "object", "severity", "by", "field", "cause"];

pub struct Baseline(BTreeSet<[String; KEYS.len()]>);

fn entry(object: &Checked, finding: &Finding) -> [String; KEYS.len()] {
    let Finding { file, severity, by, field, cause, .. } = finding;
    [file, &object.title, severity.as_str(), by, field, cause].map(String::from)
}

impl Baseline {
    pub fn of(report: &Report) -> Baseline {
        Baseline(report.findings().map(|(object, finding)| entry(object, finding)).collect())
    }

    pub fn read(path: &Path) -> Result<Baseline> {
        let document = wherry_manifests::read_single(path)?;
        if document.value["accepted"].as_list().is_none() {
            return Err(document.error("", "a baseline needs the list `accepted`; --update-baseline writes one"));
        }
        let entries = document.value["accepted"].items().iter();
        Ok(Baseline(entries.map(|entry| KEYS.map(|key| entry[key].text().into())).collect()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let entry = |texts: &[String; KEYS.len()]| {
            Value::Map(KEYS.into_iter().zip(texts).map(|(key, text)| (key, Value::from(text.as_str()))).collect())
        };
        let text = yaml::to_string(&value!({"accepted": Value::from_iter(self.0.iter().map(entry))}));
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Takes the accepted findings out of the report.
    pub fn accept(&self, report: &mut Report) {
        for object in &mut report.objects {
            let (accepted, others): (Vec<_>, Vec<_>) =
                std::mem::take(&mut object.findings).into_iter().partition(|it| self.0.contains(&entry(object, it)));
            object.findings = others;
            report.accepted += accepted.len();
        }
    }
}
