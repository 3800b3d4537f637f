//! Where an expression names its inputs and writes its objects, for those who rewrite it and keep its layout.

use std::ops::Range;

use super::Faults;
use super::lexer::tokenize;
use super::tokens::{Kind, Token};

/// A name that is no field of something else. Nothing in a string or a comment is one.
#[derive(Debug, PartialEq)]
pub struct Mention<'s> {
    pub name: &'s str,
    /// The offset behind the name.
    pub end: usize,
    /// The first two fields that are selected from it, by `.a`, `.?a` or `['a']`.
    pub fields: Vec<&'s str>,
    /// If it is the type of a literal, each field with the text of its value.
    pub members: Vec<(&'s str, Range<usize>)>,
    /// If it is the type of a literal, what stands between the braces.
    pub body: Option<Range<usize>>,
}

pub fn mentions(source: &str) -> Vec<Mention<'_>> {
    let tokens = tokenize(source, &mut Faults::default());
    let closers = closers(&tokens);
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Name) {
        if matches!(
            tokens[..at],
            [.., Token { kind: Kind::Dot, .. }]
                | [.., Token { kind: Kind::Dot, .. }, Token { kind: Kind::Question, .. }]
        ) {
            continue;
        }
        let close = closers[at + 1].filter(|_| tokens[at + 1].kind == Kind::OpenBrace);
        found.push(Mention {
            name: token.text,
            end: token.end(),
            fields: fields(&tokens[at + 1..]),
            members: close.map(|close| members(&tokens, &closers, at + 2..close)).unwrap_or_default(),
            body: close.map(|close| tokens[at + 1].end()..tokens[close].offset),
        });
    }
    found
}

/// For each token that opens a bracket, the index of the one that closes it.
fn closers(tokens: &[Token<'_>]) -> Vec<Option<usize>> {
    let (mut closers, mut open) = (vec![None; tokens.len()], Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        if matches!(token.kind, Kind::OpenBrace | Kind::OpenBracket | Kind::OpenParen) {
            open.push(at);
        } else if matches!(token.kind, Kind::CloseBrace | Kind::CloseBracket | Kind::CloseParen)
            && let Some(opener) = open.pop()
        {
            closers[opener] = Some(at);
        }
    }
    closers
}

fn fields<'s>(mut rest: &[Token<'s>]) -> Vec<&'s str> {
    let mut found = Vec::new();
    while let Some((first, after)) = rest.split_first().filter(|_| found.len() < 2) {
        let after = if after.first().is_some_and(|it| it.kind == Kind::Question) { &after[1..] } else { after };
        let (field, length) = match (first.kind, after) {
            (Kind::Dot, [name, ..]) if name.kind == Kind::Name => (name.text, 1),
            (Kind::OpenBracket, [key, close, ..]) if key.kind == Kind::String && close.kind == Kind::CloseBracket => {
                (key.text.trim_matches(['"', '\'']), 2)
            }
            _ => break,
        };
        found.push(field);
        rest = &after[length..];
    }
    found
}

fn members<'s>(tokens: &[Token<'s>], closers: &[Option<usize>], inside: Range<usize>) -> Vec<(&'s str, Range<usize>)> {
    let (mut found, mut start, mut at) = (Vec::new(), inside.start, inside.start);
    while at <= inside.end {
        if at == inside.end || tokens[at].kind == Kind::Comma {
            if let [name, colon, first, ..] = &tokens[start..at]
                && colon.kind == Kind::Colon
            {
                found.push((name.text, first.offset..tokens[at - 1].end()));
            }
            start = at + 1;
        }
        at = closers[at].unwrap_or(at) + 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_names_count() {
        let found = mentions("a.?b['c'].d + 'e.f' // g\n + h");
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| (it.name, &it.fields[..]))),
            [("a", &["b", "c"][..]), ("h", &[])]
        );
    }

    #[test]
    fn a_literal_shows_its_members() {
        let source = "T{a: f(1, '}'), b: [2, 3],}";
        let literal = &mentions(source)[0];
        let members = literal.members.iter().map(|(name, value)| (*name, &source[value.clone()]));
        assert_eq!(Vec::from_iter(members), [("a", "f(1, '}')"), ("b", "[2, 3]")]);
        assert_eq!(literal.body, Some(2..source.len() - 1));
    }
}
