//! Turns tokens into a tree, by binding power.

use std::cmp::Ordering;

use wherry_object::{Str, Value};

use crate::Error;
use crate::functions::{self, Function};
use crate::lexer::{self, Token};

const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug)]
pub enum Node {
    Current,
    Literal(Value),
    Binding(Str),
    /// One or more keys in a row.
    Path(Vec<Str>),
    Index(i64),
    /// The second on the result of the first.
    Then(Box<[Node; 2]>),
    Pipe(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Not(Box<Node>),
    Equal(bool, Box<[Node; 2]>),
    Ordered(fn(Ordering) -> bool, Box<[Node; 2]>),
    /// The second on each of the elements that are taken from the first.
    Project(Elements, Box<[Node; 2]>),
    List(Vec<Node>),
    Map(Vec<(Str, Node)>),
    Call(Result<&'static Function, Str>, Vec<Node>),
    Reference(Box<Node>),
}

#[derive(Clone, Debug)]
pub enum Elements {
    All,
    Flattened,
    Values,
    Slice([Option<i64>; 3]),
    Filtered(Box<Node>),
}

impl Node {
    pub fn collect_root_names(&self, names: &mut Vec<Str>) {
        let children: &[Node] = match self {
            Node::Path(keys) => return names.extend(keys.first().cloned()),
            Node::Map(entries) => return entries.iter().for_each(|(_, node)| node.collect_root_names(names)),
            Node::Then(pair) | Node::Pipe(pair) if matches!(pair[0], Node::Current) => &pair[1..],
            Node::Then(pair) | Node::Pipe(pair) | Node::Project(_, pair) => &pair[..1],
            Node::Or(pair) | Node::And(pair) | Node::Equal(_, pair) | Node::Ordered(_, pair) => &pair[..],
            Node::Not(inner) => std::slice::from_ref(inner),
            Node::List(nodes) | Node::Call(_, nodes) => nodes,
            Node::Current | Node::Literal(_) | Node::Binding(_) | Node::Index(_) | Node::Reference(_) => &[],
        };
        children.iter().for_each(|child| child.collect_root_names(names));
    }
}

pub fn parse(source: &str) -> Result<Node, Error> {
    let tokens = lexer::tokenize(source)?.into_iter().rev().map(|(token, _)| token).collect();
    let mut parser = Parser { tokens, depth: 0 };
    let root = parser.expression(0)?;
    match parser.next() {
        Token::End => Ok(root),
        extra => Err(unexpected(&extra)),
    }
}

fn power_of(symbol: &str) -> u8 {
    match symbol {
        "|" => 1,
        "||" => 2,
        "&&" => 3,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 5,
        "[]" => 9,
        "*" => 20,
        "[?" => 21,
        "." => 40,
        "!" => 45,
        "{" => 50,
        "[" => 55,
        "(" => 60,
        _ => 0,
    }
}

fn unexpected(token: &Token) -> Error {
    Error::Syntax(match token {
        Token::End => "Incomplete expression".into(),
        Token::Symbol(symbol) => format!("Unexpected token: {symbol}"),
        Token::Name(name) | Token::QuotedName(name) | Token::Binding(name) => format!("Unexpected token: {name}"),
        Token::Literal(value) => format!("Unexpected token: {value}"),
        Token::Number(number) => format!("Unexpected token: {number}"),
    })
}

struct Parser {
    /// The next one is last.
    tokens: Vec<Token>,
    depth: usize,
}

impl Parser {
    fn next(&mut self) -> Token {
        self.tokens.pop().unwrap_or(Token::End)
    }

    /// The next symbol, or `""` if something else comes next.
    fn symbol(&self) -> &'static str {
        if let Some(Token::Symbol(symbol)) = self.tokens.last() { symbol } else { "" }
    }

    fn accept(&mut self, symbol: &str) -> bool {
        self.tokens.pop_if(|token| matches!(token, Token::Symbol(next) if *next == symbol)).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Error> {
        if self.accept(symbol) { Ok(()) } else { Err(unexpected(&self.next())) }
    }

    fn descend(&mut self) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::Syntax("The expression nests too deep".into())) } else { Ok(()) }
    }

    fn expression(&mut self, power: u8) -> Result<Node, Error> {
        let outer_depth = self.depth;
        self.descend()?;
        let mut left = self.opening()?;
        while power_of(self.symbol()) > power {
            // A chain of operators makes the tree deeper too.
            self.descend()?;
            left = self.continuation(left)?;
        }
        self.depth = outer_depth;
        Ok(left)
    }

    fn opening(&mut self) -> Result<Node, Error> {
        Ok(match self.next() {
            Token::Name(name) if self.accept("(") => self.call(name)?,
            Token::Name(name) | Token::QuotedName(name) => Node::Path(vec![name]),
            Token::Binding(name) => Node::Binding(name),
            Token::Literal(value) => Node::Literal(value),
            Token::Symbol("@") => Node::Current,
            Token::Symbol("!") => Node::Not(self.expression(power_of("!"))?.into()),
            Token::Symbol("&") => Node::Reference(self.expression(0)?.into()),
            Token::Symbol("{") => self.map()?,
            Token::Symbol("*") => self.project(Node::Current, Elements::Values, "*")?,
            Token::Symbol("[]") => self.project(Node::Current, Elements::Flattened, "[]")?,
            Token::Symbol("[?") => self.filter(Node::Current)?,
            Token::Symbol("[") => match self.tokens[..] {
                [.., Token::Number(_) | Token::Symbol(":")] | [.., Token::Symbol("]"), Token::Symbol("*")] => {
                    self.subscript(Node::Current)?
                }
                _ => self.list()?,
            },
            Token::Symbol("(") => {
                let inner = self.expression(0)?;
                self.expect(")")?;
                inner
            }
            other => return Err(unexpected(&other)),
        })
    }

    fn continuation(&mut self, left: Node) -> Result<Node, Error> {
        let symbol = self.symbol();
        let token = self.next();
        let combine: fn(Box<[Node; 2]>) -> Node = match symbol {
            "." if self.accept("*") => return self.project(left, Elements::Values, "."),
            "." => {
                return Ok(match (left, self.after_dot(power_of("."))?) {
                    (Node::Path(front), Node::Path(back)) => Node::Path([front, back].concat()),
                    (left, right) => Node::Then([left, right].into()),
                });
            }
            "[]" => return self.project(left, Elements::Flattened, "[]"),
            "[?" => return self.filter(left),
            "[" => return self.subscript(left),
            "|" => Node::Pipe,
            "||" => Node::Or,
            "&&" => Node::And,
            "==" => |pair| Node::Equal(true, pair),
            "!=" => |pair| Node::Equal(false, pair),
            "<" => |pair| Node::Ordered(Ordering::is_lt, pair),
            "<=" => |pair| Node::Ordered(Ordering::is_le, pair),
            ">" => |pair| Node::Ordered(Ordering::is_gt, pair),
            ">=" => |pair| Node::Ordered(Ordering::is_ge, pair),
            _ => return Err(unexpected(&token)),
        };
        Ok(combine([left, self.expression(power_of(symbol))?].into()))
    }

    fn after_dot(&mut self, power: u8) -> Result<Node, Error> {
        match self.tokens.last() {
            Some(Token::Name(_) | Token::QuotedName(_) | Token::Symbol("*")) => self.expression(power),
            _ => match self.next() {
                Token::Symbol("[") => self.list(),
                Token::Symbol("{") => self.map(),
                _ => Err(Error::Syntax("Expected identifier, lbracket, or lbrace".into())),
            },
        }
    }

    /// What follows belongs to the projection while it binds more tightly than `like`.
    fn project(&mut self, left: Node, elements: Elements, like: &str) -> Result<Node, Error> {
        let each = match self.symbol() {
            "[" | "[?" => self.expression(power_of(like))?,
            _ if self.accept(".") => self.after_dot(power_of(like))?,
            weak if power_of(weak) <= power_of("[]") => Node::Current,
            _ => return Err(unexpected(&self.next())),
        };
        Ok(Node::Project(elements, [left, each].into()))
    }

    fn filter(&mut self, left: Node) -> Result<Node, Error> {
        let condition = self.expression(0)?;
        self.expect("]")?;
        self.project(left, Elements::Filtered(condition.into()), "[?")
    }

    fn subscript(&mut self, left: Node) -> Result<Node, Error> {
        if self.accept("*") {
            self.expect("]")?;
            return self.project(left, Elements::All, "*");
        }
        let (mut parts, mut colons) = ([None; 3], 0);
        loop {
            match (self.next(), parts[colons]) {
                (Token::Number(number), None) => parts[colons] = Some(number),
                (Token::Symbol(":"), _) if colons < 2 => colons += 1,
                (Token::Symbol("]"), _) if colons > 0 => return self.project(left, Elements::Slice(parts), "*"),
                (Token::Symbol("]"), Some(index)) => return Ok(Node::Then([left, Node::Index(index)].into())),
                (other, _) => return Err(unexpected(&other)),
            }
        }
    }

    fn list(&mut self) -> Result<Node, Error> {
        let mut items = vec![self.expression(0)?];
        while self.accept(",") {
            items.push(self.expression(0)?);
        }
        self.expect("]").map(|()| Node::List(items))
    }

    fn map(&mut self) -> Result<Node, Error> {
        let mut entries = Vec::new();
        while entries.is_empty() || !self.accept("}") {
            let (Token::Name(key) | Token::QuotedName(key)) = self.next() else {
                return Err(Error::Syntax("Expected tQuotedIdentifier or tUnquotedIdentifier".into()));
            };
            self.expect(":")?;
            entries.push((key, self.expression(0)?));
            self.accept(",");
        }
        Ok(Node::Map(entries))
    }

    /// Policies in use leave out commas between arguments, and name unknown functions in branches never taken.
    fn call(&mut self, name: Str) -> Result<Node, Error> {
        let mut arguments = Vec::new();
        while !self.accept(")") {
            arguments.push(self.expression(0)?);
            self.accept(",");
        }
        Ok(Node::Call(functions::find(&name).ok_or(name), arguments))
    }
}
