//! Users whom a trusted proxy names in headers.

use std::collections::BTreeMap;

use http::HeaderMap;
use wherry_object::Str;

use crate::User;

/// What the `--requestheader-*` flags say.
#[derive(Clone, Debug, Default)]
pub struct FrontProxy {
    /// The common names that a proxy's certificate may have. With none, any.
    pub allowed_names: Vec<String>,
    pub username_headers: Vec<String>,
    pub uid_headers: Vec<String>,
    pub group_headers: Vec<String>,
    pub extra_prefixes: Vec<String>,
}

impl FrontProxy {
    pub(crate) fn user(&self, headers: &HeaderMap, proxy_name: &str) -> Result<Option<User>, String> {
        if !self.allowed_names.is_empty() && self.allowed_names.iter().all(|allowed| allowed != proxy_name) {
            return Err(format!("the proxy {proxy_name:?} is not in --requestheader-allowed-names"));
        }
        let all = |names: &[String]| {
            Vec::from_iter(names.iter().flat_map(|name| values(headers, name)).filter(|it| !it.is_empty()))
        };
        let Some(name) = all(&self.username_headers).into_iter().next() else { return Ok(None) };
        let extra = self.extra_prefixes.iter().flat_map(|prefix| extra_from_headers(headers, &prefix.to_lowercase()));
        let uid = all(&self.uid_headers).into_iter().next().unwrap_or_default();
        Ok(Some(User { name, uid, groups: all(&self.group_headers), extra: extra.collect() }.authenticated()))
    }

    /// Whether a header, by its name in lower case, speaks for a proxy, and so must not be passed on.
    pub fn is_identity_header(&self, name: &str) -> bool {
        let mut whole = [&self.username_headers, &self.uid_headers, &self.group_headers].into_iter().flatten();
        whole.any(|own| own.eq_ignore_ascii_case(name))
            || self.extra_prefixes.iter().any(|prefix| name.starts_with(&prefix.to_lowercase()))
    }
}

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = Str> + use<'a> {
    headers.get_all(name).into_iter().map(|value| Str::new(String::from_utf8_lossy(value.as_bytes())))
}

/// A user's extra fields, whose keys follow the lower-case `prefix` percent-encoded.
pub fn extra_from_headers(headers: &HeaderMap, prefix: &str) -> BTreeMap<Str, Vec<Str>> {
    let fields = headers.keys().filter_map(|name| {
        let key = percent_encoding::percent_decode_str(name.as_str().strip_prefix(prefix)?);
        Some((Str::new(key.decode_utf8_lossy()), values(headers, name.as_str()).collect()))
    });
    fields.collect()
}
