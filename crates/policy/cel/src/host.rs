//! Turns the calls of libraries that reach outside into look-ups, and runs the functions of classic policies.

use std::cell::RefCell;

use wherry_cel::library::Host;
use wherry_jmespath::{Budget, Surroundings};
use wherry_object::{Str, Value, format_str};
use wherry_policy_engine::{
    Case, Configuration, Generated, HttpCall, ImageQuery, LookupError, Method, Query, Request, Session,
};

/// How many objects one evaluation may generate.
const MAX_GENERATED: usize = 10_000;

pub(crate) struct LookupHost<'a> {
    session: &'a Session,
    /// Empty unless the policy is namespaced.
    home: &'a str,
    generated: RefCell<Vec<Generated>>,
    /// For all calls of classic functions together.
    budget: Budget,
}

impl<'a> LookupHost<'a> {
    pub fn new(session: &'a Session, home: &'a str) -> LookupHost<'a> {
        LookupHost { session, home, generated: RefCell::default(), budget: Budget::default() }
    }

    pub fn into_generated(self) -> Vec<Generated> {
        self.generated.into_inner()
    }

    fn ask(&self, query: Query, step: &str) -> Result<Value, String> {
        self.session.ask(query, self.home).map_err(|cause| format!("failed to {step}: {cause}"))
    }

    /// The arguments start with an API version and a resource, or with what `resource.ToGVR` gave. A namespace
    /// follows, unless the policy has one of its own or the call is a `Post` without one.
    fn resource(&self, verb: &str, args: &[Value]) -> Result<Value, String> {
        let (api_version, resource, rest) = match args {
            [Value::String(api_version), Value::String(resource), rest @ ..] => {
                (api_version.clone(), resource.clone(), rest)
            }
            [found, rest @ ..] => (api_version_of(found), found["resource"].text().into(), rest),
            [] => return Err("no such overload".into()),
        };
        let (namespace, last) = match rest {
            [Value::String(namespace), rest @ ..] if self.home.is_empty() => (namespace.clone(), rest.first()),
            _ => (self.home.into(), rest.first()),
        };
        let last = last.cloned().unwrap_or_default();
        match verb {
            "Get" => {
                self.ask(Query::Get { api_version, resource, namespace, name: last.text().into() }, "get resource")
            }
            "List" => self
                .ask(Query::List { api_version, resource, namespace, labels: last.entries().clone() }, "list resource"),
            _ => self.ask(Query::Post { api_version, resource, namespace, body: last }, "create resource"),
        }
    }

    /// Takes the authorities to trust, the URL, a body if it is a POST, and perhaps headers.
    fn http(&self, method: Method, args: &[Value]) -> Result<Value, String> {
        let mut args = args.iter();
        let mut next = || args.next().unwrap_or(Value::null());
        let (ca_bundle, url) = (next().text().into(), next().text().into());
        let body = if method == Method::Post { next().clone() } else { Value::Null };
        let headers = next().entries().iter().map(|(name, value)| (name.clone(), value.text().into())).collect();
        self.ask(
            Query::Http(HttpCall { method, url, ca_bundle, headers, body, takes_any_status: true }),
            "execute request",
        )
    }

    fn generate(&self, namespace: &str, objects: &[Value]) -> Result<Value, String> {
        if !self.home.is_empty() && namespace != self.home {
            let home = self.home;
            return Err(format!("namespace {namespace:?} is different from the policy namespace {home}"));
        }
        let mut generated = self.generated.borrow_mut();
        for given in objects.iter().flat_map(|it| it["items"].as_list().unwrap_or(std::slice::from_ref(it))) {
            if generated.len() >= MAX_GENERATED {
                return Err(format!("a policy may generate at most {MAX_GENERATED} objects at once"));
            }
            let mut object = given.clone();
            let metadata = object.metadata_mut();
            let of_source = ["uid", "resourceVersion", "creationTimestamp", "managedFields", "namespace", "generation"];
            metadata.retain(|key, _| !of_source.contains(&key.as_str()));
            if !namespace.is_empty() {
                metadata.insert("namespace", namespace);
            }
            let is_clone = !given.resource_version().is_empty();
            generated.push(Generated { object, source: is_clone.then_some(given).into() });
        }
        Ok(true.into())
    }
}

fn api_version_of(resource: &Value) -> Str {
    match resource["group"].text() {
        "" => resource["version"].text().into(),
        group => format_str!("{group}/{}", resource["version"].text()),
    }
}

impl Host for LookupHost<'_> {
    fn call(&self, function: &str, args: &[Value]) -> Result<Value, String> {
        wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
        let text = |index: usize| Str::from(args.get(index).map_or("", Value::text));
        match function {
            "resource.ToGVR" => {
                self.ask(Query::Resource { api_version: text(0), kind: text(1) }, "map kind to resource")
            }
            "resource.Get" | "resource.List" | "resource.Post" => self.resource(&function["resource.".len()..], args),
            "http.Get" => self.http(Method::Get, args),
            "http.Post" => self.http(Method::Post, args),
            "generator.Apply" => {
                let namespace = args.first().and_then(Value::as_str).unwrap_or(self.home);
                self.generate(namespace, args.last().map_or(&[], Value::items))
            }
            "image.GetMetadata" => {
                self.ask(Query::Image(ImageQuery { reference: text(0), ..ImageQuery::default() }), "get image data")
            }
            "globalContext.Get" => {
                match self.session.ask(Query::GlobalContext { name: text(0), projection: text(1) }, self.home) {
                    Err(LookupError::NotFound(_)) => Ok(Value::Null),
                    answer => answer.map_err(|cause| format!("failed to get global reference: {cause}")),
                }
            }
            classic => {
                let (request, configuration) = (Request::default(), Configuration::default());
                let host = &Case::new(&request, &configuration, self.session);
                wherry_jmespath::call(classic, args, Surroundings { host, budget: &self.budget, bindings: &[] })
                    .map_err(|it| it.to_string())
            }
        }
    }
}
