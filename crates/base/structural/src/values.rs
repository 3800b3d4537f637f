//! OpenAPI's constraints on values.

use std::fmt::Display;

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Field, FieldErrors, FieldPath, Value};

use super::{Node, Place};

/// A place as these messages name it: with dots before keys too, and relative to the root.
struct Named<'a>(&'a Place<'a>);

impl Named<'_> {
    fn split(&self) -> (&FieldPath, FieldPath) {
        fn walk<'p>(place: &'p Place<'_>) -> (&'p FieldPath, FieldPath) {
            let (parent, step): (_, &dyn Fn(FieldPath) -> FieldPath) = match place {
                Place::Root(root) => return (root, FieldPath::default()),
                Place::Property(parent, name) | Place::Key(parent, name) => (parent, &|path| path.child(name)),
                Place::Index(parent, index) => (parent, &|path| path.index(*index)),
            };
            let (root, path) = walk(parent);
            (root, step(path))
        }
        walk(self.0)
    }

    fn name(&self) -> String {
        self.split().1.as_str().into()
    }

    fn breaks(&self, errs: &mut FieldErrors, value: impl Into<Value>, rule: impl Display) {
        errs.invalid((self, value.into()), format_args!("{} in body {rule}", self.name()));
    }

    /// For what upstream reports without a path of its own.
    fn complain(&self, errs: &mut FieldErrors, complaint: impl Display) {
        errs.invalid((self.split().0, ""), complaint);
    }

    fn is_not_a(&self, errs: &mut FieldErrors, wanted: &str, found: &str) {
        errs.type_invalid(
            (self, found),
            format_args!("{} in body must be of type {wanted}: {}", self.name(), Quoted(found)),
        );
    }
}

impl Field for Named<'_> {
    fn field_path(&self) -> FieldPath {
        let (root, path) = self.split();
        if path.as_str().is_empty() { root.clone() } else { root.child(path.as_str()) }
    }
}

impl Node {
    /// Whether numbers fit their formats, which Kubernetes has checked since 1.36. An unchanged value is let through.
    pub fn validate_ranges(&self, errs: &mut FieldErrors, path: &Place<'_>, value: &Value, old: Option<&Value>) {
        let Some(number) = value.as_float() else {
            return self
                .visit(path, value, old, |node, path, member, old| node.validate_ranges(errs, path, member, old));
        };
        let (kind, format) = (self.type_name(), self.keywords["format"].text());
        let fits = match (kind, format) {
            ("integer", "int32") => (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number),
            ("number", "float") => number.abs() <= f64::from(f32::MAX),
            _ => true,
        };
        if !fits && old != Some(value) {
            let place = Named(path);
            place.complain(
                errs,
                format_args!("Checked value must be of type {kind} with format {format} in {}", place.name()),
            );
        }
    }

    /// A value that an update leaves as it was is let through, so that a tightened schema does not freeze old objects.
    pub fn validate_values(&self, errs: &mut FieldErrors, path: &Place<'_>, value: &Value, old: Option<&Value>) {
        let (mut found, place) = (FieldErrors::new(), Named(path));
        self.check_type(&mut found, &place, value);
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::String(text) => self.check_string(&mut found, &place, text),
            Value::Int(_) | Value::Float(_) => self.check_number(&mut found, &place, value),
            Value::List(items) => self.check_count(&mut found, &place, items.len(), ["minItems", "maxItems"], "items"),
            Value::Map(_) => self.check_object(&mut found, &place, value),
        }
        let choices = self.keywords["enum"].items();
        if !choices.is_empty() && choices.iter().all(|choice| choice.total_cmp(value).is_ne()) {
            let shown = Vec::from_iter(
                choices.iter().map(|choice| choice.as_str().map_or_else(|| choice.to_string(), String::from)),
            );
            found.not_supported((&place, value), &shown);
        }
        if !value.is_null() {
            self.alternatives
                .iter()
                .for_each(|(keyword, nodes)| check_alternatives(&mut found, &place, value, keyword, nodes));
        }
        self.visit(path, value, old, |node, path, member, old| node.validate_values(&mut found, path, member, old));
        if !found.is_empty() && old != Some(value) {
            errs.extend(found);
        }
    }

    fn check_type(&self, errs: &mut FieldErrors, place: &Named<'_>, value: &Value) {
        let wanted = if self.is("x-kubernetes-int-or-string") { "integer,string" } else { self.type_name() };
        let (found, format) = match value {
            Value::Null if self.is("nullable") => return,
            Value::Bool(_) => ("boolean", ""),
            Value::Int(_) => ("integer", "int64"),
            Value::Float(_) => ("number", "float64"),
            other => (other.type_name(), ""),
        };
        let fits = wanted.is_empty() || wanted.contains(found) || (wanted, found) == ("number", "integer");
        let own_format = self.keywords["format"].text();
        match value {
            _ if fits => {}
            Value::List(_) if self.format.is_some() => {}
            Value::Null | Value::String(_) | Value::List(_) => place.is_not_a(errs, wanted, found),
            _ if self.format.is_some() => place.is_not_a(errs, own_format, format),
            _ => place.is_not_a(errs, wanted, found),
        }
    }

    fn limit(&self, keyword: &str) -> Option<usize> {
        self.keywords[keyword].as_int().map(|limit| limit.try_into().unwrap_or(0))
    }

    fn check_string(&self, errs: &mut FieldErrors, place: &Named<'_>, text: &str) {
        if let Some(most) = self.limit("maxLength").filter(|most| text.chars().count() > *most) {
            errs.too_long(place, most);
        } else if let Some(least) = self.limit("minLength").filter(|least| text.chars().count() < *least) {
            place.breaks(errs, text, format_args!("should be at least {least} chars long"));
        } else if let Some(pattern) = self.pattern.as_ref().filter(|pattern| !pattern.is_match(text).unwrap_or(false)) {
            place.breaks(errs, text, format_args!("should match '{}'", pattern.as_str()));
        }
        if self.format.is_some_and(|is_valid| !is_valid(text)) {
            place.is_not_a(errs, self.keywords["format"].text(), text);
        }
    }

    fn check_number(&self, errs: &mut FieldErrors, place: &Named<'_>, number: &Value) {
        let float = number.as_float().unwrap_or(0.0);
        // Upstream compares a whole number with the whole part of a bound.
        let fitted = |keyword: &str| match (self.keywords.get(keyword)?, number) {
            (Value::Float(bound), Value::Int(_)) if self.type_name() != "integer" => Some(Value::Int(*bound as i64)),
            (bound, _) => Some(bound.clone()),
        };
        // A bound is printed as the kind of number that it is compared with.
        let show = |bound: &Value| match (bound, number) {
            (Value::Int(whole), Value::Int(_)) => whole.to_string(),
            _ => gofmt::float(bound.as_float().unwrap_or(0.0)),
        };
        if let Some(factor) = &fitted("multipleOf") {
            let is_multiple = match (number, factor) {
                (Value::Int(whole), Value::Int(factor)) => *factor > 0 && whole % factor == 0,
                _ => factor
                    .as_float()
                    .map(|factor| float / factor)
                    .is_some_and(|times| (times - times.round()).abs() <= 1e-9 * times.abs()),
            };
            if factor.as_float().is_some_and(|factor| factor <= 0.0) {
                errs.invalid(
                    (place, 0),
                    format_args!("factor MultipleOf declared for {} must be positive: 0", place.name()),
                );
            } else if !is_multiple {
                place.breaks(errs, number, format_args!("should be a multiple of {}", show(factor)));
            }
        }
        for (keyword, exclusive, side, word) in [
            ("minimum", "exclusiveMinimum", std::cmp::Ordering::Less, "greater"),
            ("maximum", "exclusiveMaximum", std::cmp::Ordering::Greater, "less"),
        ] {
            let Some(bound) = &fitted(keyword) else { continue };
            let (order, is_exclusive) = (number.total_cmp(bound), self.is(exclusive));
            if order == side || order.is_eq() && is_exclusive {
                place.breaks(
                    errs,
                    number,
                    format_args!(
                        "should be {word} than {}{}",
                        if is_exclusive { "" } else { "or equal to " },
                        show(bound)
                    ),
                );
            }
        }
    }

    fn check_count(
        &self,
        errs: &mut FieldErrors,
        place: &Named<'_>,
        count: usize,
        [least, most]: [&str; 2],
        things: &str,
    ) {
        if let Some(least) = self.limit(least).filter(|least| count < *least) {
            place.breaks(errs, count, format_args!("should have at least {least} {things}"));
        }
        if let Some(most) = self.limit(most).filter(|most| count > *most) {
            errs.too_many(place, count, most);
        }
    }

    fn check_object(&self, errs: &mut FieldErrors, place: &Named<'_>, object: &Value) {
        self.check_count(errs, place, object.entries().len(), ["minProperties", "maxProperties"], "properties");
        if self.keywords["additionalProperties"] == Value::Bool(false) {
            for key in object.entries().keys().filter(|key| self.property(key).is_none()) {
                errs.invalid((place, key), format_args!("{}.{key} in body is a forbidden property", place.name()));
            }
        }
        for name in self.keywords["required"].items().iter().map(Value::text).filter(|name| object.get(name).is_none())
        {
            errs.required(place.field_path().child(name), "");
        }
    }
}

fn check_alternatives(errs: &mut FieldErrors, place: &Named<'_>, value: &Value, keyword: &str, nodes: &[Node]) {
    let mut failures = Vec::new();
    for node in nodes {
        let mut found = FieldErrors::new();
        node.validate_values(&mut found, place.0, value, None);
        failures.extend((!found.is_empty()).then_some((node, found)));
    }
    let passed = nodes.len() - failures.len();
    let complaint = match (keyword, passed) {
        ("anyOf", 0) => "must validate at least one schema (anyOf)".into(),
        ("oneOf", 0) => "must validate one and only one schema (oneOf). Found none valid".into(),
        ("oneOf", 2..) => format!("must validate one and only one schema (oneOf). Found {passed} valid alternatives"),
        ("allOf", _) if passed < nodes.len() => {
            format!("must validate all the schemas (allOf){}", if passed == 0 { ". None validated" } else { "" })
        }
        ("not", 1) => "must not validate the schema (not)".into(),
        _ => return,
    };
    place.complain(errs, format_args!("{} {complaint}", Quoted(&place.name())));
    match keyword {
        "allOf" => errs.extend(failures.into_iter().flat_map(|(_, found)| found)),
        _ if passed == 0 => {
            let closest =
                failures.into_iter().min_by_key(|(node, _)| std::cmp::Reverse(count_checks(node, place.0, value)));
            errs.extend(closest.into_iter().flat_map(|(_, found)| found));
        }
        _ => {}
    }
}

/// When no alternative fits, kube-apiserver reports the first of those that put the value to the most checks.
fn count_checks(node: &Node, path: &Place<'_>, value: &Value) -> usize {
    const OF_EVERY_SCHEMA: usize = 5;
    let is_typed = !node.keywords["type"].is_null() || node.format.is_some();
    let mut count = OF_EVERY_SCHEMA + 2 * usize::from(is_typed) + usize::from(node.format.is_some());
    for (keyword, nodes) in &node.alternatives {
        let counts = nodes.iter().map(|node| count_checks(node, path, value));
        count += match &**keyword {
            "allOf" => counts.sum(),
            "not" => 0,
            _ => counts.max().unwrap_or(0),
        };
    }
    node.visit(path, value, None, |node, path, member, _| count += count_checks(node, path, member));
    count
}
