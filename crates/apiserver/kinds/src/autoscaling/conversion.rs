//! v1 knows only a CPU target. It carries the rest of v2 as JSON in annotations, in an older layout.

use async_trait::async_trait;
use wherry_object::json;
use wherry_registry::Converter;
use wherry_schema::{Link, Numbers, Schema, normalize};
use wherry_store::Object;
use wherry_views::{autoscaling_v1 as v1, autoscaling_v2 as v2};

use crate::prelude::*;

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";

/// For each source of a metric, v1's keys in their order, each with its path in v2. `#` stands for `target` in a spec
/// and `current` in a status, and `!` marks an amount that v1 always writes.
const SOURCES: [(&str, &[(&str, &str)]); 5] = [
    (
        "object",
        &[
            ("target", "describedObject"),
            ("metricName", "metric.name"),
            ("#Value!", "#.value"),
            ("selector", "metric.selector"),
            ("averageValue", "#.averageValue"),
        ],
    ),
    ("pods", &[("metricName", "metric.name"), ("#AverageValue!", "#.averageValue"), ("selector", "metric.selector")]),
    (
        "resource",
        &[("name", "name"), ("#AverageUtilization", "#.averageUtilization"), ("#AverageValue", "#.averageValue")],
    ),
    (
        "containerResource",
        &[
            ("name", "name"),
            ("#AverageUtilization", "#.averageUtilization"),
            ("#AverageValue", "#.averageValue"),
            ("container", "container"),
        ],
    ),
    (
        "external",
        &[
            ("metricName", "metric.name"),
            ("metricSelector", "metric.selector"),
            ("#Value", "#.value"),
            ("#AverageValue", "#.averageValue"),
        ],
    ),
];

pub(super) fn cpu_target(percent: impl Into<Value>) -> Value {
    value!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent.into()}}})
}

fn cpu_utilization<'a>(metric: &'a Value, side: &str) -> Option<&'a Value> {
    metric["resource"][side]
        .get("averageUtilization")
        .filter(|_| metric["type"] == "Resource" && metric["resource"]["name"] == "cpu")
}

pub(super) fn drop_v1_annotations(object: &mut Value) {
    let mut autoscaler = v2::HorizontalPodAutoscalerMut::of(object);
    for key in [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR] {
        autoscaler.metadata().ensure().annotations().remove(key);
    }
}

fn normalized(schema: &Schema, mut value: Value) -> Option<Value> {
    normalize(schema, &mut value, Numbers::Lenient).ok().map(|_| value)
}

pub(super) fn to_v2(old_form: &Value) -> Value {
    // An annotation that cannot be read is ignored.
    let annotation =
        |key: &str| json::parse(old_form.metadata()["annotations"][key].text().as_bytes()).unwrap_or_default();
    let metrics = |key, side, schema| {
        let converted = annotation(key)
            .items()
            .iter()
            .map(|metric| normalized(schema, metric_to_v2(metric, side)))
            .collect::<Option<Vec<_>>>();
        converted.unwrap_or_default()
    };
    let mut object = old_form.clone();
    drop_v1_annotations(&mut object);
    object.set("apiVersion", "autoscaling/v2");

    let mut wanted = metrics(METRICS, "target", v2::MetricSpec::schema());
    let cpu = object.entry("spec").remove("targetCPUUtilizationPercentage");
    wanted.extend(cpu.or(wanted.is_empty().then_some(Value::Int(80))).map(cpu_target));
    object.entry("spec").set("metrics", wanted);
    let behavior = normalized(v2::HorizontalPodAutoscalerBehavior::schema(), lower_keys(&annotation(BEHAVIOR)));
    object.entry("spec").set("behavior", behavior.filter(|behavior| !behavior.is_zero()));

    let mut current = metrics(CURRENT_METRICS, "current", v2::MetricStatus::schema());
    if let Some(percent) =
        object.entry("status").remove("currentCPUUtilizationPercentage").filter(|_| current.is_empty())
    {
        current.push(
            value!({"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": percent}}}),
        );
    }
    object.entry("status").set("currentMetrics", current);
    let conditions = v2::HorizontalPodAutoscalerStatus::schema().member("conditions");
    object.entry("status").set("conditions", conditions.and_then(|schema| normalized(schema, annotation(CONDITIONS))));
    normalized(v2::HorizontalPodAutoscaler::schema(), object.clone()).unwrap_or(object)
}

fn metric_to_v2(metric: &Value, side: &str) -> Value {
    let mut converted = value!({"type": &metric["type"]});
    for (source, keys) in SOURCES.iter().filter(|(source, _)| !metric[*source].is_null()) {
        let new_form = converted.entry(source);
        for (key, path) in *keys {
            let value = &metric[*source][key.replace('#', side).trim_end_matches('!')];
            let value = if value.is_null() && key.ends_with('!') { &Value::literal("0") } else { value };
            *path.replace('#', side).split('.').fold(&mut *new_form, Value::entry) = value.clone();
        }
        let has = |key: &str| !new_form[side][key].is_null();
        let target_type = match *source {
            _ if has("averageUtilization") => "Utilization",
            "object" if !has("averageValue") => "Value",
            "external" if has("value") => "Value",
            _ => "AverageValue",
        };
        new_form.entry(side).set("type", target_type);
    }
    converted
}

pub(super) fn to_v1(new_form: &Value) -> Value {
    let (spec, status) = (&new_form["spec"], &new_form["status"]);
    let (wanted, current) = (spec["metrics"].items(), status["currentMetrics"].items());
    let mut object = new_form.clone();
    object.set("apiVersion", "autoscaling/v1");
    object
        .entry("spec")
        .set("targetCPUUtilizationPercentage", wanted.iter().find_map(|metric| cpu_utilization(metric, "target")));
    object.entry("status").set(
        "currentCPUUtilizationPercentage",
        current.iter().rev().find_map(|metric| cpu_utilization(metric, "current")),
    );

    let others = wanted.iter().filter(|metric| cpu_utilization(metric, "target").is_none());
    let condition = |condition| ordered(v2::HorizontalPodAutoscalerCondition::schema(), condition);
    for (key, text) in [
        (METRICS, list(others.map(|metric| metric_to_v1(metric, "target")))),
        (CURRENT_METRICS, list(current.iter().map(|metric| metric_to_v1(metric, "current")))),
        (CONDITIONS, list(status["conditions"].items().iter().map(condition))),
        (BEHAVIOR, spec.get("behavior").map_or("[]".into(), behavior_text)),
    ] {
        if text != "[]" {
            object.entry("metadata").entry("annotations").set(key, text);
        }
    }
    normalized(v1::HorizontalPodAutoscaler::schema(), object.clone()).unwrap_or(object)
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", gofmt::join(items, ","))
}

fn ordered(schema: &Schema, value: &Value) -> String {
    String::from_utf8_lossy(&wherry_schema::json::to_vec(schema, value)).into()
}

fn metric_to_v1(metric: &Value, side: &str) -> String {
    let source_text = |source: &str, keys: &[(&str, &str)]| {
        let members = keys.iter().filter_map(|(key, path)| {
            let value = path.replace('#', side).split('.').fold(&metric[source], |value, step| &value[step]);
            let is_always_written = key.ends_with('!')
                || side == "current"
                    && matches!(
                        (source, *key),
                        ("external", "#Value") | ("resource" | "containerResource", "#AverageValue")
                    );
            let text = match value {
                Value::Null => is_always_written.then(|| "\"0\"".into())?,
                _ if *key == "target" => ordered(v2::CrossVersionObjectReference::schema(), value),
                _ => ordered(wherry_views::meta_v1::LabelSelector::schema(), value),
            };
            Some(format!("\"{}\":{text}", key.replace('#', side).trim_end_matches('!')))
        });
        format!(",\"{source}\":{{{}}}", gofmt::join(members, ","))
    };
    let sources = SOURCES.iter().filter(|(source, _)| !metric[*source].is_null());
    format!(
        "{{\"type\":{}{}}}",
        metric["type"],
        sources.map(|(source, keys)| source_text(source, keys)).collect::<String>()
    )
}

/// Upstream writes its internal type here, with Go's field names.
fn behavior_text(behavior: &Value) -> String {
    let policy = |it: &Value| {
        format!(r#"{{"Type":{},"Value":{},"PeriodSeconds":{}}}"#, it["type"], it["value"], it["periodSeconds"])
    };
    let rules = |it: &Value| {
        let policies = it["policies"].as_list().map_or("null".into(), |policies| list(policies.iter().map(policy)));
        let text = format!(
            r#"{{"StabilizationWindowSeconds":{},"SelectPolicy":{},"Policies":{policies},"Tolerance":{}}}"#,
            it["stabilizationWindowSeconds"], it["selectPolicy"], it["tolerance"]
        );
        if it.is_null() { "null".into() } else { text }
    };
    format!(r#"{{"ScaleUp":{},"ScaleDown":{}}}"#, rules(&behavior["scaleUp"]), rules(&behavior["scaleDown"]))
}

fn lower_keys(value: &Value) -> Value {
    let lower = |key: &str| key.split_at_checked(1).map_or(key.into(), |(first, rest)| first.to_lowercase() + rest);
    match value {
        Value::Map(map) => Value::Map(map.iter().map(|(key, member)| (lower(key), lower_keys(member))).collect()),
        Value::List(items) => items.iter().map(lower_keys).collect(),
        other => other.clone(),
    }
}

/// Whether the served version is v1.
pub(super) struct FromV1(pub bool, pub Release);

#[async_trait]
impl Converter for FromV1 {
    fn serves_as_stored(&self, _: &Object) -> bool {
        !self.0
    }

    async fn to_served(&self, stored: Vec<Value>) -> Result<Vec<Value>, Status> {
        Ok(if self.0 { stored.iter().map(to_v1).collect() } else { stored })
    }

    async fn to_stored(&self, served: Value) -> Result<(Value, Link), Status> {
        let (mut stored, schema) =
            (if self.0 { to_v2(&served) } else { served }, v2::HorizontalPodAutoscaler::schema());
        super::Autoscalers(self.1).apply_defaults(Edit::of(&mut stored));
        wherry_schema::settle(schema, &mut stored).map_err(Status::internal)?;
        Ok((stored, Link::Static(schema)))
    }

    fn view(&self, object: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status> {
        let (convert, schema): (fn(&Value) -> Value, _) = match api_version {
            "autoscaling/v1" => (to_v1, v1::HorizontalPodAutoscaler::schema()),
            "autoscaling/v2" => (to_v2, v2::HorizontalPodAutoscaler::schema()),
            _ => return Ok(None),
        };
        if object.api_version() == api_version {
            return Ok(Some((object.clone(), Link::Static(schema))));
        }
        let mut converted = convert(object);
        wherry_schema::settle(schema, &mut converted).map_err(Status::internal)?;
        Ok(Some((converted, Link::Static(schema))))
    }
}
