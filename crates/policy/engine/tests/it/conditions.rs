use wherry_policy_engine::Outcome::{Error, Fail, Pass, Skip};

use crate::support::assert_outcome;

#[track_caller]
fn check(key: &str, operator: &str, value: &str, holds: bool) {
    let rule =
        format!("validate: {{deny: {{conditions: {{all: [{{key: {key}, operator: {operator}, value: {value}}}]}}}}}}");
    assert_outcome(&rule, "{}", if holds { Fail } else { Pass });
}

#[test]
fn equality() {
    check("web", "Equals", "web", true);
    check("web", "Equals", "db", false);
    check("web-1", "Equals", "'web-*'", true);
    check("web", "NotEquals", "db", true);
    check("web", "NotEquals", "web", false);
    check("1", "Equals", "1", true);
    check("true", "Equals", "false", false);
    check("1Gi", "Equals", "1024Mi", true);
    check("1h", "Equals", "3600s", true);
    check("[a, b]", "Equals", "[a, b]", true);
}

#[test]
fn order() {
    check("2", "GreaterThan", "1", true);
    check("2", "GreaterThan", "2", false);
    check("2", "GreaterThanOrEquals", "2", true);
    check("1.5", "LessThan", "2", true);
    check("3", "LessThanOrEquals", "2", false);
    check("1Gi", "GreaterThan", "1G", true);
    check("2h", "GreaterThan", "90m", true);
    check("1.10.0", "GreaterThan", "1.9.0", true);
    check("1h", "DurationGreaterThan", "3599", true);
    check("1h", "DurationLessThanOrEquals", "59m", false);
}

#[test]
fn sets() {
    check("a", "AnyIn", "[a, b]", true);
    check("[a, c]", "AnyIn", "[a, b]", true);
    check("[c, d]", "AnyIn", "[a, b]", false);
    check("[a, c]", "AllIn", "[a, b]", false);
    check("[a, b]", "AllIn", "[a, b, c]", true);
    check("[a, c]", "AnyNotIn", "[a, b]", true);
    check("[a, b]", "AnyNotIn", "[a, b]", false);
    check("[a, c]", "AllNotIn", "[a, b]", false);
    check("[c, d]", "AllNotIn", "[a, b]", true);
    check("[web-1]", "AnyIn", "['web-*']", true);
    check("[80, 8080]", "AnyIn", "1-1023", true);
    check("[80, 8080]", "AllIn", "1-1023", false);
}

#[test]
fn preconditions_skip_a_rule() {
    let holds = "{key: 1, operator: Equals, value: 1}";
    let fails = "{key: 1, operator: Equals, value: 2}";
    for (preconditions, expected) in [
        (format!("all: [{holds}, {holds}]"), Fail),
        (format!("all: [{holds}, {fails}]"), Skip),
        (format!("any: [{fails}, {holds}]"), Fail),
        (format!("any: [{fails}, {fails}]"), Skip),
        (format!("any: [{holds}], all: [{fails}]"), Skip),
    ] {
        assert_outcome(&format!("{{preconditions: {{{preconditions}}}, validate: {{deny: {{}}}}}}"), "{}", expected);
    }
}

#[test]
fn operands_of_different_types_do_not_skip_a_rule() {
    check("'7'", "Equals", "7", true);
    check("7", "Equals", "'7'", true);
    check("'7'", "NotEquals", "7", false);
    check("'7'", "NotEquals", "8", true);
    check("64Gi", "NotEquals", "small", true);
    check("64Gi", "Equals", "small", false);
    check("2Gi", "GreaterThan", "1000", true);
    check("1000", "LessThan", "2Gi", true);
    check("'10'", "LessThan", "1h", true);
    check("1h", "GreaterThan", "'10'", true);
    check("7", "AnyIn", "7", true);
    check("7", "AnyNotIn", "8", true);
    check("web", "AnyNotIn", "'8'", true);
    check("7", "AnyNotIn", "'[7, 8]'", false);
    check("web", "NotIn", "db", true);
    check("[web]", "NotIn", "[1, 2]", true);
}

#[test]
fn what_cannot_be_compared_is_an_error_unless_it_is_absent() {
    for condition in ["key: lots, operator: GreaterThan, value: 5", "key: {a: 1}, operator: AnyNotIn, value: [a]"] {
        assert_outcome(&format!("validate: {{deny: {{conditions: {{all: [{{{condition}}}]}}}}}}"), "{}", Error);
    }
    check("''", "GreaterThan", "5", false);
    check("null", "NotEquals", "5", false);
    check("latest", "LessThan", "1.2.3", false);
}
