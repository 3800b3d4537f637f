//! Whether a schema's rules compile, and whether the worst object could make them cost too much.

use wherry_object::{FieldErrors, FieldPath};

use wherry_structural::Node;

const RULE_COST_LIMIT: u64 = 10_000_000;
const SCHEMA_COST_LIMIT: u64 = 100_000_000;
const CULPRITS_NAMED: usize = 4;

/// Rules below one of the `known` errors are left out. A schema that `is_unchanged` may keep its costly rules.
pub(super) fn validate(errs: &mut FieldErrors, path: &FieldPath, root: &Node, known: &FieldErrors, is_unchanged: bool) {
    let mut walk = Walk { errs, known, is_unchanged, costs: Vec::new() };
    walk.node(path, root, Some(1), None);
    let Walk { errs, mut costs, .. } = walk;
    let total = costs.iter().fold(0u64, |total, (_, cost)| total.saturating_add(*cost));
    if total > SCHEMA_COST_LIMIT {
        costs.sort_by_key(|(_, cost)| std::cmp::Reverse(*cost));
        for (path, _) in costs.iter().take(CULPRITS_NAMED).filter(|(_, cost)| *cost >= SCHEMA_COST_LIMIT / 100) {
            errs.forbidden(
                path,
                "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema",
            );
        }
        errs.forbidden(
            path,
            excess(
                "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema",
                total,
                SCHEMA_COST_LIMIT,
            ),
        );
    }
}

fn excess(what: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".into(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    format!(
        "{what} exceeds budget by factor of {factor}x (try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)"
    )
}

struct Walk<'a> {
    errs: &'a mut FieldErrors,
    known: &'a FieldErrors,
    is_unchanged: bool,
    costs: Vec<(FieldPath, u64)>,
}

impl Walk<'_> {
    /// `count` is how many such values an object can hold, if the schema bounds that. `unmatched` is the outermost
    /// list whose items have no earlier selves.
    fn node(&mut self, path: &FieldPath, node: &Node, count: Option<u64>, unmatched: Option<&FieldPath>) {
        let times = |limit: &str| Some(count?.saturating_mul(node.keywords[limit].as_int()?.try_into().unwrap_or(0)));
        for (name, property) in node.properties.iter().filter(|(_, property)| property.has_rules) {
            self.node(&path.child("properties").key(name), property, count, unmatched);
        }
        if let Some(values) = node.additional.as_ref().filter(|values| values.has_rules) {
            self.node(&path.child("additionalProperties"), values, times("maxProperties"), unmatched);
        }
        if let Some(items) = node.items.as_ref().filter(|items| items.has_rules) {
            self.node(
                &path.child("items"),
                items,
                times("maxItems"),
                unmatched.or((node.list_type() != "map").then_some(path)),
            );
        }
        if !node.rules.is_empty() && !self.known.iter().any(|error| error.path.as_str().starts_with(path.as_str())) {
            self.rules(&path.child("x-kubernetes-validations"), node, count, unmatched);
        }
    }

    fn rules(&mut self, path: &FieldPath, node: &Node, count: Option<u64>, unmatched: Option<&FieldPath>) {
        let Some(shape) = node.shape.as_ref().filter(|shape| shape.to_type("self").is_some()) else {
            return self.errs.internal(path, "internal error: failed to construct type information for x-kubernetes-validations rules: unable to convert structural schema to CEL declarations");
        };
        for (index, rule) in node.rules.iter().enumerate() {
            let at = |key| path.index(index).child(key);
            let programs = [
                ("rule", Some(&rule.program), count.unwrap_or(shape.max_cardinality())),
                ("messageExpression", rule.message.as_ref(), 1),
            ];
            for (key, program, times) in programs {
                match program {
                    Some(Ok(program)) => self.charge(at(key), key, program.estimated_cost().saturating_mul(times)),
                    Some(Err(cause)) => self.errs.invalid((at(key), &rule.written), cause),
                    None => {}
                }
            }
            match (rule.reads_old_self(), unmatched, rule.written.get("optionalOldSelf")) {
                (true, Some(list), _) => self.errs.invalid(
                    (at("rule"), &rule.written["rule"]),
                    format_args!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}"),
                ),
                (false, _, Some(flag)) => {
                    self.errs.invalid((at("optionalOldSelf"), flag), "may not be set if oldSelf is not used in rule")
                }
                _ => {}
            }
        }
    }

    fn charge(&mut self, path: FieldPath, what: &str, cost: u64) {
        if cost > RULE_COST_LIMIT && !self.is_unchanged {
            self.errs.forbidden(&path, excess(&format!("estimated {what} cost"), cost, RULE_COST_LIMIT));
        }
        self.costs.push((path, cost));
    }
}
