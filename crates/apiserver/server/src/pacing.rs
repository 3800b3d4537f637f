//! Sending a watch event costs mostly its system call. When one write fans out to many watchers, each of them waits
//! a moment and sends what has gathered in one piece. A quiet server sends every event at once.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const SHORTEST_WINDOW: Duration = Duration::from_millis(10);
/// The most that an event is held back.
const LONGEST_WINDOW: Duration = Duration::from_millis(50);
/// More sends than this in one window, over all watches, make the server busy.
const BUSY_SENDS: u32 = 64;
/// What each send adds to the next window, which keeps sending to about a twentieth of a core.
const TIME_PER_SEND: Duration = Duration::from_micros(250);

pub(crate) struct Pacer(Mutex<Window>);

struct Window {
    end: Instant,
    sends: u32,
    follows_busy_one: bool,
}

impl Pacer {
    pub fn new() -> Pacer {
        Pacer(Mutex::new(Window { end: Instant::now(), sends: 0, follows_busy_one: false }))
    }

    /// Counts a send, and says until when that watch should now rest.
    pub fn after_send(&self, now: Instant) -> Option<Instant> {
        let mut window = self.0.lock();
        if now >= window.end {
            let length = (TIME_PER_SEND * window.sends).clamp(SHORTEST_WINDOW, LONGEST_WINDOW);
            let follows_busy_one = window.sends > BUSY_SENDS && now < window.end + length;
            let end = now + if follows_busy_one { length } else { SHORTEST_WINDOW };
            *window = Window { end, sends: 0, follows_busy_one };
        }
        window.sends = window.sends.saturating_add(1);
        (window.follows_busy_one || window.sends > BUSY_SENDS).then_some(window.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_busy_server_holds_events_back() {
        let (pacer, start) = (Pacer::new(), Instant::now());
        assert!((0..BUSY_SENDS).all(|_| pacer.after_send(start).is_none()));
        let first_end = start + SHORTEST_WINDOW;
        assert!((0..1000).all(|_| pacer.after_send(start) == Some(first_end)));
        assert_eq!(pacer.after_send(first_end), Some(first_end + LONGEST_WINDOW));
        assert_eq!(pacer.after_send(first_end + LONGEST_WINDOW), None);
    }
}
