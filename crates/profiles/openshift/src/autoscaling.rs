//! The two plugins that fit a pod's resources and lifetime to the cluster. Each is inert until it is configured.

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem};
use wherry_object::{FieldErrors, Quantity, QuantityFormat, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};

use crate::plugins::{creates_pod, namespace_of, reserved_prefix};

const VERSIONS: &[&str] = &["autoscaling.openshift.io/v1", "v1"];
const MEBIBYTE: i64 = 1 << 20;

pub(crate) struct ClusterResourceOverride(Option<Ratios>);

/// Zero leaves that value alone.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ratios {
    #[serde(rename = "memoryRequestToLimitPercent")]
    memory_request: u32,
    #[serde(rename = "limitCPUToMemoryPercent")]
    cpu_limit: u32,
    #[serde(rename = "cpuRequestToLimitPercent")]
    cpu_request: u32,
}

impl Document for Ratios {
    const KIND: &'static str = "ClusterResourceOverrideConfig";
    const API_VERSIONS: &'static [&'static str] = VERSIONS;

    fn validate(&self, errs: &mut FieldErrors) {
        for field in
            [("memoryRequestToLimitPercent", self.memory_request), ("cpuRequestToLimitPercent", self.cpu_request)]
        {
            if field.1 > 100 {
                errs.invalid((field.0, i64::from(field.1)), "must be between 0 and 100");
            }
        }
    }
}

fn share(amount: i64, percent: u32, divisor: i64) -> i64 {
    i64::try_from(i128::from(amount) * i128::from(percent) / (100 * i128::from(divisor))).unwrap_or(i64::MAX)
}

impl Ratios {
    /// Each value to set, as `(requests or limits, resource, amount)`. `floor` gives a resource's least amount.
    fn overrides(
        &self,
        limits: &Value,
        floor: impl Fn(&str) -> Quantity,
    ) -> Vec<(&'static str, &'static str, Quantity)> {
        let (memory, mut cpu) = (amount(&limits["memory"]), amount(&limits["cpu"]));
        let mut overrides = Vec::new();
        if let Some(limit) = memory.filter(|_| self.memory_request > 0) {
            let unit = if limit.format() == QuantityFormat::Binary { MEBIBYTE } else { 1_000_000 };
            let request =
                Quantity::from(share(limit.value(), self.memory_request, unit)).mul(unit).with_format(limit.format());
            overrides.push(("requests", "memory", request.max(floor("memory"))));
        }
        if let Some(limit) = memory.filter(|_| self.cpu_limit > 0) {
            // At 100%, a core for each gibibyte.
            cpu = Some(
                Quantity::from_milli(share(limit.milli_value(), self.cpu_limit, 1024 * MEBIBYTE)).max(floor("cpu")),
            );
            overrides.extend(cpu.map(|cpu| ("limits", "cpu", cpu)));
        }
        if let Some(limit) = cpu.filter(|_| self.cpu_request > 0) {
            overrides.push((
                "requests",
                "cpu",
                Quantity::from_milli(share(limit.milli_value(), self.cpu_request, 1)).max(floor("cpu")),
            ));
        }
        overrides
    }
}

fn amount(written: &Value) -> Option<Quantity> {
    Quantity::from_value(written).ok().filter(|_| !written.is_null())
}

impl ClusterResourceOverride {
    pub fn new(configuration: Option<&Value>) -> Result<ClusterResourceOverride, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(ClusterResourceOverride)
    }

    /// Sets the overrides, and describes the first that changed anything.
    fn apply(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<Option<String>, Status> {
        let (call, namespace) = (&attempt.call, namespace_of(&attempt.call)?);
        let switch = namespace.annotations().get("autoscaling.openshift.io/cluster-resource-override-enabled");
        let is_on = switch.is_none_or(|it| *it == "true") && reserved_prefix(call.namespace).is_none();
        let Some(ratios) = self.0.as_ref().filter(|_| is_on) else { return Ok(None) };
        let ranges = call.registry.store.collection("limitranges").snapshot();
        let ranges = Vec::from_iter(ranges.range(Some(call.namespace), None).map(|range| range.tree()));
        let floor = |resource: &str| {
            let items = ranges
                .iter()
                .flat_map(|range| range["spec"]["limits"].items())
                .filter(|item| item["type"] == "Container");
            let least = if resource == "cpu" {
                Quantity::from_milli(1)
            } else {
                Quantity::from(MEBIBYTE).with_format(QuantityFormat::Binary)
            };
            items.filter_map(|item| amount(&item["min"][resource])).min().map_or(least, |min| min.max(least))
        };
        let mut first_change = None;
        for list in ["initContainers", "containers"] {
            let Some(containers) = pod.entry("spec").get_mut(list).and_then(Value::as_list_mut) else { continue };
            for (index, resources) in
                containers.make_mut().iter_mut().map(|container| container.entry("resources")).enumerate()
            {
                for (side, resource, wanted) in ratios.overrides(&resources["limits"], floor) {
                    let given = amount(&resources[side][resource]);
                    let found = given.map_or("now absent".into(), |given| format!("got {given}"));
                    let change = format!(
                        "spec.{list}[{index}].resources.{side}.{resource} mutated, expected: {wanted}, {found}"
                    );
                    first_change = first_change.or((given != Some(wanted)).then_some(change));
                    resources.entry(side).set(resource, wanted);
                }
            }
        }
        Ok(first_change)
    }
}

#[async_trait]
impl Plugin for ClusterResourceOverride {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        self.0.is_some() && creates_pod(attempt)
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        self.apply(attempt, pod).map(drop)
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        self.apply(attempt, &mut pod.clone())?.map_or(Ok(()), |change| Err(attempt.forbidden(pod, change)))
    }
}

pub(crate) struct RunOnceDuration(Option<Deadline>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Deadline {
    active_deadline_seconds_override: Option<std::num::NonZeroU32>,
}

impl Document for Deadline {
    const KIND: &'static str = "RunOnceDurationConfig";
    const API_VERSIONS: &'static [&'static str] = VERSIONS;
}

impl RunOnceDuration {
    pub fn new(configuration: Option<&Value>) -> Result<RunOnceDuration, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(RunOnceDuration)
    }
}

#[async_trait]
impl Plugin for RunOnceDuration {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        self.0.is_some() && creates_pod(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        if pod["spec"]["restartPolicy"] == "Always" {
            return Ok(());
        }
        let namespace = namespace_of(&attempt.call)?;
        let own = namespace.annotations().get("openshift.io/active-deadline-seconds-override").map(|text| {
            let (text, project) = (text.text(), namespace.name());
            let unreadable =
                |cause| format!("cannot parse the ActiveDeadlineSeconds limit ({text}) for project {project}: {cause}");
            text.parse::<i64>().map_err(|cause| attempt.forbidden(pod, unreadable(cause)))
        });
        let configured =
            self.0.as_ref().and_then(|it| it.active_deadline_seconds_override).map(|seconds| i64::from(seconds.get()));
        if let Some(limit) = own.transpose()?.or(configured) {
            let seconds = pod["spec"]["activeDeadlineSeconds"].as_int().map_or(limit, |own| own.min(limit));
            pod.entry("spec").set("activeDeadlineSeconds", seconds);
        }
        Ok(())
    }
}
