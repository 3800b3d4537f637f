//! Headers for clients that are web pages: CORS and HSTS.

use http::header::*;
use wherry_regex::Regex;

#[derive(Default)]
pub struct Browsers {
    origins: Vec<Regex>,
    strict_transport: Option<HeaderValue>,
}

impl Browsers {
    pub fn new(origins: &[String], directives: &[String]) -> Result<Browsers, String> {
        let compile = |pattern: &String| {
            let is_pinned = (pattern.contains('^') || pattern.contains("//")) && pattern.contains(['$', ':']);
            let regex = Regex::new(pattern).map_err(|error| error.to_string());
            let regex = regex.and_then(|regex| {
                is_pinned
                    .then_some(regex)
                    .ok_or("it must pin the host's start with ^ or //, and its end with $ or :".into())
            });
            regex.map_err(|cause| format!("--cors-allowed-origins {pattern:?}: {cause}"))
        };
        let is_directive =
            |text: &&String| text.starts_with("max-age=") || ["includeSubDomains", "preload"].contains(&text.as_str());
        if let Some(unknown) = directives.iter().find(|text| !is_directive(text)) {
            return Err(format!(
                "--strict-transport-security-directives: {unknown:?} is not max-age=N, includeSubDomains or preload"
            ));
        }
        Ok(Browsers {
            origins: origins.iter().map(compile).collect::<Result<_, _>>()?,
            strict_transport: HeaderValue::from_str(&directives.join("; ")).ok().filter(|value| !value.is_empty()),
        })
    }

    pub(crate) fn allowed(&self, origin: Option<&HeaderValue>) -> Option<HeaderValue> {
        let text = origin?.to_str().ok()?;
        origin.filter(|_| self.origins.iter().any(|pattern| pattern.is_match(text).unwrap_or(false))).cloned()
    }

    pub(crate) fn add_headers(&self, headers: &mut HeaderMap, allowed_origin: Option<HeaderValue>) {
        headers.extend(self.strict_transport.clone().map(|directives| (STRICT_TRANSPORT_SECURITY, directives)));
        let Some(origin) = allowed_origin else { return };
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let fixed = [
            (ACCESS_CONTROL_ALLOW_METHODS, "POST, GET, OPTIONS, PUT, DELETE, PATCH"),
            (
                ACCESS_CONTROL_ALLOW_HEADERS,
                "Content-Type, Content-Length, Accept-Encoding, X-CSRF-Token, Authorization, X-Requested-With, If-Modified-Since",
            ),
            (ACCESS_CONTROL_EXPOSE_HEADERS, "Date"),
            (ACCESS_CONTROL_ALLOW_CREDENTIALS, "true"),
        ];
        headers.extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    }
}
