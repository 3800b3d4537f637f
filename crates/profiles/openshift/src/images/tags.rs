//! A stream's tags and images, as objects of their own.

use async_trait::async_trait;
use wherry_auth::User;
use wherry_object::time::Timestamp;
use wherry_object::{FieldErrors, FieldPath, Status, Value, value};
use wherry_registry::table::{Column, Printer, Row};
use wherry_registry::{Action, Call, Client, Computed, Item, Outcome, row};
use wherry_views::{Edit, Text, View};

use super::streams::{API_VERSION, IMAGES, STREAM_COLLECTION, image_of};
use crate::api::{
    Image, ImageStream, ImageStreamImageMut, ImageStreamMut, ImageStreamTag, ImageStreamTagMut, TagEvent,
};
use crate::plugins::refuse_any;

/// Each tag's newest image as `stream:tag`, or with `by_digest` all its images as `stream@digest`.
pub(crate) struct Tags {
    pub by_digest: bool,
}

impl Printer for Tags {
    fn columns(&self) -> &[Column] {
        IMAGES.columns
    }

    fn row(&self, tag: &Value, _: Timestamp) -> Row {
        row![tag.name(), ImageStreamTag::of(tag).image().cast::<Image>().docker_image_reference().get()]
    }
}

#[async_trait]
impl Computed for Tags {
    async fn objects(&self, call: &Call<'_>) -> Result<Vec<Value>, Status> {
        let streams = call.registry.store.collection(STREAM_COLLECTION).snapshot();
        let namespace = if call.namespace.is_empty() { None } else { Some(call.namespace) };
        let mut objects = Vec::new();
        for stored in streams.range(namespace, None) {
            let stream = stored.parse();
            for history in ImageStream::of(&stream).status().tags().iter() {
                if self.by_digest {
                    for event in history.items().iter() {
                        objects.push(stream_image(call, &stream, &format!("@{}", event.image()), event));
                    }
                } else if let Some(newest) = history.items().iter().next() {
                    let mut tag = stream_image(call, &stream, &format!(":{}", history.tag()), newest);
                    let is_local = ImageStream::of(&stream).spec().lookup_policy().local().get();
                    ImageStreamTagMut::of(&mut tag).lookup_policy().ensure().local().set(is_local);
                    objects.push(tag);
                }
            }
        }
        Ok(objects)
    }

    fn action(&self) -> Option<&dyn Action> {
        (!self.by_digest).then_some(self)
    }

    fn verbs(&self) -> &'static [&'static str] {
        if self.by_digest { &["get", "list"] } else { &["create", "get", "list"] }
    }
}

#[async_trait]
impl Action for Tags {
    /// Adds the tag to its stream's `spec`, and makes the stream if there is none.
    async fn run(&self, call: &Call<'_>, mut object: Value) -> Result<Outcome, Status> {
        let mut errs = FieldErrors::new();
        let path = FieldPath::new("metadata.name");
        let name = Text::of(&object.metadata()["name"]).at(&path);
        validate_tag_name(&mut errs, name);
        refuse_any(call, &object, &errs)?;
        let (stream_name, tag_name) = name.get().split_once(':').unwrap_or_default();
        let mut tag = ImageStreamTag::of(&object).tag().raw().clone();
        tag.set("name", tag_name);
        let user = User::server();
        let mut client = Client::new(call.registry, &user, "openshift-apiserver");
        client.options.dry_run = call.is_dry_run();
        let path = (API_VERSION, "imagestreams");
        let stored = call.registry.store.collection(STREAM_COLLECTION).get(call.namespace, stream_name);
        let new = || value!({"metadata": {"name": stream_name, "namespace": call.namespace, "labels": object.labels().clone()}});
        let mut stream = stored.as_ref().map_or_else(new, |stored| stored.parse());
        if ImageStream::of(&stream).spec().tags().iter().any(|other| other.name() == tag_name) {
            return Err(Status::already_exists(&call.resource.id, name.get()));
        }
        ImageStreamMut::of(&mut stream).spec().ensure().tags().push(tag.clone());
        let written =
            if stored.is_some() { client.update(path, stream).await? } else { client.create(path, stream).await? };
        object.set("tag", tag);
        object.metadata_mut().insert("namespace", call.namespace);
        object.metadata_mut().insert("resourceVersion", written.resource_version());
        Ok(Outcome::created(Item::Tree(object)))
    }
}

pub(crate) fn validate_tag_name(errs: &mut FieldErrors, name: Text<'_>) {
    match name.get().split_once(':') {
        _ if name.is_empty() => errs.required(name, ""),
        Some((stream, tag)) if !stream.is_empty() && !tag.is_empty() && !name.get().contains(['/', '@']) => {}
        _ => errs.invalid(name, "must be <name>:<tag>"),
    }
}

/// An object that holds the image of `event`, named after the stream with a `suffix`.
fn stream_image(call: &Call<'_>, stream: &Value, suffix: &str, event: TagEvent<'_>) -> Value {
    let name = format!("{}{suffix}", stream.name());
    let metadata = value!({"namespace": stream.namespace(), "name": name, "creationTimestamp": event.created().raw()});
    let mut object = value!({"metadata": metadata});
    ImageStreamImageMut::of(&mut object).image().set(image_of(&call.registry.store, event));
    call.kind().label(&mut object);
    object
}
