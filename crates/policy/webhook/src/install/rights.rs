//! What the process itself may do. Rules act as Kyverno's four accounts, and need none of it.

use std::collections::BTreeMap;

use wherry_cluster::Origin;
use wherry_object::{Value, value};
use wherry_policy::{NAMESPACE, Settings};

use crate::registration::{ENFORCING, SHADOWING};

const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["create", "update", "delete"];
const ADMISSION: &str = "admissionregistration.k8s.io";

pub(crate) struct Right {
    /// Otherwise it holds everywhere.
    pub is_at_home: bool,
    pub group: String,
    pub resources: Vec<String>,
    /// Empty for all.
    pub names: Vec<String>,
    pub verbs: Vec<&'static str>,
}

impl Right {
    fn new(group: &str, resources: &[&str], verbs: &[&'static str]) -> Right {
        let resources = resources.iter().map(ToString::to_string).collect();
        Right { is_at_home: false, group: group.into(), resources, names: Vec::new(), verbs: verbs.into() }
    }

    fn at_home(self) -> Right {
        Right { is_at_home: true, ..self }
    }

    fn named(self, names: impl IntoIterator<Item: ToString>) -> Right {
        Right { names: names.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    pub fn namespace(&self) -> &'static str {
        if self.is_at_home { NAMESPACE } else { "" }
    }

    /// One of its resources, and one of its names or none.
    pub fn describe(&self, resource: &str, name: &str) -> String {
        let mut text = format!("{resource}.{}", self.group).trim_end_matches('.').to_owned();
        if !name.is_empty() {
            text += &format!(" {name}");
        }
        if self.is_at_home {
            text += &format!(" in the namespace {NAMESPACE}");
        }
        text
    }

    pub fn to_value(&self) -> Value {
        let mut rule = value!({"apiGroups": [self.group.as_str()], "resources": self.resources.clone(), "verbs": self.verbs.clone()});
        if !self.names.is_empty() {
            rule.set("resourceNames", self.names.clone());
        }
        rule
    }
}

pub(crate) fn of_process(settings: &Settings, is_shadow: bool) -> Vec<Right> {
    let accounts = wherry_policy::accounts();
    let mut rights = vec![
        Right::new("", &["namespaces"], READ),
        Right::new("apiextensions.k8s.io", &["customresourcedefinitions"], READ),
        Right::new(wherry_access::rbac::GROUP, &["roles", "rolebindings", "clusterroles", "clusterrolebindings"], READ),
        Right::new("authorization.k8s.io", &["subjectaccessreviews"], &["create"]),
        Right::new("authentication.k8s.io", &[&format!("userextras/{}", Origin::EXTRA)], &["impersonate"]),
        Right::new("", &["serviceaccounts"], &["impersonate"])
            .at_home()
            .named(accounts.iter().filter_map(|it| Some(it.service_account()?.1))),
        Right::new("", &["configmaps"], READ).at_home().named(["kyverno"]),
        Right::new("", &["secrets"], &[READ, &["create", "update"]].concat()).at_home(),
        Right::new("coordination.k8s.io", &["leases"], &[READ, WRITE, &["patch"]].concat()).at_home(),
    ];
    // An apply names its object, so it can be held to these names even when it creates.
    let (own, others) = if is_shadow { (&SHADOWING[..], &ENFORCING[..]) } else { (&ENFORCING[..], &SHADOWING[..]) };
    for (places, verbs) in [(own, &[READ, &["create", "patch", "delete"]].concat()), (others, &vec!["delete"])] {
        rights.extend(
            places.iter().map(|(resource, name)| Right::new(ADMISSION, &[resource.plural()], verbs).named([name])),
        );
    }
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for resource in wherry_policy::own_resources(settings) {
        by_group.entry(resource.group()).or_default().push(resource.plural());
    }
    for (group, plurals) in &by_group {
        rights.push(Right::new(group, plurals, READ));
    }
    if is_shadow {
        rights.push(Right::new(ADMISSION, &ENFORCING.map(|(resource, _)| resource.plural()), READ));
        rights.push(Right::new("", &["services"], &["get"]).at_home());
        return rights;
    }
    for (group, plurals) in &by_group {
        if !group.ends_with("kyverno.io") {
            rights.push(Right::new(group, plurals, WRITE));
            continue;
        }
        let statuses =
            Vec::from_iter(plurals.iter().filter(|it| **it != "policyexceptions").map(|it| format!("{it}/status")));
        rights.push(Right { resources: statuses, ..Right::new(group, &[], &["update"]) });
    }
    rights.push(Right::new("kyverno.io", &["updaterequests"], &[WRITE, &["patch"]].concat()).at_home());
    rights.push(Right::new("", &["events"], &["get", "update"]));
    rights.push(Right::new("events.k8s.io", &["events"], &["create"]));
    let native = [
        (["validatingadmissionpolicies", "validatingadmissionpolicybindings"], settings.generates_validating_policies),
        (["mutatingadmissionpolicies", "mutatingadmissionpolicybindings"], settings.generates_mutating_policies),
    ];
    for (plurals, are_generated) in native {
        rights.push(Right::new(ADMISSION, &plurals, &[READ, if are_generated { WRITE } else { &[] }].concat()));
    }
    rights
}
