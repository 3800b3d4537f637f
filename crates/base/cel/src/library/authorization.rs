//! `authorizer.group('').resource('pods').check('get').allowed()`

use wherry_object::names;
use wherry_object::selector::{FieldSelector, LabelSelector};

use super::{AccessRequest, Decision, Implementation, Invocation, Library};
use crate::cost::{LIST_COST, OBJECT_COST, scaled, size_of, traversal};
use crate::{Estimate, EvalError, Opaque, Price, Type, Val};

const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
const PATH: &str = "kubernetes.authorization.PathCheck";
const GROUP: &str = "kubernetes.authorization.GroupCheck";
const RESOURCE: &str = "kubernetes.authorization.ResourceCheck";
const DECISION: &str = "kubernetes.authorization.Decision";

/// High enough that one expression can ask only twice.
const CHECK: Price = Price::new(|_| Estimate::of(350_000), |_| 350_000);
const SELECTOR: Price =
    Price::new(|args| Estimate::of(selector_cost(args[1].size.max)), |args| selector_cost(size_of(&args[1])));

fn selector_cost(length: u64) -> u64 {
    scaled(length, 0.5).saturating_mul(LIST_COST + OBJECT_COST).saturating_add(traversal(length) + LIST_COST)
}

impl Opaque for Decision {
    fn type_name(&self) -> &'static str {
        DECISION
    }
}

/// A question that is being put together. Its type says how far it has got.
#[derive(Debug)]
struct Question(&'static str, AccessRequest);

impl Opaque for Question {
    fn type_name(&self) -> &'static str {
        self.0
    }
}

impl Type {
    /// Of the input `authorizer`.
    pub fn authorizer() -> Type {
        Type::Opaque(AUTHORIZER.into())
    }

    /// Of the input `authorizer.requestResource`.
    pub fn resource_check() -> Type {
        Type::Opaque(RESOURCE.into())
    }
}

impl Val<'_> {
    /// The input `authorizer`. Its questions go to the activation's [`Authorizer`].
    pub fn authorizer() -> Val<'static> {
        Val::opaque(Question(AUTHORIZER, AccessRequest::default()))
    }

    /// The input `authorizer.requestResource`: a question that lacks only its verb.
    pub fn resource_check(request: AccessRequest) -> Val<'static> {
        Val::opaque(Question(RESOURCE, request))
    }
}

fn question(call: &Invocation<'_, '_>, stages: &[&str]) -> Result<AccessRequest, EvalError> {
    let Question(stage, request) = call.opaque(0)?;
    let terms = request.field_selector.requirements().len() + request.label_selector.requirements().len();
    call.meter.work(size_of_val(request) + terms * 256 + call.text(1)?.len())?;
    if stages.contains(stage) { Ok(request.clone()) } else { Err(EvalError::no_such_overload()) }
}

/// Takes a question from one stage to the next, with the call's argument filled in.
fn advance<'a>(
    call: &Invocation<'a, '_>,
    (from, to): (&str, &'static str),
    fill: impl FnOnce(&mut AccessRequest, &str),
) -> Result<Val<'a>, EvalError> {
    let mut request = question(call, &[from])?;
    fill(&mut request, call.text(1)?);
    Ok(Val::opaque(Question(to, request)))
}

fn require(holds: bool, complaint: &str) -> Result<(), EvalError> {
    if holds { Ok(()) } else { Err(EvalError::new(complaint)) }
}

pub(super) fn declare(library: &mut Library) {
    const UNIT: Price = Price::UNIT;
    const NARROW: (&str, &str) = (RESOURCE, RESOURCE);
    library.method("serviceAccount", &format!("{AUTHORIZER}, string, string -> {AUTHORIZER}"), UNIT, |call| {
        let name = call.text(2)?;
        require(names::dns1123_subdomain(name).is_empty(), "Invalid service account name")?;
        require(names::dns1123_label(call.text(1)?).is_empty(), "Invalid service account namespace")?;
        advance(call, (AUTHORIZER, AUTHORIZER), |request, namespace| {
            request.service_account = Some((namespace.into(), name.into()))
        })
    });
    library.method("path", &format!("{AUTHORIZER}, string -> {PATH}"), UNIT, |call| {
        require(!call.text(1)?.trim().is_empty(), "path must not be empty")?;
        advance(call, (AUTHORIZER, PATH), |request, path| request.path = Some(path.into()))
    });
    library.method("group", &format!("{AUTHORIZER}, string -> {GROUP}"), UNIT, |call| {
        advance(call, (AUTHORIZER, GROUP), |request, group| request.group = group.into())
    });
    library.method("resource", &format!("{GROUP}, string -> {RESOURCE}"), UNIT, |call| {
        require(!call.text(1)?.trim().is_empty(), "resource must not be empty")?;
        advance(call, (GROUP, RESOURCE), |request, resource| request.resource = resource.into())
    });
    let narrowings: [(&str, Price, Implementation); 5] = [
        ("subresource", UNIT, |call| advance(call, NARROW, |request, text| request.subresource = text.into())),
        ("namespace", UNIT, |call| advance(call, NARROW, |request, text| request.namespace = text.into())),
        ("name", UNIT, |call| advance(call, NARROW, |request, text| request.name = text.into())),
        ("fieldSelector", SELECTOR, |call| {
            advance(call, NARROW, |request, text| {
                request.field_selector = FieldSelector::parse(text).unwrap_or_default()
            })
        }),
        ("labelSelector", SELECTOR, |call| {
            advance(call, NARROW, |request, text| {
                request.label_selector = LabelSelector::parse(text).unwrap_or_default()
            })
        }),
    ];
    for (name, price, run) in narrowings {
        library.method(name, &format!("{RESOURCE}, string -> {RESOURCE}"), price, run);
    }
    library.method(
        "check",
        &format!("{PATH}, string -> {DECISION}; {RESOURCE}, string -> {DECISION}"),
        CHECK,
        |call| {
            let request = AccessRequest { verb: call.text(1)?.into(), ..question(call, &[PATH, RESOURCE])? };
            Ok(Val::opaque(
                call.outside
                    .authorizer
                    .ok_or_else(|| EvalError::new("no authorizer is available"))?
                    .authorize(&request),
            ))
        },
    );

    let (flag, text) = (format!("{DECISION} -> bool"), format!("{DECISION} -> string"));
    library.method("allowed", &flag, UNIT, |call| Ok(call.opaque::<Decision>(0)?.is_allowed.into()));
    library.method("errored", &flag, UNIT, |call| Ok(call.opaque::<Decision>(0)?.error.is_some().into()));
    library.method("reason", &text, UNIT, |call| Ok(Val::copied(&call.opaque::<Decision>(0)?.reason)));
    library.method("error", &text, UNIT, |call| {
        Ok(Val::copied(call.opaque::<Decision>(0)?.error.as_deref().unwrap_or_default()))
    });
}
