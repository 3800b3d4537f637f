use wherry_object::time::*;

#[test]
fn times_are_read_and_written_in_utc() {
    assert_eq!(format_seconds(parse_rfc3339("2024-03-01T0:30:00.9+01:00").unwrap()), "2024-02-29T23:30:00Z");
    assert_eq!(format_seconds(parse_rfc3339("0000-01-01T00:00:00Z").unwrap()), "0000-01-01T00:00:00Z");
    assert_eq!(format_micros(parse_rfc3339("2024-03-01T00:00:00.000100Z").unwrap()), "2024-03-01T00:00:00.000100Z");
    assert_eq!(parse_rfc3339("9999-12-31T23:59:59Z"), Ok(Timestamp::MAX));
    assert_eq!(
        parse_rfc3339("2023-02-29T00:00:00Z").unwrap_err(),
        r#"parsing time "2023-02-29T00:00:00Z": day out of range"#
    );
    assert_eq!(
        parse_rfc3339("2024-03-01").unwrap_err(),
        r#"parsing time "2024-03-01" as "2006-01-02T15:04:05Z07:00": cannot parse "" as "T""#
    );
    assert!(OffsetTime::parse_micro("2024-03-01T00:00:00Z").unwrap_err().ends_with(r#"cannot parse "Z" as ".000000""#));
}

#[test]
fn durations_are_gos() {
    for (text, written) in
        [("0", "0s"), ("90m", "1h30m0s"), ("-1.5s", "-1.5s"), (".5ms", "500µs"), ("1m10s1ns", "1m10.000000001s")]
    {
        assert_eq!(format_duration(parse_duration(text).unwrap()), written);
    }
    assert_eq!(parse_duration("1d").unwrap_err(), r#"time: unknown unit "d" in duration "1d""#);
    assert_eq!(parse_duration("1").unwrap_err(), r#"time: missing unit in duration "1""#);
    assert_eq!(parse_duration("3000000h").unwrap_err(), r#"time: invalid duration "3000000h""#);
}

#[test]
fn ages_are_kubectls() {
    for (age, shown) in
        [("-2s", "<invalid>"), ("119s", "119s"), ("200s", "3m20s"), ("179m", "179m"), ("47h", "47h"), ("51h", "2d3h")]
    {
        assert_eq!(human_duration(parse_duration(age).unwrap()), shown);
    }
}
