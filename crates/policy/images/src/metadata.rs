//! What `imageRegistry` and `image.GetMetadata` give.

use wherry_object::{Value, value};
use wherry_policy_engine::ImageReference;

use crate::registry::Repository;
use crate::{Checked, parse_json};

/// Of an index, the manifest and configuration are those for linux/amd64, or else those of its first image.
pub async fn describe(
    written: &str,
    image: &ImageReference,
    digest: &str,
    repository: &Repository<'_>,
) -> Checked<Value> {
    let top = repository.manifest(digest).await?.content;
    let entries = top["manifests"].items();
    let is_usual = |entry: &&Value| entry["platform"]["os"] == "linux" && entry["platform"]["architecture"] == "amd64";
    let (index, manifest) = match entries.iter().find(is_usual).or(entries.first()) {
        Some(entry) => (top.clone(), repository.manifest_of(entry).await?.content),
        None => (Value::Null, top.clone()),
    };
    let configuration = parse_json(&repository.blob(&manifest["config"]).await?)?;
    // Classic and CEL policies know the index and the configuration under different names.
    Ok(value!({
        "image": written, "resolvedImage": format!("{}@{digest}", image.repository()),
        "registry": &image.registry, "repository": &image.path, "identifier": image.identifier(),
        "tag": &image.tag, "digest": digest,
        "manifest": manifest, "manifestList": &index, "imageIndex": &index,
        "configData": &configuration, "config": &configuration,
    }))
}
