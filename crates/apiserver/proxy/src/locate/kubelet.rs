//! A node's kubelet, and its paths for a pod's streams. Options come as the API's `PodExecOptions` and the like.

use form_urlencoded::Serializer;
use wherry_cluster::simulated::confirm_real_node;
use wherry_object::{Status, Value, gofmt};
use wherry_store::Store;

use super::{Nodes, bracketed, find};

pub struct Kubelet {
    pub(super) host: String,
    pub(super) port: i64,
}

impl Kubelet {
    pub fn origin(&self) -> String {
        format!("https://{}:{}", bracketed(&self.host), self.port)
    }
}

impl Nodes {
    pub fn kubelet(&self, store: &Store, node: &str) -> Result<Kubelet, Status> {
        let node = find(store, "nodes", "", node)?;
        confirm_real_node(&node).map_err(Status::bad_request)?;
        let status = &node["status"];
        let of_type =
            |wanted: &String| status["addresses"].items().iter().find(|address| address["type"] == wanted.as_str());
        let Some(address) = self.address_types.iter().find_map(of_type) else {
            let known = status["addresses"]
                .items()
                .iter()
                .map(|it| format!("{{{} {}}}", it["type"].text(), it["address"].text()));
            return Err(Status::unclassified(format_args!(
                "no preferred addresses found; known addresses: {}",
                gofmt::slice(known)
            )));
        };
        let host = address["address"].text();
        // Anything else could change the meaning of the URL that it is put into.
        if !host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte)) {
            return Err(Status::bad_request(format_args!("the node's address {host:?} is no host")));
        }
        let port = status["daemonEndpoints"]["kubeletEndpoint"]["Port"].as_int().filter(|port| *port > 0);
        Ok(Kubelet { host: host.into(), port: port.unwrap_or(self.usual_port) })
    }
}

fn container<'a>(pod: &'a Value, options: &'a Value) -> Result<&'a str, Status> {
    let lists = ["initContainers", "containers", "ephemeralContainers"];
    let mut names = lists.iter().flat_map(|list| pod["spec"][*list].items()).map(|it| it["name"].text());
    match (options["container"].text(), pod["spec"]["containers"].items()) {
        ("", [only]) => Ok(only["name"].text()),
        ("", _) => Err(Status::bad_request(format_args!(
            "a container name must be specified for pod {}, choose one of: {}",
            pod.name(),
            gofmt::slice(names)
        ))),
        (name, _) if names.any(|own| own == name) => Ok(name),
        (name, _) => Err(Status::bad_request(format_args!("container {name} is not valid for pod {}", pod.name()))),
    }
}

fn path(segments: &[&str], query: &mut Serializer<'_, String>) -> String {
    format!("/{}?{}", segments.join("/"), query.finish()).trim_end_matches('?').into()
}

pub fn log_path(pod: &Value, options: &Value) -> Result<String, Status> {
    let mut query = Serializer::new(String::new());
    for name in ["follow", "limitBytes", "previous", "sinceSeconds", "sinceTime", "tailLines", "timestamps"] {
        match &options[name] {
            Value::Null => {}
            given => _ = query.append_pair(name, given.to_string().trim_matches('"')),
        }
    }
    Ok(path(&["containerLogs", pod.namespace(), pod.name(), container(pod, options)?], &mut query))
}

/// `verb` is `exec` or `attach`.
pub fn command_path(verb: &str, pod: &Value, options: &Value) -> Result<String, Status> {
    let mut query = Serializer::new(String::new());
    query.extend_pairs(options["command"].items().iter().map(|word| ("command", word.text())));
    let streams = [("stderr", "error"), ("stdin", "input"), ("stdout", "output"), ("tty", "tty")];
    query.extend_pairs(streams.iter().filter(|(option, _)| !options[*option].is_zero()).map(|(_, name)| (name, "1")));
    Ok(path(&[verb, pod.namespace(), pod.name(), container(pod, options)?], &mut query))
}

pub fn port_forward_path(pod: &Value, options: &Value) -> String {
    let mut query = Serializer::new(String::new());
    if !options["ports"].is_zero() {
        query.append_pair("port", &gofmt::join(options["ports"].items(), ","));
    }
    path(&["portForward", pod.namespace(), pod.name()], &mut query)
}
