//! Tokens, and a cursor over them that words and recovers from errors as cel-go's generated parser does.

use std::fmt::{self, Display};

use wherry_object::gofmt;

use super::Faults;

macro_rules! kinds {
    ($($fixed:ident $spelling:literal)*; $($free:ident $label:literal)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(super) enum Kind { $($fixed,)* $($free,)* }
        pub(super) const SPELLINGS: &[(Kind, &str)] = &[$((Kind::$fixed, $spelling),)*];
        const LABELS: &[&str] = &[$(concat!("'", $spelling, "'"),)* $($label,)*];
    };
}

// Messages list expected tokens in this order.
kinds! {
    Equal "==" NotEqual "!=" In "in" Less "<" LessEqual "<=" GreaterEqual ">=" Greater ">" And "&&" Or "||"
    OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}" OpenParen "(" CloseParen ")" Dot "." Comma ","
    Minus "-" Not "!" Question "?" Colon ":" Plus "+" Star "*" Slash "/" Percent "%" True "true" False "false" Null "null";
    Double "NUM_FLOAT" Int "NUM_INT" Uint "NUM_UINT" String "STRING" Bytes "BYTES" Name "IDENTIFIER"
    QuotedName "ESC_IDENTIFIER" End "<EOF>"
}

#[derive(Clone, Copy)]
pub(super) struct Kinds(u64);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);

    pub const fn with(self, kinds: &[Kind]) -> Kinds {
        match kinds {
            [] => self,
            [first, rest @ ..] => Kinds(self.0 | 1 << *first as u32).with(rest),
        }
    }

    pub const fn of(kinds: &[Kind]) -> Kinds {
        Kinds::NONE.with(kinds)
    }

    pub const fn union(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind as u32 & 1 == 1
    }
}

impl Display for Kinds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = LABELS.iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 == 1).map(|(_, label)| label);
        let listed = gofmt::join(members, ", ");
        if self.0.is_power_of_two() { out.write_str(&listed) } else { write!(out, "{{{listed}}}") }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub offset: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }
}

/// Text as a message quotes it, on one line.
pub(super) fn one_line(text: &str) -> String {
    text.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r")
}

impl Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == Kind::End { out.write_str("'<EOF>'") } else { write!(out, "'{}'", one_line(self.text)) }
    }
}

pub(super) struct Cursor<'s> {
    tokens: Vec<Token<'s>>,
    at: usize,
    /// After an error nothing is reported until a token fits again.
    is_recovering: bool,
    is_abandoned: bool,
    pub faults: Faults,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s str) -> Cursor<'s> {
        let mut faults = Faults::default();
        let tokens = super::lexer::tokenize(source, &mut faults);
        Cursor { tokens, at: 0, is_recovering: false, is_abandoned: false, faults }
    }

    pub fn ahead(&self, distance: usize) -> Token<'s> {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    pub fn kind(&self) -> Kind {
        self.ahead(0).kind
    }

    pub fn take(&mut self) -> Token<'s> {
        let token = self.ahead(0);
        self.at += 1;
        self.is_recovering = false;
        token
    }

    pub fn take_if(&mut self, kind: Kind) -> Option<Token<'s>> {
        (self.kind() == kind).then(|| self.take())
    }

    pub fn syntax_error(&mut self, offset: usize, message: impl Display) {
        if !self.is_recovering && !self.is_abandoned {
            self.faults.report(offset, format_args!("Syntax error: {message}"));
        }
        self.is_recovering = true;
    }

    /// Reports that a limit is passed, and jumps to the end.
    pub fn abandon(&mut self, message: impl Display) {
        if !self.is_abandoned {
            self.faults.report(None, message);
        }
        (self.is_abandoned, self.at) = (true, self.tokens.len());
    }

    pub fn skip_to(&mut self, kinds: Kinds) {
        while !kinds.with(&[Kind::End]).has(self.kind()) {
            self.at += 1;
        }
    }

    pub fn unexpected(&mut self, adjective: &str, expected: Kinds) {
        let found = self.ahead(0);
        self.syntax_error(found.offset, format_args!("{adjective} input {found} expecting {expected}"));
    }

    fn drops_one_before(&mut self, expected: Kinds) -> bool {
        let helps = expected.has(self.ahead(1).kind);
        if helps {
            self.unexpected("extraneous", expected);
            self.at += 1;
        }
        helps
    }

    /// Whether one of `expected` is next, if need be after dropping one token.
    pub fn finds(&mut self, expected: Kinds) -> bool {
        let is_found = expected.has(self.kind()) || (!self.is_recovering && self.drops_one_before(expected));
        if !is_found {
            self.unexpected("mismatched", expected);
        }
        is_found
    }

    /// Takes `kind`, or does as if it stood there when one of its `followers` is next. False if neither works.
    pub fn expect(&mut self, kind: Kind, followers: Kinds) -> bool {
        let (expected, found) = (Kinds::of(&[kind]), self.ahead(0));
        if found.kind == kind || self.drops_one_before(expected) {
            self.take();
        } else if followers.has(found.kind) {
            self.syntax_error(found.offset, format_args!("missing {expected} at {found}"));
        } else {
            self.unexpected("mismatched", expected);
            return false;
        }
        true
    }
}
