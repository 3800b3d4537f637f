//! Kyverno's policies inside the server.

mod admission;
mod authors;
mod background;
mod bounds;
mod cel_kinds;
mod confinement;
mod reports;
mod secrets;
mod upgrade;

use std::time::{Duration, Instant};

use wherry_object::{Value, json, value, yaml};

use crate::api::{Cluster, Connection};

const CLASSIC: &str = "/apis/kyverno.io/v1/clusterpolicies";
const NAMESPACED: &str = "/apis/kyverno.io/v1/namespaces/default/policies";
const CEL: &str = "/apis/policies.kyverno.io/v1";
const REQUESTS: &str = "/apis/kyverno.io/v2/updaterequests";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn object(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

/// A server in the `standard` profile, and an administrator's connection to it.
struct Api {
    connection: Connection,
    cluster: Cluster,
}

impl Api {
    fn start(flags: &[&str]) -> Api {
        Api::of(Cluster::wherry(&[&["--in-memory", "--profile=standard"], flags].concat()))
    }

    fn of(cluster: Cluster) -> Api {
        Api { connection: cluster.connect(), cluster }
    }

    fn post(&mut self, path: &str, text: &str) -> (u16, Value) {
        self.post_as("admin", path, text)
    }

    /// The API version and the kind are taken from the path.
    fn post_as(&mut self, user: &str, path: &str, text: &str) -> (u16, Value) {
        let list = self.get(&format!("{path}?limit=1"));
        let mut object = object(text);
        object.set("apiVersion", list.api_version());
        object.set("kind", list.kind().trim_end_matches("List"));
        let token = format!("Bearer {user}-token");
        let answer = self.connection.send(&format!("POST {path}"), &[("authorization", &token)], json::to_vec(&object));
        let answer = answer.unwrap();
        (answer.status().as_u16(), json::parse_stored(answer.body()).unwrap())
    }

    /// Binds a stock ClusterRole to alice, and waits until it is aggregated.
    fn bind_alice(&mut self, role: &str, namespace: &str) {
        let rbac = "/apis/rbac.authorization.k8s.io/v1";
        let binding = format!(
            "{{metadata: {{name: alice}}, roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{kind: User, name: alice}}]}}"
        );
        self.create(&format!("{rbac}/namespaces/{namespace}/rolebindings"), &binding);
        let is_whole = |role: &Value| {
            ["\"secrets\"", "\"limitranges\"", "\"policies\""].iter().all(|it| role.to_string().contains(it))
        };
        self.until(&format!("{rbac}/clusterroles/{role}"), is_whole);
    }

    #[track_caller]
    fn create(&mut self, path: &str, text: &str) -> Value {
        let (code, answer) = self.post(path, text);
        assert_eq!(code, 201, "{answer}");
        answer
    }

    /// The message with which a create is refused.
    #[track_caller]
    fn refusal(&mut self, path: &str, text: &str) -> String {
        let (code, answer) = self.post(path, text);
        assert!(code >= 400, "{answer}");
        answer["message"].text().into()
    }

    /// Null if there is none.
    fn get(&mut self, path: &str) -> Value {
        Some(self.connection.call(&format!("GET {path}"), Value::null()).unwrap())
            .filter(|it| it.0 != 404)
            .map(|it| it.1)
            .into()
    }

    fn edit(&mut self, path: &str, change: impl Fn(&mut Value)) {
        loop {
            let mut object = self.get(path);
            change(&mut object);
            match self.connection.call(&format!("PUT {path}"), &object).unwrap() {
                (409, _) => {}
                (code, answer) => return assert_eq!(code, 200, "{answer}"),
            }
        }
    }

    fn delete(&mut self, path: &str) {
        self.connection.must(&format!("DELETE {path}"), Value::null());
    }

    #[track_caller]
    fn until(&mut self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let began = Instant::now();
        loop {
            let found = self.get(path);
            if holds(&found) {
                return found;
            }
            assert!(began.elapsed() < Duration::from_secs(90), "{path} stays {found}\n{}", self.get(REQUESTS));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Returns once no background work is left.
    #[track_caller]
    fn settle(&mut self) {
        self.until(REQUESTS, |list| list["items"].is_zero());
    }

    /// Lets one of Kyverno's identities do anything to a core resource.
    fn grant(&mut self, identity: &str, resource: &str) {
        let (name, rbac) =
            (format!("{identity}-{}", resource.replace('/', "-")), "POST /apis/rbac.authorization.k8s.io/v1");
        let rule = value!({"apiGroups": [""], "resources": [resource], "verbs": ["*"]});
        self.connection.must(&format!("{rbac}/clusterroles"), &value!({"metadata": {"name": &name}, "rules": [rule]}));
        let subject = value!({"kind": "ServiceAccount", "namespace": "kyverno", "name": format!("kyverno-{identity}-controller")});
        let binding = value!({"metadata": {"name": &name}, "roleRef": {"kind": "ClusterRole", "name": &name}, "subjects": [subject]});
        self.connection.must(&format!("{rbac}/clusterrolebindings"), &binding);
    }
}

/// A classic policy with one rule, `rule`, about a kind. `rest` gives the rule's other fields in flow style.
fn classic(name: &str, kind: &str, rest: &str) -> String {
    format!(
        "{{metadata: {{name: {name}}}, spec: {{rules: [{{name: rule, match: {{any: [{{resources: {{kinds: [{kind}]}}}}]}}, {rest}}}]}}}}"
    )
}

/// A CEL policy about the writes to a core resource.
fn cel(name: &str, resource: &str, rest: &str) -> String {
    let rule = format!("{{apiGroups: [''], apiVersions: [v1], resources: [{resource}], operations: [CREATE, UPDATE]}}");
    format!("{{metadata: {{name: {name}}}, spec: {{matchConstraints: {{resourceRules: [{rule}]}}, {rest}}}}}")
}
