//! The Helm chart. Its templates are the manifests, with expressions where the values go.

use wherry_object::{Value, value, yaml};
use wherry_policy::NAMESPACE;

use super::workload::{self, Choices};
use super::{Install, access, accounts, definitions, documents};
use crate::NAME;

const EXTRA_RIGHTS: &str = r#"{{- range $account, $rules := .Values.extraRights }}
{{- if not (has $account (list "admission" "background" "reports" "cleanup")) }}
{{- fail (printf "extraRights.%s: use admission, background, reports or cleanup" $account) }}
{{- end }}
{{- if $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: wherry:extra:{{ $account }}
  labels:
    rbac.kyverno.io/aggregate-to-{{ $account }}-controller: "true"
rules: {{ toJson $rules }}
{{- end }}
{{- end }}
"#;

/// Stands for an expression until the YAML is written.
#[derive(Default)]
struct Expressions(Vec<String>);

impl Expressions {
    fn add(&mut self, expression: impl Into<String>) -> Value {
        self.0.push(expression.into());
        format!("EXPRESSION_{}_", self.0.len() - 1).into()
    }

    fn fill_in(&self, objects: &[Value]) -> String {
        let mut text = documents(objects).replace("{{", r#"{{ "{{" }}"#);
        for (index, expression) in self.0.iter().enumerate() {
            text = text.replace(&format!("EXPRESSION_{index}_"), &format!("{{{{ toJson ({expression}) }}}}"));
        }
        text
    }
}

/// Each file's path and text. The flags decide the rights and the ports, so they are part of the templates.
pub fn chart(install: &Install) -> Result<Vec<(&'static str, String)>, String> {
    let mut expressions = Expressions::default();
    let usual = Choices::of(install);
    let words = Vec::from_iter(usual.arguments.items().iter().map(Value::to_string));
    let placement = ["imagePullSecrets", "nodeSelector", "priorityClassName", "tolerations"];
    let choices = Choices {
        image: expressions.add(".Values.image"),
        replicas: expressions.add(".Values.replicas"),
        arguments: expressions.add(format!("concat (list {}) .Values.extraArgs", words.join(" "))),
        resources: expressions.add(".Values.resources"),
        host_network: expressions.add(".Values.hostNetwork"),
        dns_policy: expressions.add(r#"ternary "ClusterFirstWithHostNet" "ClusterFirst" .Values.hostNetwork"#),
        placement: Value::Map(
            placement.into_iter().map(|field| (field, expressions.add(format!(".Values.{field}")))).collect(),
        ),
    };
    let mut stock = accounts();
    stock.retain(|object| object.kind() != "Namespace");
    let mut config = Value::Null;
    for object in stock.iter_mut().filter(|object| object.kind() == "ConfigMap") {
        config = std::mem::replace(object.entry("data"), expressions.add(".Values.config"));
    }
    let values = value!({
        "image": usual.image,
        "replicas": usual.replicas,
        "resources": usual.resources,
        "hostNetwork": usual.host_network,
        "extraArgs": [],
        "extraRights": {"admission": [], "background": [], "reports": [], "cleanup": []},
        "createAccounts": true,
        "config": config,
        "imagePullSecrets": [],
        "nodeSelector": {},
        "priorityClassName": "",
        "tolerations": [],
    });
    let version = env!("CARGO_PKG_VERSION");
    let description = "Enforces Kyverno's policies with wherry";
    let head = value!({"apiVersion": "v2", "name": NAME, "description": description, "version": version, "appVersion": version, "kubeVersion": ">=1.30.0-0"});
    let guard = format!(
        "{{{{- if ne .Release.Namespace {NAMESPACE:?} }}}}{{{{ fail \"install this chart with --namespace {NAMESPACE}\" }}}}{{{{ end }}}}\n"
    );
    Ok(vec![
        ("Chart.yaml", yaml::to_string(&head)),
        ("values.yaml", yaml::to_string(&values)),
        ("crds/definitions.yaml", documents(&definitions(&install.settings)?)),
        (
            "templates/accounts.yaml",
            format!("{{{{- if .Values.createAccounts }}}}\n{}{{{{- end }}}}\n", expressions.fill_in(&stock)),
        ),
        ("templates/extra-rights.yaml", EXTRA_RIGHTS.into()),
        ("templates/access.yaml", expressions.fill_in(&access(&install.settings, install.options.is_shadow))),
        ("templates/workload.yaml", guard + &expressions.fill_in(&workload::objects(&install.options, &choices))),
    ])
}
