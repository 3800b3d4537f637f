//! Walks a pod for a control, and notes what offends.

use std::borrow::Cow;

use wherry_object::Value;

use crate::Version;

/// The part of a pod that a field belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder<'a> {
    Pod,
    /// `list` is `containers`, `initContainers` or `ephemeralContainers`.
    Container {
        list: &'static str,
        index: usize,
        container: &'a Value,
    },
    Volume {
        index: usize,
        name: &'a str,
    },
    Annotation(&'a str),
}

#[derive(Clone, Debug)]
pub struct Offence<'a> {
    pub holder: Holder<'a>,
    /// Below the holder, such as `securityContext.privileged`. Empty for an annotation.
    pub field: Cow<'a, str>,
    /// What is not allowed there. Null if the offence is that nothing is there.
    pub value: Value,
}

impl Offence<'_> {
    /// From the root of the pod, such as `spec.containers[0].securityContext.privileged`.
    pub fn path(&self) -> String {
        let field = &self.field;
        match self.holder {
            Holder::Pod => format!("spec.{field}"),
            Holder::Container { list, index, .. } => format!("spec.{list}[{index}].{field}"),
            Holder::Volume { index, .. } => format!("spec.volumes[{index}].{field}"),
            Holder::Annotation(key) => format!("metadata.annotations[{key}]"),
        }
    }
}

pub(crate) struct Inspection<'a> {
    pod: &'a Value,
    pub spec: &'a Value,
    pub version: Version,
    pub offences: Vec<Offence<'a>>,
}

/// The value at a dotted path.
pub(crate) fn read<'a>(value: &'a Value, field: &str) -> &'a Value {
    field.split('.').fold(value, |value, key| &value[key])
}

impl<'a> Inspection<'a> {
    pub fn new(pod: &'a Value, version: Version) -> Inspection<'a> {
        Inspection { pod, spec: &pod["spec"], version, offences: Vec::new() }
    }

    pub fn note(&mut self, holder: Holder<'a>, field: impl Into<Cow<'a, str>>, value: impl Into<Value>) {
        self.offences.push(Offence { holder, field: field.into(), value: value.into() });
    }

    pub fn containers(&self) -> impl Iterator<Item = (Holder<'a>, &'a Value)> + use<'a> {
        let spec = self.spec;
        ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(move |list| {
            let containers = spec[list].items().iter().enumerate();
            containers.map(move |(index, container)| (Holder::Container { list, index, container }, container))
        })
    }

    pub fn volumes(&self) -> impl Iterator<Item = (Holder<'a>, &'a Value)> + use<'a> {
        let volumes = self.spec["volumes"].items().iter().enumerate();
        volumes.map(|(index, volume)| (Holder::Volume { index, name: volume["name"].text() }, volume))
    }

    /// Linux's settings stopped being asked of Windows pods in 1.25.
    pub fn is_excused_as_windows(&self) -> bool {
        self.version.is_at_least(25) && self.spec["os"]["name"] == "windows"
    }

    pub fn forbid_in_pod(&mut self, field: &'static str, offends: impl Fn(&Value) -> bool) {
        let value = read(self.spec, field);
        if offends(value) {
            self.note(Holder::Pod, field, value);
        }
    }

    pub fn forbid_in_containers(&mut self, field: &'static str, offends: impl Fn(&Value) -> bool) {
        for (holder, container) in self.containers() {
            let value = read(container, field);
            if offends(value) {
                self.note(holder, field, value);
            }
        }
    }

    /// Since 1.35, being root in a user namespace breaks no rule.
    pub fn unless_in_user_namespace(&mut self, inspect: impl FnOnce(&mut Self)) {
        if !(self.version.is_at_least(35) && self.spec["hostUsers"] == Value::Bool(false)) {
            inspect(self);
        }
    }

    pub fn forbid_anywhere(&mut self, field: &'static str, offends: impl Fn(&Value) -> bool) {
        self.forbid_in_pod(field, &offends);
        self.forbid_in_containers(field, &offends);
    }

    /// For a setting that containers inherit from the pod. One that is missing counts only if none is wrong.
    pub fn require_everywhere(&mut self, field: &'static str, is_good: impl Fn(&Value) -> bool) {
        self.forbid_anywhere(field, |value| !value.is_null() && !is_good(value));
        if self.offences.is_empty() && read(self.spec, field).is_null() {
            self.forbid_in_containers(field, Value::is_null);
        }
    }

    pub fn forbid_annotations(&mut self, offends: impl Fn(&str, &str) -> bool) {
        for (key, value) in self.pod.annotations().iter().filter(|(key, value)| offends(key, value.text())) {
            self.note(Holder::Annotation(key), "", value);
        }
    }

    pub fn allow_only_capabilities(&mut self, allowed: &[&str]) {
        const FIELD: &str = "securityContext.capabilities.add";
        for (holder, container) in self.containers() {
            let mut others =
                read(container, FIELD).items().iter().filter(|it| !allowed.contains(&it.text())).peekable();
            if others.peek().is_some() {
                self.note(holder, FIELD, others.collect::<Value>());
            }
        }
    }
}
