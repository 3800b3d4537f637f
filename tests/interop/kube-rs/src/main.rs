//! Creates, watches, patches and deletes through kube-rs.

use futures_util::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, WatchEvent};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let maps = Api::<ConfigMap>::default_namespaced(kube::Client::try_default().await?);
    let since = maps.list(&Default::default()).await?.metadata.resource_version.unwrap_or_default();
    let mut events = std::pin::pin!(maps.watch(&Default::default(), &since).await?.take(3));

    let tide = serde_json::from_value(json!({"metadata": {"name": "tide"}, "data": {"level": "low"}}))?;
    maps.create(&Default::default(), &tide).await?;
    maps.patch("tide", &Default::default(), &Patch::Merge(json!({"data": {"level": "high"}}))).await?;
    maps.delete("tide", &Default::default()).await?;

    while let Some(event) = events.try_next().await? {
        let (change, map) = match event {
            WatchEvent::Added(map) => ("ADDED", map),
            WatchEvent::Modified(map) => ("MODIFIED", map),
            WatchEvent::Deleted(map) => ("DELETED", map),
            other => return Err(format!("unexpected {other:?}").into()),
        };
        println!("{change} {}", map.data.unwrap_or_default()["level"]);
    }
    if let Err(kube::Error::Api(status)) = maps.get("tide").await {
        println!("{}", status.code);
    }
    Ok(())
}
