//! The `batch` group.

mod cron_job;
mod indexes;
mod job;
mod job_policies;
mod job_selector;
mod job_spec;
mod job_status;
mod job_update;

use wherry_registry::Resource;

use crate::Context;
use crate::pod::Templates;

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let (store, templates) = (&context.store, Templates::new(context));
    vec![
        Resource::stored(store, "cronjobs", cron_job::CronJobs(templates))
            .namespaced()
            .short_names(&["cj"])
            .category("all"),
        Resource::stored(store, "jobs", job::Jobs(templates)).namespaced().category("all"),
    ]
}
