use wherry_object::net::{self, Cidr, Url};

#[test]
fn addresses_are_read_strictly_or_sloppily() {
    for (text, canonical) in
        [("010.001.0.00", "10.1.0.0"), ("::ffff:1.2.3.4", "1.2.3.4"), ("2001:0DB8:0::00001", "2001:db8::1")]
    {
        assert_eq!(net::parse_ip_sloppy(text).unwrap().to_string(), canonical);
    }
    for (text, fault) in [
        ("1.2.3.04", "IPv4 field has octet with leading zero"),
        ("1.2.3", "IPv4 address too short"),
        ("1.2.3.4.5", "IPv4 address too long"),
        ("1.2.3.256", "IPv4 field has value >255"),
        ("1::2::3", r#"multiple :: in address (at ":3")"#),
        ("host", "unable to parse IP"),
    ] {
        assert_eq!(net::parse_ip_with_zone(text), Err(format!("ParseAddr({text:?}): {fault}")));
    }
}

#[test]
fn networks_mask_and_contain() {
    let network = Cidr::parse("10.1.2.3/16").unwrap();
    assert_eq!(network.masked().to_string(), "10.1.0.0/16");
    assert!(network.contains([10, 1, 255, 0].into()) && !network.contains([10, 2, 0, 0].into()));
    assert!(!Cidr::parse("::/0").unwrap().contains_cidr(&network));
    assert_eq!(Cidr::parse_sloppy("::ffff:10.01.2.3/0112"), Some(network));
    assert!(Cidr::parse("10.0.0.0/08").is_err() && Cidr::parse_sloppy("10.0.0.0/33").is_none());
}

#[test]
fn urls_are_split_and_refused_as_in_go() {
    let url = Url::parse("HTTPS://u:p@[::1]:8443/a b?x=1&x=%32&y#top").unwrap();
    assert_eq!((&*url.scheme, url.user, url.hostname_and_port()), ("https", Some("u:p"), ("::1", "8443")));
    assert_eq!((&*url.escaped_path(), url.fragment), ("/a%20b", "top"));
    assert_eq!(
        url.query_pairs().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>(),
        ["x=1", "x=2", "y="]
    );
    for (text, fault) in [
        ("://a", "missing protocol scheme"),
        ("1a:b", "first path segment in URL cannot contain colon"),
        ("http://a:b", r#"invalid port ":b" after host"#),
        ("http://a b", r#"invalid character " " in host name"#),
        ("/%zz", r#"invalid URL escape "%zz""#),
    ] {
        assert_eq!(Url::parse(text), Err(format!("parse {text:?}: {fault}")));
    }
    assert!(Url::parse("relative").is_ok() && Url::parse_request_uri("relative").is_err());
}
