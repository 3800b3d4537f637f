//! What an ImageValidatingPolicy adds to a ValidatingPolicy: the variables `images`, `attestors` and `attestations`,
//! and the functions that verify.

mod attestors;
mod digests;
mod host;

use std::sync::LazyLock;

use attestors::Computed;
pub(crate) use attestors::check_attestors;
pub(crate) use host::ImageHost;
use wherry_cel::library::Library;
use wherry_cel::{Env, Price, Type};
use wherry_cel_admission::{Expression, Inputs};
use wherry_object::{Map, Value, value};
use wherry_policy_engine::{pod_template_path, wildcard};

use crate::expressions::{CONDITION, TEXT};
use crate::kyverno_scope;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

/// Only the kinds that verify images have attestors.
pub(crate) fn extend_scope(scope: Env, spec: &Value) -> Env {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        let mut library = Library::default();
        library.function("verifyImageSignatures", "string, list(dyn) -> int", Price::UNIT, |call| {
            call.ask_host("verifyImageSignatures")
        });
        library.function("verifyAttestationSignatures", "string, string, list(dyn) -> int", Price::UNIT, |call| {
            call.ask_host("verifyAttestationSignatures")
        });
        library.function("getImageData", "string -> dyn", Price::UNIT, |call| call.ask_host("getImageData"));
        library
            .function("extractPayload", "string, string -> dyn", Price::UNIT, |call| call.ask_host("extractPayload"));
        library
    });
    if spec.get("attestors").is_none() {
        return scope;
    }
    let by_name = |member| Type::map(Type::String, member);
    scope
        .with_input("images", by_name(Type::list(Type::String)))
        .with_input("attestors", by_name(Type::Dyn))
        .with_input("attestations", by_name(Type::String))
        .with_library(&LIBRARY)
}

/// For `matchImageReferences`, whose one input takes the place of `images`.
pub(crate) fn reference_scope() -> Env {
    kyverno_scope(false).with_input("ref", Type::String)
}

pub(crate) struct ImageProgram {
    spec: Value,
    extractors: Vec<Expression>,
    /// For each of `matchImageReferences`, unless it is a glob.
    matchers: Vec<Option<Expression>>,
    computed: Vec<(Computed, Expression)>,
}

#[derive(PartialEq, Eq, Hash)]
struct ContainerImage<'a> {
    pointer: String,
    list: &'static str,
    image: &'a str,
}

/// Those of a pod, or of a controller's template.
fn container_images(object: &Value) -> Vec<ContainerImage<'_>> {
    let Some(path) = pod_template_path(object.kind()) else { return Vec::new() };
    let spec = &path.iter().fold(object, |value, key| &value[*key])["spec"];
    let prefix: String = path.iter().map(|key| format!("/{key}")).collect();
    let mut found = Vec::new();
    for list in CONTAINER_LISTS {
        for (at, container) in spec[list].items().iter().enumerate() {
            let pointer = format!("{prefix}/spec/{list}/{at}/image");
            found.push(ContainerImage { pointer, list, image: container["image"].text() });
        }
    }
    found
}

impl ImageProgram {
    pub fn compile(scope: &Env, spec: &Value) -> Option<ImageProgram> {
        spec.get("attestors")?;
        let with_expression = |computed: Computed| {
            let expression = Expression::compile(scope, &computed.source, TEXT);
            (computed, expression)
        };
        let extractor = |it: &Value| Expression::compile(scope, it["expression"].text(), &[]);
        let matcher = |it: &Value| {
            it["expression"].as_str().map(|source| Expression::compile(&reference_scope(), source, CONDITION))
        };
        Some(ImageProgram {
            spec: spec.clone(),
            extractors: spec["images"].items().iter().map(extractor).collect(),
            matchers: spec["matchImageReferences"].items().iter().map(matcher).collect(),
            computed: Computed::all(spec).into_iter().map(with_expression).collect(),
        })
    }

    /// The values of `exceptions`, `images`, `attestors` and `attestations`. `images` has only those that it covers.
    pub fn inputs(&self, allowances: &Value, inputs: Inputs<'_>) -> Result<[Value; 4], String> {
        let subject = if inputs.object.is_null() { inputs.old_object } else { inputs.object };
        let mut images: Map = pod_template_path(subject.kind())
            .iter()
            .flat_map(|_| CONTAINER_LISTS)
            .map(|list| (list, value!([])))
            .collect();
        for ContainerImage { list, image, .. } in container_images(subject) {
            if self.covers(image)? {
                images.entry(list).make_list().push(image.into());
            }
        }
        let mut attestors = self.spec["attestors"].items().to_vec();
        inputs.with_evaluator(|evaluator| {
            let run = |expression| evaluator.run(expression).0?.to_value().map_err(|cause| cause.to_string());
            for (extractor, expression) in self.spec["images"].items().iter().zip(&self.extractors) {
                let name = extractor["name"].text();
                let not_images = || format!("the expression of images.{name} must give a list of strings");
                let mut covered = Vec::new();
                for image in run(expression)?.as_list().ok_or_else(not_images)? {
                    if self.covers(image.as_str().ok_or_else(not_images)?)? {
                        covered.push(image.clone());
                    }
                }
                images.insert(name, covered);
            }
            self.computed.iter().try_for_each(|(computed, expression)| computed.fill(&mut attestors, run(expression)?))
        })?;
        let attestors: Map = attestors.iter().map(|attestor| (attestor["name"].text(), attestor)).collect();
        let attestations: Map =
            self.spec["attestations"].items().iter().map(|it| (it["name"].text(), &it["name"])).collect();
        Ok([allowances.clone(), images.into(), attestors.into(), attestations.into()])
    }

    /// Without `matchImageReferences` it covers every image.
    fn covers(&self, image: &str) -> Result<bool, String> {
        let nothing = || Value::Null;
        let more = [Value::Null, image.into()];
        let inputs = Inputs { more: &more, ..Inputs::new(Value::null(), Value::null(), &nothing) };
        for (rule, matcher) in self.spec["matchImageReferences"].items().iter().zip(&self.matchers) {
            let matches = match matcher {
                Some(expression) => inputs
                    .with_evaluator(|evaluator| evaluator.run(expression).0.map(|it| it.as_bool() == Some(true)))?,
                None => wildcard::matches(rule["glob"].text(), image),
            };
            if matches {
                return Ok(true);
            }
        }
        Ok(self.matchers.is_empty())
    }

    fn is_on(&self, setting: &str) -> bool {
        self.spec["validationConfigurations"][setting] != Value::Bool(false)
    }
}
