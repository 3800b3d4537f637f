//! Scripts: how a test says what becomes of containers and nodes. One is YAML in an annotation.

use wherry_object::selector::LabelSelector;
use wherry_object::time::{SignedDuration, parse_duration};
use wherry_object::{Map, Str, Value, gofmt, yaml};
use wherry_views::core_v1::Container;

pub const ANNOTATION: &str = "wherry.io/script";
/// Its script is for the pods of all namespaces.
pub(crate) const CLUSTER_NAMESPACE: &str = "kube-system";
const MOST_RULES: usize = 100;
/// Or a container that keeps failing would keep a core busy.
const SHORTEST_RESTART: SignedDuration = SignedDuration::from_millis(100);
const NEVER: SignedDuration = SignedDuration::MAX;
const FIELDS: &str = "selector, container, image, command, pullError, startAfter, readyAfter, exitAfter, exitCode, \
                      reason, message, times, restartAfter and stopAfter";

/// What a rule says of the containers that it matches.
#[derive(Debug, Default)]
pub(crate) struct Behaviour {
    pub has_pull_error: bool,
    pub start_after: SignedDuration,
    pub ready_after: SignedDuration,
    /// Without it, the container's role decides whether it exits.
    pub exit_after: Option<SignedDuration>,
    pub exit_code: i64,
    pub reason: Option<Str>,
    pub message: Option<Str>,
    /// Without it, the kubelet's back-off.
    pub restart_after: Option<SignedDuration>,
    pub stop_after: Option<SignedDuration>,
}

#[derive(Debug, Default)]
struct Rule {
    selector: LabelSelector,
    container: Option<Str>,
    image: Option<Str>,
    command: Option<Str>,
    /// For how many of a container's runs it holds.
    times: Option<i64>,
    behaviour: Behaviour,
}

#[derive(Debug, Default)]
pub(crate) struct Script(Vec<Rule>);

/// One run of a container.
pub(crate) struct Subject<'a> {
    pub labels: &'a Map,
    pub container: Container<'a>,
    /// Whether it is in `spec.containers`.
    pub is_main: bool,
    pub earlier_runs: i64,
}

/// Fails with the fault of the script in this metadata, which is a node's or else one for pods.
pub fn check(object: &Value, is_node: bool) -> Result<(), String> {
    if is_node { lost_for(object).map(drop) } else { Script::of(object).map(drop) }
}

fn read(object: &Value) -> Result<Value, String> {
    let Some(text) = object.annotations().get(ANNOTATION) else { return Ok(Value::Null) };
    let parsed = yaml::parse(text.text().as_bytes()).map_err(|error| format!("it is not YAML: {error}"))?;
    if parsed.duplicates.is_empty() { Ok(parsed.value) } else { Err(yaml::strict_message(&parsed.duplicates)) }
}

/// For how long a node has been lost, if it is.
pub(crate) fn lost_for(node: &Value) -> Result<Option<SignedDuration>, String> {
    let script = read(node)?;
    if !script.is_null() && script.as_map().is_none() {
        return Err("a node's script is a map, such as {lost: true}".into());
    }
    if let Some(other) = script.entries().keys().find(|field| *field != "lost") {
        return Err(format!("unknown field {other:?}; a node's script has only lost"));
    }
    match &script["lost"] {
        Value::Null | Value::Bool(false) => Ok(None),
        Value::Bool(true) => Ok(Some(SignedDuration::ZERO)),
        span => duration(span).map(Some).map_err(|_| "lost must be true, false or a duration such as 5m".into()),
    }
}

impl Script {
    pub fn of(object: &Value) -> Result<Script, String> {
        let rules = read(object)?;
        let numbered = |(at, rule)| Rule::new(rule).map_err(|cause| format!("rule {}: {cause}", at + 1));
        match rules.as_list() {
            _ if rules.is_null() => Ok(Script::default()),
            None => Ok(Script(vec![Rule::new(&rules)?])),
            Some(rules) if rules.len() > MOST_RULES => Err(format!("it may have at most {MOST_RULES} rules")),
            Some(rules) => rules.iter().enumerate().map(numbered).collect::<Result<_, _>>().map(Script),
        }
    }

    /// That of the first rule that matches.
    pub fn behaviour(&self, subject: &Subject<'_>) -> Option<&Behaviour> {
        self.0.iter().find(|rule| rule.matches(subject)).map(|rule| &rule.behaviour)
    }
}

impl Rule {
    fn new(fields: &Value) -> Result<Rule, String> {
        let fields = fields.as_map().ok_or("a rule is a map, such as {exitCode: 1}")?;
        let mut rule = Rule::default();
        for (field, value) in fields {
            match rule.set(field, value) {
                Ok(true) => {}
                Ok(false) => return Err(format!("unknown field {field:?}; a rule has {FIELDS}")),
                Err(wanted) => return Err(format!("{field} must be {wanted}")),
            }
        }
        if let Some(field) = ["exitCode", "reason", "message"].into_iter().find(|field| fields.contains_key(field))
            && *rule.behaviour.exit_after.get_or_insert_default() == NEVER
        {
            return Err(format!("{field} contradicts exitAfter: never"));
        }
        Ok(rule)
    }

    /// Returns whether the field is known, and fails with what its value has to be.
    fn set(&mut self, field: &str, value: &Value) -> Result<bool, String> {
        let text = || value.as_str().map(Str::new).ok_or("text");
        let span = || if *value == "never" { Ok(NEVER) } else { duration(value) };
        let number =
            |most| value.as_int().filter(|it| (0..=most).contains(it)).ok_or(format!("a number from 0 to {most}"));
        let behaviour = &mut self.behaviour;
        match field {
            "selector" => {
                self.selector = LabelSelector::parse(&text()?).map_err(|error| format!("a label selector: {error}"))?;
            }
            "container" => self.container = Some(text()?),
            "image" => self.image = Some(text()?),
            "command" => self.command = Some(text()?),
            "times" => self.times = Some(number(1_000_000)?),
            "pullError" => behaviour.has_pull_error = value.as_bool().ok_or("true or false")?,
            "startAfter" => behaviour.start_after = span()?,
            "readyAfter" => behaviour.ready_after = span()?,
            "exitAfter" => behaviour.exit_after = Some(span()?),
            "exitCode" => behaviour.exit_code = number(255)?,
            "reason" => behaviour.reason = Some(text()?),
            "message" => behaviour.message = Some(text()?),
            "restartAfter" if span()? < SHORTEST_RESTART => return Err("at least 100ms".into()),
            "restartAfter" => behaviour.restart_after = Some(span()?),
            "stopAfter" => behaviour.stop_after = Some(span()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn matches(&self, Subject { labels, container, is_main, earlier_runs }: &Subject<'_>) -> bool {
        let command = || gofmt::join(container.command().texts().chain(container.args().texts()), " ");
        // An init container often has the main one's image, and is not meant to crash or linger with it.
        let is_meant = *is_main || self.container.is_some() || self.command.is_some() || self.behaviour.has_pull_error;
        is_meant
            && self.times.is_none_or(|times| *earlier_runs < times)
            && self.selector.matches(labels)
            && self.container.as_ref().is_none_or(|pattern| fits(pattern, container.name().get()))
            && self.image.as_ref().is_none_or(|pattern| fits(pattern, container.image().get()))
            && self.command.as_ref().is_none_or(|pattern| fits(pattern, &command()))
    }
}

fn duration(value: &Value) -> Result<SignedDuration, &'static str> {
    let span = if value.as_int() == Some(0) { Some(SignedDuration::ZERO) } else { parse_duration(value.text()).ok() };
    span.filter(|span| !span.is_negative()).ok_or("a duration such as 500ms or 2m, or never")
}

/// In the `pattern`, `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    fn fault(script: &str, is_node: bool) -> String {
        check(&value!({"metadata": {"annotations": {(ANNOTATION): script}}}), is_node).err().unwrap_or_default()
    }

    #[test]
    fn a_bad_script_is_refused_by_name() {
        for (script, start) in [
            ("exitcode: 1", "unknown field \"exitcode\""),
            ("crash", "a rule is a map"),
            ("[{}, {exitCode: 256}]", "rule 2: exitCode must be a number from 0 to 255"),
            ("startAfter: 5", "startAfter must be a duration"),
            ("stopAfter: -1s", "stopAfter must be a duration"),
            ("restartAfter: 1ms", "restartAfter must be at least 100ms"),
            ("selector: a in", "selector must be a label selector"),
            ("{exitCode: 1, exitAfter: never}", "exitCode contradicts"),
            ("{exitCode: 1", "it is not YAML"),
            ("lost: true", "unknown field \"lost\""),
        ] {
            assert!(fault(script, false).starts_with(start), "{script}: {}", fault(script, false));
        }
        assert!(fault("exitCode: 1", true).starts_with("unknown field \"exitCode\""));
        assert!(fault("lost: soon", true).starts_with("lost must be"));
        assert_eq!([fault("lost: 5m", true), fault("", false), fault("readyAfter: never", false)], ["", "", ""]);
    }

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(["*", "app:*", "*:v2", "a*p*:*2", "app:v2"].iter().all(|pattern| fits(pattern, "app:v2")));
        assert!(!["app", "app:v2*2", "*v*v*", ""].iter().any(|pattern| fits(pattern, "app:v2")));
    }
}
