use wherry_object::formats;

#[test]
fn each_format_tells_good_from_bad() {
    let cases = [
        ("bsonobjectid", "507f1f77bcf86cd799439011", "507f1f77"),
        ("byte", "aGk=", "aGk"),
        ("cidr", "010.0.0.0/8", "10.0.0.0"),
        ("creditcard", "4111-1111-1111-1111", "4111-1111-1111-1112"),
        ("date", "2024-02-29", "2023-02-29"),
        ("date-time", "2024-02-29t01:02:03.5+01:00", "2024-02-29T01:02:03"),
        ("duration", "3 weeks", "3 years"),
        ("email", "Some One <a.b@example.com>", "a..b@example.com"),
        ("hexcolor", "#fA0", "#fA01"),
        ("hostname", "my-host.example.com", "my-host"),
        ("ipv4", "10.0.0.01", "::1"),
        ("ipv6", "::1", "10.0.0.1"),
        ("isbn10", "0-321-75104-3", "0321751044"),
        ("isbn13", "978-0321751041", "978-0321751042"),
        ("k8s-long-name", "a.b", "a_b"),
        ("k8s-short-name", "a-b", "a.b"),
        ("mac", "0000.5e00.5301", "00:00:5e-00:53:01"),
        ("rgbcolor", "rgb(0, 10,255)", "rgb(0,10,256)"),
        ("ssn", "111-22 3333", "111223333"),
        ("uri", "/path", "path"),
        ("uuid", "A8098C1AF86E11DABD1A00112444BE1E", "a8098c1a--f86e-11da-bd1a-00112444be1e"),
        ("uuid4", "025b0d74-00a2-4048-bf57-227c5111bb34", "025b0d74-00a2-4048-cf57-227c5111bb34"),
    ];
    for (name, good, bad) in cases {
        let check = formats::find(name).unwrap();
        assert_eq!((check(good), check(bad)), (true, false), "{name}");
    }
    assert!(formats::find("int32").is_none());
    assert_eq!(formats::parse_duration("1d 2 hours").unwrap().as_hours(), 26);
}
