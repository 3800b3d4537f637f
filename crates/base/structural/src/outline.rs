//! A short notation for structural schemas.
//!
//! ```text
//! # A definition starts in the first column, and goes on over indented lines.
//! Port = {
//!   name!                       # required; a field without a type is a string
//!   number: int `minimum: 1`    # more keywords, as the inside of a YAML flow map
//!   protocol: (TCP | UDP | "") = TCP
//!   labels: map<string>, hosts: [string]
//! }
//! SecurePort = { ..Port, key: any, ... }   # Port's fields and one more; `...` keeps unknown fields
//! ```
//!
//! The scalars are `string`, `bool`, `int`, `long`, `number`, `time`, `bytes` and `intOrString`. `any` is any JSON, and
//! `object` any map. `Selector` and `Condition` are those of `meta/v1`.

use std::fmt::{self, Display};

use wherry_object::{Value, value, yaml};

const COMMON: &str = r#"
string = {} `type: string`
bool = {} `type: boolean`
int = {} `type: integer, format: int32`
long = {} `type: integer, format: int64`
number = {} `type: number`
time = string `format: date-time`
bytes = string `format: byte`
object = { ... }
any = object `type: null`
intOrString = {} `type: null, x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]`
Selector = { matchLabels: map<string>, matchExpressions: [{ key!, operator!, values: [string] }] }
  `x-kubernetes-map-type: atomic`
Condition = {
  type!: string `maxLength: 316, pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'`
  status!: ("True" | "False" | Unknown)
  reason!: string `minLength: 1, maxLength: 1024, pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'`
  message!: string `maxLength: 32768`
  lastTransitionTime!: time
  observedGeneration: long `minimum: 0`
}
"#;

/// Texts whose definitions may refer to each other, without cycles.
#[derive(Clone, Copy)]
pub struct Outline(pub &'static [&'static str]);

#[derive(Debug, PartialEq)]
pub struct OutlineError(String);

impl Display for OutlineError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Outline {
    /// The named type as an OpenAPI schema.
    pub fn expand(self, name: &str) -> Result<Value, OutlineError> {
        self.read(name, false)
    }

    /// Like [`expand`](Self::expand), with each named type's name as its `title`, for generating views.
    pub fn expand_with_titles(self, name: &str) -> Result<Value, OutlineError> {
        self.read(name, true)
    }

    fn read(self, name: &str, sets_titles: bool) -> Result<Value, OutlineError> {
        let start = format!("\n{name} =");
        let rest = [COMMON].iter().chain(self.0).find_map(|text| text.split_once(&start));
        let (_, rest) = rest.ok_or_else(|| OutlineError(format!("no type is named {name:?}")))?;
        let mut schema = Reader { outline: self, rest, sets_titles }.schema()?;
        if sets_titles {
            schema.set("title", name);
        }
        Ok(schema)
    }
}

struct Reader {
    outline: Outline,
    rest: &'static str,
    sets_titles: bool,
}

impl Reader {
    fn schema(&mut self) -> Result<Value, OutlineError> {
        let mut schema = if self.takes("{") {
            self.fields()?
        } else if self.takes("(") {
            self.choices()?
        } else if self.takes("[") {
            value!({"type": "array", "items": self.schema_until("]")?})
        } else if self.takes("map<") {
            value!({"type": "object", "additionalProperties": self.schema_until(">")?})
        } else {
            self.outline.read(self.word()?, self.sets_titles)?
        };
        if self.takes("=") {
            let default = self.word()?;
            schema.set("default", self.yaml(default)?);
        }
        while self.takes("`") {
            let (keywords, rest) = self.rest.split_once('`').ok_or_else(|| self.expected("`"))?;
            for (keyword, value) in self.yaml(&format!("{{{keywords}}}"))?.entries() {
                schema.set(keyword.clone(), value);
            }
            self.rest = rest;
        }
        schema.make_map().retain(|_, value| !value.is_null());
        Ok(schema)
    }

    fn schema_until(&mut self, end: &str) -> Result<Value, OutlineError> {
        let schema = self.schema()?;
        if self.takes(end) { Ok(schema) } else { Err(self.expected(end)) }
    }

    fn fields(&mut self) -> Result<Value, OutlineError> {
        let mut schema = value!({"type": "object"});
        while !self.takes("}") {
            if self.takes("...") {
                schema.set("x-kubernetes-preserve-unknown-fields", true);
            } else if self.takes("..") {
                let other = self.outline.read(self.word()?, self.sets_titles)?;
                for (name, field) in other["properties"].entries() {
                    add_field(&mut schema, name, field.clone(), other["required"].items().contains(&name.into()));
                }
            } else {
                let name = self.word()?;
                let is_required = self.takes("!");
                let field = if self.takes(":") { self.schema()? } else { value!({"type": "string"}) };
                add_field(&mut schema, name, field, is_required);
            }
            self.takes(",");
        }
        Ok(schema)
    }

    fn choices(&mut self) -> Result<Value, OutlineError> {
        let mut choices = vec![self.word()?.trim_matches('"')];
        while self.takes("|") {
            choices.push(self.word()?.trim_matches('"'));
        }
        if self.takes(")") { Ok(value!({"type": "string", "enum": choices})) } else { Err(self.expected(")")) }
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
    }

    fn takes(&mut self, token: &str) -> bool {
        self.skip_blanks();
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    /// A name, a number, or a text with its quotes.
    fn word(&mut self) -> Result<&'static str, OutlineError> {
        self.skip_blanks();
        let end = match self.rest.strip_prefix('"') {
            Some(text) => text.find('"').map(|length| length + 2),
            None => self.rest.find(|it: char| !it.is_alphanumeric() && !"._-/".contains(it)),
        };
        let (word, rest) = self.rest.split_at(end.filter(|end| *end > 0).ok_or_else(|| self.expected("a word"))?);
        self.rest = rest;
        Ok(word)
    }

    fn yaml(&self, text: &str) -> Result<Value, OutlineError> {
        yaml::parse(text.as_bytes())
            .map(|parsed| parsed.value)
            .map_err(|error| OutlineError(format!("{text}: {error}")))
    }

    fn expected(&self, wanted: &str) -> OutlineError {
        OutlineError(format!("expected {wanted} before {:?}", self.rest.lines().next().unwrap_or_default()))
    }
}

fn add_field(schema: &mut Value, name: &str, field: Value, is_required: bool) {
    schema.entry("properties").set(name, field);
    if is_required && !schema["required"].items().contains(&name.into()) {
        schema.entry("required").make_list().push(name.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_expands_to_a_structural_schema() {
        let outline = Outline(&[
            "\nA = { a!, b: [(x | \"y z\")] `minItems: 1` }\nB = {\n ..A # and\n c: map<bool = true>, ...\n}\nC = [D]\n",
        ]);
        let properties = value!({
            "a": {"type": "string"},
            "b": {"type": "array", "minItems": 1, "items": {"type": "string", "enum": ["x", "y z"]}},
            "c": {"type": "object", "additionalProperties": {"type": "boolean", "default": true}},
        });
        let expected = value!({"type": "object", "required": ["a"], "properties": properties, "x-kubernetes-preserve-unknown-fields": true});
        assert_eq!(outline.expand("B"), Ok(expected));
        assert_eq!(outline.expand("C"), Err(OutlineError("no type is named \"D\"".into())));
    }
}
