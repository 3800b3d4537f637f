//! `image('nginx').registry()`

use wherry_cel::library::{Implementation, Invocation, Library};
use wherry_cel::{EvalError, Opaque, Price, Val};
use wherry_policy_engine::ImageReference;

const IMAGE: &str = "kubernetes.Image";

#[derive(Debug, PartialEq)]
struct Image(ImageReference);

impl Opaque for Image {
    fn type_name(&self) -> &'static str {
        IMAGE
    }

    fn equals(&self, other: &dyn Opaque) -> bool {
        other.downcast() == Some(self)
    }
}

fn parse<'a>(call: &Invocation<'a, '_>) -> Result<Val<'a>, EvalError> {
    let text = call.text(0)?;
    let unparsable = |_| EvalError::new(format_args!("could not parse reference: {text}"));
    Ok(Val::opaque(Image(ImageReference::parse(text).map_err(unparsable)?.canonical())))
}

fn image<'c>(call: &Invocation<'_, 'c>) -> Result<&'c ImageReference, EvalError> {
    Ok(&call.opaque::<Image>(0)?.0)
}

pub(super) fn declare(library: &mut Library) {
    for name in ["image", "parseImageReference"] {
        library.function(name, &format!("string -> {IMAGE}"), Price::UNIT, parse);
    }
    library.function("isImage", "string -> bool", Price::UNIT, |call| {
        Ok(ImageReference::parse(call.text(0)?).is_ok().into())
    });
    library.method("containsDigest", &format!("{IMAGE} -> bool"), Price::UNIT, |call| {
        Ok((!image(call)?.digest.is_empty()).into())
    });
    let parts: [(&str, Implementation); 5] = [
        ("registry", |call| Ok(Val::copied(&image(call)?.registry))),
        ("repository", |call| Ok(Val::copied(&image(call)?.path))),
        ("identifier", |call| Ok(Val::copied(image(call)?.identifier()))),
        ("digest", |call| Ok(Val::copied(&image(call)?.digest))),
        // A digest takes the place of the tag.
        ("tag", |call| image(call).map(|it| Val::copied(if it.digest.is_empty() { &it.tag } else { "" }))),
    ];
    for (name, run) in parts {
        library.method(name, &format!("{IMAGE} -> string"), Price::UNIT, run);
    }
}
