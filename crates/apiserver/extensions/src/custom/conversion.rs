//! Between the versions of a custom kind: by relabelling, or through a webhook.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;
use wherry_cluster::simulated::confirm_real_webhook;
use wherry_object::gofmt::Quoted;
use wherry_object::new_uid;
use wherry_object::{FieldErrors, FieldPath, Status, Value, value};
use wherry_registry::Converter;
use wherry_schema::Link;
use wherry_store::{Collection, Object, Revision, Store};
use wherry_transport::{Webhook, pem};
use wherry_validation::{validate_annotations, validate_labels};
use wherry_views::View;
use wherry_views::apiextensions_v1::{CustomResourceConversion, CustomResourceDefinition as Crd};
use wherry_views::meta_v1::ObjectMeta;

use super::Version;

const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_WAITING_THREADS: usize = 256;

pub(crate) fn has_usable_bundle(conversion: CustomResourceConversion<'_>) -> bool {
    let bundle = conversion.webhook().client_config().ca_bundle();
    bundle.is_empty() || pem::certificates(&bundle.get()).is_ok()
}

/// All versions of a kind.
pub(super) struct Family {
    pub versions: Vec<(Link, Arc<Version>)>,
    storage_index: usize,
    /// Objects written before this were pruned and defaulted by an earlier schema.
    defined_at: Revision,
    /// Whether a write in another version can leave out what the storage version has a default for. That default is
    /// not stored, so that a later one takes its place.
    defaults_on_read: bool,
    conversion: Value,
    webhook: OnceLock<Result<Webhook, String>>,
    services: Collection,
    nodes: Collection,
}

impl Family {
    pub fn new(
        store: &Store,
        definition: Crd<'_>,
        defined_at: Revision,
        versions: Vec<(Link, Arc<Version>)>,
    ) -> Family {
        let storage_index =
            definition.spec().versions().iter().position(|version| version.storage().get()).unwrap_or(0);
        let conversion = definition.spec().conversion().raw().clone();
        let stored = definition.spec().versions().item(storage_index);
        let mut others = definition.spec().versions().iter().filter(|it| it.served().get() && !it.storage().get());
        let defaults_on_read = others
            .any(|it| conversion["strategy"] == "Webhook" || !it.schema().same_as(stored.schema()))
            && crate::definition::has_defaults(stored.schema().open_apiv3_schema().raw());
        Family {
            defaults_on_read,
            versions,
            storage_index,
            defined_at,
            conversion,
            webhook: OnceLock::new(),
            services: store.collection("services"),
            nodes: store.collection("nodes"),
        }
    }

    pub fn stored(&self) -> &(Link, Arc<Version>) {
        &self.versions[self.storage_index]
    }

    fn find(&self, api_version: &str) -> Option<&(Link, Arc<Version>)> {
        self.versions.iter().find(|(_, version)| version.api_version == api_version)
    }

    fn has_webhook(&self) -> bool {
        self.conversion["strategy"] == "Webhook"
    }

    /// Brings every object into the `target` version, pruned by its schema.
    async fn convert(&self, objects: &mut [Value], target: &Version) -> Result<(), Status> {
        let mut others = Vec::from_iter(objects.iter_mut().filter(|object| object.api_version() != target.api_version));
        self.translate(&mut others, target).await?;
        for object in others {
            object.set("apiVersion", &target.api_version);
            target.node().prune(object).map_err(Status::unclassified)?;
        }
        Ok(())
    }

    /// Leaves the objects as the webhook returns them, if there is one.
    async fn translate(&self, objects: &mut [&mut Value], target: &Version) -> Result<(), Status> {
        let Some(first) = objects.first().filter(|_| self.has_webhook()) else { return Ok(()) };
        let subject = format!("conversion webhook for {}, Kind={}", first.api_version(), first.kind());
        let answered = self.ask_webhook(objects, &target.api_version).await;
        answered.map_err(|problem| Status::unclassified(format_args!("{subject} {problem}")))
    }

    async fn ask_webhook(&self, objects: &mut [&mut Value], api_version: &str) -> Result<(), String> {
        let settings = CustomResourceConversion::of(&self.conversion).webhook();
        let webhook = self
            .webhook
            .get_or_init(|| Webhook::new(settings.client_config().raw(), &settings.client_config().ca_bundle().get()));
        let review_version =
            settings.conversion_review_versions().texts().find(|version| matches!(*version, "v1" | "v1beta1"));
        let (uid, sent) = (new_uid(), objects.iter().map(|object| &**object).collect::<Value>());
        let review = value!({
            "apiVersion": format!("apiextensions.k8s.io/{}", review_version.unwrap_or("v1")),
            "kind": "ConversionReview",
            "request": {"uid": &uid, "desiredAPIVersion": api_version, "objects": sent},
        });
        confirm_real_webhook(&self.nodes, &self.services, &self.conversion["webhook"]["clientConfig"])
            .map_err(|cause| format!("failed: {cause}"))?;
        let find_service =
            |namespace: &str, name: &str| self.services.get(namespace, name).map(|service| service.tree());
        let webhook = webhook.as_ref().map_err(|cause| format!("failed: {cause}"))?;
        let answer =
            webhook.call(&review, WEBHOOK_TIMEOUT, find_service).await.map_err(|cause| format!("failed: {cause}"))?;
        let (response, result) = (&answer["response"], &answer["response"]["result"]);
        let converted = response["convertedObjects"].items();
        if response.is_null() {
            return Err("failed: no response provided".into());
        } else if review_version == Some("v1") && response["uid"] != uid.as_str() {
            return Err(format!(
                "failed: expected response.uid={}, got {}",
                Quoted(&uid),
                Quoted(response["uid"].text())
            ));
        } else if result["status"] != "Success" {
            let usual = format!("response.result.status was '{}', not 'Success'", result["status"].text());
            return Err(format!("failed: {}", result["message"].as_str().unwrap_or(&usual)));
        } else if converted.len() != objects.len() {
            return Err(format!("returned {} objects, expected {}", converted.len(), objects.len()));
        }
        for (index, (object, converted)) in objects.iter_mut().zip(converted).enumerate() {
            **object = adopt(object, converted, api_version)
                .map_err(|cause| format!("returned invalid converted object at index {index}: {cause}"))?;
        }
        Ok(())
    }
}

/// Of the metadata, a webhook may change only the labels and the annotations.
fn adopt(original: &Value, converted: &Value, api_version: &str) -> Result<Value, String> {
    if converted.api_version() != api_version {
        return Err(format!("invalid groupVersion (expected {api_version}, received {})", converted.api_version()));
    }
    let identity = |object| {
        [
            ("kind", Value::kind(object)),
            ("name", object.name()),
            ("namespace", object.namespace()),
            ("UID", object.uid()),
        ]
    };
    if let Some(((what, before), (_, after))) =
        identity(original).into_iter().zip(identity(converted)).find(|(a, b)| a != b)
    {
        return Err(format!("must have the same {what}: {before} != {after}"));
    }
    let mut adopted = converted.clone();
    adopted.copy_from(original, "metadata");
    ["labels", "annotations"]
        .into_iter()
        .for_each(|key| adopted.entry("metadata").copy_from(converted.metadata(), key));
    let (path, mut errs) = (FieldPath::new("metadata"), FieldErrors::new());
    validate_labels(&mut errs, ObjectMeta::of(adopted.metadata()).at(&path).labels());
    validate_annotations(&mut errs, ObjectMeta::of(adopted.metadata()).at(&path).annotations());
    if errs.is_empty() { Ok(adopted) } else { Err(errs.to_string()) }
}

/// The converter of one served version.
pub(super) struct Conversion {
    family: Arc<Family>,
    served: Arc<Version>,
    /// How the JSON of an object in this version usually starts.
    prefix: String,
}

impl Conversion {
    pub fn new(family: Arc<Family>, index: usize) -> Conversion {
        let served = Arc::clone(&family.versions[index].1);
        Conversion { prefix: format!(r#"{{"apiVersion":"{}","#, served.api_version), family, served }
    }
}

#[async_trait]
impl Converter for Conversion {
    fn serves_as_stored(&self, object: &Object) -> bool {
        !self.family.defaults_on_read
            && object.revision() > self.family.defined_at
            && object.json().starts_with(self.prefix.as_bytes())
    }

    async fn to_served(&self, mut objects: Vec<Value>) -> Result<Vec<Value>, Status> {
        for object in &mut objects {
            let unknown = || {
                Status::unclassified(format_args!(
                    "request to convert CR from an invalid group/version: {}",
                    object.api_version()
                ))
            };
            let node = self.family.find(object.api_version()).ok_or_else(unknown)?.1.node();
            node.prune(object).map_err(Status::unclassified)?;
            node.apply_defaults(object);
        }
        self.family.convert(&mut objects, &self.served).await?;
        Ok(objects)
    }

    async fn to_stored(&self, mut object: Value) -> Result<(Value, Link), Status> {
        let (schema, stored) = self.family.stored();
        self.family.convert(std::slice::from_mut(&mut object), stored).await?;
        Ok((object, schema.clone()))
    }

    async fn to_sibling(&self, served: &Value, api_version: &str) -> Option<Result<Value, Status>> {
        let (target, mut object) = (&self.family.find(api_version)?.1, served.clone());
        Some(self.family.convert(std::slice::from_mut(&mut object), target).await.map(|()| object))
    }

    fn view(&self, object: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status> {
        let Some((schema, version)) = self.family.find(api_version) else { return Ok(None) };
        let mut object = object.clone();
        if self.family.has_webhook() && object.api_version() != api_version {
            wait_for(self.family.translate(&mut [&mut object], version))?;
        }
        object.set("apiVersion", api_version);
        if let Some(path) = wherry_schema::first_lacking_field(schema, &object) {
            return Err(Status::unclassified(format_args!(".{path}: field not declared in schema")));
        }
        Ok(Some((object, schema.clone())))
    }
}

/// Field tracking is synchronous, and only managers of several versions lead here. Each wait takes a thread from the
/// runtime's pool, which a webhook that hangs must not empty.
fn wait_for(conversion: impl Future<Output = Result<(), Status>>) -> Result<(), Status> {
    static THREADS: Semaphore = Semaphore::const_new(MOST_WAITING_THREADS);
    let runtime = Handle::try_current().ok().filter(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    let runtime = runtime.ok_or_else(|| Status::internal("this command cannot wait for a conversion webhook"))?;
    let _thread = THREADS.try_acquire().map_err(|_| {
        Status::internal(format_args!("{MOST_WAITING_THREADS} writes are already waiting for conversion webhooks"))
    })?;
    tokio::task::block_in_place(|| runtime.block_on(conversion))
}
