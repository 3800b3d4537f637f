//! `url()` and its parts.

use std::collections::BTreeMap;

use wherry_object::net::Url;

use super::{Implementation, Invocation, Library};
use crate::cost::prices::REWRITE;
use crate::{EvalError, Meter, Opaque, Price, Val};

/// The text of a URL that is known to parse, with its scheme in lower case.
#[derive(Debug, PartialEq)]
struct UrlText(String);

impl Opaque for UrlText {
    fn type_name(&self) -> &'static str {
        "kubernetes.URL"
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast() == Some(self)
    }
}

fn parts<'c>(call: &Invocation<'_, 'c>) -> Result<Url<'c>, EvalError> {
    let UrlText(text) = call.opaque(0)?;
    call.meter.work(text.len())?;
    Url::parse(text).map_err(EvalError::new)
}

pub(super) fn declare(library: &mut Library) {
    library.function("isURL", "string -> bool", Price::UNIT, |call| {
        call.meter.work(call.text(0)?.len())?;
        Ok(Url::parse_request_uri(call.text(0)?).is_ok().into())
    });
    library.function("url", "string -> kubernetes.URL", REWRITE, |call| {
        let text = call.text(0)?;
        let Url { scheme, .. } = (Url::parse_request_uri(text).and_then(|_| Url::parse(text)))
            .map_err(|cause| EvalError::new(format_args!("URL parse error during conversion from string: {cause}")))?;
        Ok(Val::opaque(UrlText(format!("{scheme}{}", &text[scheme.len()..]))))
    });
    let getters: [(&str, Implementation); 5] = [
        ("getScheme", |call| Ok(Val::copied(&parts(call)?.scheme))),
        ("getHost", |call| Ok(Val::copied(&Url::decode(parts(call)?.host)))),
        ("getHostname", |call| Ok(Val::copied(&Url::decode(parts(call)?.hostname_and_port().0)))),
        ("getPort", |call| Ok(Val::copied(parts(call)?.hostname_and_port().1))),
        ("getEscapedPath", |call| Ok(Val::copied(&parts(call)?.escaped_path()))),
    ];
    for (name, run) in getters {
        library.method(name, "kubernetes.URL -> string", Price::UNIT, run);
    }
    library.method("getQuery", "kubernetes.URL -> map(string, list(string))", Price::UNIT, |call| {
        let mut query: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (key, value) in parts(call)?.query_pairs() {
            call.meter.work(8 * Meter::ITEM)?;
            query.entry(key).or_default().push(Val::copied(&value));
        }
        let entries = query.into_iter().map(|(key, values)| Ok((Val::copied(&key), Val::list(values)?)));
        Val::map(entries.collect::<Result<_, EvalError>>()?)
    });
}
