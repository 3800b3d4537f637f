//! A stream's status says which image each of its tags stands for. A mapping is how a registry adds to it.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_object::image::ImageReference;
use wherry_object::time::{self, Timestamp};
use wherry_object::{FieldErrors, Reason, Status, Value, gofmt, value};
use wherry_registry::table::{Column, Printer, Row, since};
use wherry_registry::{Action, Call, Client, Computed, NameRule, Outcome, row};
use wherry_store::Store;

use crate::kinds::{Native, column};
use crate::plugins::refuse_any;
use crate::{Settings, is_true};

const API_VERSION: &str = "image.openshift.io/v1";
pub(super) const STREAM_COLLECTION: &str = "imagestreams.image.openshift.io";

pub(crate) static IMAGES: Native = Native {
    traits: Native::traits(NameRule::PathSegment),
    columns: &[Column::NAME, column("Image Reference", "Where to pull the image from")],
    row: |image, _| row![image.name(), image["dockerImageReference"].text()],
    validate: |errs, image, old| {
        let reference = ("dockerImageReference", &image["dockerImageReference"]);
        errs.invalid_each(reference, ImageReference::parse(reference.1.text()).err());
        errs.invalid_each(
            reference,
            (!old.is_null() && old[reference.0] != *reference.1).then_some("field is immutable"),
        );
    },
};

pub(crate) static STREAMS: Native = Native {
    traits: Native::traits(NameRule::Subdomain),
    columns: &[
        Column::NAME,
        column("Image Repository", "Where to pull its images from"),
        column("Tags", "Its tags"),
        column("Updated", "When a tag last moved"),
    ],
    row: |stream, now| {
        let tags = stream["status"]["tags"].items().iter();
        let updated = tags.clone().filter_map(|tag| time::parse_rfc3339(tag["items"][0]["created"].text()).ok()).max();
        let (repository, updated) = (
            stream["status"]["dockerImageRepository"].text(),
            updated.map(|at| format!("{} ago", since(Some(at), now))),
        );
        row![
            stream.name(),
            repository,
            gofmt::join(tags.map(|tag| tag["tag"].text()), ","),
            updated.unwrap_or_default()
        ]
    },
    validate: |errs, stream, _| {
        for tag in stream["spec"]["tags"].items().iter().filter(|tag| tag.get("from").is_some()) {
            let kinds = ["DockerImage", "ImageStreamImage", "ImageStreamTag"];
            if !kinds.contains(&tag["from"]["kind"].text()) {
                errs.not_supported(
                    (format!("spec.tags[{}].from.kind", tag["name"].text()).as_str(), &tag["from"]["kind"]),
                    &kinds,
                );
            }
        }
    },
};

pub(super) fn find_image(store: &Store, digest: &str) -> Option<Value> {
    store.collection("images.image.openshift.io").get("", digest).map(|stored| stored.parse())
}

/// The image of an entry in a tag's history, under the reference by which the stream knows it.
pub(super) fn image_of(store: &Store, entry: &Value) -> Value {
    let digest = entry["image"].text();
    let mut image = find_image(store, digest).unwrap_or_else(|| value!({"metadata": {"name": digest}}));
    image.copy_from(entry, "dockerImageReference");
    image
}

/// Each tag's newest image as `stream:tag`, or with `by_digest` all its images as `stream@digest`.
pub(crate) struct Tags {
    pub by_digest: bool,
}

impl Printer for Tags {
    fn columns(&self) -> &[Column] {
        IMAGES.columns
    }

    fn row(&self, tag: &Value, _: Timestamp) -> Row {
        row![tag.name(), tag["image"]["dockerImageReference"].text()]
    }
}

#[async_trait]
impl Computed for Tags {
    async fn objects(&self, call: &Call<'_>) -> Result<Vec<Value>, Status> {
        let (store, mut objects) = (&call.registry.store, Vec::new());
        let streams = store.collection(STREAM_COLLECTION).snapshot();
        for stream in streams.range(Some(call.namespace).filter(|it| !it.is_empty()), None).map(|stored| stored.parse())
        {
            for tag in stream["status"]["tags"].items() {
                for entry in tag["items"].items().iter().take(if self.by_digest { usize::MAX } else { 1 }) {
                    let (mark, id) = if self.by_digest { ('@', &entry["image"]) } else { (':', &tag["tag"]) };
                    let name = format!("{}{mark}{}", stream.name(), id.text());
                    let metadata =
                        value!({"namespace": stream.namespace(), "name": name, "creationTimestamp": &entry["created"]});
                    let mut object = value!({"metadata": metadata, "image": image_of(store, entry)});
                    if !self.by_digest {
                        object
                            .set("lookupPolicy", value!({"local": is_true(&stream["spec"]["lookupPolicy"]["local"])}));
                    }
                    call.kind().label(&mut object);
                    objects.push(object);
                }
            }
        }
        Ok(objects)
    }
}

pub(crate) struct Mappings(pub Arc<Settings>);

#[async_trait]
impl Action for Mappings {
    async fn run(&self, call: &Call<'_>, mapping: Value) -> Result<Outcome, Status> {
        let (image, name, mut errs) = (&mapping["image"], mapping["tag"].text(), FieldErrors::new());
        let given = [("metadata.name", mapping.name()), ("tag", name), ("image.metadata.name", image.name())];
        given.into_iter().filter(|(_, text)| text.is_empty()).for_each(|(field, _)| errs.required(field, ""));
        refuse_any(call, &mapping, &errs)?;
        let user = User::server();
        let mut client = Client::new(call.registry, &user, "openshift-apiserver");
        client.options.dry_run = call.is_dry_run();
        let mut stream = client.get((API_VERSION, "imagestreams"), call.namespace, mapping.name()).await?;
        match client.create((API_VERSION, "images"), image.clone()).await {
            Err(error) if !error.is(Reason::AlreadyExists) => return Err(error),
            _ => {}
        }
        let entry = value!({"created": time::now(), "image": image.name(), "dockerImageReference": &image["dockerImageReference"], "generation": stream.generation()});
        let status = stream.entry("status");
        status.set(
            "dockerImageRepository",
            format!("{}/{}/{}", self.0.internal_registry(), call.namespace, mapping.name()),
        );
        let tags = status.entry("tags").make_list();
        match tags.iter().position(|tag| tag["tag"] == name) {
            Some(at) if tags[at]["items"][0]["image"] == image.name() => {}
            Some(at) => tags.make_mut()[at].entry("items").make_list().insert(0, entry),
            None => tags.push(value!({"tag": name, "items": [entry]})),
        }
        client.update((API_VERSION, "imagestreams/status"), stream).await?;
        Ok(Outcome::success(201, value!({})))
    }
}
