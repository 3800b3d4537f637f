use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, Status, Str, Value};
use wherry_registry::{Call, Scaling};
use wherry_views::apiextensions_v1::CustomResourceSubresourceScale;

/// Where a custom resource keeps what its `scale` shows.
#[derive(Clone)]
pub(super) struct ScalePaths {
    wanted: Str,
    present: Str,
    selector: Str,
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('.').skip(1)
}

fn at<'a>(object: &'a Value, path: &str) -> &'a Value {
    if path.is_empty() { Value::null() } else { steps(path).fold(object, |value, key| &value[key]) }
}

fn mistyped(path: &str, value: &Value, wanted: &str) -> String {
    let (shown, found) = match value {
        Value::String(text) => (text.to_string(), "string"),
        Value::Int(_) => (value.to_string(), "int64"),
        Value::Float(_) => (value.to_string(), "float64"),
        Value::Null => ("<nil>".into(), "<nil>"),
        other => (other.to_string(), other.type_name()),
    };
    format!("{path} accessor error: {shown} is of the type {found}, expected {wanted}")
}

impl ScalePaths {
    pub fn new(scale: CustomResourceSubresourceScale<'_>) -> ScalePaths {
        let [wanted, present, selector] =
            [scale.spec_replicas_path(), scale.status_replicas_path(), scale.label_selector_path()]
                .map(|it| it.get().into());
        ScalePaths { wanted, present, selector }
    }

    pub fn validate(&self, errs: &mut FieldErrors, object: &Value, with_spec: bool) {
        for path in with_spec.then_some(self.wanted.as_str()).into_iter().chain([self.present.as_str()]) {
            match at(object, path) {
                Value::Null if steps(path).try_fold(object, |value, step| value.get(step)).is_none() => {}
                Value::Int(0..=0x7fff_ffff) => {}
                count @ Value::Int(..0) => errs.invalid((path, count), "should be a non-negative integer"),
                count @ Value::Int(_) => {
                    errs.invalid((path, count), format_args!("should be less than or equal to {}", i32::MAX))
                }
                other => errs.invalid((path, 0), mistyped(path, other, "int64")),
            }
        }
        let selector = at(object, &self.selector);
        if !matches!(selector, Value::Null | Value::String(_)) {
            errs.invalid((self.selector.as_str(), ""), mistyped(&self.selector, selector, "string"));
        }
    }
}

impl Scaling for ScalePaths {
    fn replicas_path(&self) -> Vec<&str> {
        steps(&self.wanted).collect()
    }

    fn read(&self, _: &Call<'_>, parent: &Value) -> Result<(i64, i64, String), Status> {
        let count = |path| at(parent, path).as_int().unwrap_or(0);
        Ok((count(&self.wanted), count(&self.present), at(parent, &self.selector).text().into()))
    }

    fn confirm_readable(&self, parent: &Value) -> Result<(), Status> {
        let missing =
            || Status::internal(format_args!("the spec replicas field {} does not exist", Quoted(&self.wanted)));
        at(parent, &self.wanted).as_int().map(drop).ok_or_else(missing)
    }
}
