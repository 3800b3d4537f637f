//! The cost of tracking owners for a typical Pod: `cargo bench -p wherry-patch`.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use wherry_object::json;
use wherry_patch::{FieldManager, OneVersion, ResetFields};
use wherry_schema::builtin::tables::CORE_V1_POD;
use wherry_schema::zero_value;

/// Prints the best of many short rounds, which a busy machine disturbs least.
fn measure<T>(name: &str, run: impl Fn() -> T) {
    const RUNS: u32 = 100;
    let round = |_| {
        let start = Instant::now();
        (0..RUNS).for_each(|_| drop(black_box(run())));
        start.elapsed() / RUNS
    };
    println!("{name}: {:?}", (0..200).map(round).min().unwrap_or_default());
}

fn main() -> Result<(), Box<dyn Error>> {
    let (zero, pod) = (zero_value(&CORE_V1_POD), json::parse(include_bytes!("pod.json"))?);
    let (reset, now) = (ResetFields::exclude(&[&["status"]]), "2030-01-01T00:00:00Z");
    let fields = FieldManager {
        schema: &CORE_V1_POD,
        api_version: "v1",
        subresource: "",
        reset: &reset,
        versions: &OneVersion,
        now,
    };
    let update = |live, mut new| {
        fields.update(live, &mut new, "manager");
        new
    };
    measure("create", || update(&zero, pod.clone()));

    let live = update(&zero, pod.clone());
    let mut relabelled = json::parse(&json::to_vec(&live))?;
    relabelled.metadata_mut().entry("labels").set("tier", "web");
    measure("update of one label", || update(&live, relabelled.clone()));

    let applied = fields.apply(&zero, &pod, "manager", false)?;
    measure("apply that changes nothing", || fields.apply(&applied, &pod, "manager", false));
    Ok(())
}
