//! Reports, which are derived from what is stored and are never stored themselves.

use super::*;

const AUDITS: &str = "validate: {message: Name a team, pattern: {metadata: {labels: {team: '?*'}}}}";

fn report_of(object: &Value) -> String {
    format!("/apis/wgpolicyk8s.io/v1alpha2/namespaces/default/policyreports/{}", object.uid())
}

fn has_one(outcome: &str) -> impl Fn(&Value) -> bool {
    move |report| report["summary"][outcome] == value!(1) && report["results"].items().len() == 1
}

#[test]
fn a_report_follows_its_object_and_the_policies() {
    let api = &mut Api::start(&[]);
    let older = &report_of(&api.create(MAPS, "metadata: {name: older}"));
    api.create(CLASSIC, &classic("teams", "ConfigMap", AUDITS));
    let newer = &report_of(&api.create(MAPS, "metadata: {name: newer}"));
    assert_eq!(api.until(older, has_one("fail"))["scope"]["name"], "older");
    assert_eq!(api.until(newer, has_one("fail"))["results"][0]["policy"], "teams");
    api.edit(&format!("{MAPS}/newer"), |it| it.entry("metadata").set("labels", value!({"team": "red"})));
    api.until(newer, has_one("pass"));
    api.delete(&format!("{MAPS}/newer"));
    api.until(newer, Value::is_null);
    api.delete(&format!("{CLASSIC}/teams"));
    api.until(older, Value::is_null);
}

#[test]
fn what_only_admission_knows_is_reported_too() {
    let api = &mut Api::start(&[]);
    api.create(CLASSIC, &classic("adds", "ConfigMap", "mutate: {patchStrategicMerge: {data: {a: b}}}"));
    let report = &report_of(&api.create(MAPS, "metadata: {generateName: a-}"));
    api.until(report, has_one("pass"));
}

#[test]
fn reports_stay_off_the_disk_and_come_back_after_a_restart() {
    let (folder, flags) = (tempfile::TempDir::new().unwrap(), &["--profile=standard"]);
    let mut api = Api::of(Cluster::wherry_in(folder.path(), flags));
    api.create(CLASSIC, &classic("teams", "ConfigMap", AUDITS));
    let report = &report_of(&api.create(MAPS, "metadata: {name: a}"));
    let before = api.until(report, has_one("fail"));
    drop(api);

    let api = &mut Api::of(Cluster::wherry_in(folder.path(), flags));
    let after = api.until(report, has_one("fail"));
    assert_ne!(after.uid(), before.uid());
    let revision = |report: &Value| report.resource_version().parse::<u64>().unwrap();
    assert!(revision(&after) > revision(&before));
}
