//! Image streams, and the plugin that resolves and restricts the images of pods. Nothing is imported from a registry.

mod policy;
mod rules;
mod streams;

pub(crate) use policy::ImagePolicy;
pub(crate) use streams::{IMAGES, Mappings, STREAMS, Tags};
