//! A byte that picks a remote command's streams, and then all that the kubelet sends.

use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio::runtime::{Builder, Runtime};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::spdy::{self, Frame};
use crate::{Target, channels};

pub const TARGET: Target = Target { name: "spdy", check, examples, words: "{}" };

const OUTCOME: u8 = 3;

thread_local! {
    static RUNTIME: Runtime = Builder::new_current_thread().enable_time().build().unwrap();
}

fn examples() -> Vec<Vec<u8>> {
    let control = |kind: u8, stream: u8| vec![0x80, 3, 0, kind, 0, 0, 0, 4, 0, 0, 0, stream];
    let accepted = [1, 3, 5, 7].map(|stream| control(2, stream)).concat();
    let output = [spdy::data(3, b"out", true), spdy::ping(2), spdy::data(5, b"err", false), control(3, 5)].concat();
    vec![[vec![0b0111], accepted, output, spdy::data(7, b"{}", true)].concat()]
}

fn check(input: &[u8]) {
    let Some((streams, sent)) = input.split_first() else { return };
    let frames = read_frames(sent);
    let ((near, client), (far, mut kubelet)) = (duplex(256), duplex(sent.len() + 4096));
    let command = async {
        kubelet.write_all(sent).await.unwrap();
        kubelet.shutdown().await.unwrap();
        tokio::join!(channels::translate(near, far, [1, 2, 4, 8].map(|bit| streams & bit != 0)), receive(client)).1
    };
    let messages = RUNTIME.with(|runtime| runtime.block_on(command));

    // The client always learns how the command ended, and gets no output that the kubelet did not send.
    assert!(matches!(messages.last().map(Vec::as_slice), Some([OUTCOME, _, ..])), "{messages:?}");
    for channel in [1, 2] {
        let received = messages.iter().filter(|it| it[0] == channel).flat_map(|it| &it[1..]);
        let mut output = frames.iter().flat_map(|frame| match frame {
            Frame::Data { stream, bytes, .. } if *stream == 2 * u32::from(channel) + 1 => &bytes[..],
            _ => &[],
        });
        received.for_each(|byte| assert_eq!(Some(byte), output.next()));
    }
}

/// Each data frame must be written as it was read.
fn read_frames(mut bytes: &[u8]) -> Vec<Frame> {
    let read = |mut source: &[u8]| {
        let frame = tokio::task::unconstrained(spdy::read(&mut source)).now_or_never().unwrap();
        frame.ok().map(|frame| (frame, source.len()))
    };
    let mut frames = Vec::new();
    while let Some((frame, left)) = read(bytes) {
        if let Frame::Data { stream, bytes, is_last } = &frame {
            assert_eq!(read(&spdy::data(*stream, bytes, *is_last)).unwrap().0, frame);
        }
        frames.push(frame);
        bytes = &bytes[bytes.len() - left..];
    }
    frames
}

async fn receive(stream: DuplexStream) -> Vec<Vec<u8>> {
    let config = WebSocketConfig::default().read_buffer_size(256);
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await;
    for input in [&b"\x00in"[..], b"\x04{}", b"\xff\x00"] {
        socket.send(Message::binary(input)).await.unwrap();
    }
    let mut messages = Vec::new();
    while let Some(Ok(Message::Binary(bytes))) = socket.next().await {
        messages.push(bytes.to_vec());
    }
    messages
}
