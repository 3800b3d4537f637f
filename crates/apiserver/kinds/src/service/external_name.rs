//! An ExternalName Service keeps its `internalTrafficPolicy` for a later change of type, and never shows it.

use async_trait::async_trait;
use wherry_registry::Converter;
use wherry_schema::Link;
use wherry_store::Object;

use crate::prelude::*;

const FIELD: &str = "internalTrafficPolicy";

pub(super) struct HiddenPolicy(pub Link);

#[async_trait]
impl Converter for HiddenPolicy {
    fn serves_as_stored(&self, service: &Object) -> bool {
        !(service.field("spec.type") == Some("ExternalName") && service.mentions(FIELD))
    }

    fn only_hides(&self) -> bool {
        true
    }

    async fn to_served(&self, mut services: Vec<Value>) -> Result<Vec<Value>, Status> {
        for service in services.iter_mut().filter(|service| service["spec"]["type"] == "ExternalName") {
            service.entry("spec").remove(FIELD);
        }
        Ok(services)
    }

    async fn to_stored(&self, service: Value) -> Result<(Value, Link), Status> {
        Ok((service, self.0.clone()))
    }

    fn view(&self, _: &Value, _: &str) -> Result<Option<(Value, Link)>, Status> {
        Ok(None)
    }
}
