//! Where a connection waits until its key is known to be a member's.
//!
//! A full lobby turns out its oldest guest from the busiest address, and not the newcomer. An honest
//! handshake is over in moments, so whoever fills the lobby only displaces themselves.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

/// For the handshake and a stranger's one request together.
const STAY: Duration = Duration::from_secs(10);

pub(super) struct Lobby {
    capacity: usize,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// In order of arrival. Dropping a sender turns its connection out.
    by_origin: HashMap<IpAddr, BTreeMap<u64, oneshot::Sender<()>>>,
    count: usize,
    arrivals: u64,
}

/// One connection's place, which is free again when this is dropped.
pub(super) struct Ticket {
    lobby: Arc<Lobby>,
    origin: IpAddr,
    number: u64,
    turned_out: oneshot::Receiver<()>,
    deadline: Instant,
}

/// Why a connection lost its place.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum TurnedOut {
    #[error(
        "over {0} connections are yet to show a member's key; try again, or have an admin raise max_strangers"
    )]
    Crowded(usize),
    #[error("a key that is not a member's may stay for {} s; try again", STAY.as_secs())]
    Late,
}

impl Lobby {
    pub fn new(capacity: usize) -> Arc<Self> {
        let waiting = Mutex::default();
        Arc::new(Self { capacity, waiting })
    }

    /// Whether newcomers should first prove their address, which costs them a round trip.
    pub fn is_busy(&self) -> bool {
        self.waiting.lock().count >= self.capacity / 4
    }

    pub fn enter(self: &Arc<Self>, address: IpAddr) -> Ticket {
        let mut waiting = self.waiting.lock();
        if waiting.count >= self.capacity {
            let oldest_of_each = (waiting.by_origin.iter())
                .filter_map(|(&origin, all)| Some((all.len(), *all.keys().next()?, origin)));
            let busiest = oldest_of_each.max_by_key(|&(count, number, _)| (count, !number));
            if let Some((_, number, origin)) = busiest {
                waiting.remove(origin, number);
            }
        }
        let (origin, (turn_out, turned_out)) = (origin_of(address), oneshot::channel());
        waiting.arrivals += 1;
        waiting.count += 1;
        let number = waiting.arrivals;
        (waiting.by_origin.entry(origin).or_default()).insert(number, turn_out);
        Ticket {
            lobby: Arc::clone(self),
            origin,
            number,
            turned_out,
            deadline: Instant::now() + STAY,
        }
    }
}

impl Waiting {
    fn remove(&mut self, origin: IpAddr, number: u64) {
        let Some(all) = self.by_origin.get_mut(&origin) else {
            return;
        };
        self.count -= usize::from(all.remove(&number).is_some());
        if all.is_empty() {
            self.by_origin.remove(&origin);
        }
    }
}

impl Ticket {
    /// Does `work` for as long as the place lasts. After an error the ticket must not be used again.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T, TurnedOut> {
        tokio::select! {
            biased;
            done = timeout_at(self.deadline, work) => done.map_err(|_| TurnedOut::Late),
            _ = &mut self.turned_out => Err(TurnedOut::Crowded(self.lobby.capacity)),
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lobby.waiting.lock().remove(self.origin, self.number);
    }
}

/// One machine has a whole /64 of IPv6 addresses to choose from.
fn origin_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_from_one_network_displaces_only_itself() {
        let lobby = Lobby::new(4);
        let enter = |address: &str| lobby.enter(address.parse().unwrap());
        let mut tickets = vec![enter("192.0.2.1")];
        tickets.extend((1..=6).map(|host| enter(&format!("2001:db8::{host}"))));
        let is_inside = |ticket: &mut Ticket| {
            ticket.turned_out.try_recv() == Err(oneshot::error::TryRecvError::Empty)
        };
        let inside: Vec<_> = tickets.iter_mut().map(is_inside).collect();
        assert_eq!(inside, [true, false, false, false, true, true, true]);
        assert!(lobby.is_busy());
        drop(tickets);
        assert!(!lobby.is_busy() && lobby.waiting.lock().by_origin.is_empty());
    }
}
