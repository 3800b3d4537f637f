//! The two plugins that fit a pod's resources and lifetime to the cluster. Each is inert until it is configured.

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem};
use wherry_object::gofmt::Quoted;
use wherry_object::{FieldErrors, Quantity, QuantityFormat, Status, Value};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::core_v1::{LimitRange, Pod, PodMut, ResourceRequirements, ResourceRequirementsMut};
use wherry_views::{Amount, Edit, MapOf, View};

use crate::containers::ContainerList;
use crate::plugins::{creates_pod, namespace_of, reserved_prefix};

const VERSIONS: &[&str] = &["autoscaling.openshift.io/v1", "v1"];
const CPU: &str = "cpu";
const MEMORY: &str = "memory";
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
        let percentages =
            [("memoryRequestToLimitPercent", self.memory_request), ("cpuRequestToLimitPercent", self.cpu_request)];
        for (field, percent) in percentages {
            if percent > 100 {
                errs.invalid((field, i64::from(percent)), "must be between 0 and 100");
            }
        }
    }
}

fn share(amount: i64, percent: u32, divisor: i64) -> i64 {
    i64::try_from(i128::from(amount) * i128::from(percent) / (100 * i128::from(divisor))).unwrap_or(i64::MAX)
}

fn amount<'a>(amounts: MapOf<'a, Amount<'a>>, resource: &str) -> Option<Quantity> {
    amounts.get(resource)?.opt()
}

/// The least amounts that an override sets in a namespace.
struct Floors {
    cpu: Quantity,
    memory: Quantity,
}

impl Floors {
    fn of(limit_ranges: &[Value]) -> Floors {
        let floor = |resource: &str, least: Quantity| {
            let items = limit_ranges.iter().flat_map(|range| LimitRange::of(range).spec().limits().iter());
            let of_containers = items.filter(|item| item.type_() == "Container");
            of_containers.filter_map(|item| amount(item.min(), resource)).min().map_or(least, |min| min.max(least))
        };
        Floors {
            cpu: floor(CPU, Quantity::from_milli(1)),
            memory: floor(MEMORY, Quantity::from(MEBIBYTE).with_format(QuantityFormat::Binary)),
        }
    }
}

enum Override {
    Request(&'static str, Quantity),
    Limit(&'static str, Quantity),
}

impl Override {
    /// Describes the change, if it is one.
    fn apply(self, resources: &mut ResourceRequirementsMut<'_>) -> Option<String> {
        let before = resources.view();
        let (side, resource, wanted, given) = match self {
            Override::Request(resource, wanted) => ("requests", resource, wanted, amount(before.requests(), resource)),
            Override::Limit(resource, wanted) => ("limits", resource, wanted, amount(before.limits(), resource)),
        };
        match self {
            Override::Request(..) => resources.requests().insert(resource, wanted),
            Override::Limit(..) => resources.limits().insert(resource, wanted),
        }
        match given {
            Some(given) if given == wanted => None,
            Some(given) => Some(format!("{side}.{resource} mutated, expected: {wanted}, got {given}")),
            None => Some(format!("{side}.{resource} mutated, expected: {wanted}, now absent")),
        }
    }
}

impl Ratios {
    fn overrides(&self, resources: ResourceRequirements<'_>, floors: &Floors) -> Vec<Override> {
        let memory_limit = amount(resources.limits(), MEMORY);
        let mut cpu_limit = amount(resources.limits(), CPU);
        let mut overrides = Vec::new();
        if let Some(limit) = memory_limit
            && self.memory_request > 0
        {
            let unit = if limit.format() == QuantityFormat::Binary { MEBIBYTE } else { 1_000_000 };
            let request =
                Quantity::from(share(limit.value(), self.memory_request, unit)).mul(unit).with_format(limit.format());
            overrides.push(Override::Request(MEMORY, request.max(floors.memory)));
        }
        if let Some(limit) = memory_limit
            && self.cpu_limit > 0
        {
            // At 100%, a core for each gibibyte.
            let cpu = Quantity::from_milli(share(limit.milli_value(), self.cpu_limit, 1024 * MEBIBYTE)).max(floors.cpu);
            cpu_limit = Some(cpu);
            overrides.push(Override::Limit(CPU, cpu));
        }
        if let Some(limit) = cpu_limit
            && self.cpu_request > 0
        {
            let request = Quantity::from_milli(share(limit.milli_value(), self.cpu_request, 1));
            overrides.push(Override::Request(CPU, request.max(floors.cpu)));
        }
        overrides
    }
}

impl ClusterResourceOverride {
    pub fn new(configuration: Option<&Value>) -> Result<ClusterResourceOverride, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(ClusterResourceOverride)
    }

    /// Sets the overrides, and describes the first that changed anything.
    fn apply(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<Option<String>, Status> {
        let call = &attempt.call;
        let namespace = namespace_of(call)?;
        let switch = namespace.annotations().get("autoscaling.openshift.io/cluster-resource-override-enabled");
        let is_on = switch.is_none_or(|it| *it == "true") && reserved_prefix(call.namespace).is_none();
        let ratios = match &self.0 {
            Some(ratios) if is_on => ratios,
            _ => return Ok(None),
        };
        let ranges = call.registry.store.collection("limitranges").snapshot();
        let floors = Floors::of(&Vec::from_iter(ranges.range(Some(call.namespace), None).map(|range| range.tree())));
        let mut pod = PodMut::of(pod);
        let mut first_change = None;
        for list in ContainerList::AT_CREATION {
            list.edit_each(&mut pod.spec().ensure(), |index, mut container| {
                let mut resources = container.resources().ensure();
                for wanted in ratios.overrides(resources.view(), &floors) {
                    if let Some(change) = wanted.apply(&mut resources) {
                        first_change.get_or_insert_with(|| format!("spec.{list}[{index}].resources.{change}"));
                    }
                }
            });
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
        if Pod::of(pod).spec().restart_policy() == "Always" {
            return Ok(());
        }
        let namespace = namespace_of(&attempt.call)?;
        let own = namespace.annotations().get("openshift.io/active-deadline-seconds-override").map(|text| {
            let text = text.text();
            let project = namespace.name();
            text.parse::<i64>().map_err(|_| {
                let cause = format!("strconv.ParseInt: parsing {}: invalid syntax", Quoted(text));
                attempt.forbidden(
                    pod,
                    format_args!(
                        "cannot parse the ActiveDeadlineSeconds limit ({text}) for project {project}: {cause}"
                    ),
                )
            })
        });
        let configured =
            self.0.as_ref().and_then(|it| it.active_deadline_seconds_override).map(|seconds| i64::from(seconds.get()));
        if let Some(limit) = own.transpose()?.or(configured) {
            let seconds = Pod::of(pod).spec().active_deadline_seconds().opt().map_or(limit, |own| own.min(limit));
            PodMut::of(pod).spec().ensure().active_deadline_seconds().set(seconds);
        }
        Ok(())
    }
}
