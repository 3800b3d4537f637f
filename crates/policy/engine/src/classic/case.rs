use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use wherry_cel::library::Authorizer;
use wherry_object::{Map, Str, Value, format_str, value};

use super::{Exception, Fault, images};
use crate::{Configuration, Query, Request, Session};

/// A request with all that surrounds it. Policies that share one share the work of preparing its variables.
pub struct Case<'a> {
    pub request: &'a Request,
    pub(super) configuration: &'a Configuration,
    pub(super) session: &'a Session,
    pub(super) exceptions: &'a [Arc<Exception>],
    pub(super) authorizer: Option<&'a (dyn Authorizer + Sync)>,
    rule_values: &'a [(Str, Map)],
    variables: OnceLock<Value>,
    images: OnceLock<Result<Value, Fault>>,
}

impl<'a> Case<'a> {
    pub fn new(request: &'a Request, configuration: &'a Configuration, session: &'a Session) -> Case<'a> {
        Case {
            request,
            configuration,
            session,
            exceptions: &[],
            authorizer: None,
            rule_values: &[],
            variables: OnceLock::new(),
            images: OnceLock::new(),
        }
    }

    #[must_use]
    pub fn with_exceptions(self, exceptions: &'a [Arc<Exception>]) -> Case<'a> {
        Case { exceptions, ..self }
    }

    /// For `authorizer` in CEL rules.
    #[must_use]
    pub fn with_authorizer(self, authorizer: &'a (dyn Authorizer + Sync)) -> Case<'a> {
        Case { authorizer: Some(authorizer), ..self }
    }

    /// Stands in for the variables that the request would give, and adds some for rules by name.
    #[must_use]
    pub fn with_variables(self, variables: Value, rule_values: &'a [(Str, Map)]) -> Case<'a> {
        Case { variables: variables.into(), rule_values, ..self }
    }

    /// `request`, `serviceAccountName` and `serviceAccountNamespace`.
    pub fn variables(&self) -> &Value {
        self.variables.get_or_init(|| {
            let account = self.request.username().strip_prefix("system:serviceaccount:");
            let (namespace, name) = account.and_then(|account| account.split_once(':')).unwrap_or_default();
            value!({"request": self.request.to_value(), "serviceAccountName": name, "serviceAccountNamespace": namespace})
        })
    }

    pub(super) fn values_for(&self, rule: &str) -> Option<&'a Map> {
        let written = [Some(rule), rule.strip_prefix("autogen-"), rule.strip_prefix("autogen-cronjob-")];
        self.rule_values.iter().find(|(name, _)| written.contains(&Some(name))).map(|(_, values)| values)
    }

    pub(super) fn images(&self) -> Result<&Value, Fault> {
        let extract = || Ok(images::to_variable(&images::extract(self.request.subject(), &[], self)?));
        self.images.get_or_init(extract).as_ref().map_err(Fault::clone)
    }
}

impl wherry_jmespath::Host for Case<'_> {
    fn normalize_image(&self, image: &str) -> Result<Str, String> {
        let parsed = self.configuration.image(image).map_err(|cause| format!("bad image: {image}: {cause}"))?;
        Ok(format_str!("{parsed}"))
    }

    fn addresses(&self, host_name: &str) -> Result<Vec<IpAddr>, String> {
        let found =
            self.session.ask(Query::Addresses { host: host_name.into() }, "").map_err(|cause| cause.to_string())?;
        Ok(found.items().iter().filter_map(|address| address.text().parse().ok()).collect())
    }

    fn random(&self) -> Result<u64, String> {
        self.session.random().ok_or_else(|| "the system gives no random numbers".into())
    }
}

/// Merges `value` in at a path such as `request.object.metadata.labels."example.com/team"`.
pub fn set_variable(variables: &mut Value, path: &str, value: &Value) {
    let mut is_quoted = false;
    let keys = path.split(|character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    });
    let keys = keys.take(wherry_object::json::MAX_DEPTH);
    merge(keys.fold(variables, |place, key| place.entry(key.trim_matches('"'))), value);
}

pub(super) fn merge(place: &mut Value, value: &Value) {
    match (place, value) {
        (Value::Map(known), Value::Map(added)) => added.iter().for_each(|(key, item)| merge(known.entry(key), item)),
        (place, _) => *place = value.clone(),
    }
}
