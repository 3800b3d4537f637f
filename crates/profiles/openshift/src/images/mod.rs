//! Image streams, and the plugin that resolves and restricts the images of pods. Nothing is imported from a registry.

mod policy;
mod rules;
mod streams;
mod tags;
mod triggers;

pub(crate) use policy::ImagePolicy;
pub(crate) use streams::{IMAGES, Mappings, STREAMS};
pub(crate) use tags::{Tags, validate_tag_name};
pub(crate) use triggers::ImageTriggers;
pub use triggers::with_triggered_images;
