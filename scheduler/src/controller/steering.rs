//! Changes that people make to the queue: holding a job, extending one, and booking nodes.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::job::JobId;
use gangway_wire::member::{Member, Role, check_name};
use gangway_wire::node::Booking;
use gangway_wire::units::{Time, Walltime};

use super::Core;
use super::refusal::{Refusal, Result};
use crate::store::{Hold, Tweaks};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);

impl Core {
    /// Keeps a waiting job from starting, or lets it go. For an array, that goes for its tasks too.
    pub(super) async fn hold(self: &Arc<Self>, user: &Member, id: JobId, held: bool) -> Result {
        let by = if user.role == Role::Admin {
            Hold::Admin
        } else {
            Hold::User
        };
        let change = |tweaks: &mut Tweaks| match tweaks.held {
            Some(Hold::Admin) if by == Hold::User => Err(Refusal::HeldByAdmin(id)),
            _ => {
                if !held && tweaks.held.is_some() {
                    tweaks.free_since = Some(Time::now());
                }
                tweaks.held = held.then_some(by);
                Ok(())
            }
        };
        let _turn = self.steering.lock().await;
        self.tweak(id, held, change).await
    }

    pub(super) async fn extend(self: &Arc<Self>, id: JobId, limit: Walltime) -> Result {
        let _turn = self.steering.lock().await;
        let record = self.record(id).await?;
        let current = record.resources().walltime;
        let is_longer = current
            .limit()
            .is_some_and(|now| limit.limit().is_none_or(|new| new >= now));
        if record.spec.wishes.array.is_some() && record.task.is_none() {
            return Err(Refusal::ExtendArray(id));
        }
        if !is_longer || limit.limit() > Some(Walltime::LONGEST) {
            return Err(Refusal::NotLonger(id, current));
        }
        let change = |tweaks: &mut Tweaks| {
            (tweaks.limit, tweaks.revision) = (Some(limit), tweaks.revision + 1);
            Ok(())
        };
        self.tweak(id, false, change).await
    }

    /// A hold takes effect before it is on disk, or the job might start meanwhile.
    async fn tweak(
        self: &Arc<Self>,
        id: JobId,
        holds: bool,
        change: impl Fn(&mut Tweaks) -> Result,
    ) -> Result {
        let before = self
            .queue
            .lock()
            .record(id)
            .ok_or(Refusal::HasEnded(id))?
            .tweaks;
        let mut after = before;
        change(&mut after)?;
        if holds && !self.update(|queue| queue.can_hold(id) && queue.on_tweaked(id, after)) {
            return Err(Refusal::NotWaiting(id));
        }
        let saved = self.store.save_tweaks(id, after).await;
        let is_live =
            self.update(|queue| queue.on_tweaked(id, if saved.is_ok() { after } else { before }));
        saved?;
        is_live.then_some(()).ok_or(Refusal::HasEnded(id))
    }

    pub(super) async fn book(self: &Arc<Self>, booking: Booking) -> Result {
        check_name(&booking.name)?;
        if booking.end <= booking.start.max(Time::now()) {
            return Err(Refusal::PastBooking);
        }
        if let Some(unknown) = booking
            .nodes
            .iter()
            .find(|node| self.queue.lock().roster.find(node).is_none())
        {
            return Err(Refusal::NoSuchNode(unknown.clone()));
        }
        let _turn = self.steering.lock().await;
        self.store.save_booking(booking).await?;
        self.load_bookings().await
    }

    pub(super) async fn unbook(self: &Arc<Self>, name: String) -> Result {
        let _turn = self.steering.lock().await;
        if !self.store.delete_booking(name.clone()).await? {
            return Err(Refusal::NoSuchBooking(name));
        }
        self.load_bookings().await
    }

    pub(super) async fn load_bookings(self: &Arc<Self>) -> Result {
        let bookings = self.store.bookings(Time::now()).await?;
        self.update(|queue| queue.on_bookings(&bookings));
        self.booked.notify_one();
        Ok(())
    }

    /// Nothing else happens when a booking ends, so this has the policy look again.
    pub(super) async fn watch_bookings(self: Arc<Self>) {
        loop {
            let wake_at = self.update(|queue| queue.policy().wake_at());
            let pause = wake_at.map_or(Duration::MAX, |time| {
                time.since(Time::now()).max(SHORTEST_PAUSE)
            });
            let _ = tokio::time::timeout(pause, self.booked.notified()).await;
        }
    }
}
