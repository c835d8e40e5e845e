//! The ways in which ranks of one node do without requests, against the usual ways.

use gangway_mpi::{
    Buffer, Builtin, BuiltinOnly, Comm, Datatype, Element, Reduction, Scalar, SendMode,
};

use crate::gang::{self, buffer, noise, room, wait};

fn sum() -> Reduction {
    Reduction::builtin(Builtin::Sum, &Datatype::of(Element::Scalar(Scalar::F64))).unwrap()
}

/// Of very different sizes, so that another grouping would round differently.
fn reals(rank: usize, len: usize) -> Buffer {
    let real = |bits: u64| (bits as i32 as f64) * 1.7f64.powi((bits >> 58) as i32);
    buffer(&Vec::from_iter(noise(rank, len).into_iter().map(real)))
}

fn allreduce(world: &Comm, mine: &Buffer, result: &Buffer) -> bool {
    (world.allreduce_directly(&mut BuiltinOnly, mine, result, &sum())).unwrap()
}

#[test]
fn a_direct_allreduce_gives_the_bits_that_messages_give() {
    for ranks in [2, 3, 4, 5, 6, 7, 13] {
        gang::run(&vec![0; ranks], |world| {
            for len in [0, 1, 30, 31, 129, 5001] {
                let (mine, expected, apart) = (reals(world.rank(), len), room(len), room(len));
                wait(&world, world.allreduce(&mine, &expected, &sum()));
                assert!(allreduce(&world, &mine, &apart) && allreduce(&world, &mine, &mine));
                for result in [apart, mine] {
                    assert!(result.to_vec::<u64>() == expected.to_vec::<u64>(), "{len}");
                }
            }
        });
    }
}

#[test]
fn a_direct_alltoall_and_a_waited_broadcast_deliver_each_block() {
    for ranks in [2, 3, 6] {
        gang::run(&vec![0; ranks], move |world| {
            let rank = world.rank();
            for len in [1, 5, 16, 1000, 9000] {
                let block = |from: usize, to: usize| noise(from * ranks + to, len);
                let outgoing = buffer(&Vec::from_iter((0..ranks).flat_map(|to| block(rank, to))));
                let incoming = room(len * ranks);
                let done = world.alltoall_directly(&mut BuiltinOnly, Some(&outgoing), &incoming);
                let expected = Vec::from_iter((0..ranks).flat_map(|from| block(from, rank)));
                assert!(done.unwrap() && incoming.to_vec::<u64>() == expected);

                let (root, values) = (len % ranks, buffer(&noise(rank, len)));
                let sent = world.broadcast_now(&mut BuiltinOnly, &values, root);
                assert!(sent == Ok(Ok(())) && values.to_vec::<u64>() == noise(root, len));
            }
        });
    }
}

#[test]
fn ranks_that_disagree_or_lie_apart_all_decline_and_touch_nothing() {
    gang::run(&[0, 0, 0], |world| {
        let len = if world.rank() == 1 { 100 } else { 1000 };
        let result = room(len);
        assert!(!allreduce(&world, &reals(0, len), &result));
        let outgoing = (world.rank() > 0).then(|| room(300));
        let in_place_on_one =
            world.alltoall_directly(&mut BuiltinOnly, outgoing.as_ref(), &room(300));
        assert_eq!(in_place_on_one, Ok(false));
        assert_eq!(result.to_vec::<u64>(), vec![0; len]);
        assert_eq!(world.barrier_directly(&mut BuiltinOnly), Ok(true));
    });
    gang::run(&[0, 0, 1], |world| {
        assert_eq!(world.barrier_directly(&mut BuiltinOnly), Ok(false));
    });
}

#[test]
fn a_receive_whose_message_was_sent_before_a_barrier_is_not_cancelled() {
    gang::run(&[0, 0], |world| {
        for _ in 0..200 {
            let posted = (world.rank() == 0).then(|| world.receive(Some(1), None, room(1)));
            assert!(posted.is_some() || world.send_at_once(0, 0, &room(1)));
            world.barrier_directly(&mut BuiltinOnly).unwrap();
            if let Some(posted) = posted {
                world.port().cancel(&posted);
                assert!(!wait(&world, posted).cancelled);
            }
        }
    });
}

#[test]
fn messages_keep_their_order_whichever_way_each_is_sent_and_received() {
    const LENS: [usize; 7] = [1, 124, 125, 2048, 3, 2049, 600];
    const COUNT: usize = 3000;
    let len = |index: usize| LENS[index % LENS.len()];
    gang::run(&[0, 0], move |world| {
        if world.rank() == 0 {
            for index in 0..COUNT {
                let payload = buffer(&noise(index, len(index)));
                if index % 11 == 0 {
                    wait(&world, world.send(1, 0, &payload, SendMode::Synchronous));
                } else if !world.send_at_once(1, 0, &payload) {
                    wait(&world, world.send(1, 0, &payload, SendMode::Standard));
                }
                // A lent buffer is the sender's again.
                payload.copy_from(&room(len(index))).unwrap();
            }
            return;
        }
        for index in (0..COUNT).step_by(2) {
            let [first, second] = [index, index + 1].map(|index| room(len(index)));
            // A receive that was posted earlier must get the earlier message.
            let posted = world.receive(None, None, first.clone());
            if world.receive_at_once(0, Some(0), &second).is_none() {
                wait(&world, world.receive(Some(0), Some(0), second.clone()));
            }
            wait(&world, posted);
            for (index, received) in [(index, first), (index + 1, second)] {
                assert!(
                    received.to_vec::<u64>() == noise(index, len(index)),
                    "{index}"
                );
            }
        }
    });
}
