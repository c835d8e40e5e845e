//! Matching against a model that keeps two plain lists.

use gangway_mpi::{Buffer, BuiltinOnly, Comm, Error, Request, SendMode, Status};
use proptest::prelude::*;

use crate::gang::{self, buffer, noise, room, wait};

/// In 8-byte values: around the sizes at which a message changes its path.
fn lens() -> impl Strategy<Value = usize> + Clone {
    prop_oneof![4 => 0..8usize, 2 => 120..130usize, 1 => 2046..2050usize, 1 => 8190..8195usize, 1 => 20_000..40_000usize]
}

#[derive(Clone, Debug)]
enum Event {
    Send {
        comm: usize,
        from: usize,
        to: usize,
        tag: i32,
        len: usize,
        mode: SendMode,
    },
    Receive {
        comm: usize,
        from: Option<usize>,
        at: usize,
        tag: Option<i32>,
        room: usize,
    },
}

fn event(ranks: usize) -> impl Strategy<Value = Event> {
    // Few receivers, tags and communicators, so that many messages compete for each receive.
    let (comm, receiver, tag) = (
        prop_oneof![4 => Just(0), 1 => Just(1)],
        0..ranks.min(2),
        0..3,
    );
    let mode = prop_oneof![3 => Just(SendMode::Standard), 1 => Just(SendMode::Synchronous)];
    prop_oneof![
        (
            comm.clone(),
            0..ranks,
            receiver.clone(),
            tag.clone(),
            lens(),
            mode
        )
            .prop_map(|(comm, from, to, tag, len, mode)| Event::Send {
                comm,
                from,
                to,
                tag,
                len,
                mode
            }),
        (
            comm,
            prop::option::of(0..ranks),
            receiver,
            prop::option::of(tag),
            prop_oneof![lens(), Just(40_000)]
        )
            .prop_map(|(comm, from, at, tag, room)| Event::Receive {
                comm,
                from,
                at,
                tag,
                room
            }),
    ]
}

fn fits(send: &Event, receive: &Event) -> bool {
    match (send, receive) {
        (
            Event::Send {
                comm,
                from,
                to,
                tag,
                ..
            },
            Event::Receive {
                comm: on,
                from: source,
                at,
                tag: wanted,
                ..
            },
        ) => {
            comm == on
                && to == at
                && source.is_none_or(|it| it == *from)
                && wanted.is_none_or(|it| it == *tag)
        }
        _ => false,
    }
}

/// For each event, the one that it is matched with: the oldest unmatched one that fits.
fn model(events: &[Event]) -> Vec<Option<usize>> {
    let mut partners = vec![None; events.len()];
    for (new, event) in events.iter().enumerate() {
        let suits = |&old: &usize| {
            partners[old].is_none() && (fits(event, &events[old]) || fits(&events[old], event))
        };
        if let Some(old) = (0..new).find(suits) {
            (partners[old], partners[new]) = (Some(new), Some(old));
        }
    }
    partners
}

/// Plays one rank's part. With `one_by_one`, a message has arrived before the next event happens.
fn play(world: &Comm, events: &[Event], one_by_one: bool) {
    let [first, second, fence] = [(); 3].map(|()| wait(world, world.duplicate()));
    let comms = [first, second];
    let mut started: Vec<(usize, Request, Buffer)> = Vec::new();
    for (index, event) in events.iter().enumerate() {
        match *event {
            Event::Send {
                comm,
                from,
                to,
                tag,
                len,
                mode,
            } if from == world.rank() => {
                started.push((
                    index,
                    comms[comm].send(to, tag, &buffer(&noise(index, len)), mode),
                    Buffer::EMPTY,
                ));
            }
            Event::Receive {
                comm,
                from,
                at,
                tag,
                room: len,
            } if at == world.rank() => {
                let into = room(len);
                started.push((index, comms[comm].receive(from, tag, into.clone()), into));
            }
            _ => {}
        }
        if let (true, &Event::Send { from, to, .. }) = (one_by_one, event) {
            // A marker sent after the message arrives after it.
            let marker = (from == world.rank())
                .then(|| fence.send(to, 0, &Buffer::EMPTY, SendMode::Standard));
            let seen = (to == world.rank()).then(|| fence.receive(Some(from), None, Buffer::EMPTY));
            for request in marker.into_iter().chain(seen) {
                wait(world, request);
            }
            wait(world, fence.barrier());
        }
    }
    check(world, events, &started);
}

fn check(world: &Comm, events: &[Event], started: &[(usize, Request, Buffer)]) {
    let partners = model(events);
    for (index, request, into) in started {
        let Some(partner) = partners[*index] else {
            continue;
        };
        let status = world
            .port()
            .block_until(&mut BuiltinOnly, || request.status())
            .unwrap();
        let Event::Send { from, tag, len, .. } = events[partner] else {
            continue;
        };
        let (sent, room) = (8 * len, into.len());
        let error = (sent > room).then_some(Error::Truncated { sent, room });
        assert_eq!(
            status,
            Status {
                cancelled: false,
                mark: Default::default(),
                origin: Some((from, tag)),
                len: sent.min(room),
                error
            },
            "event {index}"
        );
        let mut expected = noise(partner, len);
        expected.resize(room / 8, 0);
        assert!(
            into.to_vec::<u64>() == expected,
            "event {index} got other data than event {partner} sent"
        );
    }
    wait(world, world.barrier());
    for (index, request, _) in started
        .iter()
        .filter(|(index, ..)| partners[*index].is_none())
    {
        let may_be_buffered = matches!(
            events[*index],
            Event::Send {
                mode: SendMode::Standard,
                ..
            }
        );
        assert!(
            may_be_buffered || request.status().is_none(),
            "event {index} completed with no match"
        );
    }
}

fn cases(ranks: usize) -> impl Strategy<Value = (Vec<u32>, Vec<Event>)> {
    (
        gang::placements(ranks),
        prop::collection::vec(event(ranks), 1..80),
    )
}

#[test]
fn wildcards_tags_order_and_truncation_follow_the_model() {
    for ranks in 1..=17 {
        proptest!(gang::seeded(4), |((placement, events) in cases(ranks))| {
            gang::run(&placement, move |world| play(&world, &events, true));
        });
    }
}

/// With every source named, the outcome is the same however the ranks race.
#[test]
fn racing_messages_from_one_sender_keep_their_order() {
    for ranks in 1..=17 {
        let raced = (
            gang::placements(ranks),
            prop::collection::vec(event(ranks), 1..600),
        );
        proptest!(gang::seeded(3), |((placement, mut events) in raced)| {
            for (index, event) in events.iter_mut().enumerate() {
                if let Event::Receive { from, .. } = event {
                    from.get_or_insert(index % ranks);
                }
            }
            gang::run(&placement, move |world| play(&world, &events, false));
        });
    }
}

#[test]
fn a_probe_describes_the_message_and_leaves_it() {
    for (placement, len) in [([0, 0], 3), ([0, 0], 50_000), ([0, 1], 3), ([0, 1], 50_000)] {
        gang::run(&placement, move |world| {
            if world.rank() == 1 {
                wait(
                    &world,
                    world.send(0, 7, &buffer(&noise(0, len)), SendMode::Standard),
                );
                return;
            }
            let found = world
                .port()
                .block_until(&mut BuiltinOnly, || world.probe(None, None))
                .unwrap();
            assert_eq!(
                found,
                Status {
                    cancelled: false,
                    mark: Default::default(),
                    origin: Some((1, 7)),
                    len: 8 * len,
                    error: None
                }
            );
            assert_eq!(world.probe(Some(1), Some(8)), None);
            assert_eq!(wait(&world, world.receive(None, None, room(len))), found);
            assert_eq!(world.probe(None, None), None);
        });
    }
}
