//! Progress without the receiver's help, and bounded buffering.

use std::sync::Barrier;

use gangway_mpi::{BuiltinOnly, SendMode};

use crate::gang::{self, buffer, noise, room, wait};

#[test]
fn a_send_completes_while_its_receiver_is_busy_elsewhere() {
    for (placement, len) in [
        ([0, 0], 1),
        ([0, 0], 500_000),
        ([0, 1], 1),
        ([0, 1], 500_000),
    ] {
        let sent = Barrier::new(2);
        gang::run(&placement, move |world| {
            if world.rank() == 0 {
                wait(
                    &world,
                    world.send(1, 0, &buffer(&noise(0, len)), SendMode::Synchronous),
                );
                sent.wait();
            } else {
                let into = room(len);
                let receive = world.receive(Some(0), Some(0), into.clone());
                sent.wait();
                wait(&world, receive);
                assert!(into.to_vec::<u64>() == noise(0, len));
            }
        });
    }
}

#[test]
fn a_flood_is_held_back_and_then_arrives_in_order() {
    const MESSAGES: usize = 40_000;
    const LEN: usize = 100;
    for placement in [[0, 0], [0, 1]] {
        let flooded = Barrier::new(2);
        gang::run(&placement, move |world| {
            if world.rank() == 0 {
                let send =
                    |index| world.send(1, 0, &buffer(&noise(index, LEN)), SendMode::Standard);
                let sends: Vec<_> = (0..MESSAGES).map(send).collect();
                let buffered = sends.iter().filter(|send| send.status().is_some()).count();
                assert!(
                    (1 << 20..17 << 20).contains(&(buffered * LEN * 8)),
                    "{buffered} messages were buffered"
                );
                flooded.wait();
                for send in sends {
                    wait(&world, send);
                }
                wait(&world, world.barrier());
                assert!(
                    send(MESSAGES).status().is_some(),
                    "buffering should resume once the backlog is gone"
                );
            } else {
                flooded.wait();
                let into = room(LEN);
                for index in 0..=MESSAGES {
                    if index == MESSAGES {
                        wait(&world, world.barrier());
                        world
                            .port()
                            .block_until(&mut BuiltinOnly, || world.probe(None, None))
                            .unwrap();
                    }
                    wait(&world, world.receive(None, None, into.clone()));
                    assert!(into.to_vec::<u64>() == noise(index, LEN));
                }
            }
        });
    }
}
