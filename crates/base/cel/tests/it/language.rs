//! What the recorded rules do not reach: untyped data, and the libraries that only stored expressions have.

use wherry_object::value;

#[test]
fn expressions_on_untyped_data() {
    let object = value!({"a": {"b": [3, 1, 2]}, "text": "héllo", "nothing": null});
    let cases = [
        ("object.a.b.map(x, x * 2)", "[6,2,4]"),
        ("[has(object.a.c), has(object.nothing), has(object.?x.y), object.a.b[0] == 3.0]", "[false,true,false,true]"),
        ("object.?a.c.d.orValue(object.a.b[?7].orValue(0))", "0"),
        ("[object.missing || true, false && object.missing, [0, 1].exists(x, 1 / x == 1)]", "[true,false,true]"),
        ("object.missing && true", "no such key: missing"),
        ("[object.text.size(), object.text.indexOf('l'), size(bytes(object.text))]", "[5,2,6]"),
        ("object.text.substring(1, 3) + r'\\n' + '''\\u00e9\\101''' // note", r#""él\\néA""#),
        ("{1: 'a'}[dyn(1u)] + string(-0x10) + string(2.5e-7) + string(--1)", r#""a-162.5e-071""#),
        ("timestamp('9999-12-31T23:59:59Z') + duration('1s')", "timestamp overflow"),
        ("object.a.b.sort() + object.a.b.sortBy(x, -x)", "[1,2,3,3,2,1]"),
        ("[[2, 1], [2]].flatten().distinct().reverse() + lists.range(5).slice(3, 5)", "[1,2,3,4]"),
        ("[1].slice(0, 2)", "cannot slice(0, 2), list is length 1"),
        ("[dyn(1), dyn('a')].sort()", "list elements must have the same type"),
        ("[1.0, 0.0 / 0.0].sort()", "list elements must be comparable"),
    ];
    for (source, expected) in cases {
        assert_eq!(crate::answer(source, &object), expected, "{source}");
    }
}
