use std::fmt::{self, Display};

use super::{SelectorError, label_syntax};
use crate::gofmt::{self, Quoted};
use crate::{FieldErrors, FieldPath, Map, Str, Value, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Equals,
    DoubleEquals,
    NotEquals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    GreaterThan,
    LessThan,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LabelRequirement {
    pub key: Str,
    pub operator: Operator,
    /// Sorted.
    pub values: Vec<Str>,
}

impl LabelRequirement {
    /// Checks the key, the values and their number.
    pub fn new(key: Str, operator: Operator, mut values: Vec<Str>) -> Result<LabelRequirement, SelectorError> {
        use Operator::*;
        let mut errors = FieldErrors::new();
        let problems = names::qualified_name(&key);
        if !problems.is_empty() {
            errors.invalid(("key", &key), problems.join("; "));
        }
        let miscount = match (operator, values.len()) {
            (In | NotIn, 0) => Some("for 'in', 'notin' operators, values set can't be empty"),
            (Exists | DoesNotExist, 1..) => Some("values set must be empty for exists and does not exist"),
            (Equals | DoubleEquals | NotEquals, 0 | 2..) => Some("exact-match compatibility requires one single value"),
            (GreaterThan | LessThan, 0 | 2..) => Some("for 'Gt', 'Lt' operators, exactly one value is required"),
            _ => None,
        };
        if let Some(message) = miscount {
            errors.invalid(("values", (!values.is_empty()).then(|| values.clone())), message);
        }
        for (index, value) in values.iter().enumerate() {
            let path = || FieldPath::new("values").index(index);
            if matches!(operator, GreaterThan | LessThan) && value.parse::<i64>().is_err() {
                errors.invalid((path(), value), "for 'Gt', 'Lt' operators, the value must be an integer");
            }
            let problems = names::label_value(value);
            if !problems.is_empty() {
                // Each error repeats the key, which may be as long as the request.
                errors.invalid((path().key(&key[..key.floor_char_boundary(512)]), value), problems.join("; "));
            }
        }
        if !errors.is_empty() {
            return Err(SelectorError(errors.to_string()));
        }
        values.sort_unstable();
        Ok(LabelRequirement { key, operator, values })
    }

    /// Whether the requirement holds for an object whose label under this key is `label`.
    pub fn admits(&self, label: Option<&str>) -> bool {
        let is_listed =
            || label.is_some_and(|label| self.values.binary_search_by(|own| own.as_str().cmp(label)).is_ok());
        let numbers = || Some((label?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::Equals | Operator::DoubleEquals | Operator::In => is_listed(),
            Operator::NotEquals | Operator::NotIn => !is_listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::GreaterThan => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::LessThan => numbers().is_some_and(|(label, bound)| label < bound),
        }
    }
}

impl Display for LabelRequirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, gofmt::join(&self.values, ","));
        match self.operator {
            Operator::Equals => write!(out, "{key}={values}"),
            Operator::DoubleEquals => write!(out, "{key}=={values}"),
            Operator::NotEquals => write!(out, "{key}!={values}"),
            Operator::In => write!(out, "{key} in ({values})"),
            Operator::NotIn => write!(out, "{key} notin ({values})"),
            Operator::Exists => write!(out, "{key}"),
            Operator::DoesNotExist => write!(out, "!{key}"),
            Operator::GreaterThan => write!(out, "{key}>{values}"),
            Operator::LessThan => write!(out, "{key}<{values}"),
        }
    }
}

/// Requirements that must all hold, sorted by key. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSelector {
    requirements: Vec<LabelRequirement>,
    selects_nothing: bool,
}

impl LabelSelector {
    pub fn nothing() -> LabelSelector {
        LabelSelector { requirements: Vec::new(), selects_nothing: true }
    }

    pub fn parse(text: &str) -> Result<LabelSelector, SelectorError> {
        label_syntax::parse(text).map(LabelSelector::from_iter)
    }

    /// From a `metav1.LabelSelector`. Null selects nothing, and `{}` everything.
    pub fn from_value(selector: &Value) -> Result<LabelSelector, SelectorError> {
        if selector.is_null() {
            return Ok(LabelSelector::nothing());
        }
        let labels = (selector["matchLabels"].entries().iter())
            .map(|(key, value)| LabelRequirement::new(key.clone(), Operator::Equals, vec![value.text().into()]));
        let expressions = selector["matchExpressions"].items().iter().map(|expression| {
            let operator = match expression["operator"].text() {
                "In" => Operator::In,
                "NotIn" => Operator::NotIn,
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                other => {
                    return Err(SelectorError(format!("{} is not a valid label selector operator", Quoted(other))));
                }
            };
            let values = expression["values"].items().iter().map(|value| value.text().into()).collect();
            LabelRequirement::new(expression["key"].text().into(), operator, values)
        });
        labels.chain(expressions).collect()
    }

    /// Selects what has all of `labels`, which are not checked. No labels select everything.
    pub fn from_labels(labels: &Map) -> LabelSelector {
        let requirement = |(key, value): (&Str, &Value)| LabelRequirement {
            key: key.clone(),
            operator: Operator::Equals,
            values: vec![value.text().into()],
        };
        labels.iter().map(requirement).collect()
    }

    pub fn matches(&self, labels: &Map) -> bool {
        self.matches_with(|key| labels.get(key).map(Value::text))
    }

    pub fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        !self.selects_nothing && self.requirements.iter().all(|requirement| requirement.admits(label(&requirement.key)))
    }

    /// Whether it selects everything.
    pub fn is_empty(&self) -> bool {
        !self.selects_nothing && self.requirements.is_empty()
    }

    pub fn requirements(&self) -> &[LabelRequirement] {
        &self.requirements
    }
}

impl FromIterator<LabelRequirement> for LabelSelector {
    fn from_iter<I: IntoIterator<Item = LabelRequirement>>(requirements: I) -> LabelSelector {
        let mut requirements = Vec::from_iter(requirements);
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        LabelSelector { requirements, selects_nothing: false }
    }
}

impl Display for LabelSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&gofmt::join(&self.requirements, ","))
    }
}
