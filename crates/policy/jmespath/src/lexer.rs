use wherry_object::{Str, Value, json};

use crate::Error;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(Str),
    QuotedName(Str),
    Binding(Str),
    Literal(Value),
    Number(i64),
    Symbol(&'static str),
    End,
}

/// Longer ones first.
const SYMBOLS: [&str; 24] = [
    "[?", "[]", "||", "&&", "==", "!=", "<=", ">=", ".", "*", ",", ":", "{", "}", "[", "]", "(", ")", "@", "|", "&",
    "!", "<", ">",
];

/// Keys between dots, each with the offset behind it.
pub type PlainPath = Vec<(Str, usize)>;

/// The paths that do not go on from something else. Nothing in a literal is one.
pub fn plain_paths(source: &str) -> Result<Vec<PlainPath>, Error> {
    let tokens = tokenize(source)?;
    let key_at = |at: usize| match tokens.get(at) {
        Some((Token::Name(key) | Token::QuotedName(key), end)) => Some((key.clone(), *end)),
        _ => None,
    };
    let follows_dot = |at: usize| at > 0 && matches!(tokens.get(at - 1), Some((Token::Symbol("."), _)));
    let path_at = |start: usize| {
        let places = (start..).step_by(2).take_while(|at| *at == start || follows_dot(*at));
        PlainPath::from_iter(places.map_while(key_at))
    };
    Ok((0..tokens.len()).filter(|at| !follows_dot(*at)).map(path_at).filter(|path| !path.is_empty()).collect())
}

/// Each token comes with the offset behind it.
pub fn tokenize(source: &str) -> Result<Vec<(Token, usize)>, Error> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_ascii_start();
    while let Some(first) = rest.chars().next() {
        let run = |is_part: fn(char) -> bool| rest[1..].find(|next| !is_part(next)).map_or(rest.len(), |at| at + 1);
        let word = || run(|next| next.is_ascii_alphanumeric() || next == '_');
        let (token, length) = match first {
            'a'..='z' | 'A'..='Z' | '_' => (Token::Name(rest[..word()].into()), word()),
            '$' => (Token::Binding(rest[1..word()].into()), word()),
            '-' | '0'..='9' => {
                let digits = &rest[..run(|next| next.is_ascii_digit())];
                let number = digits.parse().map_err(|_| Error::Syntax(format!("Invalid number: {digits}")))?;
                (Token::Number(number), digits.len())
            }
            '"' | '\'' | '`' => quoted(rest, first)?,
            _ => {
                let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
                let symbol = symbol.ok_or_else(|| Error::Syntax(format!("Unknown char: {first:?}")))?;
                (Token::Symbol(symbol), symbol.len())
            }
        };
        tokens.push((token, source.len() - rest.len() + length));
        rest = rest[length..].trim_ascii_start();
    }
    Ok(tokens)
}

fn quoted(text: &str, quote: char) -> Result<(Token, usize), Error> {
    let (bytes, mut end) = (text.as_bytes(), 1);
    loop {
        match bytes.get(end..) {
            Some([found, ..]) if *found == quote as u8 => break,
            // In a raw string a backslash escapes nothing but the quote.
            Some([b'\\', next, ..]) if quote != '\'' || *next == b'\'' => end += 2,
            Some([_, ..]) => end += 1,
            _ => return Err(Error::Syntax(format!("Unclosed delimiter: {quote}"))),
        }
    }
    let decode = |text: &str| json::parse(text.as_bytes()).map_err(|error| Error::Syntax(error.to_string()));
    let token = match quote {
        '"' => Token::QuotedName(decode(&text[..=end])?.text().into()),
        '`' => Token::Literal(decode(&text[1..end].replace("\\`", "`"))?),
        _ => Token::Literal(text[1..end].replace("\\'", "'").into()),
    };
    Ok((token, end + 1))
}
