use std::borrow::Cow;

use wherry_object::{Map, Str, Value};

use super::reference::MAX_PATH_BYTES;
use super::text::{self, Text};
use super::{Scope, reference};
use crate::classic::Fault;
use crate::classic::pattern::Anchor;

/// Part of a rule, with the variables in its strings and keys compiled.
pub enum Template {
    Fixed(Value),
    Text(Text),
    List(Vec<Template>),
    Map(Vec<(Template, Template)>),
    Broken(Fault),
}

struct Compiler<'a> {
    /// What references point into. None leaves them as they are.
    document: Option<reference::Document<'a>>,
    /// The object in which `{{ @ }}` is the value at the same path.
    counterpart: &'a str,
}

impl Template {
    pub fn compile(document: &Value) -> Template {
        Template::compile_over(document, "request.object")
    }

    pub fn compile_over(document: &Value, counterpart: &str) -> Template {
        Compiler { document: Some(reference::Document::new(document)), counterpart }.compile(document, &[])
    }

    /// For a value that a variable gave.
    pub(super) fn compile_found(value: &Value) -> Template {
        Compiler { document: None, counterpart: "request.object" }.compile(value, &[])
    }

    pub fn fixed(&self) -> Option<&Value> {
        if let Template::Fixed(value) = self { Some(value) } else { None }
    }

    pub fn render(&self, scope: &mut Scope<'_>) -> Result<Cow<'_, Value>, Fault> {
        self.fixed().map_or_else(|| self.render_round(scope, 0).map(Cow::Owned), |value| Ok(Cow::Borrowed(value)))
    }

    pub(super) fn render_round(&self, scope: &mut Scope<'_>, round: usize) -> Result<Value, Fault> {
        match self {
            Template::Fixed(value) => Ok(value.clone()),
            Template::Text(text) => text.render(scope, round),
            Template::Broken(fault) => Err(fault.clone()),
            Template::List(items) => items.iter().map(|item| item.render_round(scope, round)).collect(),
            Template::Map(entries) => {
                let rendered = entries.iter().map(|(key, item)| match key.render_round(scope, round)? {
                    Value::String(key) => Ok((key, item.render_round(scope, round)?)),
                    other => Err(Fault::new(format!(
                        "expected string after substituting variables in key, got {}",
                        other.type_name()
                    ))),
                });
                rendered.collect::<Result<Map, _>>().map(Value::Map)
            }
        }
    }
}

impl Compiler<'_> {
    fn compile(&self, value: &Value, path: &[&str]) -> Template {
        let below = |step: &str, item| self.compile(item, &[path, &[step]].concat());
        match value {
            Value::String(text) => self.string(text, path),
            Value::List(items) => {
                let items: Vec<_> =
                    items.iter().enumerate().map(|(index, item)| below(&index.to_string(), item)).collect();
                let fixed: Option<Value> = items.iter().map(Template::fixed).collect();
                fixed.map_or(Template::List(items), Template::Fixed)
            }
            Value::Map(map) => {
                let entries: Vec<_> =
                    map.iter().map(|(key, item)| (self.string(key, path), below(key, item))).collect();
                let fixed: Option<Map> =
                    entries.iter().map(|(key, item)| Some((key.fixed()?.text(), item.fixed()?))).collect();
                fixed.map_or(Template::Map(entries), |map| Template::Fixed(map.into()))
            }
            other => Template::Fixed(other.clone()),
        }
    }

    fn string(&self, written: &Str, path: &[&str]) -> Template {
        if !written.contains("{{") && !written.contains("$(") {
            return Template::Fixed(written.into());
        }
        wherry_budget::pace();
        let expanded = match self.document.as_ref().map(|document| document.expand(written, path)) {
            Some(Err(fault)) => return Template::Broken(fault),
            Some(Ok(expanded)) => expanded,
            None => written.to_string(),
        };
        let itself = || {
            if path.iter().map(|step| step.len()).sum::<usize>() > MAX_PATH_BYTES {
                return "@ at a path that is too long".into();
            }
            let step = |step: &&str| match step.parse::<usize>() {
                Ok(index) => format!("[{index}]"),
                Err(_) => format!(".{}", Value::from(Anchor::split(step).1)),
            };
            format!("{}{}", self.counterpart, path.iter().map(step).collect::<String>())
        };
        let shown = reference::shown(path);
        Text::compile(&expanded, &shown, &itself)
            .map_or_else(|| Template::Fixed(text::unescape(&expanded).into()), Template::Text)
    }
}
