//! What a webhook may answer.

use crate::api::Cluster;
use crate::scenarios::stage::Stage;
use crate::scenarios::steps;

/// The reference has no such limit, so no scenario can hold this.
#[test]
fn an_oversized_answer_is_a_failed_call() {
    let script = r#"
webhooks: {flood: {padding: 20000000}}
steps:
- request: POST /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
  body:
    metadata: {name: flood}
    webhooks:
    - name: flood.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      timeoutSeconds: 30
      clientConfig: {url: '${webhooks.url}/flood', caBundle: '${webhooks.ca}'}
      rules: [{apiGroups: [''], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
- request: POST /api/v1/namespaces/default/secrets
  body: {metadata: {name: a}}
"#;
    let scenario = wherry_object::yaml::parse(script.as_bytes()).unwrap().value;
    let answers = steps::run(&Cluster::wherry(&["--in-memory"]), &scenario, Stage::set(&scenario));
    let message = answers[1]["body"]["message"].text();
    assert!(message.contains("failed calling webhook") && message.ends_with("length limit exceeded"), "{message}");
}
