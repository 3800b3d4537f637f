use std::cell::{Cell, OnceCell};

use wherry_object::Str;
use wherry_object::gofmt::Quoted;

use super::machine::Machine;
use crate::library::{Authorizer, Host, Outside};
use crate::{CompileError, EvalError, Meter, PER_CALL_LIMIT, Program, RUNTIME_BUDGET, Slot, Val};

/// The summed height of the programs that wait for each other's variables.
const MAX_HEIGHT: usize = 1000;

/// One of a policy's `variables`. It is evaluated when first read, and once in an [`Activation`].
#[derive(Debug)]
pub struct Variable {
    pub name: Str,
    pub program: Result<Program, CompileError>,
}

#[derive(Debug)]
pub struct Outcome<'a> {
    pub result: Result<Val<'a>, EvalError>,
    /// For the caller's budget. It includes the variables that this evaluation was the first to read.
    pub cost: u64,
}

/// The data of one request, on which any number of programs can run.
pub struct Activation<'a, 'b> {
    pub(super) input: &'b dyn Fn(Slot) -> Result<Val<'a>, EvalError>,
    pub(super) outside: Outside<'b>,
    pub(super) variables: &'a [Variable],
    computed: Vec<OnceCell<Result<Val<'a>, EvalError>>>,
    variables_cost: Cell<u64>,
    height: Cell<usize>,
    limit: u64,
}

impl<'a, 'b> Activation<'a, 'b> {
    /// `input` is called each time that a program reads one, so what no program reads need never be built.
    pub fn new(input: &'b dyn Fn(Slot) -> Result<Val<'a>, EvalError>) -> Activation<'a, 'b> {
        let (outside, computed, variables_cost, height) = Default::default();
        Activation { input, outside, variables: &[], computed, variables_cost, height, limit: PER_CALL_LIMIT }
    }

    /// All that `Env::compile_variable` returned, in order.
    pub fn with_variables(self, variables: &'a [Variable]) -> Self {
        Activation { variables, computed: vec![OnceCell::new(); variables.len()], ..self }
    }

    pub fn with_authorizer(self, authorizer: &'b dyn Authorizer) -> Self {
        Activation { outside: Outside { authorizer: Some(authorizer), ..self.outside }, ..self }
    }

    pub fn with_host(self, host: &'b dyn Host) -> Self {
        Activation { outside: Outside { host: Some(host), ..self.outside }, ..self }
    }

    /// Replaces [`PER_CALL_LIMIT`].
    pub fn with_cost_limit(self, limit: u64) -> Self {
        Activation { limit, ..self }
    }

    pub fn eval(&self, program: &'a Program) -> Outcome<'a> {
        let meter = Meter::new(self.limit);
        let result = wherry_budget::checkpoint().map_err(EvalError::from).and_then(|()| self.run(program, &meter));
        Outcome { result, cost: meter.cost.get().saturating_add(self.variables_cost.take()) }
    }

    fn run(&self, program: &'a Program, meter: &Meter) -> Result<Val<'a>, EvalError> {
        let below = self.height.get();
        if below + program.height > MAX_HEIGHT {
            return Err(EvalError::cancelled("variables are nested too deeply"));
        }
        self.height.set(below + program.height + 1);
        let result = Machine { activation: self, meter, locals: Vec::new() }.eval(&program.root);
        self.height.set(below);
        result
    }

    pub(super) fn variable(&self, index: usize, meter: &Meter) -> Result<Val<'a>, EvalError> {
        let variable = self.variables.get(index).ok_or_else(|| EvalError::new("no such attribute(s): variables"))?;
        if let Some(known) = self.computed[index].get() {
            return known.clone();
        }
        let failure = |step: &str, cause: &dyn std::fmt::Display| {
            EvalError::new(format_args!("composited variable {} fails to {step}: {cause}", Quoted(&variable.name)))
        };
        // Each variable has a cost limit of its own.
        let readers_cost = meter.cost.take();
        let result = match &variable.program {
            Ok(program) => self.run(program, meter).map_err(|cause| failure("evaluate", &cause)),
            Err(cause) => Err(failure("compile", &format_args!("compilation failed: {cause}"))),
        };
        self.variables_cost.set(self.variables_cost.get().saturating_add(meter.cost.replace(readers_cost)));
        if self.variables_cost.get() > RUNTIME_BUDGET.max(self.limit) {
            return Err(EvalError::cancelled("actual cost limit exceeded"));
        }
        self.computed[index].get_or_init(|| result).clone()
    }
}
