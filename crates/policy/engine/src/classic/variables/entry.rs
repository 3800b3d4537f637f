//! The entries of a `context`.

use std::borrow::Cow;

use wherry_jmespath::Expression;
use wherry_object::{Map, Str, Value, value};

use super::{Scope, Template};
use crate::classic::{Absent, Fault, printed};
use crate::{HttpCall, ImageQuery, LookupError, Method, Query};

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Variable,
    ApiCall,
    ConfigMap,
    GlobalReference,
    ImageRegistry,
}

const SOURCES: [(&str, Source); 5] = [
    ("configMap", Source::ConfigMap),
    ("apiCall", Source::ApiCall),
    ("globalReference", Source::GlobalReference),
    ("imageRegistry", Source::ImageRegistry),
    ("variable", Source::Variable),
];

pub struct Entry {
    pub name: Str,
    source: Option<Source>,
    /// The `value` of a variable, or the fields of another source.
    subject: Template,
    path: Option<Path>,
    default: Template,
}

/// A `jmesPath`, which may itself hold variables.
enum Path {
    Compiled(Result<Expression, Fault>),
    Templated(Template),
}

impl Path {
    fn compile(source: &Value) -> Path {
        match Template::compile(source) {
            Template::Fixed(text) => Path::Compiled(Expression::compile(text.text()).map_err(Fault::from)),
            template => Path::Templated(template),
        }
    }

    fn render(&self, scope: &mut Scope<'_>) -> Result<Result<Cow<'_, Expression>, Fault>, Fault> {
        Ok(match self {
            Path::Compiled(compiled) => compiled.as_ref().map(Cow::Borrowed).map_err(Fault::clone),
            Path::Templated(template) => {
                let source = template.render(scope)?;
                scope.budget().spend(64 * source.text().len())?;
                Expression::compile(source.text()).map(Cow::Owned).map_err(Fault::from)
            }
        })
    }
}

impl Entry {
    pub fn compile_all(context: &Value) -> Vec<Entry> {
        context.items().iter().map(Entry::compile).collect()
    }

    fn compile(entry: &Value) -> Entry {
        let found = SOURCES.into_iter().find(|(field, _)| !entry[*field].is_null());
        let mut fields = found.map_or(Value::Null, |(field, _)| entry[field].clone());
        let source = found.map(|(_, source)| source);
        let (path, default) = (fields.remove("jmesPath"), fields.remove("default").unwrap_or_default());
        let is_variable = source == Some(Source::Variable);
        Entry {
            name: entry["name"].text().into(),
            source,
            subject: Template::compile(if is_variable { &fields["value"] } else { &fields }),
            path: path.filter(|path| !path.is_zero()).as_ref().map(Path::compile),
            default: if is_variable { Template::compile(&default) } else { Template::Fixed(default) },
        }
    }

    pub fn is_variable(&self) -> bool {
        self.source == Some(Source::Variable)
    }

    /// None if nothing here answers for its source.
    pub fn load(&self, scope: &mut Scope<'_>) -> Result<Option<Value>, Fault> {
        let name = &self.name;
        let unresolved =
            |fault: Fault| fault.during(format_args!("failed to substitute variables in context entry {name}"));
        let source = self.source.ok_or_else(|| Fault::new(format!("context entry {name} has no source")))?;
        if source == Source::Variable {
            return self
                .compute(scope)
                .map(Some)
                .map_err(|fault| fault.during(format_args!("failed to load variable {name}")));
        }
        if matches!(source, Source::ApiCall | Source::GlobalReference) && scope.has_stand_in(name) {
            return Ok(None);
        }
        let home = scope.evaluation.namespace;
        // Asked first, since a stand-in for the entry may leave the variables in its fields without values.
        if !scope.case().session.can_answer(&query(source, Value::null(), home)) {
            return Ok(None);
        }
        let fields = self.subject.render(scope).map_err(unresolved)?;
        let found = match (scope.ask(query(source, &fields, home)), self.default.fixed()) {
            (Ok(found), _) if source == Source::ConfigMap => {
                value!({"data": &found["data"], "metadata": found.metadata()})
            }
            (Ok(found), _) => found,
            (Err(LookupError::Unavailable), _) => return Ok(None),
            (Err(_), Some(default)) if !default.is_null() => return Ok(Some(default.clone())),
            (Err(cause), _) => {
                return Err(Fault::grave(match source {
                    Source::ApiCall => format!("failed to fetch data for APICall {name}: {cause}"),
                    Source::ConfigMap => format!("failed to retrieve config map for context entry {name}: {cause}"),
                    _ => format!("failed to fetch data for context entry {name}: {cause}"),
                }));
            }
        };
        let Some(path) = &self.path else { return Ok(Some(found)) };
        let searched = path
            .render(scope)
            .map_err(unresolved)?
            .and_then(|path| Ok(path.search(&found, scope.surroundings())?.into_owned()));
        searched
            .map(Some)
            .map_err(|fault| fault.during(format_args!("failed to apply JMESPath for context entry {name}")))
    }

    fn compute(&self, scope: &mut Scope<'_>) -> Result<Value, Fault> {
        let path = self.path.as_ref().map(|path| path.render(scope)).transpose()?;
        let default = self.default.render(scope)?.into_owned();
        let found = match (path, self.subject.fixed()) {
            (None, _) => Ok(self.subject.render(scope)?.into_owned()),
            (Some(path), Some(Value::Null)) => path.and_then(|path| scope.query(&path)),
            (Some(path), _) => {
                let value = self.subject.render(scope)?;
                path.and_then(|path| Ok(path.search(&value, scope.surroundings())?.into_owned()))
            }
        };
        match found {
            Ok(found) if !found.is_null() => Ok(found),
            Ok(_) if default.is_null() => {
                Err(Fault { absent: Some(Absent::Value), ..Fault::new("it evaluated to nil") })
            }
            Err(fault) if default.is_null() || scope.budget().is_spent() => Err(fault),
            _ => Ok(default),
        }
    }
}

/// `home` is empty unless the policy is namespaced.
fn query(source: Source, fields: &Value, home: &str) -> Query {
    let text = |value: &Value| if value.is_null() { Str::default() } else { printed(value) };
    match source {
        Source::ConfigMap => {
            let written = text(&fields["namespace"]);
            let namespace = [&*written, home].into_iter().find(|namespace| !namespace.is_empty());
            Query::core_object("configmaps", namespace.unwrap_or("default"), &text(&fields["name"]))
        }
        Source::GlobalReference => {
            let written = fields["name"].text();
            let (name, projection) = written.split_once('.').unwrap_or((written, ""));
            Query::GlobalContext { name: name.into(), projection: projection.into() }
        }
        Source::ImageRegistry => Query::Image(ImageQuery {
            reference: text(&fields["reference"]),
            credentials: fields["imageRegistryCredentials"].clone(),
            ..ImageQuery::default()
        }),
        Source::ApiCall | Source::Variable => Query::from_api_call(fields),
    }
}

impl Query {
    /// From the `apiCall` of a context entry or a GlobalContextEntry, with its variables filled in.
    pub fn from_api_call(call: &Value) -> Query {
        let method = if call["method"] == "POST" { Method::Post } else { Method::Get };
        let data = call["data"].items().iter().map(|pair| (pair["key"].text(), &pair["value"]));
        let body = if method == Method::Post { Value::Map(data.collect::<Map>()) } else { Value::Null };
        let service = &call["service"];
        if service.is_null() {
            return Query::Path { method, path: call["urlPath"].text().into(), body };
        }
        let headers =
            service["headers"].items().iter().map(|header| (header["key"].text().into(), printed(&header["value"])));
        let (url, ca_bundle) = (service["url"].text().into(), service["caBundle"].text().into());
        Query::Http(HttpCall { method, url, ca_bundle, headers: headers.collect(), body, takes_any_status: false })
    }
}
