//! What no scenario can see of authentication and authorization: the log, restarts, reloads and refused starts.

use wherry_object::{Value, value};

use crate::observed::*;
use crate::support::{Client, failure, serve};

const ISSUER: &str = r#"
certificates: {strangers: {mallory: "system:masters"}}
webhooks:
  .well-known/openid-configuration: {body: {issuer: "${webhooks.url}", jwks_uri: "${webhooks.url}/keys"}}
  keys: {body: {keys: ["${signer}"]}}
  review: {body: {}, cases: [{when: {spec.token: hunter2-password}, body: {status: {error: hunter2-password is unknown}}}]}
  allow: {body: {status: {allowed: true}}}
  hang: {delay: 600}
files:
  review: {clusters: [{cluster: {server: "${webhooks.url}/review", certificate-authority-data: "${webhooks.ca}"}}]}
  allow: {clusters: [{cluster: {server: "${webhooks.url}/allow", certificate-authority-data: "${webhooks.ca}"}}]}
  hang: {clusters: [{cluster: {server: "${webhooks.url}/hang", certificate-authority-data: "${webhooks.ca}"}}]}
"#;

fn authentication(prefix: &str) -> Value {
    parse(&format!(
        "{{apiVersion: apiserver.config.k8s.io/v1, kind: AuthenticationConfiguration, jwt: [{{claimMappings: {{username: {{claim: sub, prefix: '{prefix}'}}}},
          issuer: {{url: '${{webhooks.url}}', certificateAuthority: '${{webhooks.pem}}', audiences: [harbour]}}}}]}}"
    ))
}

#[test]
fn bad_credentials_get_401_and_none_reaches_a_log() {
    let stage = stage(ISSUER);
    stage.write("authentication", &stage.fill_in(&authentication("")).to_string());
    stage.write("policy", "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: RequestResponse}]}");
    let server = Observed::start(
        &stage,
        "--in-memory -v9 --authentication-config=authentication --authentication-token-webhook-config-file=review \
         --service-account-key-file=signer.pub --enable-bootstrap-token-auth --audit-policy-file=policy --audit-log-path=audit.log",
    );
    let account =
        server.connect().must("POST /api/v1/namespaces/default/serviceaccounts", &value!({"metadata": {"name": "a"}}));
    let holders = value!({"namespace": "default", "serviceaccount": {"name": "a", "uid": account.uid()}});
    let own = "https://kubernetes.default.svc";
    let mut tokens = Vec::from(["hunter2-password", "abcdef.0123456789abcdef"].map(String::from));
    for (issuer, audience) in [("${webhooks.url}", "harbour"), (own, own)] {
        let sign = |audience: &str, end: i64, is_forged| {
            let claims =
                value!({"iss": issuer, "aud": audience, "exp": end, "sub": "carol", "kubernetes.io": &holders});
            stage.sign(&stage.fill_in(&claims), is_forged)
        };
        let (good, expired) = (sign(audience, 1 << 32, false), sign(audience, 1, false));
        assert_eq!(server.code(good["text"].text(), "GET /api"), 200);
        let (message, signature) =
            (good["text"].text().rsplit_once('.').unwrap().0, expired["text"].text().rsplit('.').next());
        tokens.extend([format!("{message}.{}", signature.unwrap()), good["unsigned"].text().into()]);
        tokens.extend(
            [expired, sign("bank", 1 << 32, false), sign(audience, 1 << 32, true)]
                .map(|it| it["text"].text().to_owned()),
        );
    }
    assert_eq!(Vec::from_iter(tokens.iter().map(|token| server.code(token, "GET /api"))), [401; 12]);
    let stranger =
        Client { certificate: Some(stage.certificates["mallory"].clone()), token: None, ..server.client.clone() };
    assert_eq!(stranger.status_of("/api"), 401);

    server.logged("cannot authenticate a request");
    let written = stage.read("log") + &stage.read("audit.log");
    assert!(written.contains("\"code\":401"));
    tokens.push("admin-token".into());
    assert_eq!(
        tokens.iter().flat_map(|token| token.split('.')).find(|part| part.len() > 6 && written.contains(part)),
        None
    );
}

#[test]
fn configuration_files_are_reloaded_unless_they_are_wrong() {
    let stage = stage(ISSUER);
    let authorization = |webhook: &str| {
        let settings = "timeout: 1s, subjectAccessReviewVersion: v1, failurePolicy: NoOpinion, connectionInfo: {type: KubeConfigFile";
        let webhook = format!("{{{settings}, kubeConfigFile: {}/{webhook}}}}}", stage.folder().display());
        let head = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthorizationConfiguration";
        stage.write(
            "authorization",
            &format!("{head}\nauthorizers: [{{type: RBAC, name: a}}, {{type: Webhook, name: b, webhook: {webhook}}}]"),
        );
    };
    authorization("hang");
    stage.write("authentication", &stage.fill_in(&authentication("old:")).to_string());
    let server = Observed::start(
        &stage,
        "--in-memory --authentication-config=authentication --authorization-config=authorization",
    );
    let token = stage.sign(
        &stage.fill_in(&value!({"iss": "${webhooks.url}", "aud": "harbour", "exp": (1_i64 << 32), "sub": "carol"})),
        false,
    );
    let review = value!({"spec": {"token": &token["text"]}});
    let user = || {
        server.connect().must("POST /apis/authentication.k8s.io/v1/tokenreviews", &review)["status"]["user"]["username"]
            .clone()
    };
    assert_eq!((user(), server.code("alice-token", "GET /api/v1/pods")), (value!("old:carol"), 500));

    authorization("allow");
    stage.write("authentication", &stage.fill_in(&authentication("new:")).to_string());
    eventually(|| (user() == "new:carol" && server.code("alice-token", "GET /api/v1/pods") == 200).then_some(()));

    stage.write("authentication", "jwt: [");
    assert!(server.logged("stays in force").contains("--authentication-config authentication"));
    assert_eq!(user(), "new:carol");
}

#[test]
fn a_bad_file_stops_the_start_with_its_name_and_the_field() {
    let stage = stage("{}");
    let cases = [
        (
            "authentication-config",
            "AuthenticationConfiguration, jwt: [{issuer: {url: 'http://a'}}]",
            "jwt[0].issuer.url: must be an https URL",
        ),
        ("authentication-config", "AuthenticationConfiguration, jwt: [{isuer: {}}]", "jwt[0].isuer: unknown field"),
        (
            "authentication-config",
            "AuthenticationConfiguration, jwt: [{issuer: {url: 'https://a', audiences: [a]}, claimMappings: {username: {expression: claims.email}}}]",
            "jwt[0].claimMappings.username.expression: uses claims.email",
        ),
        (
            "authorization-config",
            "AuthorizationConfiguration, authorizers: [{type: Magic, name: a}]",
            "authorizers[0].type: wherry does not have",
        ),
        (
            "authorization-config",
            "AuthorizationConfiguration, authorizers: [{type: Webhook, name: a, webhook: {}}]",
            "authorizers[0].webhook.timeout",
        ),
        (
            "encryption-provider-config",
            "EncryptionConfiguration, resources: [{resources: [secrets], providers: [{aesgcm: {keys: [{name: a, secret: c2hvcnQ=}]}}]}]",
            "resources[0].providers[0].aesgcm.keys[0].secret: must have 16 or 32 bytes",
        ),
        ("tracing-config-file", "TracingConfiguration, endpoint: nowhere", "endpoint: must be"),
        ("audit-policy-file", "Policy", "apiVersion: Unsupported value"),
        ("authentication-token-webhook-config-file", "Config", "server: the current context's cluster needs"),
    ];
    for (flag, contents, expected) in cases {
        stage.write("file", &format!("{{apiVersion: apiserver.config.k8s.io/v1, kind: {contents}}}"));
        let message = failure(serve(stage.folder()).arg(format!("--{flag}=file")));
        assert!(
            message.contains(&format!("--{flag}")) && message.contains("file: ") && message.contains(expected),
            "{message}"
        );
        assert!(!stage.folder().join(".wherry").exists());
    }
}

#[test]
fn bootstrap_roles_get_back_at_start_what_they_have_lost() {
    let (stage, roles) = (stage("{}"), "/apis/rbac.authorization.k8s.io/v1/clusterroles");
    let rules = |server: &Observed<'_>, name: &str| {
        server.connect().must(&format!("GET {roles}/{name}"), Value::null())["rules"].clone()
    };
    let server = Observed::start(&stage, "");
    let original = ["system:discovery", "system:basic-user"].map(|name| rules(&server, name));
    let added = value!({"nonResourceURLs": ["/own"], "verbs": ["get"]});
    for (name, follows) in [("system:discovery", "true"), ("system:monitoring", "false")] {
        let mut role = server.connect().must(&format!("GET {roles}/{name}"), Value::null());
        role.set("rules", value!([&added]));
        role.entry("metadata").entry("annotations").set("rbac.authorization.kubernetes.io/autoupdate", follows);
        server.connect().must(&format!("PUT {roles}/{name}"), &role);
    }
    server.connect().must(&format!("DELETE {roles}/system:basic-user"), Value::null());
    drop(server);

    let server = Observed::start(&stage, "");
    assert_eq!(rules(&server, "system:discovery"), value!([&added, &original[0][0]]));
    assert_eq!(
        [rules(&server, "system:monitoring"), rules(&server, "system:basic-user")],
        [value!([&added]), original[1].clone()]
    );
}
