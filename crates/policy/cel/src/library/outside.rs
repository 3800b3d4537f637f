//! Functions that the [`LookupHost`](crate::host::LookupHost) answers.

use wherry_cel::library::{Invocation, Library};
use wherry_cel::{EvalError, Opaque, Price, Val};
use wherry_object::Str;

const UNIT: Price = Price::UNIT;
const OBJECT: &str = "map(string, dyn)";
const CLIENT: &str = "http.Context";

/// What `http.Client` gives: the authorities to trust, in PEM.
#[derive(Debug)]
struct Client(Str);

impl Opaque for Client {
    fn type_name(&self) -> &'static str {
        CLIENT
    }
}

fn http<'a>(call: &Invocation<'a, '_>, function: &str) -> Result<Val<'a>, EvalError> {
    let client = call.opaque::<Client>(0).ok();
    let mut args = call.values_from(client.is_some().into())?;
    args.insert(0, client.map(|it| &it.0).cloned().unwrap_or_default().into());
    call.ask_host_with(function, &args)
}

pub(super) fn declare(library: &mut Library) {
    let with_headers = |start: &str| format!("{start} -> dyn; {start}, map(string, string) -> dyn");
    library.function("http.Get", &with_headers("string"), UNIT, |call| http(call, "http.Get"));
    library.function("http.Post", &with_headers("string, dyn"), UNIT, |call| http(call, "http.Post"));
    library.method("Get", &with_headers(&format!("{CLIENT}, string")), UNIT, |call| http(call, "http.Get"));
    library.method("Post", &with_headers(&format!("{CLIENT}, string, dyn")), UNIT, |call| http(call, "http.Post"));
    library.function("http.Client", &format!("string -> {CLIENT}"), UNIT, |call| {
        call.meter.work(call.text(0)?.len())?;
        Ok(Val::opaque(Client(call.text(0)?.into())))
    });
    library.function("globalContext.Get", "string -> dyn; string, string -> dyn", UNIT, |call| {
        call.ask_host("globalContext.Get")
    });
    library.function("image.GetMetadata", "string -> dyn", UNIT, |call| call.ask_host("image.GetMetadata"));
    library.function("resource.ToGVR", &format!("string, string -> {OBJECT}"), UNIT, |call| {
        call.ask_host("resource.ToGVR")
    });
    library.add_lower_case_names();
}

/// `namespace` is the parameter that names one, with its comma, or nothing.
pub(super) fn declare_resources(library: &mut Library, namespace: &str) {
    let either =
        |rest: &str| format!("string, string{namespace}{rest} -> {OBJECT}; {OBJECT}{namespace}{rest} -> {OBJECT}");
    library.function("resource.Get", &either(", string"), UNIT, |call| call.ask_host("resource.Get"));
    for labels in ["", ", map(string, string)"] {
        library.function("resource.List", &either(labels), UNIT, |call| call.ask_host("resource.List"));
    }
    let post = |namespace| format!("string, string{namespace}, {OBJECT} -> {OBJECT}");
    let signatures = if namespace.is_empty() { post("") } else { format!("{}; {}", post(""), post(namespace)) };
    library.function("resource.Post", &signatures, UNIT, |call| call.ask_host("resource.Post"));
    library.add_lower_case_names();
}

pub(super) fn declare_generator(library: &mut Library, signatures: &str) {
    library.function("generator.Apply", signatures, UNIT, |call| call.ask_host("generator.Apply"));
    library.add_lower_case_names();
}
