//! Go's `net/url` takes and refuses other texts than a WHATWG parser does, and normalises nothing.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::gofmt::Quoted;

const fn all_but(kept: &[u8]) -> AsciiSet {
    match kept {
        [] => NON_ALPHANUMERIC.union(AsciiSet::EMPTY),
        [first, rest @ ..] => all_but(rest).remove(*first),
    }
}

const ESCAPED_IN_PATH: &AsciiSet = &all_but(b"-_.~$&+,/:;=@");

/// The parts of a URL as they were written, with their escapes. Absent parts are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    /// In lower case.
    pub scheme: Cow<'a, str>,
    /// What follows the scheme when no slash does, as in `mailto:a@b`.
    pub opaque: &'a str,
    pub user: Option<&'a str>,
    /// With the port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    /// Go's `url.Parse`, with its messages.
    pub fn parse(text: &'a str) -> Result<Url<'a>, String> {
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Url::split(before, false).map_err(|fault| refusal(before, &fault))?;
        check_escapes(fragment, |_| true).map_err(|fault| refusal(text, &fault))?;
        Ok(Url { fragment, ..url })
    }

    /// Go's `url.ParseRequestURI`: an absolute URL or an absolute path, in which `#` means nothing.
    pub fn parse_request_uri(text: &'a str) -> Result<Url<'a>, String> {
        Url::split(text, true).map_err(|fault| refusal(text, &fault))
    }

    fn split(text: &'a str, is_request: bool) -> Result<Url<'a>, String> {
        if text.bytes().any(|byte| byte.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".into());
        }
        match text {
            "" if is_request => return Err("empty url".into()),
            "*" => return Ok(Url { path: text, ..Url::default() }),
            _ => {}
        }
        let (scheme, rest) = match text.split_once(':') {
            Some(("", _)) => return Err("missing protocol scheme".into()),
            Some((scheme, rest)) if is_scheme(scheme) => (scheme, rest),
            _ => ("", text),
        };
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let is_lower = !scheme.bytes().any(|byte| byte.is_ascii_uppercase());
        let scheme = if is_lower { scheme.into() } else { scheme.to_ascii_lowercase().into() };
        let mut url = Url { scheme, path, query, ..Url::default() };
        if !path.starts_with('/') {
            if !url.scheme.is_empty() {
                return Ok(Url { opaque: path, path: "", ..url });
            } else if is_request {
                return Err("invalid URI for request".into());
            } else if path.matches([':', '/']).next() == Some(":") {
                return Err("first path segment in URL cannot contain colon".into());
            }
        }
        if let Some(rest) = path.strip_prefix("//")
            && (!url.scheme.is_empty() || !(is_request || rest.starts_with('/')))
        {
            let authority;
            (authority, url.path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (url.user, url.host) =
                authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
            check_host(url.host)?;
            check_user(url.user.unwrap_or_default())?;
        }
        check_escapes(url.path, |_| true).map(|()| url)
    }

    /// The host without port or brackets, and the port.
    pub fn hostname_and_port(&self) -> (&'a str, &'a str) {
        let (name, port) = self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    /// A part without its escapes.
    pub fn decode(part: &str) -> Cow<'_, str> {
        percent_decode_str(part).decode_utf8_lossy()
    }

    /// The path as written if that needs no more escapes, and otherwise escaped afresh.
    pub fn escaped_path(&self) -> Cow<'a, str> {
        if is_within(self.path, b"-_.~$&+,/:;=@!'()*[]%") {
            return self.path.into();
        }
        percent_encode(&Vec::from_iter(percent_decode_str(self.path)), ESCAPED_IN_PATH).to_string().into()
    }

    /// The decoded pairs of the query, without malformed ones.
    pub fn query_pairs(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        let pairs = self.query.split('&').filter(|pair| !pair.contains(';') && check_escapes(pair, |_| true).is_ok());
        pairs.flat_map(|pair| form_urlencoded::parse(pair.as_bytes()))
    }
}

fn refusal(text: &str, fault: &str) -> String {
    format!("parse {}: {fault}", Quoted(text))
}

fn is_within(text: &str, marks: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic()) && is_within(text, b"+-.")
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn check_escapes(text: &str, may_be_escaped: impl Fn(u8) -> bool) -> Result<(), String> {
    for (at, _) in text.match_indices('%') {
        let escape = &text[at..text.ceil_char_boundary(at + 3)];
        let is_complete = escape.len() == 3 && !escape.contains('+');
        if !(is_complete && u8::from_str_radix(&escape[1..], 16).is_ok_and(&may_be_escaped)) {
            return Err(format!("invalid URL escape {}", Quoted(escape)));
        }
    }
    Ok(())
}

fn check_user(user: &str) -> Result<(), String> {
    if !is_within(user, b"-._:~!$&'()*+,;=%@") {
        return Err("net/url: invalid userinfo".into());
    }
    check_escapes(user, |_| true)
}

fn check_host(host: &str) -> Result<(), String> {
    let bracketed =
        host.strip_prefix('[').map(|rest| rest.rsplit_once(']').ok_or("missing ']' in host")).transpose()?;
    let tail = bracketed.map_or(&host[host.rfind(':').unwrap_or(host.len())..], |(_, tail)| tail);
    if !tail.is_empty() && !tail.strip_prefix(':').is_some_and(is_port) {
        return Err(format!("invalid port {} after host", Quoted(tail)));
    }
    check_escapes(host, |byte| byte == b'%' || !byte.is_ascii())?;
    let is_foreign =
        |next: char| next.is_ascii() && !next.is_ascii_alphanumeric() && !"-_.~!$&'()*+,;=:[]<>\"%".contains(next);
    if let Some(foreign) = host.matches(is_foreign).next() {
        return Err(format!("invalid character {} in host name", Quoted(foreign)));
    }
    match bracketed.map(|(literal, _)| super::parse_ip_with_zone(literal)) {
        Some(Err(fault)) => Err(format!("invalid host: {fault}")),
        Some(Ok((ip, _))) if ip.is_ipv4() => Err("invalid IP-literal".into()),
        _ => Ok(()),
    }
}
