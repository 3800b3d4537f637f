//! From a checked expression to the tree that is evaluated.

use super::{Call, Comprehension, Key, Member, Node, Path, Program};
use crate::shape::unescape_field_name;
use crate::syntax::{self, Expr, Loop, Op, Reference, Selection};
use crate::{Env, EvalError, Meter, PER_CALL_LIMIT, Slot, Text, Val};
use wherry_regex::Regex;

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

pub(crate) fn plan(expr: &Expr, env: &Env, estimated_cost: u64) -> Result<Program, EvalError> {
    let mut planner =
        Planner { env, inputs_used: Vec::new(), meter: Meter::uninterrupted(PER_CALL_LIMIT), node_count: 0 };
    let root = planner.node(expr)?;
    Ok(Program {
        root,
        height: expr.height,
        result_type: expr.ty.clone(),
        estimated_cost,
        inputs_used: planner.inputs_used,
    })
}

struct Planner<'e> {
    env: &'e Env,
    inputs_used: Vec<Slot>,
    meter: Meter,
    node_count: usize,
}

impl Node {
    fn constant(&self) -> Option<&Val<'static>> {
        if let Node::Constant(value) = self { Some(value) } else { None }
    }

    fn into_path(self) -> Box<Path> {
        match self {
            Node::Path(path) if path.steps.last().is_none_or(|(_, selection)| *selection != Selection::Presence) => {
                path
            }
            base => {
                Box::new(Path { base_cost: u64::from(!matches!(base, Node::Conditional(_))), base, steps: Vec::new() })
            }
        }
    }

    fn then(self, key: Key, selection: Selection) -> Node {
        let mut path = self.into_path();
        path.steps.push((key, selection));
        if selection == Selection::Presence { Node::Path(path).without_base_cost() } else { Node::Path(path) }
    }

    /// Upstream does not count a path's start in a branch, in an index or under `has`.
    fn without_base_cost(mut self) -> Node {
        if let Node::Path(path) = &mut self {
            path.base_cost = u64::from(matches!(path.base, Node::Variable(_)));
        }
        self
    }
}

fn field(name: &str) -> Key {
    Key::Field(name.into(), unescape_field_name(name).unwrap_or_default().into())
}

fn name_of(base: Node) -> Node {
    Node::Path(base.into_path())
}

impl Planner<'_> {
    fn nodes(&mut self, exprs: &[Expr]) -> Result<Vec<Node>, EvalError> {
        exprs.iter().map(|expr| self.node(expr)).collect()
    }

    fn pair(&mut self, exprs: &[Expr]) -> Result<Box<[Node; 2]>, EvalError> {
        Ok(Box::new([self.node(&exprs[0])?, self.node(&exprs[1])?]))
    }

    fn member(&mut self, expr: &Expr) -> Result<Member, EvalError> {
        Ok(Member { value: self.node(expr)?, is_optional: expr.is_optional_member })
    }

    fn node(&mut self, expr: &Expr) -> Result<Node, EvalError> {
        let (args, before) = (&expr.args, self.node_count);
        let node = match &expr.op {
            Op::Invalid | Op::Name(_) => Err(EvalError::new("the expression has not been checked")),
            Op::Literal(value) => Ok(Node::Constant(value.clone())),
            Op::Reference(reference) => Ok(self.reference(reference)),
            Op::Select(name, selection) => self.select(&args[0], name, *selection),
            Op::Call(call) => self.call(call, args),
            Op::And | Op::Or => Ok(Node::Logic(matches!(expr.op, Op::Or), self.nodes(args)?)),
            Op::List => self.list(args),
            Op::Map => self.map(args),
            Op::Object(name, fields) => {
                let keys = fields.iter().map(|(field, _)| Node::Constant(Val::copied(field)));
                let entries = keys.zip(args).map(|(key, value)| Ok((key, self.member(value)?)));
                Ok(Node::Map(Some(name.clone()), entries.collect::<Result<_, EvalError>>()?))
            }
            Op::Loop(kind, names) => self.comprehension(*kind, names.len() == 2, args),
            Op::Bind(binding, _) => Ok(Node::Bind(*binding, self.pair(args)?)),
        }?;
        self.node_count = 1 + if node.constant().is_some() { before } else { self.node_count };
        Ok(node)
    }

    fn comprehension(&mut self, kind: Loop, has_two_variables: bool, args: &[Expr]) -> Result<Node, EvalError> {
        let (range, before) = (self.node(&args[0])?, self.node_count);
        let filter = (args.len() == 3).then(|| self.node(&args[1])).transpose()?;
        let body = self.node(&args[args.len() - 1])?;
        let round_work = self.node_count - before;
        Ok(Node::Loop(Box::new(Comprehension { kind, has_two_variables, range, filter, body, round_work })))
    }

    fn reference(&mut self, reference: &Reference) -> Node {
        match reference {
            Reference::Input(slot) => {
                if !self.inputs_used.contains(slot) {
                    self.inputs_used.push(*slot);
                }
                name_of(Node::Input(*slot))
            }
            Reference::Local(index) => name_of(Node::Local(*index)),
            Reference::Variables => name_of(Node::Variables(0..self.env.variables().len())),
            Reference::Type(name) => Node::Constant(Val::Type(Text::Shared(name.as_str().into()))),
        }
    }

    fn select(&mut self, operand: &Expr, name: &str, selection: Selection) -> Result<Node, EvalError> {
        let is_variable = matches!(operand.op, Op::Reference(Reference::Variables));
        let variable = is_variable.then(|| self.env.variables().iter().rposition(|(own, _)| own == name)).flatten();
        let operand = match variable {
            Some(index) if selection == Selection::Required => {
                return Ok(Node::Path(Box::new(Path { base: Node::Variable(index), base_cost: 2, steps: Vec::new() })));
            }
            Some(index) => Node::Variables(index..index + 1),
            None => self.node(operand)?,
        };
        Ok(operand.then(field(name), selection))
    }

    fn list(&mut self, items: &[Expr]) -> Result<Node, EvalError> {
        let members = items.iter().map(|item| self.member(item)).collect::<Result<Vec<_>, _>>()?;
        match members.iter().map(|member| member.value.constant().filter(|_| !member.is_optional).cloned()).collect() {
            Some(constants) => Val::list(constants).map(Node::Constant),
            None => Ok(Node::List(members)),
        }
    }

    fn map(&mut self, parts: &[Expr]) -> Result<Node, EvalError> {
        let entries = parts.chunks(2).map(|entry| Ok((self.node(&entry[0])?, self.member(&entry[1])?)));
        let entries = entries.collect::<Result<Vec<_>, EvalError>>()?;
        let constant = |(key, member): &(Node, Member)| {
            Some((key.constant()?.clone(), member.value.constant().filter(|_| !member.is_optional)?.clone()))
        };
        match entries.iter().map(constant).collect::<Option<_>>().map(Val::map) {
            Some(Ok(map)) => Ok(Node::Constant(map)),
            _ => Ok(Node::Map(None, entries)),
        }
    }

    fn call(&mut self, call: &syntax::Call, args: &[Expr]) -> Result<Node, EvalError> {
        Ok(match call.function.as_str() {
            "_==_" | "_!=_" => Node::Equals(call.function == "_==_", self.pair(args)?),
            "or" => Node::Or(self.pair(args)?),
            "orValue" => Node::OrValue(self.pair(args)?),
            "_?_:_" => {
                let [then, otherwise] = self.pair(&args[1..])?.map(Node::without_base_cost);
                Node::Conditional(Box::new([self.node(&args[0])?, then, otherwise]))
            }
            "_[_]" | "_[?_]" => {
                let [operand, index] = *self.pair(args)?;
                let key = index.constant().and_then(Val::as_str).map(field);
                let selection = if call.function == "_[_]" { Selection::Required } else { Selection::Optional };
                operand.then(key.unwrap_or_else(|| Key::Computed(index.without_base_cost())), selection)
            }
            _ => return self.nodes(args).and_then(|args| self.function(call, args)),
        })
    }

    fn function(&mut self, call: &syntax::Call, mut args: Vec<Node>) -> Result<Node, EvalError> {
        let function = call.function.as_str();
        let pattern = match (function, args.get(1).and_then(Node::constant)) {
            ("matches" | "find" | "findAll", Some(Val::String(pattern))) => {
                Some(Regex::new(pattern).map_err(EvalError::new)?)
            }
            ("@in", Some(Val::List(choices)))
                if choices.iter().all(|choice| choice.is_ok_and(|choice| is_primitive(&choice))) =>
            {
                let choices = choices.clone();
                return Ok(Node::OneOf(Box::new(args.swap_remove(0)), choices));
            }
            _ => None,
        };
        let call = Call { overloads: call.overloads.clone(), args, pattern };
        if let [Node::Constant(only)] = &call.args[..]
            && CONVERSIONS.contains(&function)
        {
            return call.invoke(std::slice::from_ref(only), &self.meter, Default::default()).map(Node::Constant);
        }
        Ok(Node::Call(Box::new(call)))
    }
}

fn is_primitive(value: &Val<'_>) -> bool {
    matches!(value, Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::String(_))
}
