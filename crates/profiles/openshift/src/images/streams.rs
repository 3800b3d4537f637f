//! A stream's status says which image each of its tags stands for. A mapping is how a registry adds to it.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_object::image::ImageReference;
use wherry_object::time;
use wherry_object::{Field, FieldErrors, Reason, Status, Value, gofmt, value};
use wherry_registry::table::{Column, since};
use wherry_registry::{Action, Call, Client, NameRule, Outcome, row};
use wherry_store::Store;
use wherry_views::{Edit, View};

use crate::Settings;
use crate::api::{
    Image, ImageMut, ImageStream, ImageStreamMapping, ImageStreamMut, ImageStreamStatusMut, NamedTagEventListMut,
    TagEvent, TagEventMut,
};
use crate::kinds::{Native, column};
use crate::plugins::refuse_any;

pub(super) const API_VERSION: &str = "image.openshift.io/v1";
pub(super) const STREAM_COLLECTION: &str = "imagestreams.image.openshift.io";

pub(crate) static IMAGES: Native = Native {
    traits: Native::traits(NameRule::PathSegment),
    columns: &[Column::NAME, column("Image Reference", "Where to pull the image from")],
    row: |image, _| row![image.name(), Image::of(image).docker_image_reference().get()],
    validate: |errs, image, old| {
        let reference = Image::of(image).docker_image_reference();
        let field = (reference, reference.raw());
        errs.invalid_each(field, ImageReference::parse(reference.get()).err());
        if !old.is_null() && !Image::of(old).docker_image_reference().same_as(reference) {
            errs.invalid(field, "field is immutable");
        }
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
        let status = ImageStream::of(stream).status();
        let tags = gofmt::join(status.tags().iter().map(|history| history.tag()), ",");
        let updated = status.tags().iter().filter_map(|history| history.items().item(0).created().opt()).max();
        let updated = updated.map(|at| format!("{} ago", since(Some(at), now))).unwrap_or_default();
        row![stream.name(), status.docker_image_repository().get(), tags, updated]
    },
    validate: |errs, stream, _| {
        const KINDS: [&str; 3] = ["DockerImage", "ImageStreamImage", "ImageStreamTag"];
        let tags = ImageStream::of(stream).spec().tags();
        for tag in tags.iter() {
            if tag.from().is_set() && !KINDS.contains(&tag.from().kind().get()) {
                let path = tags.field_path().key(tag.name().get());
                let kind = tag.at(&path).from().kind();
                errs.not_supported((kind, kind.raw()), &KINDS);
            }
        }
    },
};

pub(super) fn find_image(store: &Store, digest: &str) -> Option<Value> {
    store.collection("images.image.openshift.io").get("", digest).map(|stored| stored.parse())
}

/// The image of an entry in a tag's history, under the reference by which the stream knows it.
pub(super) fn image_of(store: &Store, event: TagEvent<'_>) -> Value {
    let digest = event.image().get();
    let mut image = find_image(store, digest).unwrap_or_else(|| value!({"metadata": {"name": digest}}));
    ImageMut::of(&mut image).docker_image_reference().copy_from(event.docker_image_reference());
    image
}

pub(crate) struct Mappings(pub Arc<Settings>);

#[async_trait]
impl Action for Mappings {
    async fn run(&self, call: &Call<'_>, mapping: Value) -> Result<Outcome, Status> {
        let image = ImageStreamMapping::of(&mapping).image().raw();
        let tag = ImageStreamMapping::of(&mapping).tag().get();
        let mut errs = FieldErrors::new();
        for (field, given) in [("metadata.name", mapping.name()), ("tag", tag), ("image.metadata.name", image.name())] {
            if given.is_empty() {
                errs.required(field, "");
            }
        }
        refuse_any(call, &mapping, &errs)?;
        let user = User::server();
        let mut client = Client::new(call.registry, &user, "openshift-apiserver");
        client.options.dry_run = call.is_dry_run();
        let mut stream = client.get((API_VERSION, "imagestreams"), call.namespace, mapping.name()).await?;
        match client.create((API_VERSION, "images"), image.clone()).await {
            Err(error) if !error.is(Reason::AlreadyExists) => return Err(error),
            _ => {}
        }
        let event = tag_event(image, stream.generation());
        let repository = format!("{}/{}/{}", self.0.internal_registry(), call.namespace, mapping.name());
        let mut editing = ImageStreamMut::of(&mut stream);
        let mut status = editing.status().ensure();
        status.docker_image_repository().set(repository);
        add_tag_event(&mut status, tag, event);
        client.update((API_VERSION, "imagestreams/status"), stream).await?;
        Ok(Outcome::success(201, value!({})))
    }
}

fn tag_event(image: &Value, generation: i64) -> Value {
    let mut written = Value::empty_map();
    let mut event = TagEventMut::of(&mut written);
    event.created().set(time::now());
    event.image().set(image.name());
    event.docker_image_reference().copy_from(Image::of(image).docker_image_reference());
    event.generation().set(generation);
    written
}

/// Puts the event in front of the tag's history, unless the tag stands for that image already.
fn add_tag_event(status: &mut ImageStreamStatusMut<'_>, tag: &str, event: Value) {
    if let Some(mut history) = status.tags().iter_mut().find(|history| history.view().tag() == tag) {
        let earlier = history.view().items();
        if earlier.item(0).image() != TagEvent::of(&event).image().get() {
            let events = Value::from_iter([&event].into_iter().chain(earlier.raw().items()));
            history.items().set(events);
        }
        return;
    }
    let mut written = Value::empty_map();
    let mut history = NamedTagEventListMut::of(&mut written);
    history.tag().set(tag);
    history.items().push(event);
    status.tags().push(written);
}
