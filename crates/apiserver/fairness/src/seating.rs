//! Who has which seats. A level borrows whatever others may lend and are not using, at the moment that it needs it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use http::HeaderValue;
use parking_lot::Mutex;
use tokio::sync::Notify;
use wherry_budget::Tenant;
use wherry_object::{Str, Value};

use crate::queues::{ESTIMATE, Queues, Shape};
use crate::{Flow, FlowSchema, metrics};

/// The share of a level's seats, in percent, that one request may take.
const WIDEST_PERCENT: usize = 15;

/// A priority level, as its schemas know it.
#[derive(Clone)]
pub struct Place {
    pub name: Str,
    pub uid: HeaderValue,
    pub is_exempt: bool,
    index: usize,
}

#[derive(Default)]
struct Level {
    name: Str,
    nominal: usize,
    lendable: usize,
    most_borrowed: usize,
    /// Absent if a request that finds no seat is refused.
    shape: Option<Shape>,
    in_use: usize,
    /// The seats that each user has.
    held: HashMap<Tenant, usize>,
    queues: Queues<Waiter>,
}

struct Waiter {
    tenant: Tenant,
    call: Arc<Notify>,
}

impl Level {
    fn seat(&mut self, tenant: Tenant, seats: usize) {
        self.in_use += seats;
        *self.held.entry(tenant).or_default() += seats;
    }

    fn unseat(&mut self, tenant: Tenant, seats: usize) {
        self.in_use -= seats;
        match self.held.get_mut(&tenant) {
            Some(held) if *held > seats => *held -= seats,
            _ => drop(self.held.remove(&tenant)),
        }
    }
}

/// Whether a user that takes more seats still leaves a quarter as many as it has. A queue only helps others once a seat is
/// given back, and a user can keep them for as long as it likes, by reading slowly.
fn leaves_room(held: &HashMap<Tenant, usize>, tenant: Tenant, seats: usize, room: usize) -> bool {
    held.get(&tenant).is_none_or(|held| room.saturating_sub(seats) >= held / 4)
}

/// A deleted level keeps its place and its seats until its last request is done, and then a new one may take it.
#[derive(Default)]
pub(crate) struct Seating {
    levels: Vec<Level>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rejection {
    ConcurrencyLimit,
    QueueFull,
    TimeOut,
}

impl Seating {
    pub fn configure(&mut self, objects: &[Value], total_seats: usize) -> Vec<Place> {
        fn part(level: &Value) -> &Value {
            level["spec"].get("limited").unwrap_or(&level["spec"]["exempt"])
        }
        let number = |value: &Value| value.as_int().and_then(|number| usize::try_from(number).ok());
        let shares = |level: &Value| number(&part(level)["nominalConcurrencyShares"]).unwrap_or(0);
        let all_shares = objects.iter().map(shares).sum::<usize>().max(1);
        self.levels.iter_mut().for_each(|level| level.lendable = 0);
        let mut places = Vec::new();
        for object in objects {
            let (index, part) = (self.index_for(object.name(), objects), part(object));
            let nominal = total_seats.saturating_mul(shares(object)).div_ceil(all_shares);
            let percent = |field: &str| {
                number(&part[field]).map(|percent| (nominal.saturating_mul(percent)).saturating_add(50) / 100)
            };
            let queuing = |field: &str| number(&part["limitResponse"]["queuing"][field]).filter(|number| *number > 0);
            let level = &mut self.levels[index];
            (level.name, level.nominal) = (object.name().into(), nominal);
            level.lendable = percent("lendablePercent").unwrap_or(0);
            level.most_borrowed = percent("borrowingLimitPercent").unwrap_or(total_seats);
            level.shape = (|| {
                Some(Shape {
                    queues: queuing("queues")?,
                    hand: queuing("handSize")?,
                    length: queuing("queueLengthLimit")?,
                })
            })();
            metrics::set_limits(&level.name, nominal, level.lendable, level.most_borrowed);
            let uid = object.uid().try_into().unwrap_or(HeaderValue::from_static(""));
            places.push(Place { name: level.name.clone(), uid, is_exempt: object["spec"]["type"] == "Exempt", index });
        }
        self.dispatch();
        places
    }

    fn index_for(&mut self, name: &str, current: &[Value]) -> usize {
        let is_vacant = |level: &Level| {
            level.in_use == 0 && level.queues.is_empty() && current.iter().all(|it| it.name() != level.name)
        };
        let known = self.levels.iter().position(|level| level.name == name);
        known.or_else(|| self.levels.iter().position(is_vacant)).unwrap_or_else(|| {
            self.levels.push(Level::default());
            self.levels.len() - 1
        })
    }

    /// How many more seats a level may take now. One that runs nothing may always run one request.
    fn room(&self, index: usize) -> usize {
        let own = &self.levels[index];
        if own.in_use == 0 {
            return usize::MAX;
        }
        let others = || self.levels.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, level)| level);
        let offered: usize = others().map(|level| level.nominal.saturating_sub(level.in_use).min(level.lendable)).sum();
        let borrowed: usize = others().map(|level| level.in_use.saturating_sub(level.nominal)).sum();
        (own.nominal + offered.saturating_sub(borrowed).min(own.most_borrowed)).saturating_sub(own.in_use)
    }

    fn dispatch(&mut self) {
        for index in 0..self.levels.len() {
            while !self.levels[index].queues.is_empty() {
                let (room, level) = (self.room(index), &mut self.levels[index]);
                let is_due = |seats, waiter: &Waiter| leaves_room(&level.held, waiter.tenant, seats, room);
                let Some((seats, waiter)) = level.queues.next(room, is_due) else { break };
                level.seat(waiter.tenant, seats);
                waiter.call.notify_one();
            }
        }
    }
}

/// A request's right to run.
pub struct Seat {
    schema: Arc<FlowSchema>,
    tenant: Tenant,
    seats: usize,
    /// Absent at an exempt level.
    seating: Option<Arc<Mutex<Seating>>>,
    /// The queue that it has joined, and how it is called from there.
    ticket: Option<(usize, Arc<Notify>)>,
    /// Absent while it waits.
    began: Option<Instant>,
}

pub(crate) async fn take(
    shared: &Arc<Mutex<Seating>>,
    flow: &Flow,
    seats: usize,
    patience: Duration,
) -> Result<Seat, Rejection> {
    let (schema, metrics) = (flow.schema.clone(), flow.schema.metrics());
    let mut seat = match schema.level.is_exempt {
        true => Seat { schema, tenant: flow.tenant, seats: 1, seating: None, ticket: None, began: None },
        false => reserve(shared, flow, seats).inspect_err(|reason| metrics::reject(&flow.schema, *reason))?,
    };
    let mut waited = Duration::ZERO;
    if let Some((_, call)) = &seat.ticket {
        let joined = Instant::now();
        metrics.queued.inc();
        if tokio::time::timeout(patience, call.notified()).await.is_err() {
            metrics::reject(&flow.schema, Rejection::TimeOut);
            return Err(Rejection::TimeOut);
        }
        metrics.queued.dec();
        waited = joined.elapsed();
    }
    metrics.start(seat.seats, waited);
    seat.began = Some(Instant::now());
    Ok(seat)
}

/// Takes seats at once, or a place in a queue.
fn reserve(shared: &Arc<Mutex<Seating>>, flow: &Flow, seats: usize) -> Result<Seat, Rejection> {
    let (mut seating, index) = (shared.lock(), flow.schema.level.index);
    let (room, level) = (seating.room(index), &mut seating.levels[index]);
    let widest =
        (level.nominal * WIDEST_PERCENT).div_ceil(100).min(level.nominal / level.shape.map_or(1, |shape| shape.hand));
    let seats = seats.min(widest).max(1);
    let is_modest = level.shape.is_none() || leaves_room(&level.held, flow.tenant, seats, room);
    let ticket = if level.queues.is_empty() && seats <= room && is_modest {
        level.seat(flow.tenant, seats);
        None
    } else {
        let (shape, call) = (level.shape.ok_or(Rejection::ConcurrencyLimit)?, Arc::new(Notify::new()));
        let waiter = Waiter { tenant: flow.tenant, call: call.clone() };
        let number = level.queues.join(shape, flow.hash, seats, waiter).ok_or(Rejection::QueueFull)?;
        // It may be narrow enough to pass a request that is waiting for more room.
        seating.dispatch();
        Some((number, call))
    };
    Ok(Seat {
        schema: flow.schema.clone(),
        tenant: flow.tenant,
        seats,
        seating: Some(shared.clone()),
        ticket,
        began: None,
    })
}

impl Drop for Seat {
    fn drop(&mut self) {
        let taken = self.began.map(|began| began.elapsed());
        match taken {
            Some(taken) => self.schema.metrics().finish(self.seats, taken),
            None => self.schema.metrics().queued.dec(),
        }
        let Some(mut seating) = self.seating.as_ref().map(|shared| shared.lock()) else { return };
        let level = &mut seating.levels[self.schema.level.index];
        match (&self.ticket, taken) {
            (Some((number, call)), None) if level.queues.leave(*number, |waiter| Arc::ptr_eq(&waiter.call, call)) => {}
            (Some((number, _)), Some(taken)) => {
                level.queues.charge(*number, self.seats as f64 * (taken.as_secs_f64() - ESTIMATE));
                level.unseat(self.tenant, self.seats);
            }
            _ => level.unseat(self.tenant, self.seats),
        }
        seating.dispatch();
    }
}
