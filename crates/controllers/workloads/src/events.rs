//! The events about one workload, in the older API, counted, combined and limited as kube-controller-manager's are.

use futures_util::future::join_all;
use wherry_cache::Key;
use wherry_cluster::events::reference;
use wherry_cluster::resources::EVENTS;
use wherry_object::time::{Timestamp, format_seconds};
use wherry_object::{Reason, Str, Value, format_str, value};

use crate::pass::{Pass, seconds_after};

/// So many of each type are recorded at once, and then one more after each pause.
const BURST: i64 = 25;
const PAUSE_SECONDS: i64 = 300;
/// From this many different messages for a reason on, they share one event, until none has come for a while.
const COMBINED_FROM: usize = 10;
const QUIET_SECONDS: i64 = 600;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EventType {
    Normal,
    Warning,
}

pub(crate) struct Note {
    pub type_: EventType,
    pub reason: Str,
    pub message: String,
}

#[derive(Default)]
pub(crate) struct EventLog {
    series: Vec<Series>,
    /// For each type, when its whole burst is allowed again.
    refilled_at: [Timestamp; 2],
}

struct Series {
    name: Str,
    note: Note,
    is_combined: bool,
    count: i64,
    written_count: i64,
    first: Timestamp,
    last: Timestamp,
}

impl EventLog {
    /// An event that is refused, as in a namespace that is going, is not worth another try.
    pub async fn write(&mut self, pass: &Pass<'_>, component: &str, workload: &Value) {
        let notes = std::mem::take(&mut *pass.notes.lock());
        for note in notes {
            self.take_in(note, workload.name(), pass.now);
        }
        let unwritten = self.series.iter_mut().filter(|series| series.count > series.written_count);
        join_all(unwritten.map(|series| series.write(pass, component, workload))).await;
    }

    fn take_in(&mut self, mut note: Note, workload_name: &str, now: Timestamp) {
        let refilled_at = &mut self.refilled_at[note.type_ as usize];
        if *refilled_at > seconds_after(now, (BURST - 1) * PAUSE_SECONDS) {
            return;
        }
        *refilled_at = seconds_after(now.max(*refilled_at), PAUSE_SECONDS);
        self.series.retain(|series| seconds_after(series.last, QUIET_SECONDS) > now);

        let is_similar = |series: &Series| series.note.reason == note.reason && series.note.type_ == note.type_;
        let repeated = self.series.iter().position(|it| is_similar(it) && it.note.message == note.message);
        let is_combined =
            repeated.is_none() && self.series.iter().filter(|it| is_similar(it)).count() + 1 >= COMBINED_FROM;
        let continued = repeated.or_else(|| self.series.iter().position(|it| is_similar(it) && it.is_combined));
        if is_combined {
            note.message.insert_str(0, "(combined from similar events): ");
        }
        if let Some(series) = continued.and_then(|at| self.series.get_mut(at)) {
            series.note = note;
            series.count += 1;
            series.last = now;
            return;
        }
        // Those of one pass get distinct names, in their order.
        let nanoseconds = now.as_nanosecond() + self.series.len() as i128;
        let stem = workload_name[..workload_name.floor_char_boundary(236)].trim_end_matches(['-', '.']);
        let name = format_str!("{stem}.{nanoseconds:x}");
        self.series.push(Series { name, note, is_combined, count: 1, written_count: 0, first: now, last: now });
    }
}

impl Series {
    async fn write(&mut self, pass: &Pass<'_>, component: &str, workload: &Value) {
        let is_repeat = std::mem::replace(&mut self.written_count, self.count) > 0;
        let mut event =
            value!({"count": self.count, "lastTimestamp": format_seconds(self.last), "message": &self.note.message});
        if is_repeat {
            let key = Key::new(workload.namespace(), self.name.clone());
            let outcome = pass.client.merge_patch(&EVENTS, key, event.clone()).await;
            if !outcome.is_err_and(|error| error.is(Reason::NotFound)) {
                return;
            }
        }
        let mut involved = reference(workload);
        involved.set("resourceVersion", workload.resource_version());
        event.set("metadata", value!({"name": &self.name, "namespace": workload.namespace()}));
        event.set("involvedObject", involved);
        event.set("type", if self.note.type_ == EventType::Warning { "Warning" } else { "Normal" });
        event.set("reason", &self.note.reason);
        event.set("firstTimestamp", format_seconds(self.first));
        event.set("source", value!({"component": component}));
        event.set("reportingComponent", component);
        _ = pass.client.create(&EVENTS, event).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn created(number: usize) -> Note {
        Note { type_: EventType::Normal, reason: "SuccessfulCreate".into(), message: format!("Created pod: {number}") }
    }

    #[test]
    fn a_flood_becomes_ten_events_and_leaves_room_for_a_warning() {
        let mut log = EventLog::default();
        let now = Timestamp::now();
        for number in 1..=1000 {
            log.take_in(created(number), "web", now);
        }
        log.take_in(Note { type_: EventType::Warning, ..created(0) }, "web", now);
        let counts = Vec::from_iter(log.series.iter().map(|series| series.count));
        assert_eq!(counts, [1, 1, 1, 1, 1, 1, 1, 1, 1, 16, 1]);
        assert_eq!(log.series[9].note.message, "(combined from similar events): Created pod: 25");

        log.take_in(created(1), "web", seconds_after(now, PAUSE_SECONDS));
        log.take_in(created(1), "web", seconds_after(now, PAUSE_SECONDS));
        assert_eq!(log.series[0].count, 2);
    }
}
