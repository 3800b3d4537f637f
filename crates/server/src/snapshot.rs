//! `/wherry/v1/snapshot`: the whole store as one file.

use bytes::Bytes;
use futures_util::{StreamExt as _, stream};
use wherry_auth::Attributes;
use wherry_object::Status;

use crate::filters::Exchange;
use crate::{Body, Response, Server, respond};

impl Server {
    pub(crate) async fn serve_snapshot(&self, exchange: &Exchange<'_>) -> Result<Response, Status> {
        // A role that may get every URL, as monitors have, must not get every Secret by it.
        let asked = exchange.info.attributes(exchange.user, exchange.query);
        let everything = Attributes { verb: "list", group: "*", resource: "*", path: "", is_resource: true, ..asked };
        self.registry().authorize(&everything).await?;
        let chunks = self.registry().store.archive(self.operations().sealer.clone()).await.map_err(Status::internal)?;
        // A file that breaks off has no checksum, so the client notices.
        let log = |cause: &String| tracing::error!(cause = ?cause, "cannot finish a snapshot");
        let chunks = chunks.map_while(move |chunk| chunk.inspect_err(log).ok().map(Bytes::from));
        Ok(respond::with_body(200, "application/octet-stream", Body::Stream(stream::iter(chunks).boxed())))
    }
}
