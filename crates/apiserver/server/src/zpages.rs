//! `/statusz` and `/flagz`.

use http::header::ACCEPT;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Map, Str, Value, gofmt, json, value};
use wherry_release::Gate;

use crate::filters::Exchange;
use crate::{Response, Server, respond};

const GROUP: &str = "config.k8s.io";
const PATHS: [&str; 7] = ["/flagz", "/healthz", "/livez", "/metrics", "/readyz", "/statusz", "/version"];

impl Server {
    /// Those that their gates turn on.
    pub(crate) fn zpages(&self) -> impl Iterator<Item = &'static str> {
        let all = [("/flagz", Gate::ComponentFlagz), ("/statusz", Gate::ComponentStatusz)];
        all.into_iter().filter(|(_, gate)| self.has(*gate)).map(|(path, _)| path)
    }

    pub(crate) fn serve_zpage(&self, exchange: &Exchange<'_>, name: &str) -> Option<Response> {
        self.zpages().find(|path| &path[1..] == name)?;
        let (kind, mut page) = if name == "flagz" { ("Flagz", self.flagz()) } else { ("Statusz", self.statusz()) };
        let accepted = exchange.head.headers.get(ACCEPT).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let is_structured = accepted.contains(&format!("as={kind}")) && accepted.contains("application/json");
        if !is_structured {
            let shown = page.get("flags").unwrap_or(&page).entries().iter().map(|(key, value)| match value {
                Value::String(text) => format!("{key}={text}\n"),
                other => format!("{key}={other}\n"),
            });
            let text = format!("apiserver {name}\n{}", gofmt::join(shown, ""));
            return Some(respond::bytes(200, "text/plain; charset=utf-8", text.into_bytes()));
        }
        let version = if accepted.contains("v=v1alpha1") { "v1alpha1" } else { "v1beta1" };
        page.set("kind", kind);
        page.set("apiVersion", format!("{GROUP}/{version}"));
        page.set("metadata", value!({"name": "apiserver"}));
        Some(respond::bytes(200, "application/json", json::to_vec(&page)))
    }

    fn flagz(&self) -> Value {
        let flags = self.operations().flags.iter().map(|(name, value)| (Str::new_static(name), value.as_str()));
        value!({"flags": Map::from_iter(flags)})
    }

    fn statusz(&self) -> Value {
        let (version, started) = (self.registry().release.version(), self.operations().started);
        let paths = PATHS.into_iter().filter(|path| *path != "/flagz" || self.has(Gate::ComponentFlagz));
        value!({
            "startTime": time::format_seconds(started),
            "uptimeSeconds": Timestamp::now().as_second() - started.as_second(),
            "binaryVersion": &version.git_version()[1..],
            "emulationVersion": version.to_string(),
            "paths": paths.map(Value::literal).collect::<Value>(),
        })
    }
}
