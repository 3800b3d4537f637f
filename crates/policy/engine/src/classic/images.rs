//! Finds the images that an object names.

use wherry_jmespath::{Budget, Expression, Surroundings};
use wherry_object::{Str, Value};

use super::{Case, Fault};
use crate::ImageReference;

/// An entry of `imageExtractors`.
pub struct Extractor {
    kind: Str,
    name: Str,
    /// To the maps that hold an image. `*` is every item or value.
    steps: Vec<Str>,
    key_field: Str,
    image_field: Str,
    transform: Option<Result<Expression, wherry_jmespath::Error>>,
}

pub struct FoundImage {
    /// Such as `containers`.
    pub group: Str,
    pub key: Str,
    pub pointer: String,
    pub image: ImageReference,
}

impl Extractor {
    pub fn compile_all(by_kind: &Value) -> Vec<Extractor> {
        let compile = |kind: &Str, source: &Value| {
            let mut steps: Vec<Str> = source["path"]
                .text()
                .split('/')
                .map(str::trim)
                .filter(|step| !step.is_empty())
                .map(Str::from)
                .collect();
            let given = |field: &str| source[field].as_str().filter(|text| !text.is_empty());
            Extractor {
                kind: kind.clone(),
                name: given("name").unwrap_or("custom").into(),
                key_field: source["key"].text().into(),
                image_field: given("value").map(Str::from).or_else(|| steps.pop()).unwrap_or_default(),
                steps,
                transform: given("jmesPath").map(Expression::compile),
            }
        };
        by_kind.entries().iter().flat_map(|(kind, list)| list.items().iter().map(move |it| compile(kind, it))).collect()
    }

    fn standard(kind: &str) -> Vec<Extractor> {
        let Some(template) = pod_template_path(kind) else { return Vec::new() };
        let of_list = |list: &'static str| Extractor {
            kind: kind.into(),
            name: list.into(),
            steps: template.iter().copied().chain(["spec", list, "*"]).map(Str::new_static).collect(),
            key_field: "name".into(),
            image_field: "image".into(),
            transform: None,
        };
        ["initContainers", "containers", "ephemeralContainers"].map(of_list).into()
    }

    fn collect(
        &self,
        value: &Value,
        steps: &[Str],
        pointer: &str,
        case: &Case<'_>,
        found: &mut Vec<FoundImage>,
    ) -> Result<(), Fault> {
        wherry_budget::checkpoint()?;
        let below = |step: &str| format!("{pointer}/{}", step.replace('~', "~0").replace('/', "~1"));
        match (value, steps.split_first()) {
            (Value::Null, _) => Ok(()),
            (Value::List(items), Some((step, rest))) if step == "*" => (items.iter().enumerate())
                .try_for_each(|(index, item)| self.collect(item, rest, &format!("{pointer}/{index}"), case, found)),
            (Value::Map(map), Some((step, rest))) if step == "*" => {
                map.iter().try_for_each(|(key, item)| self.collect(item, rest, &below(key), case, found))
            }
            (Value::Map(_), Some((step, rest))) => self.collect(&value[step.as_str()], rest, &below(step), case, found),
            (Value::Map(_), None) => self.read(value, below(&self.image_field), case).map(|image| found.extend(image)),
            _ => Err(Fault::new(format!("invalid image config at {pointer}"))),
        }
    }

    fn read(&self, holder: &Value, pointer: String, case: &Case<'_>) -> Result<Option<FoundImage>, Fault> {
        let mut written = holder[self.image_field.as_str()].clone();
        if written.text().trim().is_empty() {
            return Ok(None);
        }
        if let Some(transform) = &self.transform {
            let surroundings = Surroundings { host: case, budget: &Budget::default(), bindings: &[] };
            written = transform.as_ref().map_err(Fault::new)?.search(&written, surroundings)?.into_owned();
        }
        let key =
            if self.key_field.is_empty() { Some(pointer.as_str()) } else { holder[self.key_field.as_str()].as_str() };
        let key = key.ok_or_else(|| Fault::new(format!("invalid key at {pointer}")))?.into();
        let image = case.configuration.image(written.text());
        let image = image.map_err(|cause| Fault::new(format!("invalid image '{}' ({cause})", written.text())))?;
        Ok(Some(FoundImage { group: self.name.clone(), key, pointer, image }))
    }
}

/// The way to what has a pod's `metadata` and `spec`, in the kinds that have one.
pub fn pod_template_path(kind: &str) -> Option<&'static [&'static str]> {
    match kind {
        "Pod" => Some(&[]),
        "CronJob" => Some(&["spec", "jobTemplate", "spec", "template"]),
        _ => super::autogen::CONTROLLERS.contains(&kind).then_some(&["spec", "template"]),
    }
}

pub fn extract(object: &Value, custom: &[Extractor], case: &Case<'_>) -> Result<Vec<FoundImage>, Fault> {
    let is_for_object = |extractor: &&Extractor| extractor.kind == object.kind();
    let standard =
        if custom.iter().any(|it| is_for_object(&it)) { Vec::new() } else { Extractor::standard(object.kind()) };
    let mut found = Vec::new();
    for extractor in custom.iter().chain(&standard).filter(is_for_object) {
        extractor.collect(object, &extractor.steps, "", case, &mut found)?;
    }
    Ok(found)
}

/// Null if there are none.
pub fn to_variable(found: &[FoundImage]) -> Value {
    let mut variable = Value::Null;
    for FoundImage { group, key, pointer, image } in found {
        let mut described = image.to_value();
        described.set("jsonPointer", pointer);
        variable.entry(group).set(key.clone(), described);
    }
    variable
}
