//! Which query strings each verb accepts.

use wherry_registry::PatchType;
use wherry_registry::options::{DeleteOptions, ListOptions, Query, WriteOptions};

use self::Verb::*;

enum Verb {
    List,
    Watch,
    Create,
    MergePatch,
    Apply,
    Delete,
}

#[track_caller]
fn check(verb: Verb, query: &str, expected: Result<(), (u16, &str)>) {
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let query = Query(pairs.map(|(name, value)| (name.into(), value.into())).collect());
    let parsed = match verb {
        List => ListOptions::parse(&query, false).map(drop),
        Watch => ListOptions::parse(&query, true).map(drop),
        Create => WriteOptions::parse("CreateOptions", &query, "test", None).map(drop),
        MergePatch => WriteOptions::parse("PatchOptions", &query, "test", Some(PatchType::Merge)).map(drop),
        Apply => WriteOptions::parse("PatchOptions", &query, "test", Some(PatchType::Apply)).map(drop),
        Delete => DeleteOptions::from_query(&query).map(drop),
    };
    let refusal = parsed.as_ref().err().map(|status| (status.code, status.message.as_str()));
    assert_eq!(refusal, expected.err());
}

#[test]
fn lists() {
    check(List, "", Ok(()));
    check(List, "limit=-1", Ok(()));
    check(List, "limit=many", Err((400, r#"strconv.ParseInt: parsing "many": invalid syntax"#)));
    check(List, "resourceVersion=0&resourceVersionMatch=NotOlderThan", Ok(()));
    check(
        List,
        "resourceVersionMatch=Exact",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: resourceVersionMatch: Forbidden: resourceVersionMatch is forbidden unless resourceVersion is provided"#,
        )),
    );
    check(
        List,
        "resourceVersion=0&resourceVersionMatch=Exact",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: resourceVersionMatch: Forbidden: resourceVersionMatch "exact" is forbidden for resourceVersion "0""#,
        )),
    );
    check(
        List,
        "resourceVersion=1&resourceVersionMatch=Newest",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: resourceVersionMatch: Unsupported value: "Newest": supported values: "Exact", "NotOlderThan", """#,
        )),
    );
    check(
        List,
        "resourceVersion=1&resourceVersionMatch=NotOlderThan&continue=x",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: resourceVersionMatch: Forbidden: resourceVersionMatch is forbidden when continue is provided"#,
        )),
    );
    check(
        List,
        "sendInitialEvents=true",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: sendInitialEvents: Forbidden: sendInitialEvents is forbidden for list"#,
        )),
    );
    check(
        List,
        "resourceVersion=latest",
        Err((
            400,
            r#"invalid resource version: resourceVersion: Invalid value: "latest": strconv.ParseUint: parsing "latest": invalid syntax"#,
        )),
    );
    check(List, "labelSelector=app in (web,db),!tier", Ok(()));
    check(List, "labelSelector=app in web", Err((400, "unable to parse requirement: found 'web' expected: '('")));
    check(
        List,
        "fieldSelector=metadata.name",
        Err((400, "invalid selector: 'metadata.name'; can't understand 'metadata.name'")),
    );
}

#[test]
fn watches() {
    check(Watch, "allowWatchBookmarks=true", Ok(()));
    check(
        Watch,
        "sendInitialEvents=true",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: resourceVersionMatch: Forbidden: sendInitialEvents requires setting resourceVersionMatch to NotOlderThan"#,
        )),
    );
    check(
        Watch,
        "resourceVersionMatch=NotOlderThan",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: resourceVersionMatch: Forbidden: resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided"#,
        )),
    );
    check(
        Watch,
        "sendInitialEvents=true&resourceVersionMatch=Exact",
        Err((
            422,
            r#"ListOptions.meta.k8s.io "" is invalid: [resourceVersionMatch: Forbidden: sendInitialEvents requires setting resourceVersionMatch to NotOlderThan, resourceVersionMatch: Unsupported value: "Exact": supported values: "NotOlderThan"]"#,
        )),
    );
}

#[test]
fn writes() {
    check(Create, "dryRun=All&fieldValidation=Strict&fieldManager=me", Ok(()));
    check(
        Create,
        "dryRun=true",
        Err((
            422,
            r#"CreateOptions.meta.k8s.io "" is invalid: dryRun: Unsupported value: ["true"]: supported values: "All""#,
        )),
    );
    check(
        Create,
        "fieldValidation=strict",
        Err((
            422,
            r#"CreateOptions.meta.k8s.io "" is invalid: fieldValidation: Unsupported value: "strict": supported values: "", "Ignore", "Strict", "Warn""#,
        )),
    );
    check(MergePatch, "", Ok(()));
    check(
        MergePatch,
        "force=false",
        Err((
            422,
            r#"PatchOptions.meta.k8s.io "" is invalid: force: Forbidden: may not be specified for non-apply patch"#,
        )),
    );
    check(
        Apply,
        "",
        Err((
            422,
            r#"PatchOptions.meta.k8s.io "" is invalid: fieldManager: Required value: is required for apply patch"#,
        )),
    );
    check(Apply, "fieldManager=me&force=true", Ok(()));
}

#[test]
fn deletes() {
    check(Delete, "propagationPolicy=Foreground&gracePeriodSeconds=0", Ok(()));
    check(
        Delete,
        "propagationPolicy=Later",
        Err((
            422,
            r#"DeleteOptions.meta.k8s.io "" is invalid: propagationPolicy: Unsupported value: "Later": supported values: "Foreground", "Background", "Orphan", "nil""#,
        )),
    );
    check(
        Delete,
        "propagationPolicy=Orphan&orphanDependents=true",
        Err((
            422,
            r#"DeleteOptions.meta.k8s.io "" is invalid: propagationPolicy: Invalid value: "Orphan": orphanDependents and deletionPropagation cannot be both set"#,
        )),
    );
    check(Delete, "gracePeriodSeconds=soon", Err((400, r#"strconv.ParseInt: parsing "soon": invalid syntax"#)));
    check(
        Delete,
        "dryRun=Some",
        Err((
            422,
            r#"DeleteOptions.meta.k8s.io "" is invalid: dryRun: Unsupported value: ["Some"]: supported values: "All""#,
        )),
    );
}
