use wherry_object::{Str, format_str};

use super::macros::ExtraMacros;
use super::tokens::Kind::{self, *};
use super::tokens::{Cursor, Kinds, Token, one_line};
use super::{Call, Expr, Faults, Issues, Op, Selection, is_reserved, lexer, macros};
use crate::Val;

const MAX_DEPTH: usize = 250;
const MAX_CHARACTERS: usize = 100_000;

const OPERAND: Kinds = Kinds::of(&[OpenBracket, OpenBrace, OpenParen, Dot, Minus, Not, Name])
    .with(&[True, False, Null, Double, Int, Uint, String, Bytes]);
/// From the loosest binding to the tightest.
const BINARY_LEVELS: [Kinds; 3] = [
    Kinds::of(&[Equal, NotEqual, In, Less, LessEqual, Greater, GreaterEqual]),
    Kinds::of(&[Plus, Minus]),
    Kinds::of(&[Star, Slash, Percent]),
];
const OPERATORS: Kinds =
    Kinds::of(&[And, Or, Question]).union(BINARY_LEVELS[0]).union(BINARY_LEVELS[1]).union(BINARY_LEVELS[2]);
const AFTER_PRIMARY: Kinds = OPERATORS.with(&[Dot, OpenBracket]);
const FIELD_NAME: Kinds = Kinds::of(&[Name, QuotedName]);

pub(crate) fn parse(source: &str, extras: ExtraMacros) -> Result<Expr, Issues> {
    let size = source.chars().count();
    if size > MAX_CHARACTERS {
        let mut faults = Faults::default();
        faults.report(
            None,
            format_args!("expression code point size exceeds limit: size: {size}, limit {MAX_CHARACTERS}"),
        );
        return Err(Issues::new("", faults));
    }
    let cursor = Cursor::new(source);
    let mut parser = Parser { source, cursor, extras, depth: 0, closers: Kinds::NONE, outer_closers: Kinds::NONE };
    let expr = parser.expression_before(&[End]);
    parser.cursor.expect(End, Kinds::NONE);
    parser.cursor.faults.into_result().map(|()| expr).map_err(|faults| Issues::new(source, faults))
}

struct Parser<'s> {
    source: &'s str,
    cursor: Cursor<'s>,
    extras: ExtraMacros,
    depth: usize,
    /// What may end the innermost open expression.
    closers: Kinds,
    /// What may end any open expression: where reading resumes after an error.
    outer_closers: Kinds,
}

pub(super) fn call(function: impl Into<Str>, is_method: bool) -> Op {
    Op::Call(Call { function: function.into(), is_method, overloads: Vec::new() })
}

impl Parser<'_> {
    fn node(&mut self, op: Op, args: Vec<Expr>, offset: usize) -> Expr {
        self.bounded(Expr::new(op, args, offset))
    }

    fn bounded(&mut self, expr: Expr) -> Expr {
        if expr.height > MAX_DEPTH {
            self.cursor.abandon("max recursion depth exceeded");
            return Expr::new(Op::Invalid, Vec::new(), expr.offset);
        }
        expr
    }

    /// Gives up on the current construct, whose fault has been reported.
    fn resume_at(&mut self, kinds: Kinds) -> Expr {
        let offset = self.cursor.ahead(0).offset;
        self.cursor.skip_to(kinds.union(self.outer_closers));
        Expr::new(Op::Invalid, Vec::new(), offset)
    }

    fn no_alternative(&mut self, distance: usize, resume: Kinds) -> Expr {
        let culprit = self.cursor.ahead(distance);
        let message = match one_line(&self.source[self.cursor.ahead(0).offset..culprit.end()]) {
            text if matches!(&*text, ".true" | ".false" | ".null") => {
                format!("mismatched input {culprit} expecting IDENTIFIER")
            }
            text => format!("no viable alternative at input '{text}'"),
        };
        self.cursor.syntax_error(culprit.offset, message);
        self.resume_at(resume)
    }

    fn closes(&mut self, closer: Kind) -> bool {
        self.cursor.expect(closer, AFTER_PRIMARY.union(self.closers))
    }

    fn within<T>(&mut self, closers: &[Kind], read: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.closers, self.outer_closers);
        (self.closers, self.outer_closers) = (Kinds::of(closers), self.outer_closers.with(closers));
        let result = read(self);
        (self.closers, self.outer_closers) = saved;
        result
    }

    fn expression_before(&mut self, closers: &[Kind]) -> Expr {
        self.within(closers, Parser::expression)
    }

    fn expression(&mut self) -> Expr {
        if self.depth == MAX_DEPTH {
            self.cursor.abandon(format_args!("expression recursion limit exceeded: {MAX_DEPTH}"));
            return self.resume_at(Kinds::NONE);
        }
        self.depth += 1;
        let mut expr = self.logic(Or);
        if let Some(mark) = self.cursor.take_if(Question) {
            let then = self.within(&[Colon], |parser| parser.logic(Or));
            let otherwise =
                if self.cursor.expect(Colon, OPERAND) { self.expression() } else { self.resume_at(Kinds::NONE) };
            expr = self.node(call("_?_:_", false), vec![expr, then, otherwise], mark.offset);
        }
        self.depth -= 1;
        expr
    }

    fn logic(&mut self, operator: Kind) -> Expr {
        let term = |parser: &mut Self| if operator == Or { parser.logic(And) } else { parser.binary(0) };
        let first = term(self);
        if self.cursor.kind() != operator {
            return first;
        }
        let (offset, mut terms) = (self.cursor.ahead(0).offset, vec![first]);
        while self.cursor.take_if(operator).is_some() {
            terms.push(term(self));
        }
        self.node(if operator == Or { Op::Or } else { Op::And }, terms, offset)
    }

    fn binary(&mut self, loosest: usize) -> Expr {
        let mut left = self.unary();
        while let Some(level) =
            (loosest..BINARY_LEVELS.len()).find(|&level| BINARY_LEVELS[level].has(self.cursor.kind()))
        {
            let operator = self.cursor.take();
            let function = if operator.kind == In { "@in".into() } else { format_str!("_{}_", operator.text) };
            let right = self.binary(level + 1);
            left = self.node(call(function, false), vec![left, right], operator.offset);
        }
        left
    }

    fn is_at_negative_number(&self) -> bool {
        self.cursor.kind() == Minus && matches!(self.cursor.ahead(1).kind, Int | Double)
    }

    fn unary(&mut self) -> Expr {
        if !self.cursor.finds(OPERAND) {
            return self.resume_at(OPERATORS);
        }
        let operator = self.cursor.ahead(0);
        if !matches!(operator.kind, Not | Minus) || self.is_at_negative_number() {
            return self.member();
        }
        if operator.kind == Minus && (self.cursor.ahead(1).kind == Not || !OPERAND.has(self.cursor.ahead(1).kind)) {
            return self.no_alternative(1, OPERATORS);
        }
        let repeats = std::iter::from_fn(|| self.cursor.take_if(operator.kind)).count();
        if !OPERAND.has(self.cursor.kind()) {
            self.cursor.unexpected("extraneous", OPERAND);
            self.resume_at(OPERAND.union(OPERATORS));
        }
        let operand = self.member();
        if repeats % 2 == 0 {
            return operand;
        }
        self.node(call(format_str!("{}_", operator.text), false), vec![operand], operator.offset)
    }

    fn member(&mut self) -> Expr {
        let mut expr = self.primary();
        loop {
            let step = match self.cursor.kind() {
                Dot if !FIELD_NAME.with(&[Question]).has(self.cursor.ahead(1).kind) => {
                    return self.no_alternative(1, OPERATORS);
                }
                Dot => self.selection(expr),
                OpenBracket => self.index(expr),
                _ => return expr,
            };
            match step {
                Some(longer) => expr = longer,
                None => return self.resume_at(OPERATORS),
            }
        }
    }

    fn field_name(&mut self) -> Option<Str> {
        let name = self.cursor.finds(FIELD_NAME).then(|| self.cursor.take())?;
        if name.kind == QuotedName {
            self.cursor.faults.report(name.offset, "unsupported syntax: '`'");
        }
        Some(name.text.into())
    }

    fn selection(&mut self, operand: Expr) -> Option<Expr> {
        let dot = self.cursor.take();
        if (self.cursor.kind(), self.cursor.ahead(1).kind) == (Name, OpenParen) {
            let name = self.cursor.take();
            return self.arguments(name.text, Some(operand));
        }
        let selection = if self.cursor.take_if(Question).is_some() { Selection::Optional } else { Selection::Required };
        let field = self.field_name()?;
        Some(self.node(Op::Select(field, selection), vec![operand], dot.offset))
    }

    fn index(&mut self, operand: Expr) -> Option<Expr> {
        let open = self.cursor.take();
        self.cursor.finds(OPERAND.with(&[Question])).then_some(())?;
        let function = if self.cursor.take_if(Question).is_some() { "_[?_]" } else { "_[_]" };
        let index = self.expression_before(&[CloseBracket]);
        self.closes(CloseBracket).then(|| self.node(call(function, false), vec![operand, index], open.offset))
    }

    fn arguments(&mut self, function: &str, receiver: Option<Expr>) -> Option<Expr> {
        let (open, is_method) = (self.cursor.take(), receiver.is_some());
        let mut args = Vec::from_iter(receiver);
        self.cursor.finds(OPERAND.with(&[CloseParen])).then_some(())?;
        let mut has_more = self.cursor.kind() != CloseParen;
        while has_more {
            args.push(self.expression_before(&[Comma, CloseParen]));
            has_more = self.cursor.take_if(Comma).is_some();
        }
        self.closes(CloseParen).then_some(())?;
        let written = Expr::new(call(function, is_method), args, open.offset);
        let expanded = macros::expand(written, self.extras).unwrap_or_else(|(offset, message)| {
            self.cursor.faults.report(offset, message);
            Expr::new(Op::Invalid, Vec::new(), offset)
        });
        Some(self.bounded(expanded))
    }

    fn primary(&mut self) -> Expr {
        let first = self.cursor.ahead(0);
        let expr = match first.kind {
            Dot if self.cursor.ahead(1).kind != Name => return self.no_alternative(1, AFTER_PRIMARY),
            Name | Dot => self.named(),
            OpenParen => {
                self.cursor.take();
                Some(self.expression_before(&[CloseParen])).filter(|_| self.closes(CloseParen))
            }
            OpenBracket => (self.members(CloseBracket, OPERAND, |parser| Some([parser.expression()])))
                .map(|items| self.node(Op::List, items, first.offset)),
            OpenBrace => self.map().map(|entries| self.node(Op::Map, entries, first.offset)),
            True | False | Null | Double | Int | Uint | String | Bytes => Some(self.literal()),
            Minus if self.is_at_negative_number() => Some(self.literal()),
            _ => return self.no_alternative(usize::from(first.kind == Minus), AFTER_PRIMARY),
        };
        expr.unwrap_or_else(|| self.resume_at(AFTER_PRIMARY))
    }

    /// A variable, a call or an object literal. With no container, a leading dot changes nothing.
    fn named(&mut self) -> Option<Expr> {
        let start = self.cursor.ahead(0).offset;
        self.cursor.take_if(Dot);
        let name = self.cursor.take();
        let mut qualifiers = 0;
        while (self.cursor.ahead(qualifiers).kind, self.cursor.ahead(qualifiers + 1).kind) == (Dot, Name) {
            qualifiers += 2;
        }
        if self.cursor.ahead(qualifiers).kind == OpenBrace {
            let parts = std::iter::once(name).chain(std::iter::repeat_with(|| self.cursor.take()).take(qualifiers));
            let type_name = parts.map(|part| part.text).collect();
            return self.object(type_name);
        }
        if is_reserved(name.text) {
            self.cursor.faults.report(start, format_args!("reserved identifier: {}", name.text));
        }
        if self.cursor.kind() == OpenParen {
            return self.arguments(name.text, None);
        }
        Some(Expr::new(Op::Name(name.text.into()), Vec::new(), name.offset))
    }

    /// Reads a literal from its opening bracket on. A `?` before a member marks the last expression in it.
    fn members<const N: usize>(
        &mut self,
        closer: Kind,
        starters: Kinds,
        mut member: impl FnMut(&mut Self) -> Option<[Expr; N]>,
    ) -> Option<Vec<Expr>> {
        self.cursor.take();
        let starters = starters.with(&[Question]);
        self.cursor.finds(starters.with(&[Comma, closer])).then_some(())?;
        let mut members = Vec::new();
        let mut has_more = starters.has(self.cursor.kind());
        while has_more {
            let is_optional = self.cursor.take_if(Question).is_some();
            match self.within(&[Comma, closer], &mut member) {
                Some(mut parts) => {
                    parts[N - 1].is_optional_member = is_optional;
                    members.extend(parts);
                }
                None => drop(self.resume_at(Kinds::of(&[Comma, closer]))),
            }
            has_more = starters.has(self.cursor.ahead(1).kind) && self.cursor.take_if(Comma).is_some();
        }
        self.cursor.finds(Kinds::of(&[Comma, closer])).then_some(())?;
        self.cursor.take_if(Comma);
        self.closes(closer).then_some(members)
    }

    fn map(&mut self) -> Option<Vec<Expr>> {
        self.members(CloseBrace, OPERAND, |parser| {
            let key = parser.expression_before(&[Colon]);
            parser.cursor.expect(Colon, OPERAND).then(|| [key, parser.expression()])
        })
    }

    fn object(&mut self, type_name: Str) -> Option<Expr> {
        let (offset, mut fields) = (self.cursor.ahead(0).offset, Vec::new());
        let values = self.members(CloseBrace, FIELD_NAME, |parser| {
            fields.push((parser.field_name()?, parser.cursor.ahead(0).offset));
            parser.cursor.expect(Colon, OPERAND).then(|| [parser.expression()])
        })?;
        Some(self.node(Op::Object(type_name, fields), values, offset))
    }

    fn literal(&mut self) -> Expr {
        let offset = self.cursor.ahead(0).offset;
        let is_negative = self.cursor.take_if(Minus).is_some();
        let op = literal_value(self.cursor.take(), is_negative).map(Op::Literal).unwrap_or_else(|message| {
            self.cursor.faults.report(offset, message);
            Op::Invalid
        });
        Expr::new(op, Vec::new(), offset)
    }
}

fn literal_value(token: Token<'_>, is_negative: bool) -> Result<Val<'static>, &'static str> {
    let magnitude = |digits: &str| {
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
    };
    let sign = if is_negative { -1 } else { 1 };
    let content = || lexer::unquote(token).ok_or("unable to unescape string");
    match token.kind {
        True | False => Ok(Val::Bool(token.kind == True)),
        Int => (magnitude(token.text).and_then(|whole| (i128::from(whole) * i128::from(sign)).try_into().ok()))
            .map(Val::Int)
            .ok_or("invalid int literal"),
        Uint => magnitude(token.text.trim_end_matches(['u', 'U'])).map(Val::Uint).ok_or("invalid uint literal"),
        Double => (token.text.parse().ok().filter(|number: &f64| number.is_finite()))
            .map(|number| Val::Double(number * f64::from(sign)))
            .ok_or("invalid double literal"),
        String => Ok(std::string::String::from_utf8_lossy(&content()?).into_owned().into()),
        Bytes => Ok(Val::Bytes(content()?.into())),
        _ => Ok(Val::Null),
    }
}
