//! A namespace and three nodes, on which the script plays the kubelet.

use wherry_object::{Value, json, time, value};

use super::state::Reducer;
use crate::api::{Cluster, Connection};
use crate::scenarios::steps::send_until;

/// Long enough ago for any back-off to have passed.
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub struct World {
    connection: Connection,
    reducer: Reducer,
    /// The resources that are compared, beside pods and events.
    resources: Value,
}

/// Makes a whole path of one such as `deployments/web/scale`.
fn path_of(short: &str) -> String {
    let root = match short.split(['/', '?']).next().unwrap() {
        "" => return short.into(),
        "deployments" | "replicasets" | "statefulsets" | "daemonsets" | "controllerrevisions" => "/apis/apps/v1",
        "jobs" | "cronjobs" => "/apis/batch/v1",
        "poddisruptionbudgets" => "/apis/policy/v1",
        _ => "/api/v1",
    };
    format!("{root}/namespaces/shop/{short}")
}

impl World {
    pub fn new(cluster: &Cluster, script: &Value) -> World {
        let mut world = World {
            connection: cluster.connect(),
            reducer: Reducer::new(script),
            resources: script["compare"].clone(),
        };
        for simulated in world.list("/api/v1/nodes") {
            let taints = value!({"spec": {"taints": [{"key": "unused", "effect": "NoSchedule"}]}});
            world.must(&format!("PATCH /api/v1/nodes/{}", simulated.name()), taints);
        }
        let room = value!({"cpu": "64", "memory": "64Gi", "pods": "110"});
        for name in ["a", "b", "c"] {
            let status = value!({"allocatable": &room, "conditions": [{"type": "Ready", "status": "True"}]});
            world.must(
                "POST /api/v1/nodes",
                value!({"metadata": {"name": name, "labels": {"node": name}}, "status": status}),
            );
            world.must(&format!("PATCH /api/v1/nodes/{name}"), value!({"spec": {"taints": null}}));
        }
        world.must("POST /api/v1/namespaces", value!({"metadata": {"name": "shop"}}));
        world.send("GET serviceaccounts/default", value!({"until": {"code": 200}}));
        world
    }

    fn send(&mut self, request: &str, mut step: Value) -> Value {
        let (method, short) = request.split_once(' ').unwrap();
        step.set("request", format!("{method} {}", path_of(short)));
        send_until(&mut self.connection, &step)
    }

    fn must(&mut self, request: &str, body: Value) -> Value {
        let answer = self.send(request, value!({"body": body}));
        assert!(answer["code"].as_int() < Some(300), "{request}: {answer}");
        answer["body"].clone()
    }

    fn list(&mut self, path: &str) -> Vec<Value> {
        self.must(&format!("GET {path}"), Value::Null)["items"].items().to_vec()
    }

    /// Returns the code of the answer.
    pub fn take(&mut self, step: &Value) -> i64 {
        let mut step = step.clone();
        if let Some(selector) = step["pod"].as_str() {
            let pods = self.list(&format!("pods?labelSelector={selector}&fieldSelector=status.phase=Running"));
            let pod = pods.iter().find(|pod| !pod.is_deleting()).unwrap_or_else(|| panic!("no pod for {step}"));
            if let Some(code) = step["exit"].as_int() {
                let at = if step.get("lately").is_some() { time::now() } else { LONG_AGO.into() };
                self.report(pod, ended(pod, code, &at));
                return 200;
            }
            let owner = pod.metadata()["ownerReferences"][0]["name"].text();
            let text = step.to_string().replace("$pod", pod.name()).replace("$owner", owner);
            step = json::parse(text.as_bytes()).unwrap();
        }
        let Some(request) = step["request"].as_str() else { return 200 };
        let answer = self.send(request, step.clone());
        let code = answer["code"].as_int().unwrap();
        assert_eq!(code >= 300, step.get("refused").is_some(), "{request}: {answer}");
        step.get("then").map_or(code, |next| self.take(next))
    }

    /// Moves the pods on, and returns what is compared.
    pub fn observe(&mut self, step: &Value, code: i64) -> Value {
        let pods = self.list("pods");
        for pod in pods.iter().filter(|pod| !pod["spec"]["nodeName"].is_zero()) {
            self.play_kubelet(pod, step.get("linger").is_some());
        }
        let mut lists = vec![("pods".to_owned(), pods), ("events".to_owned(), self.list("events"))];
        for resource in self.resources.clone().items().iter().map(Value::text) {
            lists.push((resource.to_owned(), self.list(resource)));
        }
        let mut state = self.reducer.reduce(lists);
        state.set("code", code);
        state
    }

    fn play_kubelet(&mut self, pod: &Value, lingers: bool) {
        let phase = pod["status"]["phase"].text();
        let tag = pod["spec"]["containers"][0]["image"].text().rsplit(':').next().unwrap();
        if pod.is_deleting() {
            if !lingers && matches!(phase, "Pending" | "Running") {
                self.report(pod, ended(pod, 143, LONG_AGO));
            } else if !lingers {
                let options = value!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
                self.send(&format!("DELETE pods/{}", pod.name()), value!({"body": options}));
            }
        } else if phase == "Pending" {
            let ready = if tag == "unready" { "False" } else { "True" };
            let condition = value!({"type": "Ready", "status": ready, "lastTransitionTime": time::now()});
            match tag.strip_prefix("exit-") {
                Some(code) => self.report(pod, ended(pod, code.parse().unwrap(), LONG_AGO)),
                None => self.report(pod, value!({"phase": "Running", "conditions": [condition]})),
            }
        }
    }

    /// The pod may have gone meanwhile.
    fn report(&mut self, pod: &Value, status: Value) {
        let patch = value!({"metadata": {"uid": pod.uid()}, "status": status});
        self.send(&format!("PATCH pods/{}/status", pod.name()), value!({"type": "strategic", "body": patch}));
    }
}

fn ended(pod: &Value, code: i64, at: &str) -> Value {
    let status = |container: &Value| value!({"name": &container["name"], "state": {"terminated": {"exitCode": code, "finishedAt": at}}});
    value!({
        "phase": if code == 0 { "Succeeded" } else { "Failed" },
        "conditions": [{"type": "Ready", "status": "False"}],
        "containerStatuses": Value::from_iter(pod["spec"]["containers"].items().iter().map(status)),
    })
}
