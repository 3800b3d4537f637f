//! A remote command between a client's WebSocket, where each message starts with its channel, and a kubelet's SPDY streams.

use std::time::Duration;

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncWriteExt, BufReader, ReadHalf, WriteHalf};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_tungstenite::tungstenite::Message;
use wherry_object::{Status, json};

use crate::relay::{Broken, Stream};
use crate::spdy::{self, Frame, Opener};
use crate::websocket::{self, Socket};

pub(crate) const PROTOCOL: &str = "v5.channel.k8s.io";
/// Over SPDY, version 5 adds nothing, and older runtimes lack it.
pub(crate) const SPDY_PROTOCOL: &str = "v4.channel.k8s.io";

/// By channel.
const STREAM_TYPES: [&str; 5] = ["stdin", "stdout", "stderr", "error", "resize"];
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const OUTCOME: u8 = 3;
const RESIZE: u8 = 4;
/// Followed by the channel that the client has finished with.
const CLOSE: u8 = 255;
const MOST_OUTCOME_BYTES: usize = 1 << 20;
/// Runtimes and load balancers close a stream on which nothing is sent.
const PING_PERIOD: Duration = Duration::from_secs(5);

/// A client's streams have odd numbers.
fn stream_of(channel: u8) -> u32 {
    2 * u32::from(channel) + 1
}

pub(crate) async fn translate(
    near: Stream,
    far: Stream,
    [stdin, stdout, stderr, terminal]: [bool; 4],
) -> Result<(), Broken> {
    let wanted = [(STDIN, stdin), (STDOUT, stdout), (STDERR, stderr && !terminal), (OUTCOME, true), (RESIZE, terminal)];
    let channels = Vec::from_iter(wanted.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(channel, _)| channel));
    let ((mut to_client, mut from_client), (from_kubelet, to_kubelet)) =
        (websocket::open(near).await.split(), tokio::io::split(far));
    let (ready, (pings, pinged)) = (Notify::new(), mpsc::channel(1));
    let outcome = tokio::select! {
        ended = carry_input(&channels, &mut from_client, to_kubelet, &ready, pinged) => return ended,
        outcome = carry_output(&channels, from_kubelet, &mut to_client, &ready, pings) => outcome,
    };
    let failure =
        |cause| json::to_vec(&Status::internal(format_args!("the stream from the node broke off: {cause}")).to_value());
    send(&mut to_client, OUTCOME, &outcome.unwrap_or_else(failure)).await?;
    websocket::close(to_client.reunite(from_client)?).await;
    Ok(())
}

async fn send(client: &mut SplitSink<Socket, Message>, channel: u8, bytes: &[u8]) -> Result<(), Broken> {
    Ok(client.send(Message::Binary([&[channel], bytes].concat().into())).await?)
}

/// Ends only when the client leaves.
async fn carry_input(
    channels: &[u8],
    client: &mut SplitStream<Socket>,
    mut kubelet: WriteHalf<Stream>,
    ready: &Notify,
    mut pinged: mpsc::Receiver<u32>,
) -> Result<(), Broken> {
    // A failed write means that the command is over. Its outcome is still to be read.
    let mut write = async |frame: &[u8]| _ = async { kubelet.write_all(frame).await.and(kubelet.flush().await) }.await;
    let mut opener = Opener::new();
    for &channel in channels {
        write(&opener.open(stream_of(channel), STREAM_TYPES[usize::from(channel)])?).await;
    }
    // The kubelet drops what is sent on a stream that it has not accepted yet.
    ready.notified().await;
    let is_open = |channel: &u8| matches!(*channel, STDIN | RESIZE) && channels.contains(channel);
    let mut ping_due = interval_at(Instant::now() + PING_PERIOD, PING_PERIOD);
    ping_due.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // A client's pings have odd numbers.
    let mut next_ping = 1u32;
    loop {
        let message = tokio::select! {
            _ = ping_due.tick() => {
                write(&spdy::ping(next_ping)).await;
                next_ping = next_ping.wrapping_add(2);
                continue;
            }
            Some(id) = pinged.recv() => {
                write(&spdy::ping(id)).await;
                continue;
            }
            message = client.next() => message,
        };
        match message.transpose()? {
            Some(Message::Binary(bytes)) => match &bytes[..] {
                [CLOSE, channel] if is_open(channel) => write(&spdy::data(stream_of(*channel), &[], true)).await,
                [channel, rest @ ..] if is_open(channel) => write(&spdy::data(stream_of(*channel), rest, false)).await,
                _ => {}
            },
            Some(_) => {}
            None => return Ok(()),
        }
    }
}

/// Returns the `Status` with which the command has ended, once all of its output has been passed on.
async fn carry_output(
    channels: &[u8],
    kubelet: ReadHalf<Stream>,
    client: &mut SplitSink<Socket, Message>,
    ready: &Notify,
    pings: mpsc::Sender<u32>,
) -> Result<Vec<u8>, Broken> {
    let mut open =
        Vec::from_iter(channels.iter().copied().filter(|channel| matches!(*channel, STDOUT | STDERR | OUTCOME)));
    let (mut kubelet, mut outcome, mut unaccepted) = (BufReader::new(kubelet), Vec::new(), channels.len());
    // An empty message tells clients that the connection stands.
    send(client, open[0], &[]).await?;
    while !open.is_empty() {
        match spdy::read(&mut kubelet).await {
            Err(_) if !outcome.is_empty() => break,
            Err(error) => return Err(error.into()),
            Ok(Frame::Accepted(_)) if unaccepted > 1 => unaccepted -= 1,
            Ok(Frame::Accepted(_)) => ready.notify_one(),
            Ok(Frame::Ping(id)) if id % 2 == 0 => _ = pings.try_send(id),
            Ok(Frame::Reset(stream)) => {
                ready.notify_one();
                open.retain(|channel| stream_of(*channel) != stream);
            }
            Ok(Frame::Data { stream, bytes, is_last }) => {
                match open.iter().find(|channel| stream_of(**channel) == stream) {
                    Some(&OUTCOME) if outcome.len() < MOST_OUTCOME_BYTES => outcome.extend(bytes),
                    Some(&channel @ (STDOUT | STDERR)) if !bytes.is_empty() => send(client, channel, &bytes).await?,
                    _ => {}
                }
                open.retain(|channel| !is_last || stream_of(*channel) != stream);
            }
            Ok(Frame::Ping(_) | Frame::Other) => {}
        }
    }
    if outcome.is_empty() { Err("it ended without a status".into()) } else { Ok(outcome) }
}
