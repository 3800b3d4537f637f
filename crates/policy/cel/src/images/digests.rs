//! `mutateDigest` and `verifyDigest`. Neither touches a container's image that an update leaves as it was.

use std::collections::HashSet;

use wherry_cel_admission::Inputs;
use wherry_object::{Value, value};

use super::{ImageHost, ImageProgram, container_images};

impl ImageProgram {
    /// The way to each changed image of a container that the policy covers and that has no digest, and the image.
    fn unpinned<'v>(&self, inputs: Inputs<'v>) -> Result<Vec<(String, &'v str)>, String> {
        let before = HashSet::<_>::from_iter(container_images(inputs.old_object));
        let mut unpinned = Vec::new();
        for found in container_images(inputs.object) {
            if !found.image.contains('@') && !before.contains(&found) && self.covers(found.image)? {
                unpinned.push((found.pointer, found.image));
            }
        }
        Ok(unpinned)
    }

    /// The object with the digests that could be found. [`ImageProgram::missing_digest`] speaks of the others.
    pub fn pinned(&self, inputs: Inputs<'_>, host: &ImageHost<'_>) -> Result<Value, String> {
        let mut patch = Vec::new();
        if self.is_on("mutateDigest") {
            for (path, image) in self.unpinned(inputs)? {
                if let Ok(Ok(pinned)) = host.pin(image) {
                    patch.push(value!({"op": "replace", "path": path, "value": pinned}));
                }
            }
        }
        wherry_patch::json_patch(inputs.object, &patch.into()).map_err(|cause| cause.to_string())
    }

    /// What the two settings hold against the object. It is an error if a registry cannot be reached for a digest.
    pub fn missing_digest(&self, inputs: Inputs<'_>, host: &ImageHost<'_>) -> Result<Option<String>, String> {
        let lacks = |image: &str| format!("image {image} does not have a digest");
        let unpinned = self.unpinned(inputs)?;
        if self.is_on("mutateDigest") {
            for (_, image) in &unpinned {
                if let Err(refusal) = host.pin(image).map_err(|cause| format!("failed to update digest: {cause}"))? {
                    return Ok(Some(format!("{}: {refusal}", lacks(image))));
                }
            }
        }
        if !self.is_on("verifyDigest") || inputs.object.is_null() {
            return Ok(None);
        }
        let images = &inputs.more[1];
        let extracted = self.spec["images"].items().iter().flat_map(|it| images[it["name"].text()].items());
        let mut all = unpinned.iter().map(|(_, image)| *image).chain(extracted.map(Value::text));
        Ok(all.find(|image| !image.contains('@')).map(lacks))
    }
}
