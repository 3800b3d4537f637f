# Rules on the object in sample.rs. Each answer and estimate was confirmed by kube-apiserver 1.34.3,
# as was each cost, by padding the rule up to the cost limit.
- rule: "self.s.size() > 2 && self.i == 3 && self.n > 1 && self.b"
  gives: true
  estimate: 11
  cost: 12
- rule: "self.s + self.s == 'x' || self.ios == 5 || self.ios + self.ios == 'a'"
  gives: false
  estimate: 80
  cost: 15
- rule: "type(self.ios) == string ? self.ios.endsWith('%') : self.ios < 10"
  gives: true
  estimate: 7
  cost: 7
- rule: "self.l.all(x, x.startsWith('a') || x.contains(self.s))"
  gives: false
  estimate: 1319
  cost: 17
- rule: "self.l.exists(x, x.matches('^[a-z]+\\\\d*$'))"
  gives: true
  estimate: 227
  cost: 14
- rule: "self.l.exists_one(x, x == self.s)"
  gives: false
  estimate: 102
  cost: 12
- rule: "self.l.map(x, x + 'a').filter(y, y.size() > 2).all(z, z != self.s)"
  gives: true
  estimate: 333
  cost: 59
- rule: "self.l.join('-').split('-', 2).size() == 2"
  gives: true
  estimate: 183
  cost: 6
- rule: "self.l.isSorted() && self.l.min() == 'ab' && self.l.indexOf('b') == 1 && self.l.lastIndexOf('q') < 0"
  gives: true
  estimate: 291
  cost: 11
- rule: "self.set == ['y', 'x'] && (self.set + ['x', 'z']).size() == 3"
  gives: true
  estimate: 28
  cost: 8
- rule: "self.o.all(a, self.o.exists_one(b, a.name == b.name))"
  gives: true
  estimate: 1197
  cost: 41
- rule: "self.o.filter(a, has(a.v)).all(a, a.name.size() < 3 && a.s == 'x')"
  fails: "no such key: s"
  estimate: 158
- rule: "self.o.map(a, a.?v.orValue(0)).sum() == 1"
  gives: true
  estimate: 110
  cost: 33
- rule: "self.o[0].name == self.o[1].name || self.o[5].v == 1"
  fails: "index out of bounds: 5"
  estimate: 38
- rule: "(self.o + self.o).size() == 2"
  gives: true
  estimate: 7
  cost: 7
- rule: "self.m.all(k, k.matches('^a') && self.m[k].lowerAscii() == k)"
  gives: false
  estimate: 156
  cost: 14
- rule: "self.m.all(k, v, k != v) && self.l.exists(i, v, i == 1 && v == 'b')"
  gives: true
  estimate: 107
  cost: 26
- rule: "self.m.transformMap(k, v, v + k).size() == 1 && self.l.transformList(i, v, i > 0, v).size() == 1"
  gives: true
  estimate: 263
  cost: 33
- rule: "self.m.transformMapEntry(k, v, {v: k}).exists(k, k == 'z')"
  gives: true
  estimate: 385
  cost: 44
- rule: "self.l.transformMapEntry(i, v, {'k': v}).size() == 1"
  fails: "insert failed: key k already exists"
  estimate: 266
- rule: "self.m.zz == 'a'"
  fails: "no such key: zz"
  estimate: 4
- rule: "self.m.a.contains('z') && 'a' in self.m && self.s in self.l && self.s in ['a', 'bb']"
  gives: false
  cost: 13
- rule: "self.m[?'q'].or(self.m.?a).optMap(v, v.size()).orValue(0) == 1"
  gives: true
  estimate: 31
  cost: 16
- rule: "self.?absent.optFlatMap(v, optional.of(v + 'x')).hasValue()"
  gives: false
  cost: 4
- rule: "self.absent == 'a'"
  fails: "no such key: absent"
  estimate: 3
- rule: "self.x__dash__y == 1 && self.namespace == 'n' && self.__namespace__ == 'n'"
  gives: true
  estimate: 8
  cost: 9
- rule: "self.d > duration('1h') && self.t + self.d > timestamp('2020-01-01T00:00:00Z') && self.day.getDayOfWeek() == 4"
  gives: true
  estimate: 15
  cost: 13
- rule: "self.t.getHours('America/New_York') == 19 && string(self.t) == '2024-01-01T01:00:00+01:00' && string(self.d) == '86400s'"
  gives: true
  estimate: 14
  cost: 14
- rule: "self.by == b'hi' && string(self.by) == 'hi' && bytes(self.s).size() == 5"
  gives: true
  estimate: 40
  cost: 12
- rule: "self.e == 'Alpha' || self.e < self.s"
  gives: true
  estimate: 9
  cost: 3
- rule: "self.s.replace('l', 'LLL').size() == 9 && self.s.replace('', '-', 2) == '-h-ello' && self.s.replace('ll', 'x').contains('abc')"
  gives: false
  estimate: 149
  cost: 13
- rule: "self.s.substring(1, 3) == 'el' && self.s.charAt(5) == '' && self.s.trim().indexOf('l', 3) == 3 && self.s.lastIndexOf('l', 2) == 2"
  gives: true
  estimate: 92
  cost: 14
- rule: "self.s.substring(9) == ''"
  fails: "index out of range: 9"
  estimate: 22
- rule: "self.s.split('').size() == 5 && self.s.split('l', -1) == ['he', '', 'o'] && strings.quote(self.s).size() == 7"
  gives: true
  estimate: 121
  cost: 14
- rule: "self.s.find('l+') == 'll' && self.s.findAll('[a-z]', 2) == ['h', 'e'] && self.s.findAll('x*').size() == 6"
  gives: true
  estimate: 104
  cost: 14
- rule: "self.s.find('(') == ''"
  refused: "error parsing regexp: missing closing ): `(`"
- rule: "self.s.matches('[')"
  refused: |-
    ERROR: <input>:1:16: invalid matches argument
     | self.s.matches('[')
     | ...............^
- rule: "self.s.matches(self.s + '(')"
  fails: "error parsing regexp: missing closing ): `hello(`"
  estimate: 1096
- rule: "self.s.find(self.s + '[z-a]') == ''"
  fails: "error parsing regexp: invalid character class range: `z-a`"
  estimate: 1117
- rule: "matches(self.s, 'h')"
  gives: true
  estimate: 3
  cost: 3
- rule: "sets.contains(self.l, ['b']) && sets.equivalent(self.set, self.set) && !sets.intersects(self.l, self.set)"
  gives: true
  estimate: 116
  cost: 28
- rule: "url('https://a.b:80/x y?k=1&k=2').getEscapedPath() == '/x%20y' && isURL(self.s) == false && url('/a?k=1').getQuery().k[0] == '1'"
  gives: true
  estimate: 14
  cost: 15
- rule: "url(self.s).getHost() == ''"
  fails: "URL parse error during conversion from string: parse \"hello\": invalid URI for request"
  estimate: 23
- rule: "url('/a') == url('/a') && url('/a') != url('/b')"
  gives: true
  estimate: 6
  cost: 6
- rule: "isURL('http://[1.2.3.4]/') || isURL('http://[zz]/')"
  gives: false
  estimate: 2
  cost: 2
- rule: "quantity('1Gi').add(5).isGreaterThan(quantity('1G')) && sign(quantity('-1')) == -1 && quantity('1k') == quantity('1000')"
  gives: true
  estimate: 10
  cost: 10
- rule: "quantity('1').sign() == 1"
  refused: |-
    ERROR: <input>:1:19: found no matching overload for 'sign' applied to 'kubernetes.Quantity.()'
     | quantity('1').sign() == 1
     | ..................^
- rule: "quantity('1000m').asInteger() == 1"
  fails: "cannot convert value to integer"
  estimate: 3
- rule: "quantity(self.s).isInteger()"
  fails: "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
  estimate: 23
- rule: "quantity('1.5Gi').isInteger() || quantity('9999999999999999999999999999999999999G').isInteger()"
  gives: false
  estimate: 7
  cost: 7
- rule: "quantity('1').foo == 1"
  refused: |-
    ERROR: <input>:1:14: unexpected failed resolution of 'kubernetes.Quantity'
     | quantity('1').foo == 1
     | .............^
- rule: "ip('1.2.3.4').isGlobalUnicast() && ip.isCanonical('::1') && string(ip('::1')) == '::1' && type(ip('::1')) == net.IP"
  gives: true
  estimate: 9
  cost: 9
- rule: "ip(self.s).family() == 4"
  fails: "IP Address \"hello\" parse error during conversion from string: ParseAddr(\"hello\"): unable to parse IP"
  estimate: 24
- rule: "ip('1.2.3.04') == ip('::1')"
  fails: "IP Address \"1.2.3.04\" parse error during conversion from string: ParseAddr(\"1.2.3.04\"): IPv4 field has octet with leading zero"
  estimate: 3
- rule: "ip('1:2:3') == ip('::1')"
  fails: "IP Address \"1:2:3\" parse error during conversion from string: ParseAddr(\"1:2:3\"): address string too short"
  estimate: 3
- rule: "cidr('10.0.0.0/8').containsIP('10.1.1.1') && cidr('10.0.0.1/8').masked().containsCIDR(cidr('10.1.0.0/16')) && cidr('::/0').ip().isUnspecified()"
  gives: true
  estimate: 20
  cost: 13
- rule: "cidr('10.0.0.0/8').containsCIDR(self.s)"
  fails: "network address parse error during conversion from string: network address parse error during conversion from string: netip.ParsePrefix(\"hello\"): no '/'"
  estimate: 30
- rule: "cidr('10.0.0.0/33').prefixLength() == 1"
  fails: "network address parse error during conversion from string: network address parse error during conversion from string: netip.ParsePrefix(\"10.0.0.0/33\"): prefix length out of range"
  estimate: 4
- rule: "semver('1.2.3-a').isLessThan(semver('v1.02.3', true)) && isSemver('1', true) && semver('1.0.0+a') == semver('1.0.0')"
  gives: true
  estimate: 7
  cost: 7
- rule: "semver(self.s).major() == 1"
  fails: "No Major.Minor.Patch elements found"
  estimate: 24
- rule: "semver('1.a.0').major() == 1"
  fails: "Invalid character(s) found in minor number \"a\""
  estimate: 3
- rule: "semver('01.0.0').major() == 1"
  fails: "Major number must not contain leading zeroes \"01\""
  estimate: 3
- rule: "format.dns1123Label() == format.dns1123Label()"
  gives: true
  estimate: 9
  cost: 3
- rule: "self.l.sort() == self.l"
  refused: |-
    ERROR: <input>:1:12: undeclared reference to 'sort' (in container '')
     | self.l.sort() == self.l
     | ...........^
- rule: "self.l.sortBy(x, x) == self.l"
  refused: |-
    ERROR: <input>:1:14: undeclared reference to 'sortBy' (in container '')
     | self.l.sortBy(x, x) == self.l
     | .............^
    ERROR: <input>:1:15: undeclared reference to 'x' (in container '')
     | self.l.sortBy(x, x) == self.l
     | ..............^
    ERROR: <input>:1:18: undeclared reference to 'x' (in container '')
     | self.l.sortBy(x, x) == self.l
     | .................^
- rule: "self.l.first().value() == 'ab' && [optional.of(1)].unwrapOpt() == [1] && [?self.?absent].size() == 0 && {?'a': self.?s}.size() == 1"
  gives: true
  estimate: 76
  cost: 65
- rule: "'%s %d %.2f %e %x %s'.format([self.s, self.i, 1234567.891, 0.00123, self.s, self.l]) == 'hello 3 1,234,567.89 1.230000 × 10⁻⁰³ 68656c6c6f [\"ab\", \"b\"]'"
  gives: false
  estimate: 26
  cost: 26
- rule: "'%.0f %.1f %.2e %f'.format([2.5, 0.25, 12345.678, -0.0]) == '2 0.2 1.234568 × 10⁰⁴ 0.000000'"
  gives: false
  estimate: 15
  cost: 5
- rule: "'%d'.format([self.s]) == ''"
  refused: |-
    ERROR: <input>:1:18: error during formatting: decimal clause can only be used on integers, was given string
     | '%d'.format([self.s]) == ''
     | .................^
- rule: "'%d %d'.format([1]) == ''"
  refused: |-
    ERROR: <input>:1:15: index 1 out of range
     | '%d %d'.format([1]) == ''
     | ..............^
- rule: "'%q'.format([1]) == ''"
  refused: |-
    ERROR: <input>:1:12: could not parse formatting clause: unrecognized formatting clause "q"
     | '%q'.format([1]) == ''
     | ...........^
- rule: "'%d'.format([1, 2]) == ''"
  refused: |-
    ERROR: <input>:1:12: too many arguments supplied to string.format (expected 1, got 2)
     | '%d'.format([1, 2]) == ''
     | ...........^
- rule: "'%d'.format([self.ios]) == ''"
  fails: "error during formatting: decimal clause can only be used on integers, was given string"
  estimate: 13
- rule: "self.i / (self.i - 3) == 1"
  fails: "division by zero"
  estimate: 7
- rule: "self.i * 9223372036854775807 == 1"
  fails: "integer overflow"
  estimate: 4
- rule: "dyn(self.s) > 1"
  fails: "no such overload"
  estimate: 4
- rule: "dyn(self.m) > 1"
  fails: "no such overload: _>_"
  estimate: 4
- rule: "dyn(self.i).size() == 1"
  fails: "no such overload: size"
  estimate: 5
- rule: "dyn(self.i).startsWith('a')"
  fails: "no such overload"
  estimate: 4
- rule: "dyn(self.s).startsWith(dyn(1))"
  fails: "no such overload"
  estimate: 5
- rule: "dyn(self.i).lowerAscii() == ''"
  fails: "no such overload: lowerAscii(int)"
  estimate: 3
- rule: "dyn(self.i).foo == 1"
  fails: "no such key: foo"
  estimate: 3
- rule: "dyn(self.l).foo == 1"
  fails: "unsupported index type 'string' in list"
  estimate: 3
- rule: "dyn(self.i) || false"
  fails: "no such overload"
  estimate: 3
- rule: "!dyn(self.i)"
  fails: "no such overload"
  estimate: 4
- rule: "dyn(self.i) ? true : false"
  fails: "no such overload"
  estimate: 3
- rule: "1 in dyn(self.i)"
  fails: "no such overload"
  estimate: 4
- rule: "int(self.s) == 1"
  fails: "type conversion error from 'string' to 'int'"
  estimate: 4
- rule: "int('x') == 1"
  refused: "type conversion error from 'string' to 'int'"
- rule: "duration('1d') > self.d"
  refused: |-
    ERROR: <input>:1:10: invalid duration argument
     | duration('1d') > self.d
     | .........^
- rule: "duration(self.i) > self.d"
  fails: "type conversion error from 'int' to 'google.protobuf.Duration'"
  estimate: 6
- rule: "duration(self.s) > self.d"
  fails: "type conversion error from 'string' to 'google.protobuf.Duration'"
  estimate: 6
- rule: "timestamp(self.s) > self.t"
  fails: "type conversion error from 'string' to 'google.protobuf.Timestamp'"
  estimate: 6
- rule: "timestamp('x') > self.t"
  refused: |-
    ERROR: <input>:1:11: invalid timestamp argument
     | timestamp('x') > self.t
     | ..........^
- rule: "self.t.getHours('Nowhere') == 1"
  fails: "unknown time zone Nowhere"
  estimate: 4
- rule: "self.foo == 1"
  refused: |-
    ERROR: <input>:1:5: undefined field 'foo'
     | self.foo == 1
     | ....^
- rule: "has(self.foo)"
  refused: |-
    ERROR: <input>:1:4: undefined field 'foo'
     | has(self.foo)
     | ...^
- rule: "has(self)"
  refused: |-
    ERROR: <input>:1:5: invalid argument to has() macro
     | has(self)
     | ....^
- rule: "self.s == 1"
  refused: |-
    ERROR: <input>:1:8: found no matching overload for '_==_' applied to '(string, int)'
     | self.s == 1
     | .......^
- rule: "self.i && true"
  refused: |-
    ERROR: <input>:1:5: expected type 'bool' but found 'int'
     | self.i && true
     | ....^
- rule: "self.l.all(x, x)"
  refused: |-
    ERROR: <input>:1:15: expected type 'bool' but found 'string'
     | self.l.all(x, x)
     | ..............^
- rule: "self.l.filter(x, 1).size() == 1"
  refused: |-
    ERROR: <input>:1:14: found no matching overload for '_?_:_' applied to '(int, list(string), list(string))'
     | self.l.filter(x, 1).size() == 1
     | .............^
- rule: "self.l.exists_one(x, 1)"
  refused: |-
    ERROR: <input>:1:18: found no matching overload for '_?_:_' applied to '(int, int, int)'
     | self.l.exists_one(x, 1)
     | .................^
- rule: "self.l.map(x, x.foo) == []"
  refused: |-
    ERROR: <input>:1:16: type 'string' does not support field selection
     | self.l.map(x, x.foo) == []
     | ...............^
- rule: "self.l.transformMapEntry(i, v, 1) == {}"
  refused: |-
    ERROR: <input>:1:25: found no matching overload for 'cel.@mapInsert' applied to '(map(dyn, dyn), int)'
     | self.l.transformMapEntry(i, v, 1) == {}
     | ........................^
- rule: "self.i.all(x, true)"
  refused: |-
    ERROR: <input>:1:5: expression of type 'int' cannot be range of a comprehension (must be list, map, or dynamic)
     | self.i.all(x, true)
     | ....^
- rule: "self.l.all(1, true)"
  refused: |-
    ERROR: <input>:1:12: argument must be a simple name
     | self.l.all(1, true)
     | ...........^
- rule: "self.l.all(x, x, true)"
  refused: |-
    ERROR: <input>:1:15: duplicate variable name: x
     | self.l.all(x, x, true)
     | ..............^
- rule: "self.i.optMap(x, x).hasValue()"
  refused: |-
    ERROR: <input>:1:14: found no matching overload for 'hasValue' applied to 'int.()'
     | self.i.optMap(x, x).hasValue()
     | .............^
    ERROR: <input>:1:14: found no matching overload for 'value' applied to 'int.()'
     | self.i.optMap(x, x).hasValue()
     | .............^
- rule: "self.?i.optFlatMap(x, x).hasValue()"
  refused: |-
    ERROR: <input>:1:19: found no matching overload for '_?_:_' applied to '(bool, int, optional_type(dyn))'
     | self.?i.optFlatMap(x, x).hasValue()
     | ..................^
- rule: "[1, 'a'].size() == {'a': 1, 2: 'b'}.size()"
  refused: |-
    ERROR: <input>:1:5: expected type 'int' but found 'string'
     | [1, 'a'].size() == {'a': 1, 2: 'b'}.size()
     | ....^
    ERROR: <input>:1:29: expected type 'string' but found 'int'
     | [1, 'a'].size() == {'a': 1, 2: 'b'}.size()
     | ............................^
    ERROR: <input>:1:32: expected type 'int' but found 'string'
     | [1, 'a'].size() == {'a': 1, 2: 'b'}.size()
     | ...............................^
- rule: "[self.ios, 1].size() == 2"
  refused: |-
    ERROR: <input>:1:12: expected type 'dyn' but found 'int'
     | [self.ios, 1].size() == 2
     | ...........^
- rule: "[?1].size() == 1"
  refused: |-
    ERROR: <input>:1:3: expected type 'optional_type(int)' but found 'int'
     | [?1].size() == 1
     | ..^
- rule: "foo(self.i) && bar.baz() && Object{}"
  refused: |-
    ERROR: <input>:1:4: undeclared reference to 'foo' (in container '')
     | foo(self.i) && bar.baz() && Object{}
     | ...^
    ERROR: <input>:1:16: undeclared reference to 'bar' (in container '')
     | foo(self.i) && bar.baz() && Object{}
     | ...............^
    ERROR: <input>:1:23: undeclared reference to 'baz' (in container '')
     | foo(self.i) && bar.baz() && Object{}
     | ......................^
    ERROR: <input>:1:35: undeclared reference to 'Object' (in container '')
     | foo(self.i) && bar.baz() && Object{}
     | ..................................^
- rule: "self.s.size(1) == null"
  refused: |-
    ERROR: <input>:1:12: found no matching overload for 'size' applied to 'string.(int)'
     | self.s.size(1) == null
     | ...........^
- rule: "self.o[0] == null && self.t != null && self.l != null"
  refused: |-
    ERROR: <input>:1:47: found no matching overload for '_!=_' applied to '(list(string), null)'
     | self.o[0] == null && self.t != null && self.l != null
     | ..............................................^
- rule: "self.i > 1.5 && self.n == 2"
  refused: |-
    ERROR: <input>:1:24: found no matching overload for '_==_' applied to '(double, int)'
     | self.i > 1.5 && self.n == 2
     | .......................^
- rule: "self.if == 1 && namespace"
  refused: |-
    ERROR: <input>:1:17: reserved identifier: namespace
     | self.if == 1 && namespace
     | ................^
- rule: "self.`x-y` == 1"
  refused: |-
    ERROR: <input>:1:6: unsupported syntax: '`'
     | self.`x-y` == 1
     | .....^
- rule: "self.l.min() == self.l.filter(x, false).max()"
  fails: "max called on empty list"
- rule: "[[1], [2]].all(x, x.all(y, y > 0)) && {'abc': 'defghijklmnop'}.all(k, k.contains(k)) && ['aaaaaaaaaaaaaaaaaaaaaaaaa'][0].contains(self.s)"
  gives: false
  estimate: 150
  cost: 35
- rule: "(self.b ? self.s : self.e).contains('aaaaaaaaaaaaaaaaaaaaaaaaaaaaa')"
  gives: false
  estimate: 64
  cost: 6
- rule: "self.?s.value().size() > 1 && self.?i == optional.of(3) && has(self.?m.a)"
  gives: true
  estimate: 11
  cost: 11
- rule: "dyn(1) == dyn(null) || type(self) == map || type(self.l) == list"
  gives: true
  estimate: 10
  cost: 4
- rule: "self.s.matches('^\\\\w[\\\\w-.]*{{x}}?a{,3}\\\\Q.\\\\E[a[b][[:alpha:]]\\\\pL\\\\p{Greek}\\\\101$')"
  gives: false
  estimate: 317
  cost: 17
- rule: "self.s.find('a**') == ''"
  refused: "error parsing regexp: invalid nested repetition operator: `**`"
- rule: "self.s.find('(?=a)') == ''"
  refused: "error parsing regexp: invalid or unsupported Perl syntax: `(?=`"
- rule: "self.s.find('(?<=a)') == ''"
  refused: "error parsing regexp: invalid named capture: `(?<=a)`"
- rule: "self.s.find('\\\\1') == ''"
  refused: "error parsing regexp: invalid escape sequence: `\\1`"
- rule: "self.s.find('a{1001}') == ''"
  refused: "error parsing regexp: invalid repeat count: `{1001}`"
- rule: "self.s.find('(a{100}){11}') == ''"
  refused: "error parsing regexp: invalid repeat count: `{11}`"
- rule: "self.s.find('*') == ''"
  refused: "error parsing regexp: missing argument to repetition operator: `*`"
- rule: "self.s.find('a)') == ''"
  refused: "error parsing regexp: unexpected ): `a)`"
- rule: "self.s.find('\\\\p{Foo}') == ''"
  refused: "error parsing regexp: invalid character class range: `\\p{Foo}`"
- rule: "self.s.find('[a-\\\\d]') == ''"
  refused: "error parsing regexp: invalid escape sequence: `\\d`"
- rule: "self.s.find('(?i)HE[]l-]+|\\\\Z') == ''"
  refused: "error parsing regexp: invalid escape sequence: `\\Z`"
- rule: "self.s.find('(?i)HE[]l-]+') == 'hell'"
  gives: true
  estimate: 66
  cost: 6
- rule: "1 +"
  refused: |-
    ERROR: <input>:1:4: Syntax error: mismatched input '<EOF>' expecting {'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}
     | 1 +
     | ...^
- rule: "self."
  refused: |-
    ERROR: <input>:1:6: Syntax error: no viable alternative at input '.'
     | self.
     | .....^
- rule: "self.s = 1"
  refused: |-
    ERROR: <input>:1:8: Syntax error: token recognition error at: '= '
     | self.s = 1
     | .......^
    ERROR: <input>:1:10: Syntax error: extraneous input '1' expecting <EOF>
     | self.s = 1
     | .........^
- rule: "(self.b"
  refused: |-
    ERROR: <input>:1:8: Syntax error: missing ')' at '<EOF>'
     | (self.b
     | .......^
- rule: "size(1 2)"
  refused: |-
    ERROR: <input>:1:8: Syntax error: extraneous input '2' expecting ')'
     | size(1 2)
     | .......^
- rule: "[1"
  refused: |-
    ERROR: <input>:1:3: Syntax error: mismatched input '<EOF>' expecting {']', ','}
     | [1
     | ..^
- rule: "self.b ? 1"
  refused: |-
    ERROR: <input>:1:11: Syntax error: mismatched input '<EOF>' expecting ':'
     | self.b ? 1
     | ..........^
- rule: "self.b self.b"
  refused: |-
    ERROR: <input>:1:8: Syntax error: mismatched input 'self' expecting <EOF>
     | self.b self.b
     | .......^
- rule: "'abc"
  refused: |-
    ERROR: <input>:1:1: Syntax error: token recognition error at: ''abc'
     | 'abc
     | ^
    ERROR: <input>:1:5: Syntax error: mismatched input '<EOF>' expecting {'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}
     | 'abc
     | ....^
- rule: "!"
  refused: |-
    ERROR: <input>:1:2: Syntax error: extraneous input '<EOF>' expecting {'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}
     | !
     | .^
- rule: "self.true"
  refused: |-
    ERROR: <input>:1:6: Syntax error: mismatched input 'true' expecting IDENTIFIER
     | self.true
     | .....^
- rule: "self.l[1"
  refused: |-
    ERROR: <input>:1:9: Syntax error: missing ']' at '<EOF>'
     | self.l[1
     | ........^
- rule: "9223372036854775808 > 0"
  refused: |-
    ERROR: <input>:1:1: invalid int literal
     | 9223372036854775808 > 0
     | ^
