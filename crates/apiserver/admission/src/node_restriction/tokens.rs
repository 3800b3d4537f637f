//! A node gets tokens only for the pods that it runs, and for the audiences that they need.

use wherry_auth::Attributes;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};

use super::Request;

const AUDIENCE_VERB: &str = "request-serviceaccounts-token-audience";

impl Request<'_> {
    pub(super) async fn about_account(&self) -> Result<(), Status> {
        let (call, spec) = (self.attempt.call, &self.object["spec"]);
        if call.subresource_name() != "token" {
            return Ok(());
        }
        let bound = &spec["boundObjectRef"];
        let is_pod = bound["apiVersion"] == "v1" && bound["kind"] == "Pod" && !bound["name"].is_zero();
        self.require(is_pod, || "node requested token not bound to a pod")?;
        self.require(!bound["uid"].is_zero(), || "node requested token with a pod binding without a uid")?;
        let (pod, uid) = (self.find("pods", call.namespace, bound["name"].text())?, bound["uid"].text());
        self.require(uid == pod.uid(), || {
            format!("the UID in the bound object reference ({uid}) does not match the UID in record. The object might have been deleted and then recreated")
        })?;
        self.require(self.runs(&pod), || "node requested token bound to a pod scheduled on a different node")?;

        if !call.release().has(wherry_release::Gate::ServiceAccountNodeAudienceRestriction) {
            return Ok(());
        }
        let audiences = spec["audiences"].items();
        self.require(audiences.len() < 2, || "node may only request 0 or 1 audiences")?;
        let audience = audiences.first().map_or("", Value::text);
        let wanted = Attributes { resource: audience, subresource: "", ..call.attributes(AUDIENCE_VERB) };
        let is_allowed = pod["spec"]["volumes"].items().iter().any(|volume| self.needs(&pod, volume, audience))
            || call.authorize(&wanted).await.is_ok();
        self.require(is_allowed, || {
            let (audience, user) = (Quoted(audience), &call.user.name);
            format!("audience {audience} not found in pod spec volume, {user} is not authorized to request tokens for this audience")
        })
    }

    /// Whether the volume projects such a token, or its driver asks for one.
    fn needs(&self, pod: &Value, volume: &Value, audience: &str) -> bool {
        let projected =
            volume["projected"]["sources"].items().iter().filter_map(|source| source.get("serviceAccountToken"));
        let find = |collection, namespace, name: &str| self.find(collection, namespace, name).unwrap_or_default();
        let claim = match volume.get("ephemeral") {
            Some(_) => format!("{}-{}", pod.name(), volume["name"].text()),
            None => volume["persistentVolumeClaim"]["claimName"].text().into(),
        };
        let claim = find("persistentvolumeclaims", pod.namespace(), &claim);
        let persistent = find("persistentvolumes", "", claim["spec"]["volumeName"].text());
        let source = volume.get("csi").unwrap_or(&persistent["spec"]["csi"]);
        let driver = find("csidrivers.storage.k8s.io", "", source["driver"].text());
        projected.chain(driver["spec"]["tokenRequests"].items()).any(|request| request["audience"].text() == audience)
    }
}
