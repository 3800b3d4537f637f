//! BuildConfigs. They get their defaults and are validated, and nothing is built.

use std::collections::HashSet;

use async_trait::async_trait;
use wherry_object::image::ImageReference;
use wherry_object::{Field, FieldErrors, Status, Value, names};
use wherry_registry::table::Column;
use wherry_registry::{Call, Claim, Hooks, NameRule, row};
use wherry_views::{Edit, Text, View};

use crate::api::{BuildConfig, BuildConfigMut, BuildConfigSpec, BuildSource, BuildStrategy, Reference, WebHook};
use crate::images::validate_tag_name;
use crate::kinds::{Native, column};

/// Each field of a strategy, with its type.
const STRATEGIES: [(&str, &str); 4] = [
    ("sourceStrategy", "Source"),
    ("dockerStrategy", "Docker"),
    ("customStrategy", "Custom"),
    ("jenkinsPipelineStrategy", "JenkinsPipeline"),
];

pub(crate) static NATIVE: Native = Native {
    traits: Native::traits(NameRule::Subdomain),
    columns: &[
        Column::NAME,
        column("Type", "Its strategy"),
        column("From", "The type of its source"),
        column("Latest", "The number of its last build"),
    ],
    row: |object, _| {
        let config = BuildConfig::of(object);
        let latest = config.status().last_version().get().to_string();
        row![object.name(), config.spec().strategy().type_().get(), config.spec().source().type_().get(), latest]
    },
    validate: |errs, config, _| validate(errs, BuildConfig::of(config).spec()),
};

pub(crate) struct Defaults;

#[async_trait]
impl Hooks for Defaults {
    async fn before_write(
        &self,
        _: &Call<'_>,
        object: &mut Value,
        _: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        let mut config = BuildConfigMut::of(object);
        let mut spec = config.spec().ensure();
        spec.run_policy().default("Serial");
        spec.successful_builds_history_limit().default(5);
        spec.failed_builds_history_limit().default(5);
        for mut trigger in spec.triggers().iter_mut().filter(|it| it.view().type_() == "ImageChange") {
            trigger.image_change().ensure();
        }
        if spec.view().source().type_() == "Binary" {
            spec.source().ensure().binary().ensure();
        }
        let mut strategy = spec.strategy().ensure();
        if strategy.view().type_() == "Docker" {
            strategy.docker_strategy().ensure();
        }
        let strategy = strategy.raw_mut();
        for (field, name) in STRATEGIES {
            let Some(chosen) = strategy.get_mut(field) else { continue };
            if let Some(from) = chosen.get_mut("from").filter(|from| from["kind"].is_zero() && from.as_map().is_some())
            {
                from.set("kind", "ImageStreamTag");
            }
            strategy.set("type", name);
        }
        Ok(None)
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

fn validate(errs: &mut FieldErrors, spec: BuildConfigSpec<'_>) {
    validate_triggers(errs, spec);
    if !["Parallel", "Serial", "SerialLatestOnly"].contains(&spec.run_policy().get()) {
        errs.invalid(spec.run_policy(), "run policy must Parallel, Serial, or SerialLatestOnly");
    }
    for limit in [spec.successful_builds_history_limit(), spec.failed_builds_history_limit()] {
        if limit.get() < 0 {
            errs.invalid(limit, "must be greater than or equal to 0");
        }
    }
    let deadline = spec.completion_deadline_seconds();
    if deadline.is_set() && deadline.get() <= 0 {
        errs.invalid(deadline, "completionDeadlineSeconds must be a positive integer greater than 0");
    }
    validate_source(errs, spec.source(), spec.strategy());
    validate_strategy(errs, spec.strategy());
    match spec.output().to().if_set() {
        Some(to) if to.kind() == "ImageStreamImage" => {
            errs.invalid(to.kind(), "the target of build output must be an 'ImageStreamTag' or 'DockerImage'");
        }
        Some(to) => validate_image(errs, to),
        None => {}
    }
    let hook = spec.post_commit();
    if !hook.script().is_empty() && !hook.command().is_empty() {
        errs.invalid(hook, "cannot use command and script together");
    }
}

fn builder_of(strategy: BuildStrategy<'_>) -> Option<Reference<'_>> {
    let all = [strategy.source_strategy().from(), strategy.docker_strategy().from(), strategy.custom_strategy().from()];
    all.into_iter().find(|from| from.is_set())
}

/// A trigger of a type that is not known is dropped there, and so is no fault.
fn validate_triggers(errs: &mut FieldErrors, spec: BuildConfigSpec<'_>) {
    let mut watched = HashSet::new();
    for trigger in spec.triggers().iter() {
        match trigger.type_().get() {
            "GitHub" => validate_webhook(errs, trigger.github(), false),
            "GitLab" => validate_webhook(errs, trigger.gitlab(), false),
            "Bitbucket" => validate_webhook(errs, trigger.bitbucket(), false),
            "Generic" => validate_webhook(errs, trigger.generic(), true),
            "ImageChange" => {
                let own = trigger.image_change().from().if_set();
                match own.or(builder_of(spec.strategy())) {
                    Some(from) if from.kind() == "ImageStreamTag" => {
                        if own.is_some() {
                            validate_image(errs, from);
                        }
                        if !watched.insert((from.namespace().get(), from.name().get())) {
                            errs.invalid(trigger.image_change(), "multiple ImageChange triggers refer to the same image stream tag");
                        }
                    }
                    Some(from) if own.is_some() => {
                        errs.invalid(from.kind(), "only an ImageStreamTag type of reference is allowed in an ImageChange trigger.");
                    }
                    _ => errs.invalid(
                        trigger.image_change(),
                        "a default ImageChange trigger can only be used when the build strategy includes an ImageStreamTag reference.",
                    ),
                }
            }
            _ => {}
        }
    }
}

/// No message has the hook's secret.
fn validate_webhook(errs: &mut FieldErrors, hook: WebHook<'_>, is_generic: bool) {
    if !hook.is_set() {
        return errs.required(hook, "");
    }
    let reference = hook.secret_reference();
    if hook.secret().is_empty() && !reference.is_set() {
        errs.invalid(hook, "must provide a value for at least one of secret or secretReference");
    } else if reference.is_set() && reference.name().is_empty() {
        errs.required(reference.name(), "");
    }
    if hook.allow_env().get() && !is_generic {
        errs.invalid(hook.allow_env(), "git webhooks cannot allow env vars");
    }
}

fn leads_upwards(path: Text<'_>) -> bool {
    let mut depth = 0_usize;
    path.get().split('/').any(|step| match step {
        "" | "." => false,
        ".." => depth.checked_sub(1).map(|less| depth = less).is_none(),
        _ => {
            depth += 1;
            false
        }
    })
}

fn validate_source(errs: &mut FieldErrors, source: BuildSource<'_>, strategy: BuildStrategy<'_>) {
    let (git, binary) = (source.git(), source.binary());
    let has_input = git.is_set() || binary.is_set() || source.dockerfile().is_set() || source.images().is_set();
    if strategy.docker_strategy().is_set() && !has_input {
        let cause = "must provide a value for at least one source input(git, binary, dockerfile, images).";
        errs.invalid((source.field_path(), ""), cause);
    }
    if git.is_set() && binary.is_set() && !strategy.custom_strategy().is_set() {
        errs.invalid((git.field_path(), ""), "may not be set when binary is also set");
    }
    if git.is_set() && git.uri().is_empty() {
        errs.required(git.uri(), "");
    }
    if binary.as_file().get().contains(['/', '\\']) || binary.as_file().get().starts_with("..") {
        let cause = "file name may not contain slashes or relative path segments and must be a valid POSIX filename";
        errs.invalid(binary.as_file(), cause);
    }
    if leads_upwards(source.context_dir()) {
        errs.invalid(source.context_dir(), "context dir must not be a relative path");
    }
    let mut destinations = Vec::new();
    for image in source.images().iter() {
        validate_image(errs, image.from());
        if image.paths().is_empty() && image.as_().is_empty() {
            errs.required(image.paths(), "must specify 'paths' or 'as'");
        }
        for path in image.paths().iter() {
            if !path.source_path().get().starts_with('/') {
                errs.invalid((path.source_path(), path.source_path().get()), "must be an absolute path");
            }
            destinations.push(path.destination_dir());
        }
    }
    let secrets = source.secrets().iter().map(|it| (it.secret(), it.destination_dir()));
    for (reference, destination) in
        secrets.chain(source.config_maps().iter().map(|it| (it.config_map(), it.destination_dir())))
    {
        if reference.name().is_empty() {
            errs.required(reference, "");
        }
        destinations.push(destination);
    }
    for destination in destinations.into_iter().filter(|it| leads_upwards(*it)) {
        errs.invalid(destination, "destination dir cannot start with '..'");
    }
}

fn validate_strategy(errs: &mut FieldErrors, strategy: BuildStrategy<'_>) {
    if STRATEGIES.iter().filter(|(field, _)| strategy.raw().get(field).is_some()).count() != 1 {
        let cause = "must provide a value for exactly one of sourceStrategy, customStrategy, dockerStrategy, or jenkinsPipelineStrategy";
        return errs.invalid((strategy.field_path(), strategy.type_().get()), cause);
    }
    let (source, docker, custom) = (strategy.source_strategy(), strategy.docker_strategy(), strategy.custom_strategy());
    for (is_needed, from) in
        [(source.is_set(), source.from()), (custom.is_set(), custom.from()), (false, docker.from())]
    {
        if is_needed || from.is_set() {
            validate_image(errs, from);
        }
    }
    let path = docker.dockerfile_path();
    if path.get().starts_with('/') || leads_upwards(path) {
        errs.invalid(path, "dockerfilePath must be a relative path within your source location");
    }
    let policy = docker.image_optimization_policy();
    if policy.is_set() && !["None", "SkipLayers", "SkipLayersAndWarn"].contains(&policy.get()) {
        errs.invalid(policy, "must be unset, 'None', 'SkipLayers', or 'SkipLayersAndWarn'");
    }
}

fn validate_image(errs: &mut FieldErrors, image: Reference<'_>) {
    let (name, namespace) = (image.name(), image.namespace());
    match image.kind().get() {
        "" => return errs.required(image.kind(), ""),
        "ImageStreamTag" => validate_tag_name(errs, name),
        "DockerImage" | "ImageStreamImage" if name.is_empty() => errs.required(name, ""),
        "DockerImage" if !namespace.is_empty() => {
            return errs.invalid(namespace, "not valid when used with a 'DockerImage'");
        }
        "DockerImage" => {
            let fault = ImageReference::parse(name.get()).err();
            errs.invalid_each(name, fault.map(|cause| format!("not a valid Docker pull specification: {cause}")));
        }
        "ImageStreamImage" => {}
        _ => errs.invalid(image.kind(), "must be 'ImageStreamTag', 'ImageStreamImage', or 'DockerImage'"),
    }
    if !namespace.is_empty() && !names::dns1123_subdomain(namespace.get()).is_empty() {
        errs.invalid(namespace, "must be a valid namespace");
    }
}
