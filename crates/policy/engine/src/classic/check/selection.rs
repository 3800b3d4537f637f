//! Checks of `match` and `exclude`.

use wherry_object::Value;
use wherry_object::selector::LabelSelector;

use super::{Checker, is_cut_short};
use crate::classic::matching::{self, REQUESTER_FIELDS};
use crate::classic::{any_string, mutate};
use crate::{KindSelector, wildcard};

const ONLY_METADATA: &str =
    "policy can only deal with the metadata field of the resource if the rule does not match any kind";

impl Checker<'_> {
    pub fn rule_selection(&mut self, rule: &Value, path: &str) {
        if excludes_all_it_matches(rule) {
            self.refuse(path, "Rule is matching an empty set");
        }
        for side in ["match", "exclude"] {
            let path = format!("{path}.{side}");
            self.blocks(&rule[side], &path);
            if !rule[side]["resources"].is_zero() && (!rule[side]["any"].is_zero() || !rule[side]["all"].is_zero()) {
                self.refuse(&path, format_args!("can't specify any/all together with {side} resources"));
            }
            if any_string(&rule[side], &mut |text| text.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"))) {
                self.refuse(&path, format_args!("rule {} should not have variables in {side} section", rule["name"]));
            }
            for (below, block) in matching::blocks(&rule[side]).into_iter().take_while(|_| !is_cut_short()) {
                self.kinds(rule, &block["resources"], &format!("{path}{below}"), side == "match");
                if let Some(field) = REQUESTER_FIELDS.into_iter().find(|field| !block[*field].is_zero()) {
                    let shown = format!("{path}{below}.{field}").replace('.', "/");
                    self.forbid_in_background(rule, &path, &format!("invalid variable used at path: {shown}"));
                }
            }
        }
    }

    fn kinds(&mut self, rule: &Value, resources: &Value, path: &str, are_needed: bool) {
        let kinds = resources["kinds"].items();
        let path = format!("{path}.kinds");
        if kinds.is_empty() && are_needed {
            self.refuse(&path, match resources.is_zero() {
                true => "match resources not specified",
                false if reaches_past_metadata(rule) => ONLY_METADATA,
                false => "at least one element must be specified in a kind block, the kind attribute is mandatory when working with the resources element",
            });
        }
        if kinds.iter().any(|kind| *kind == "*") {
            let is_unsupported =
                [&rule["generate"], &rule["verifyImages"], &rule["validate"]["foreach"]].iter().any(|it| !it.is_zero());
            let problems = [
                (
                    self.runs_in_background(),
                    "wildcard policy not allowed in background mode. Set spec.background=false to disable background mode for this policy rule",
                ),
                (kinds.len() > 1, "wildcard policy can not deal with more than one kind"),
                (is_unsupported, "wildcard policy does not support rule type"),
                (reaches_past_metadata(rule), ONLY_METADATA),
            ];
            problems
                .into_iter()
                .filter(|(applies, _)| *applies)
                .take(1)
                .for_each(|(_, problem)| self.refuse(&path, problem));
            return;
        }
        for written in kinds.iter().map(Value::text).filter(|_| self.scopes.is_some()).collect::<Vec<_>>() {
            let kind = KindSelector::parse(written);
            if self.is_namespaced_kind(&kind).is_none() {
                self.warn(format!("the kind defined in the all match resource is invalid: unable to convert GVK to GVR for kinds {written}"));
            } else if !kind.subresource.is_empty() && self.runs_in_background() && !rule["validate"].is_zero() {
                self.refuse(&path, format_args!("background scan enabled with subresource {written}"));
            }
        }
    }

    pub fn blocks(&mut self, source: &Value, path: &str) {
        if !source["any"].is_zero() && !source["all"].is_zero() {
            self.refuse(path, "Can't specify any and all together");
        }
        for (below, block) in matching::blocks(source) {
            let path = format!("{path}{below}");
            self.requesters(block, &path);
            self.resources(&block["resources"], &path);
        }
    }

    pub fn forbid_requesters(&mut self, source: &Value, path: &str) {
        for (below, block) in matching::blocks(source) {
            for field in REQUESTER_FIELDS.into_iter().filter(|field| !block[*field].is_zero()) {
                self.forbidden(format_args!("{path}{below}.{field}"), "Usage of user info is forbidden");
            }
        }
    }

    fn requesters(&mut self, block: &Value, path: &str) {
        for (index, subject) in block["subjects"].items().iter().enumerate() {
            let path = format!("{path}.subjects[{index}]");
            if !matches!(subject.kind(), "User" | "Group" | "ServiceAccount") {
                self.invalid(
                    format_args!("{path}.kind"),
                    &subject["kind"],
                    "kind must be 'User', 'Group', or 'ServiceAccount'",
                );
            }
            if subject["name"].is_zero() {
                self.required(format_args!("{path}.name"), "a subject needs a name");
            }
            if subject.kind() == "ServiceAccount" && subject["namespace"].is_zero() {
                self.required(format_args!("{path}.namespace"), "namespace is required when Kind is ServiceAccount");
            }
        }
        for (index, role) in
            block["roles"].items().iter().enumerate().filter(|(_, role)| role.text().split(':').count() != 2)
        {
            self.invalid(
                format_args!("{path}.roles[{index}]"),
                role,
                "Role is expected to be in namespace:name format",
            );
        }
    }

    fn resources(&mut self, resources: &Value, path: &str) {
        if !resources["name"].is_zero() && !resources["names"].is_zero() {
            self.refuse(path, "Both name and names can not be specified together");
        }
        for field in ["selector", "namespaceSelector"].into_iter().filter(|field| !resources[*field].is_null()) {
            let mut plain = resources[field].clone();
            let has_wildcards = any_string(&plain["matchLabels"], &mut wildcard::is_pattern);
            if has_wildcards {
                plain.remove("matchLabels");
            }
            match LabelSelector::from_value(&plain) {
                Err(cause) => self.invalid(format_args!("{path}.{field}"), &resources[field], cause),
                Ok(parsed) if parsed.is_empty() && !has_wildcards && field == "selector" => {
                    self.invalid(
                        format_args!("{path}.{field}"),
                        &plain,
                        "The requirements are not specified in selector",
                    );
                }
                Ok(_) => {}
            }
        }
        if !self.is_namespaced() {
            return;
        }
        if !resources["namespaces"].is_zero() {
            self.forbidden(
                format_args!("{path}.namespaces"),
                "Filtering namespaces not allowed in namespaced policies",
            );
        }
        for (index, kind) in resources["kinds"].items().iter().map(Value::text).enumerate() {
            if !wildcard::is_pattern(kind) && self.is_namespaced_kind(&KindSelector::parse(kind)) == Some(false) {
                self.forbidden(
                    format_args!("{path}.kinds[{index}]"),
                    format_args!("Cluster wide resource '{kind}' not allowed in namespaced policy"),
                );
            }
        }
    }
}

fn reaches_past_metadata(rule: &Value) -> bool {
    let (validation, mutation) = (&rule["validate"], &rule["mutate"]);
    let trees =
        validation["anyPattern"].items().iter().chain([&validation["pattern"], &mutation["patchStrategicMerge"]]);
    let text = mutation["patchesJson6902"].text();
    let operations = text.starts_with('[').then(|| mutate::parse_operations(text).ok()).flatten().unwrap_or_default();
    trees.flat_map(|tree| tree.entries().keys()).any(|key| key != "metadata")
        || operations.items().iter().any(|operation| !operation["path"].text().starts_with("/metadata"))
}

/// Finds the plain cases only: the same block on both sides, or one bare block that covers the other.
pub fn excludes_all_it_matches(rule: &Value) -> bool {
    let (matched, excluded) = (&rule["match"], &rule["exclude"]);
    if !matched["all"].is_zero() || !excluded["all"].is_zero() {
        return false;
    }
    if !matched["any"].is_zero() || !excluded["any"].is_zero() {
        return matched["any"]
            .items()
            .iter()
            .take_while(|_| !is_cut_short())
            .any(|block| excluded["any"].items().contains(block));
    }
    let covers = |wide: &Value, narrow: &Value| match (wide, narrow) {
        (Value::List(wide), Value::List(narrow)) => {
            !narrow.is_empty() && narrow.iter().all(|item| !is_cut_short() && wide.contains(item))
        }
        (Value::String(wide), _) => wildcard::matches(wide, narrow.text()),
        _ => wide == narrow,
    };
    let requesters = REQUESTER_FIELDS.into_iter().map(|field| (&excluded[field], &matched[field]));
    let resources =
        excluded["resources"].entries().iter().map(|(field, wide)| (wide, &matched["resources"][field.as_str()]));
    let mut given = requesters.chain(resources).filter(|(wide, _)| !wide.is_zero()).peekable();
    given.peek().is_some() && given.all(|(wide, narrow)| covers(wide, narrow))
}
