//! `--simulate-nodes`: the scheduler, the nodes and their volumes.

mod guards;
mod nodes;
mod pods;
mod scheduling;
mod volumes;

use wherry_object::{Value, json, yaml};

use crate::api::{Cluster, Connection};
use crate::scenarios::answer::at;
use crate::scenarios::steps::send_until;

const PODS: &str = "/api/v1/namespaces/default/pods";
const NODES: &str = "/api/v1/nodes";

/// A server, and requests to it whose bodies are YAML.
struct Simulation {
    api: Connection,
    _server: Cluster,
}

fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

impl Simulation {
    fn new(nodes: u16, flags: &[&str]) -> Simulation {
        Simulation::of(Cluster::wherry(&[&["--in-memory", &format!("--simulate-nodes={nodes}")], flags].concat()))
    }

    fn of(server: Cluster) -> Simulation {
        let mut simulation = Simulation { api: server.connect(), _server: server };
        simulation.until("/api/v1/namespaces/default/serviceaccounts/default", "metadata.name: default");
        simulation
    }

    fn create(&mut self, path: &str, object: &str) -> Value {
        self.api.must(&format!("POST {path}"), &parse(object))
    }

    fn get(&mut self, path: &str) -> Value {
        self.api.must(&format!("GET {path}"), &Value::Null)
    }

    fn delete(&mut self, path: &str) {
        self.api.must(&format!("DELETE {path}"), &Value::Null);
    }

    fn try_patch(&mut self, path: &str, patch: &Value) -> (u16, Value) {
        let kind = [("content-type", "application/strategic-merge-patch+json")];
        let answer = self.api.send(&format!("PATCH {path}"), &kind, json::to_vec(patch)).unwrap();
        (answer.status().as_u16(), json::parse(answer.body()).unwrap())
    }

    fn patch(&mut self, path: &str, patch: &str) {
        let (code, answer) = self.try_patch(path, &parse(patch));
        assert_eq!(code, 200, "{answer}");
    }

    fn script(&mut self, path: &str, script: &str) {
        self.patch(path, &format!("metadata: {{annotations: {{wherry.io/script: {script:?}}}}}"));
    }

    /// Creates a pod, with a container `main` unless the `spec` has others, and returns its path.
    fn pod(&mut self, name: &str, script: &str, spec: &str) -> String {
        let mut pod = parse(&format!("{{metadata: {{name: {name}, labels: {{app: test}}}}, spec: {{{spec}}}}}"));
        if pod["spec"]["containers"].is_null() {
            pod.entry("spec").set("containers", parse("[{name: main, image: 'app:1', command: [run]}]"));
        }
        pod.entry("metadata").entry("annotations").set("wherry.io/script", script);
        self.api.must(&format!("POST {PODS}"), &pod);
        format!("{PODS}/{name}")
    }

    /// The object, once its dotted paths have these values.
    #[track_caller]
    fn until(&mut self, path: &str, wanted: &str) -> Value {
        let wanted = parse(&format!("{{{wanted}}}"));
        let mut step = parse(&format!("request: GET {path}"));
        for (field, value) in wanted.entries() {
            step.entry("until").set(format!("body.{field}"), value);
        }
        let object = send_until(&mut self.api, &step)["body"].clone();
        for (field, value) in wanted.entries() {
            assert_eq!(at(&object, field), *value, "{field} of {object}");
        }
        object
    }

    #[track_caller]
    fn until_gone(&mut self, path: &str) {
        self.until(path, "reason: NotFound");
    }

    #[track_caller]
    fn until_running(&mut self, pod: &str) -> Value {
        self.until(pod, "status.phase: Running")
    }

    #[track_caller]
    fn until_event(&mut self, name: &str, reason: &str) -> Value {
        let path =
            format!("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={name},reason={reason}");
        self.until(&path, &format!("items.0.reason: {reason}"))["items"][0].clone()
    }
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|it| it["type"] == kind).unwrap_or(Value::null())
}
