use super::Faults;
use super::tokens::{Kind, SPELLINGS, Token};

/// The tokens, ending in [`Kind::End`]. What is no token is reported and skipped.
pub(super) fn tokenize<'s>(source: &'s str, faults: &mut Faults) -> Vec<Token<'s>> {
    let mut tokens = Vec::new();
    let mut offset = 0;
    loop {
        let rest = source[offset..].trim_ascii_start();
        offset = source.len() - rest.len();
        if rest.starts_with("//") {
            offset += rest.find('\n').unwrap_or(rest.len());
            continue;
        }
        match scan(rest) {
            Ok((kind, length)) => {
                tokens.push(Token { kind, text: &rest[..length], offset });
                offset += length;
                if kind == Kind::End {
                    return tokens;
                }
            }
            Err(stuck_at) => {
                let text = &rest[..rest.ceil_char_boundary(stuck_at + 1)];
                faults.report(offset, format_args!("Syntax error: token recognition error at: '{text}'"));
                offset += text.len();
            }
        }
    }
}

fn run_length(text: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(byte)).count()
}

/// The first token's kind and length, or the index of the byte that fits none.
fn scan(text: &str) -> Result<(Kind, usize), usize> {
    let bytes = text.as_bytes();
    match bytes {
        [] => Ok((Kind::End, 0)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Ok(number(bytes)),
        [b'"' | b'\'', ..] => quoted(bytes, false).map(|length| (Kind::String, length)),
        [b'`', rest @ ..] => {
            let length = run_length(rest, |byte| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(byte));
            if length > 0 && rest.get(length) == Some(&b'`') {
                Ok((Kind::QuotedName, length + 2))
            } else {
                Err(length + 1)
            }
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let (word, rest) = text.split_at(run_length(bytes, |byte| byte.is_ascii_alphanumeric() || *byte == b'_'));
            if rest.starts_with(['"', '\''])
                && ["r", "b", "br"].iter().any(|prefix| word.eq_ignore_ascii_case(prefix))
                && let Ok(length) = quoted(rest.as_bytes(), word.ends_with(['r', 'R']))
            {
                return Ok((
                    if word.starts_with(['b', 'B']) { Kind::Bytes } else { Kind::String },
                    word.len() + length,
                ));
            }
            let keyword = SPELLINGS.iter().find(|(_, spelling)| *spelling == word);
            Ok((keyword.map_or(Kind::Name, |(kind, _)| *kind), word.len()))
        }
        [first, ..] => {
            let symbols = SPELLINGS.iter().filter(|(_, spelling)| text.starts_with(spelling));
            let longest = symbols.map(|(kind, spelling)| (*kind, spelling.len())).max_by_key(|(_, length)| *length);
            longest.ok_or(usize::from(b"=&|".contains(first)))
        }
    }
}

fn number(text: &[u8]) -> (Kind, usize) {
    let digits_from = |start: usize| start + run_length(&text[start..], u8::is_ascii_digit);
    let whole =
        |end: usize| if matches!(text.get(end), Some(b'u' | b'U')) { (Kind::Uint, end + 1) } else { (Kind::Int, end) };
    if let [b'0', b'x', rest @ ..] = text
        && let length @ 1.. = run_length(rest, u8::is_ascii_hexdigit)
    {
        return whole(2 + length);
    }
    let point = digits_from(0);
    let mut end = if let [b'.', b'0'..=b'9', ..] = text[point..] { digits_from(point + 1) } else { point };
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = text[end..] {
        end = digits_from(end + 2);
    }
    if end == point { whole(end) } else { (Kind::Double, end) }
}

/// The length of a literal in single or triple quotes.
fn quoted(text: &[u8], is_raw: bool) -> Result<usize, usize> {
    let closed_by = |quotes: &[u8]| {
        let mut at = quotes.len();
        loop {
            match &text[at..] {
                rest if rest.starts_with(quotes) => return Ok(at + quotes.len()),
                [] => return Err(at),
                [b'\n' | b'\r', ..] if quotes.len() == 1 => return Err(at),
                rest @ [b'\\', ..] if !is_raw => at += escape(rest).map_err(|stuck_at| at + stuck_at)?.1,
                _ => at += 1,
            }
        }
    };
    let triple = [text[0]; 3];
    if text.starts_with(&triple) { closed_by(&triple).or(Ok(2)) } else { closed_by(&text[..1]) }
}

/// The code and length of the escape sequence that `text` starts with.
fn escape(text: &[u8]) -> Result<(u32, usize), usize> {
    let (digits, radix) = match *text.get(1).ok_or(1usize)? {
        b'x' | b'X' => (2..4, 16),
        b'u' => (2..6, 16),
        b'U' => (2..10, 16),
        b'0'..=b'3' => (1..4, 8),
        letter => {
            let known = b"abfnrtv\"'\\?`".iter().zip(b"\x07\x08\x0c\n\r\t\x0b\"'\\?`").find(|(own, _)| **own == letter);
            return known.map(|(_, code)| (u32::from(*code), 2)).ok_or(1);
        }
    };
    let digit = |at: usize| text.get(at).and_then(|&byte| char::from(byte).to_digit(radix)).ok_or(at);
    digits.clone().try_fold(0, |code, at| Ok(code * radix + digit(at)?)).map(|code| (code, digits.end))
}

/// The content of a string or bytes token. `None` if it escapes a code point that it may not.
pub(super) fn unquote(token: Token<'_>) -> Option<Vec<u8>> {
    let (prefix, quoted) = token.text.split_at(token.text.find(['"', '\''])?);
    let quotes = if quoted.starts_with("'''") || quoted.starts_with("\"\"\"") { 3 } else { 1 };
    let content = quoted[quotes..quoted.len() - quotes].replace("\r\n", "\n").replace('\r', "\n");
    if prefix.ends_with(['r', 'R']) {
        return Some(content.into_bytes());
    }
    let (mut plain, mut rest) = (Vec::new(), content.as_str());
    while let Some(at) = rest.find('\\') {
        plain.extend(rest[..at].bytes());
        let (code, length) = escape(&rest.as_bytes()[at..]).ok()?;
        match token.kind {
            Kind::Bytes if length > r"\xff".len() => return None,
            Kind::Bytes => plain.push(code as u8),
            _ => plain.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
        }
        rest = &rest[at + length..];
    }
    plain.extend(rest.bytes());
    Some(plain)
}
