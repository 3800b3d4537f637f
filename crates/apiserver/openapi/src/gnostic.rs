//! Encodes a v2 document in the messages of gnostic's `OpenAPIv2.proto`. Covers what this crate publishes.

use wherry_object::{Value, json};
use wherry_schema::protobuf::wire::{write_bytes, write_double, write_int, write_nested};

/// How a JSON value becomes one protobuf field.
enum Form {
    /// A string, integer or flag, as it is.
    Scalar,
    Double,
    /// gnostic's `Any`, which holds YAML, of which JSON is a subset.
    Any,
    Message(&'static Message),
    /// The field once for each item of a list.
    Repeated(&'static Form),
    /// The field once for each member of an object, as a name and a value.
    Named(&'static Form),
    /// A message with one field, of this number.
    Wrapped(u32, &'static Form),
    /// One of several forms, by a look at the value.
    Chosen(fn(&Value) -> &'static Form),
}

struct Message {
    fields: &'static [(&'static str, u32, Form)],
    /// The number of its `vendor_extension` field.
    extensions: u32,
}

use Form::{Any, Chosen, Double, Named, Repeated, Scalar, Wrapped};

static DOCUMENT: Message = Message {
    fields: &[
        ("swagger", 1, Scalar),
        ("info", 2, Form::Message(&Message { fields: &[("title", 1, Scalar), ("version", 2, Scalar)], extensions: 7 })),
        ("paths", 8, Wrapped(2, &Named(&Form::Message(&PATH_ITEM)))),
        ("definitions", 9, Wrapped(1, &Named(&SCHEMA))),
        ("security", 12, Repeated(&Wrapped(1, &Named(&Wrapped(1, &Repeated(&Scalar)))))),
        ("securityDefinitions", 13, Wrapped(1, &Named(&Wrapped(2, &Form::Message(&API_KEY))))),
    ],
    extensions: 16,
};

static API_KEY: Message = Message {
    fields: &[("type", 1, Scalar), ("name", 2, Scalar), ("in", 3, Scalar), ("description", 4, Scalar)],
    extensions: 5,
};

static PATH_ITEM: Message = Message {
    fields: &[
        ("get", 2, Form::Message(&OPERATION)),
        ("put", 3, Form::Message(&OPERATION)),
        ("post", 4, Form::Message(&OPERATION)),
        ("delete", 5, Form::Message(&OPERATION)),
        ("options", 6, Form::Message(&OPERATION)),
        ("head", 7, Form::Message(&OPERATION)),
        ("patch", 8, Form::Message(&OPERATION)),
        ("parameters", 9, Repeated(&PARAMETER)),
    ],
    extensions: 10,
};

static OPERATION: Message = Message {
    fields: &[
        ("tags", 1, Repeated(&Scalar)),
        ("description", 3, Scalar),
        ("operationId", 5, Scalar),
        ("produces", 6, Repeated(&Scalar)),
        ("consumes", 7, Repeated(&Scalar)),
        ("parameters", 8, Repeated(&PARAMETER)),
        ("responses", 9, Wrapped(1, &Named(&Wrapped(1, &Form::Message(&RESPONSE))))),
        ("schemes", 10, Repeated(&Scalar)),
    ],
    extensions: 13,
};

static RESPONSE: Message =
    Message { fields: &[("description", 1, Scalar), ("schema", 2, Wrapped(1, &SCHEMA))], extensions: 5 };

static PARAMETER: Form = Wrapped(
    1,
    &Chosen(|parameter| match parameter["in"].text() {
        "body" => &BODY_PARAMETER,
        "path" => &PATH_PARAMETER,
        _ => &QUERY_PARAMETER,
    }),
);

static BODY_PARAMETER: Form = Wrapped(
    1,
    &Form::Message(&Message {
        fields: &[
            ("name", 2, Scalar),
            ("in", 3, Scalar),
            ("required", 4, Scalar),
            ("schema", 5, Form::Message(&SCHEMA_FIELDS)),
        ],
        extensions: 6,
    }),
);

static PATH_PARAMETER: Form = Wrapped(2, &Wrapped(4, &Form::Message(&PATH_FIELDS)));
static PATH_FIELDS: Message = Message {
    fields: &[
        ("required", 1, Scalar),
        ("in", 2, Scalar),
        ("description", 3, Scalar),
        ("name", 4, Scalar),
        ("type", 5, Scalar),
        ("uniqueItems", 19, Scalar),
    ],
    extensions: 22,
};

static QUERY_PARAMETER: Form = Wrapped(2, &Wrapped(3, &Form::Message(&QUERY_FIELDS)));
static QUERY_FIELDS: Message = Message {
    fields: &[
        ("in", 2, Scalar),
        ("description", 3, Scalar),
        ("name", 4, Scalar),
        ("type", 6, Scalar),
        ("uniqueItems", 20, Scalar),
    ],
    extensions: 23,
};

static SCHEMA: Form = Form::Message(&SCHEMA_FIELDS);
static VALUES_SCHEMA: Form = Wrapped(1, &SCHEMA);
static SCHEMA_FIELDS: Message = Message {
    fields: &[
        ("$ref", 1, Scalar),
        ("format", 2, Scalar),
        ("title", 3, Scalar),
        ("description", 4, Scalar),
        ("multipleOf", 6, Double),
        ("maximum", 7, Double),
        ("exclusiveMaximum", 8, Scalar),
        ("minimum", 9, Double),
        ("exclusiveMinimum", 10, Scalar),
        ("maxLength", 11, Scalar),
        ("minLength", 12, Scalar),
        ("pattern", 13, Scalar),
        ("maxItems", 14, Scalar),
        ("minItems", 15, Scalar),
        ("uniqueItems", 16, Scalar),
        ("maxProperties", 17, Scalar),
        ("minProperties", 18, Scalar),
        ("required", 19, Repeated(&Scalar)),
        ("enum", 20, Repeated(&Any)),
        (
            "additionalProperties",
            21,
            Chosen(|it| if it.as_bool().is_some() { &Wrapped(2, &Scalar) } else { &VALUES_SCHEMA }),
        ),
        ("type", 22, Wrapped(1, &Scalar)),
        ("items", 23, Wrapped(1, &SCHEMA)),
        ("properties", 25, Wrapped(1, &Named(&SCHEMA))),
    ],
    extensions: 31,
};

pub fn encode(document: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    write_members(&mut out, &DOCUMENT, document);
    out
}

fn write_members(out: &mut Vec<u8>, message: &Message, object: &Value) {
    for (name, member) in object.entries() {
        if name.starts_with("x-") {
            write_named(out, message.extensions, name, &Any, member);
        } else if let Some((_, number, form)) = message.fields.iter().find(|(key, ..)| name == key) {
            write_field(out, *number, form, member);
        }
    }
}

fn write_field(out: &mut Vec<u8>, number: u32, form: &Form, value: &Value) {
    match form {
        Scalar => match value {
            Value::Bool(flag) => write_int(out, number, i64::from(*flag)),
            Value::Int(integer) => write_int(out, number, *integer),
            other => write_bytes(out, number, other.text().as_bytes()),
        },
        Double => write_double(out, number, value.as_float().unwrap_or_default()),
        Any => write_nested(out, number, |out| write_nested(out, 2, |out| json::write(out, value))),
        Form::Message(message) => write_nested(out, number, |out| write_members(out, message, value)),
        Repeated(form) => value.items().iter().for_each(|item| write_field(out, number, form, item)),
        Named(form) => value.entries().iter().for_each(|(name, member)| write_named(out, number, name, form, member)),
        Wrapped(inner, form) => write_nested(out, number, |out| write_field(out, *inner, form, value)),
        Chosen(choose) => write_field(out, number, choose(value), value),
    }
}

fn write_named(out: &mut Vec<u8>, number: u32, name: &str, form: &Form, value: &Value) {
    write_nested(out, number, |out| {
        write_bytes(out, 1, name.as_bytes());
        write_field(out, 2, form, value);
    });
}
