use std::collections::HashSet;

use async_trait::async_trait;
use wherry_config::Problem;
use wherry_object::image::ImageReference;
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_registry::Call;
use wherry_registry::admission::{Attempt, Plugin};

use super::rules::{Configuration, Facts};
use super::streams::{STREAM_COLLECTION, find_image, image_of};
use crate::is_true;
use crate::plugins::{is_run_level, namespace_of, refuse_any};

const PROHIBITED: &str = "this image is prohibited by policy";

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
        let (store, given) = (&call.registry.store, ImageReference::parse(name).map_err(|error| error.to_string())?);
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
        let (namespace, tag) = (
            if is_local { call.namespace } else { namespace },
            if given.tag.is_empty() { "latest" } else { &given.tag },
        );
        let absent = || format!("imagestreamtags.image.openshift.io \"{stream_name}:{tag}\" not found");
        let stream = store.collection(STREAM_COLLECTION).get(namespace, stream_name).ok_or_else(absent)?.tree();
        let opts_in = is_forced || is_true(&stream["spec"]["lookupPolicy"]["local"]);
        let entry = stream["status"]["tags"]
            .items()
            .iter()
            .find(|it| it["tag"] == tag)
            .and_then(|it| it["items"].items().first());
        let (exact, image) = match entry {
            None if opts_in => (format!("{}/{namespace}/{stream_name}:{tag}", self.internal_registry), None),
            None => return Err(absent()),
            Some(_) if is_local && !opts_in => {
                return Err("ImageStreamTag does not allow local references and the resource did not request image stream resolution".into());
            }
            Some(entry) => {
                let source =
                    ImageReference::parse(entry["dockerImageReference"].text()).map_err(|error| error.to_string())?;
                (format!("{}@{}", source.repository(), entry["image"].text()), Some(image_of(store, entry)))
            }
        };
        Ok(Resolved { facts: Facts { is_integrated: true, ..self.facts(&exact, image) }, exact, is_local })
    }

    /// The object with its images rewritten, unless a rule refuses one. Images that it had before are left alone.
    fn judge(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Value, Status> {
        let (call, id, mut judged, mut errs) =
            (&attempt.call, &attempt.call.resource.id, object.clone(), FieldErrors::new());
        let is_controlled =
            object.metadata()["ownerReferences"].items().iter().any(|owner| is_true(&owner["controller"]));
        let Some(steps) = wherry_admission::template_path(&id.group, &id.resource).filter(|_| !is_controlled) else {
            return Ok(judged);
        };
        let template_of = |object: &Value| steps.iter().fold(object, |value, key| &value[*key]).clone();
        let (template, old, namespace) =
            (template_of(object), attempt.old.map(template_of).unwrap_or_default(), namespace_of(call)?);
        let is_forced = [object, &template]
            .iter()
            .any(|it| it.metadata()["annotations"]["alpha.image.policy.openshift.io/resolve-names"] == "*");
        let waived = namespace.metadata()["annotations"]["alpha.image.policy.openshift.io/ignore-rules"].text();
        for list in ["initContainers", "containers"] {
            let known = old["spec"][list].items().iter().map(|it| (it["name"].text(), it["image"].text()));
            let known: HashSet<_> = known.collect();
            for (index, container) in template["spec"][list].items().iter().enumerate() {
                let name = container["image"].text();
                if !name.is_empty() && known.contains(&(container["name"].text(), name)) {
                    continue;
                }
                let resolved = self.rules.resolves(id).then(|| self.resolve(call, name, is_forced)).transpose();
                let unresolved = self.facts(name, None);
                let facts = resolved.as_ref().ok().and_then(Option::as_ref).map_or(&unresolved, |it| &it.facts);
                let is_accepted = self.rules.accepts(id, facts, waived)
                    && (resolved.is_ok() || !self.rules.resolve_images.is_required());
                let path = || FieldPath::new([steps, &["spec", list]].concat().join(".")).index(index).child("image");
                match resolved {
                    Ok(_) if !is_accepted => errs.forbidden(path(), PROHIBITED),
                    Err(cause) if !is_accepted => errs.forbidden(path(), format_args!("{PROHIBITED}: {cause}")),
                    // A job's template cannot change.
                    Ok(Some(it))
                        if self.rules.rewrites(id, it.is_local) && (attempt.old.is_none() || id.resource != "jobs") =>
                    {
                        let spec = steps.iter().fold(&mut judged, |value, key| value.entry(key)).entry("spec");
                        spec.entry(list).make_list().make_mut()[index].set("image", it.exact);
                    }
                    _ => {}
                }
            }
        }
        refuse_any(call, object, &errs).map(|()| judged)
    }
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
        self.judge(attempt, object).map(|judged| *object = judged)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        self.judge(attempt, object).map(drop)
    }
}
