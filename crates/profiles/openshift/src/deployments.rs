//! DeploymentConfigs. They get their defaults and are validated, and nothing rolls them out.

use async_trait::async_trait;
use wherry_object::{Field, FieldErrors, Status, Value, gofmt, value};
use wherry_registry::table::Column;
use wherry_registry::{Call, Claim, Hooks, NameRule, row};
use wherry_views::{Edit, Int, IntOrText, View};

use crate::api::{
    DeploymentConfig, DeploymentConfigMut, DeploymentStrategy, DeploymentStrategyMut, DeploymentTrigger, LifecycleHook,
    RollingParams,
};
use crate::images::{validate_tag_name, with_triggered_images};
use crate::kinds::{Native, column};
use crate::plugins::refuse_any;

const TIMEOUT_SECONDS: i64 = 600;
const DEADLINE_SECONDS: i64 = 21_600;

pub(crate) const DEPRECATION: &str =
    "apps.openshift.io/v1 DeploymentConfig is deprecated in v4.14+, unavailable in v4.10000+";

pub(crate) static NATIVE: Native = Native {
    traits: Native::traits(NameRule::Subdomain),
    columns: &[
        Column::NAME,
        column("Revision", "The number of its last rollout"),
        column("Desired", "How many pods it wants"),
        column("Current", "How many are of its last rollout"),
        column("Triggered By", "What starts a rollout"),
    ],
    row: |object, _| {
        let config = DeploymentConfig::of(object);
        let describe = |trigger: DeploymentTrigger<'_>| match trigger.image_change_params().from().name().opt() {
            Some(tag) => format!("image({tag})"),
            None => "config".into(),
        };
        let triggers = gofmt::join(config.spec().triggers().iter().map(describe), ",");
        let counts = [config.status().latest_version(), config.spec().replicas(), config.status().updated_replicas()];
        let [revision, desired, current] = counts.map(|count| count.get().to_string());
        row![object.name(), revision, desired, current, triggers]
    },
    validate: |errs, config, _| validate(errs, DeploymentConfig::of(config)),
};

pub fn is_deployment_config(object: &Value) -> bool {
    object.kind() == "DeploymentConfig" && object.api_version() == "apps.openshift.io/v1"
}

fn apply_defaults(object: &mut Value, namespace: &str) {
    let labels = object["spec"]["template"].metadata()["labels"].clone();
    let has_triggers = object["spec"].get("triggers").is_some();
    let mut config = DeploymentConfigMut::of(object);
    let mut spec = config.spec().ensure();
    spec.replicas().default(0);
    spec.revision_history_limit().default(10);
    if !has_triggers {
        spec.triggers().push(value!({"type": "ConfigChange"}));
    }
    if spec.view().selector().is_zero() && !labels.is_zero() {
        spec.selector().set(labels);
    }
    for mut trigger in spec.triggers().iter_mut() {
        if let Some(mut parameters) = trigger.image_change_params().if_set() {
            let mut from = parameters.from().ensure();
            from.kind().default("ImageStreamTag");
            from.namespace().default(namespace);
        }
    }
    default_strategy(spec.strategy().ensure());
}

fn default_strategy(mut strategy: DeploymentStrategyMut<'_>) {
    strategy.type_().default("Rolling");
    strategy.active_deadline_seconds().default(DEADLINE_SECONDS);
    if strategy.view().type_() == "Recreate" || strategy.view().recreate_params().is_set() {
        strategy.recreate_params().ensure().timeout_seconds().default(TIMEOUT_SECONDS);
    }
    if strategy.view().type_() != "Rolling" && !strategy.view().rolling_params().is_set() {
        return;
    }
    let mut rolling = strategy.rolling_params().ensure();
    rolling.interval_seconds().default(1);
    rolling.update_period_seconds().default(1);
    rolling.timeout_seconds().default(TIMEOUT_SECONDS);
    // One that is left out is zero, unless both would then be.
    if amount(rolling.view().max_surge()) == Some(0) && amount(rolling.view().max_unavailable()) == Some(0) {
        let raw = rolling.raw_mut();
        for field in ["maxSurge", "maxUnavailable"] {
            if raw.get(field).is_none() {
                raw.set(field, "25%");
            }
        }
    }
}

/// None if it is neither a number nor a percentage.
fn amount(field: IntOrText<'_>) -> Option<i64> {
    match field.raw().as_str() {
        Some(text) => text.strip_suffix('%')?.parse::<u32>().ok().map(i64::from),
        None => Some(field.raw().as_int().unwrap_or(0)),
    }
}

fn validate(errs: &mut FieldErrors, config: DeploymentConfig<'_>) {
    let spec = config.spec();
    for trigger in spec.triggers().iter() {
        validate_trigger(errs, trigger);
    }
    let strategy = spec.strategy();
    let has_one_container = spec.template().raw()["spec"]["containers"].items().len() == 1;
    validate_strategy(errs, strategy, has_one_container);
    if spec.revision_history_limit().get() < 0 {
        errs.invalid(spec.revision_history_limit(), "must be greater than or equal to 0");
    }
    let timeout = timeout_of(strategy).unwrap_or(TIMEOUT_SECONDS);
    if timeout > 0 && spec.min_ready_seconds().get() >= timeout {
        errs.invalid(spec.min_ready_seconds(), format_args!("must be less than the deployment timeout ({timeout}s)"));
    }
}

fn timeout_of(strategy: DeploymentStrategy<'_>) -> Option<i64> {
    strategy.rolling_params().timeout_seconds().opt().or(strategy.recreate_params().timeout_seconds().opt())
}

fn validate_trigger(errs: &mut FieldErrors, trigger: DeploymentTrigger<'_>) {
    let parameters = trigger.image_change_params();
    match trigger.type_().get() {
        "" => errs.required(trigger.type_(), ""),
        "ImageChange" if !parameters.is_set() => errs.required(parameters, ""),
        "ImageChange" => {
            let from = parameters.from();
            if from.kind() != "ImageStreamTag" {
                errs.invalid(from.kind(), "kind must be an ImageStreamTag");
            }
            validate_tag_name(errs, from.name());
            if parameters.container_names().is_empty() {
                errs.required(parameters.container_names(), "");
            }
        }
        _ => {}
    }
}

fn validate_positive(errs: &mut FieldErrors, seconds: Int<'_>) {
    if seconds.is_set() && seconds.get() < 1 {
        errs.invalid(seconds, "must be >0");
    }
}

fn validate_strategy(errs: &mut FieldErrors, strategy: DeploymentStrategy<'_>, has_one_container: bool) {
    let (rolling, recreate) = (strategy.rolling_params(), strategy.recreate_params());
    match strategy.type_().get() {
        "Custom" if !strategy.custom_params().is_set() => errs.required(strategy.custom_params(), ""),
        "Custom" | "Rolling" | "Recreate" => {}
        _ => errs.invalid(
            strategy.type_(),
            r#"unsupported strategy type, use "Custom" instead and specify your own strategy"#,
        ),
    }
    let mut hooks = Vec::new();
    if strategy.type_() != "Rolling" {
        validate_positive(errs, recreate.timeout_seconds());
        hooks.extend([recreate.pre(), recreate.mid(), recreate.post()]);
    }
    if strategy.type_() != "Recreate" && rolling.is_set() {
        validate_rolling(errs, rolling);
        hooks.extend([rolling.pre(), rolling.post()]);
    }
    for hook in hooks.into_iter().filter(|hook| hook.is_set()) {
        validate_hook(errs, hook, has_one_container);
    }
    let deadline = strategy.active_deadline_seconds();
    if timeout_of(strategy).is_some_and(|timeout| deadline.get() <= timeout) {
        errs.invalid(deadline, "activeDeadlineSeconds must be greater than timeoutSeconds");
    }
}

fn validate_rolling(errs: &mut FieldErrors, rolling: RollingParams<'_>) {
    for seconds in [rolling.interval_seconds(), rolling.update_period_seconds(), rolling.timeout_seconds()] {
        validate_positive(errs, seconds);
    }
    let (unavailable, surge) = (rolling.max_unavailable(), rolling.max_surge());
    for field in [unavailable, surge] {
        match amount(field) {
            None => errs.invalid(field, "value should be int(5) or percentage(5%)"),
            Some(..0) => errs.invalid(field, "must be non-negative"),
            Some(_) => {}
        }
    }
    if amount(unavailable) == Some(0) && amount(surge) == Some(0) {
        errs.invalid(unavailable, "cannot be 0 when maxSurge is 0 as well");
    } else if unavailable.raw().as_str().is_some() && amount(unavailable) > Some(100) {
        errs.invalid(unavailable, "should not be more than 100%");
    }
}

/// Of a pod's only container, a hook need not give the name.
fn validate_hook(errs: &mut FieldErrors, hook: LifecycleHook<'_>, has_one_container: bool) {
    if hook.failure_policy().is_empty() {
        errs.required(hook.failure_policy(), "");
    }
    let exec = hook.exec_new_pod();
    match (exec.is_set(), !hook.tag_images().is_empty()) {
        (true, true) => {
            errs.invalid((hook.field_path(), "<hook>"), "only one of 'execNewPod' or 'tagImages' may be specified")
        }
        (false, false) => {
            errs.invalid((hook.field_path(), "<empty>"), "One of execNewPod or tagImages must be specified")
        }
        (true, false) if exec.command().is_empty() => errs.required(exec.command(), ""),
        (true, false) if exec.container_name().is_empty() && !has_one_container => {
            errs.required(exec.container_name(), "")
        }
        _ => {}
    }
    for to in hook.tag_images().iter().map(|image| image.to()) {
        if to.kind() != "ImageStreamTag" {
            errs.invalid((to.kind(), to.kind().get()), "Must be 'ImageStreamTag'");
        }
        if to.name().is_empty() {
            errs.required(to.name(), "a destination tag name is required");
        }
    }
}

/// The template, the selector and the replicas are a ReplicationController's, whose rules are asked.
pub(crate) struct Templates;

#[async_trait]
impl Hooks for Templates {
    async fn before_write(
        &self,
        call: &Call<'_>,
        config: &mut Value,
        _: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        let Some(controllers) = call.registry.catalog.find("", "v1", "replicationcontrollers") else { return Ok(None) };
        if call.subresource.is_some() {
            return Ok(None);
        }
        apply_defaults(config, call.namespace);
        let as_controller = |config: &Value| {
            let mut spec = config["spec"].clone();
            spec.make_map()
                .retain(|key, _| ["replicas", "minReadySeconds", "selector", "template"].contains(&key.as_str()));
            value!({"spec": spec})
        };
        let mut controller = as_controller(config);
        let unknown = controllers.kind.adopt(&mut controller).map_err(|cause| {
            Status::bad_request(format_args!(
                "DeploymentConfig in version \"v1\" cannot be handled as a DeploymentConfig: {cause}"
            ))
        })?;
        call.report_unknown(&unknown)?;
        config.entry("spec").copy_from(&controller["spec"], "template");
        let mut errs = FieldErrors::new();
        controllers.storage()?.rules.validate(call, &mut errs, &as_controller(&with_triggered_images(config)), None);
        refuse_any(call, config, &errs).map(|()| None)
    }

    fn follows_commits(&self) -> bool {
        false
    }
}
