use std::process::ExitCode;

use mimalloc::MiMalloc;
use wherry_budget::Counting;

#[global_allocator]
static ALLOCATOR: Counting<MiMalloc> = Counting(MiMalloc);

fn main() -> ExitCode {
    wherry_commands::run(std::env::args_os().collect())
}
