//! The functions that Kyverno adds to those of Kubernetes.

mod data;
mod gzip;
mod images;
mod math;
mod outside;
mod patterns;

use std::sync::LazyLock;

use wherry_cel::library::Library;
use wherry_cel::{Env, Type};
use wherry_cel_admission::review_scope;

/// The scope of every CEL policy. Its one input beyond those of `review_scope` is `exceptions`.
pub fn kyverno_scope(is_namespaced: bool) -> Env {
    static COMMON: LazyLock<Library> = LazyLock::new(|| {
        Library::of(&[
            data::declare,
            gzip::declare,
            images::declare,
            math::declare,
            outside::declare,
            patterns::declare,
        ])
    });
    static ANYWHERE: LazyLock<Library> =
        LazyLock::new(|| Library::of(&[|it| outside::declare_resources(it, ", string")]));
    static AT_HOME: LazyLock<Library> = LazyLock::new(|| Library::of(&[|it| outside::declare_resources(it, "")]));
    let texts = || Type::list(Type::String);
    review_scope(Env::for_stored_expressions())
        .with_input(
            "exceptions",
            Type::object("libs.Exception", [("allowedImages", texts()), ("allowedValues", texts())]),
        )
        .with_library(&COMMON)
        .with_library(if is_namespaced { &AT_HOME } else { &ANYWHERE })
        .with_bind()
}

pub(crate) fn generator(is_namespaced: bool) -> &'static Library {
    static ANYWHERE: LazyLock<Library> =
        LazyLock::new(|| Library::of(&[|it| outside::declare_generator(it, "string, list(dyn) -> bool")]));
    static AT_HOME: LazyLock<Library> = LazyLock::new(|| {
        Library::of(&[|it| outside::declare_generator(it, "list(dyn) -> bool; string, list(dyn) -> bool")])
    });
    if is_namespaced { &AT_HOME } else { &ANYWHERE }
}
