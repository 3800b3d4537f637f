use wherry_object::names::*;

#[test]
fn each_check_tells_good_from_bad() {
    type Case = (fn(&str) -> Vec<String>, &'static [&'static str], &'static [&'static str]);
    let cases: [Case; 14] = [
        (dns1123_label, &["a", "1-a"], &["", "-a", "a-", "A", "a.b"]),
        (dns1123_subdomain, &["a.b-c"], &["a..b", "a.", "a.-b"]),
        (dns1123_subdomain_with_underscore, &["_sip._tcp.a_b"], &["__a", "a_"]),
        (dns1035_label, &["a1"], &["1a"]),
        (wildcard_dns1123_subdomain, &["*.a"], &["a", "*", "*.*.a"]),
        (qualified_name, &["A_b", "a.b/C"], &["", "/a", "a/", "A/b", "a/b/c"]),
        (label_value, &["", "A.b"], &["_a", "a b"]),
        (c_identifier, &["_a1"], &["1a", "a-b"]),
        (config_map_key, &[".a", "a..b"], &[".", "..", "..a", "a/b"]),
        (relaxed_env_var_name, &["1 :a"], &["", "a=b", "é"]),
        (http_header_name, &["X-1"], &["X_1"]),
        (port_name, &["a-1"], &["80", "a--b", "-a", "abcdefghijklmnop"]),
        (percent, &["0%"], &["%", "-1%", "1"]),
        (path_segment_name, &["...", "a:b"], &["..", "a/b", "%"]),
    ];
    for (check, good, bad) in cases {
        for name in good {
            assert_eq!(check(name), [""; 0], "{name}");
        }
        for name in bad {
            assert!(!check(name).is_empty(), "{name}");
        }
    }
}

#[test]
fn messages_are_upstreams() {
    assert_eq!(dns1123_label(&"a.".repeat(33)[..65]), ["must be no more than 63 characters", "must not contain dots"]);
    assert_eq!(qualified_name("/a"), ["prefix part must be non-empty"]);
    assert_eq!(port_number(0), ["must be between 1 and 65535, inclusive"]);
    assert_eq!(regex_error("bad", "x+", &["x", "xx"]), "bad (e.g. 'x',  or 'xx', regex used for validation is 'x+')");
}
