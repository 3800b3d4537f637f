mod recycling;

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use wherry_budget::Counting;

use crate::recycling::Recycling;

const GIVE_BACK_PERIOD: Duration = Duration::from_secs(5);

#[global_allocator]
static ALLOCATOR: Counting<Recycling> = Counting(Recycling);

fn main() -> ExitCode {
    // The allocator returns free memory only while it is busy, so a server that has gone quiet would keep it all.
    _ = thread::Builder::new().name("give-back".into()).spawn(|| {
        loop {
            thread::sleep(GIVE_BACK_PERIOD);
            mimalloc::collect(true);
        }
    });
    wherry_commands::run(std::env::args_os().collect())
}
