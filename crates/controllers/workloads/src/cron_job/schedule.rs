//! When a CronJob is due, and the Job that it then makes.

use wherry_object::Value;
use wherry_object::cron::Schedule;
use wherry_object::time::{Timestamp, format_seconds};
use wherry_views::View;
use wherry_views::batch_v1::{CronJob, CronJobSpec};

use crate::pass::seconds_after;
use crate::template::{child_of, set_annotation};

const MANY_MISSED: usize = 100;

pub(super) fn schedule_of(spec: CronJobSpec<'_>) -> Result<Schedule, String> {
    match spec.time_zone().opt() {
        Some(zone) if !spec.schedule().get().contains("TZ") => {
            Schedule::parse(&format!("TZ={zone} {}", spec.schedule()))
        }
        _ => Schedule::parse(spec.schedule().get()),
    }
}

/// The last time of the schedule that is after `since` and not after `now`.
pub(super) fn last_due(schedule: &Schedule, since: Timestamp, now: Timestamp) -> Option<Timestamp> {
    let due_after = |time| schedule.next_after(time).filter(|due| *due <= now);
    let mut last = due_after(since)?;
    if let Schedule::Every(interval) = schedule {
        let late = now.as_second() - last.as_second();
        return Some(seconds_after(last, late - late % interval.as_secs()));
    }
    // A bisection, since any number of times may have been missed. None is due after `bound`.
    let mut bound = now.as_second();
    while last.as_second() < bound {
        let middle = seconds_after(last, (bound - last.as_second()) / 2);
        match due_after(middle) {
            Some(later) => last = later,
            None => bound = middle.as_second(),
        }
    }
    Some(last)
}

pub(super) fn has_missed_many(schedule: &Schedule, since: Timestamp, now: Timestamp) -> bool {
    let times = std::iter::successors(schedule.next_after(since), |time| schedule.next_after(*time));
    times.take_while(|time| *time <= now).nth(MANY_MISSED).is_some()
}

pub fn scheduled_job(cron_job: &Value, time: Timestamp) -> Value {
    let spec = CronJob::of(cron_job).spec();
    let template = spec.job_template();
    let mut job = child_of(cron_job, "batch/v1", "Job");
    let metadata = job.entry("metadata");
    metadata.set("name", format!("{}-{}", cron_job.name(), time.as_second() / 60));
    metadata.copy_from(template.metadata().raw(), "labels");
    metadata.copy_from(template.metadata().raw(), "annotations");
    set_annotation(&mut job, "batch.kubernetes.io/cronjob-scheduled-timestamp", in_own_zone(spec, time));
    job.set("spec", template.spec().raw());
    job
}

fn in_own_zone(spec: CronJobSpec<'_>, time: Timestamp) -> String {
    match Schedule::parse(&format!("TZ={} @daily", spec.time_zone())) {
        Ok(Schedule::Calendar(_, zone)) if !zone.to_offset(time).is_zero() => {
            format!("{:.0}", time.display_with_offset(zone.to_offset(time)))
        }
        _ => format_seconds(time).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_due_time_is_the_one_that_stepping_finds() {
        let since: Timestamp = "2025-03-28T10:07:30Z".parse().unwrap();
        for text in ["*/15 * * * *", "30 6-16/4 * * 1-5", "TZ=Europe/Berlin 30 2 * * *", "@every 7000s", "0 0 30 2 *"] {
            let schedule = Schedule::parse(text).unwrap();
            for hours in [0, 1, 30, 75, 200] {
                let now = seconds_after(since, hours * 3600 + 450);
                let times = std::iter::successors(schedule.next_after(since), |time| schedule.next_after(*time));
                assert_eq!(
                    last_due(&schedule, since, now),
                    times.take_while(|time| *time <= now).last(),
                    "{text} {hours}"
                );
            }
        }
    }
}
