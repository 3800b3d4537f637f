use std::collections::HashSet;

use async_trait::async_trait;
use wherry_config::Problem;
use wherry_object::image::ImageReference;
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_registry::Call;
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::core_v1::{PodTemplateSpec, PodTemplateSpecMut};
use wherry_views::{Edit, View};

use super::rules::{Configuration, Facts};
use super::streams::{STREAM_COLLECTION, find_image, image_of};
use crate::api::ImageStream;
use crate::containers::ContainerList;
use crate::plugins::{is_run_level, namespace_of, refuse_any};

const PROHIBITED: &str = "this image is prohibited by policy";
const RESOLVE_NAMES: &str = "alpha.image.policy.openshift.io/resolve-names";
const IGNORE_RULES: &str = "alpha.image.policy.openshift.io/ignore-rules";

pub(crate) struct ImagePolicy {
    rules: Configuration,
    internal_registry: String,
}

struct Resolved {
    /// What to pull in place of the name that was given.
    exact: String,
    /// Whether that name was short for a stream of the namespace.
    is_local: bool,
    facts: Facts,
}

impl ImagePolicy {
    pub fn new(configuration: Option<&Value>, internal_registry: String) -> Result<ImagePolicy, Problem> {
        Ok(ImagePolicy { rules: wherry_admission::configuration::read(configuration)?, internal_registry })
    }

    fn facts(&self, name: &str, image: Option<Value>) -> Facts {
        let registry = ImageReference::parse(name).map(|it| it.registry.to_string()).unwrap_or_default();
        Facts { is_integrated: registry == self.internal_registry, registry, image }
    }

    /// With `is_forced`, any name is taken for one of the namespace's streams.
    fn resolve(&self, call: &Call<'_>, name: &str, is_forced: bool) -> Result<Resolved, String> {
        let store = &call.registry.store;
        let given = ImageReference::parse(name).map_err(|error| error.to_string())?;
        if !given.digest.is_empty() {
            let image = find_image(store, &given.digest)
                .ok_or_else(|| format!("images.image.openshift.io {:?} not found", given.digest))?;
            return Ok(Resolved { exact: name.into(), is_local: false, facts: self.facts(name, Some(image)) });
        }
        let (namespace, stream_name) = given.path.split_once('/').unwrap_or(("", &given.path));
        let is_local = is_forced || given.registry.is_empty() && namespace.is_empty();
        if !is_local && given.registry != self.internal_registry {
            return Err(format!("({name}) could not be resolved to an exact image reference"));
        }
        let namespace = if is_local { call.namespace } else { namespace };
        let tag = if given.tag.is_empty() { "latest" } else { &given.tag };
        let absent = || format!("imagestreamtags.image.openshift.io \"{stream_name}:{tag}\" not found");
        let stream = store.collection(STREAM_COLLECTION).get(namespace, stream_name).ok_or_else(absent)?.tree();
        let stream = ImageStream::of(&stream);
        let opts_in = is_forced || stream.spec().lookup_policy().local().get();
        let history = stream.status().tags().iter().find(|history| history.tag() == tag);
        let entry = history.and_then(|history| history.items().iter().next());
        let (exact, image) = match entry {
            None if opts_in => (format!("{}/{namespace}/{stream_name}:{tag}", self.internal_registry), None),
            None => return Err(absent()),
            Some(_) if is_local && !opts_in => {
                return Err("ImageStreamTag does not allow local references and the resource did not request image stream resolution".into());
            }
            Some(entry) => {
                let source =
                    ImageReference::parse(entry.docker_image_reference().get()).map_err(|error| error.to_string())?;
                (format!("{}@{}", source.repository(), entry.image()), Some(image_of(store, entry)))
            }
        };
        Ok(Resolved { facts: Facts { is_integrated: true, ..self.facts(&exact, image) }, exact, is_local })
    }

    /// The name to pull in place of `name`, if there is one. The error is what to refuse the image with.
    fn admit_image(
        &self,
        attempt: &Attempt<'_>,
        name: &str,
        is_forced: bool,
        waived: &str,
    ) -> Result<Option<String>, String> {
        let id = &attempt.call.resource.id;
        let accepts = |facts: &Facts| self.rules.accepts(id, facts, waived);
        if !self.rules.resolves(id) {
            return if accepts(&self.facts(name, None)) { Ok(None) } else { Err(PROHIBITED.into()) };
        }
        match self.resolve(&attempt.call, name, is_forced) {
            Ok(resolved) if accepts(&resolved.facts) => {
                // A job's template cannot change.
                let may_change = attempt.old.is_none() || id.resource != "jobs";
                Ok((may_change && self.rules.rewrites(id, resolved.is_local)).then_some(resolved.exact))
            }
            Ok(_) => Err(PROHIBITED.into()),
            Err(_) if !self.rules.resolve_images.is_required() && accepts(&self.facts(name, None)) => Ok(None),
            Err(cause) => Err(format!("{PROHIBITED}: {cause}")),
        }
    }

    /// The object with its images rewritten, unless a rule refuses one. Images that it had before are left alone.
    fn admit(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Value, Status> {
        let id = &attempt.call.resource.id;
        let mut admitted = object.clone();
        let owners = PodTemplateSpec::of(object).metadata().owner_references();
        let steps = match wherry_admission::template_path(&id.group, &id.resource) {
            Some(steps) if !owners.iter().any(|owner| owner.controller().get()) => steps,
            _ => return Ok(admitted),
        };
        let namespace = namespace_of(&attempt.call)?;
        let waived = namespace.annotations().get(IGNORE_RULES).map_or("", Value::text);
        let forces = |holder: &Value| holder.annotations().get(RESOLVE_NAMES).is_some_and(|names| *names == "*");
        let is_forced = forces(object) || forces(template_at(object, steps).raw());
        let old_spec = template_at(attempt.old.unwrap_or(Value::null()), steps).spec();
        let template = steps.iter().try_fold(&mut admitted, |value, key| value.get_mut(key));
        let Some(mut template) = template.map(PodTemplateSpecMut::of) else { return Ok(admitted) };
        let Some(mut spec) = template.spec().if_set() else { return Ok(admitted) };
        let spec_path = FieldPath::new(steps.join(".")).child("spec");
        let mut errs = FieldErrors::new();
        for list in ContainerList::AT_CREATION {
            let known: HashSet<_> = list.of(old_spec).iter().map(|old| (old.name().get(), old.image().get())).collect();
            list.edit_each(&mut spec, |index, mut container| {
                let image = container.view().image().get();
                if !image.is_empty() && known.contains(&(container.view().name().get(), image)) {
                    return;
                }
                match self.admit_image(attempt, image, is_forced, waived) {
                    Ok(None) => {}
                    Ok(Some(exact)) => container.image().set(exact),
                    Err(cause) => errs.forbidden(spec_path.child(list.name()).index(index).child("image"), cause),
                }
            });
        }
        refuse_any(&attempt.call, object, &errs)?;
        Ok(admitted)
    }
}

/// A pod is its own template.
fn template_at<'a>(object: &'a Value, steps: &[&str]) -> PodTemplateSpec<'a> {
    PodTemplateSpec::of(steps.iter().fold(object, |value, key| &value[*key]))
}

#[async_trait]
impl Plugin for ImagePolicy {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        let id = &attempt.call.resource.id;
        wherry_admission::template_path(&id.group, &id.resource).is_some()
            && attempt.writes(&id.group, &id.resource)
            && self.rules.covers(id)
            && !is_run_level(&attempt.call)
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        *object = self.admit(attempt, object)?;
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        self.admit(attempt, object).map(drop)
    }
}
