//! A connection's query as the object that admission sees.

use wherry_object::{FieldErrors, GroupResource, Status, Value, time, value};
use wherry_registry::options::Query;

fn without_zeros(mut options: Value) -> Value {
    options.make_map().retain(|_, member| !member.is_zero());
    options
}

pub(super) fn command(query: &Query<'_>, is_exec: bool) -> Value {
    let [stdin, stdout, stderr, tty] = ["stdin", "stdout", "stderr", "tty"].map(|name| query.flag(name));
    let mut options = without_zeros(
        value!({"stdin": stdin, "stdout": stdout, "stderr": stderr, "tty": tty, "container": query.text("container")}),
    );
    if is_exec {
        options.set("command", Some(Value::from_iter(query.all("command"))).filter(|command| !command.is_zero()));
    }
    options
}

pub(super) fn port_forward(query: &Query<'_>) -> Result<Value, Status> {
    let ports = query.all("ports").flat_map(|ports| ports.split(',')).map(|port| port.parse::<u16>().map(i64::from));
    let ports =
        ports.collect::<Result<Value, _>>().map_err(|_| Status::bad_request("ports must be numbers up to 65535"))?;
    Ok(without_zeros(value!({"ports": ports})))
}

pub(super) fn log(query: &Query<'_>, pod: &str) -> Result<Value, Status> {
    let [follow, previous, timestamps] = ["follow", "previous", "timestamps"].map(|name| query.flag(name));
    let mut options = without_zeros(
        value!({"follow": follow, "previous": previous, "timestamps": timestamps, "container": query.text("container")}),
    );
    let mut errs = FieldErrors::new();
    for (name, least) in [("tailLines", 0), ("limitBytes", 1), ("sinceSeconds", 1)] {
        let number = query.int(name)?;
        if let Some(number) = number.filter(|number| *number < least) {
            errs.invalid(
                (name, number),
                if least == 0 { "must be greater than or equal to 0" } else { "must be greater than 0" },
            );
        }
        options.set(name, number);
    }
    if !query.text("sinceTime").is_empty() {
        options.set(
            "sinceTime",
            time::format_seconds(time::parse_rfc3339(query.text("sinceTime")).map_err(Status::bad_request)?),
        );
        if !options["sinceSeconds"].is_null() {
            errs.forbidden("[]", "at most one of `sinceTime` or `sinceSeconds` may be specified");
        }
    }
    if errs.is_empty() {
        Ok(options)
    } else {
        Err(Status::invalid(&GroupResource::new("", "PodLogOptions"), pod, &errs))
    }
}
