//! Calls to one member of the cluster, and on to the next when it fails.

use std::time::Duration;

use http::{HeaderValue, Uri};
use prost::Message;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use wherry_transport::grpc::{self, Answers, Failure};
use wherry_transport::{Client, ClientTls, whole_body};

/// A page of 3 MiB objects, or the changes of a thousand revisions, fits.
const MOST_ANSWER_BYTES: usize = 1 << 30;
/// How long a read waits for one member.
const ATTEMPT_TIME: Duration = Duration::from_secs(2);
pub const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// gRPC's codes for a request that no member would answer otherwise.
const FINAL_CODES: [u32; 8] = [3, 5, 6, 7, 8, 9, OUT_OF_RANGE, 16];
pub const OUT_OF_RANGE: u32 = 11;

pub struct Members {
    /// Each one's scheme and authority.
    urls: Vec<String>,
    client: Client,
    /// Counts the changes of member.
    turn: watch::Sender<usize>,
}

impl Members {
    /// An address without a scheme has TLS if there is anything to use it with.
    pub fn new(servers: &[String], tls: ClientTls) -> Result<Members, String> {
        let usual = if tls.identity.is_some() || tls.trust != Default::default() { "https" } else { "http" };
        let url = |text: &String| {
            let parsed = text.parse::<Uri>().ok().filter(|it| it.path().len() <= 1 && it.query().is_none());
            let parts = parsed.as_ref().and_then(|it| Some((it.scheme_str().unwrap_or(usual), it.authority()?)));
            let parts = parts.filter(|(scheme, _)| ["http", "https"].contains(scheme));
            parts
                .map(|(scheme, host)| format!("{scheme}://{host}"))
                .ok_or(format!("{text:?} is not an http:// or https:// URL"))
        };
        let urls = servers.iter().map(url).collect::<Result<Vec<_>, _>>()?;
        let client = Client::new(tls).with_connect_timeout(ATTEMPT_TIME).with_http2();
        (!urls.is_empty())
            .then(|| Members { urls, client, turn: watch::Sender::new(0) })
            .ok_or("no server is named".into())
    }

    pub fn turns(&self) -> watch::Receiver<usize> {
        self.turn.subscribe()
    }

    /// Leaves the member of this turn, unless somebody has already.
    pub fn move_on(&self, turn: usize) {
        self.turn.send_if_modified(|current| {
            let is_first = *current == turn;
            *current += usize::from(is_first);
            is_first
        });
    }

    pub async fn open(&self, turn: usize, method: &str, message: &impl Message) -> Result<Answers, Failure> {
        let mut request = grpc::request(&self.urls[turn % self.urls.len()], method, &message.encode_to_vec())?;
        // A member that is cut off from the others then says so, and ends its watches.
        request.headers_mut().insert("hasleader", HeaderValue::from_static("true"));
        Ok(Answers::new(self.client.send(request.map(whole_body)).await?, MOST_ANSWER_BYTES))
    }

    /// Asks one member, once.
    pub async fn call<T: Message + Default>(
        &self,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        let turn = *self.turn.borrow();
        let exchange = async {
            let answer = self.open(turn, method, message).await?.only().await?;
            T::decode(answer).map_err(|error| Failure::from(error.to_string()))
        };
        let outcome =
            timeout(limit, exchange).await.unwrap_or_else(|_| Err(format!("no answer within {limit:?}").into()));
        outcome.map_err(|Failure { code, message }| {
            if !code.is_some_and(|code| FINAL_CODES.contains(&code)) {
                self.move_on(turn);
            }
            Failure { code, message: format!("etcd at {}: {message}", self.urls[turn % self.urls.len()]) }
        })
    }

    /// For what can be repeated. Asks the members in turn, each time with more patience, until `limit` is spent.
    pub async fn insist<T: Message + Default>(
        &self,
        method: &str,
        message: &impl Message,
        limit: Duration,
    ) -> Result<T, Failure> {
        let began = Instant::now();
        loop {
            let spent = began.elapsed();
            match self
                .call(method, message, ATTEMPT_TIME.max(spent).min(limit.saturating_sub(spent).max(RETRY_PAUSE)))
                .await
            {
                Err(failure)
                    if began.elapsed() < limit && !failure.code.is_some_and(|code| FINAL_CODES.contains(&code)) =>
                {
                    sleep(RETRY_PAUSE).await;
                }
                outcome => return outcome,
            }
        }
    }
}
