use wherry_object::value;

use crate::observed::*;
use crate::scenarios::stage::Stage;
use crate::support::{failure, serve};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const FLAG: &str = "--encryption-provider-config=keys";
/// In base64, as a Secret holds it.
const PASSWORD: &str = "c3dvcmRmaXNo";

fn configure(stage: &Stage, providers: &[&str]) {
    let provider = |name: &&str| match *name {
        "identity" => value!({"identity": {}}),
        name => value!({(name): {"keys": [{"name": "one", "secret": format!("{name:A<43}=")}]}}),
    };
    let resources = value!([{"resources": ["secrets"], "providers": wherry_object::Value::from_iter(providers.iter().map(provider))}]);
    stage.write("keys", &value!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}).to_string());
}

fn on_disk<const N: usize>(stage: &Stage, words: [&str; N]) -> [bool; N] {
    let files = std::fs::read_dir(stage.folder().join(".wherry"))
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap_or_default());
    let all = String::from_utf8_lossy(&Vec::from_iter(files).concat()).into_owned();
    words.map(|word| all.contains(word))
}

fn password(server: &Observed<'_>) -> String {
    parse(&server.text(&format!("{SECRETS}?labelSelector=owner=admiral")))["items"][0]["data"]["password"].text().into()
}

#[test]
fn stored_secrets_follow_the_configuration_through_a_rotation() {
    let stage = stage("{}");
    let secret = value!({"metadata": {"name": "a", "labels": {"owner": "admiral"}}, "data": {"password": PASSWORD}});
    Observed::start(&stage, "").connect().must(&format!("POST {SECRETS}"), &secret);
    assert_eq!(on_disk(&stage, [PASSWORD]), [true]);

    configure(&stage, &["aescbc"]);
    assert!(failure(serve(stage.folder()).arg(FLAG)).contains("do not include identity"));
    configure(&stage, &["aescbc", "identity"]);
    let server = Observed::start(&stage, &format!("{FLAG} --encryption-provider-config-automatic-reload"));
    assert_eq!(on_disk(&stage, [PASSWORD, "admiral", "k8s:enc:aescbc:v1:one:"]), [false, false, true]);

    configure(&stage, &["secretbox", "aescbc"]);
    eventually(|| (on_disk(&stage, ["k8s:enc:aescbc", "k8s:enc:secretbox"]) == [false, true]).then_some(()));
    assert_eq!(password(&server), PASSWORD);
    drop(server);

    assert!(failure(&mut serve(stage.folder())).contains(r#"cannot read "default/a" in "secrets": it is encrypted"#));
    configure(&stage, &["aesgcm"]);
    assert!(failure(serve(stage.folder()).arg(FLAG)).contains(r#"do not include the key "secretbox:v1:one""#));
    configure(&stage, &["aesgcm", "secretbox"]);
    drop(Observed::start(&stage, FLAG));
    configure(&stage, &["identity", "aesgcm"]);
    assert_eq!(password(&Observed::start(&stage, FLAG)), PASSWORD);
    assert_eq!(password(&Observed::start(&stage, "")), PASSWORD);
}
