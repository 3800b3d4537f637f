//! Policies and pending work that were stored before policies had authors.

use super::*;
use crate::api::workspace;

#[test]
fn pending_work_of_format_1_is_carried_out() {
    let fixture = workspace().join("tests/formats/1/pending");
    for flag in ["--data-dir=.wherry".into(), format!("--from-snapshot={}", fixture.join("snapshot").display())] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join(".wherry")).unwrap();
        std::fs::copy(fixture.join("store.db"), folder.path().join(".wherry/store.db")).unwrap();
        let api = &mut Api::of(Cluster::wherry_in(folder.path(), &["--profile=standard", &flag]));
        let pending = api.until(REQUESTS, |list| !list.to_string().contains("aHVzaCBodXNo"));
        assert_eq!(pending["items"].items().len(), 2);
        api.create("/api/v1/namespaces", "metadata: {name: later}");
        api.settle();
        assert_eq!(api.get("/api/v1/namespaces/later/configmaps/was-key")["data"]["held"], "aHVzaCBodXNo");
        assert_eq!(api.get("/api/v1/namespaces/later/configmaps/for-robot")["data"]["by"], "admin");

        // The namespaced policy has one rule that generates a ConfigMap, and one that raises the quota.
        api.create(MAPS, "metadata: {name: go}");
        api.until(&format!("{MAPS}/made"), |made| !made.is_null());
        api.until(REQUESTS, |list| list.to_string().contains("may not change quotas"));
        assert_eq!(api.get("/api/v1/namespaces/default/resourcequotas/q")["spec"]["hard"]["pods"], "1");
    }
}
