//! The collectives that move data, against what each rank should end up with.

use gangway_mpi::{Buffer, Comm};
use proptest::prelude::*;

use crate::gang::{self, buffer, noise, room, wait};

#[derive(Clone, Copy, Debug)]
struct Case {
    root: usize,
    len: usize,
    in_place: bool,
}

/// Runs `check` on 1 to 17 ranks, with block lengths on each side of every change of algorithm.
fn for_each_case(lens: &'static [usize], check: fn(&Comm, Case)) {
    for ranks in 1..=17 {
        proptest!(gang::seeded(3), |(placement in gang::placements(ranks), root in 0..ranks, extra in 0..3usize)| {
            gang::run(&placement, move |world| {
                for (len, in_place) in lens.iter().flat_map(|len| [(len + extra, false), (len + extra, true)]) {
                    check(&world, Case { root, len, in_place });
                }
            });
        });
    }
}

const LENS: &[usize] = &[0, 5, 300, 2500];

fn concatenated(blocks: &[Buffer]) -> Vec<u64> {
    blocks.iter().flat_map(Buffer::to_vec).collect()
}

/// Unequal lengths, some of them zero.
fn varied(len: usize, rank: usize) -> usize {
    len * (rank % 3)
}

#[test]
fn broadcast_reaches_every_rank() {
    for_each_case(&[0, 200, 140_001], |world, Case { root, len, .. }| {
        let data = if world.rank() == root {
            buffer(&noise(1, len))
        } else {
            room(len)
        };
        wait(world, world.broadcast(&data, root));
        assert!(data.to_vec::<u64>() == noise(1, len));
    });
}

#[test]
fn gather_orders_blocks_by_rank_and_scatter_returns_them() {
    for_each_case(
        LENS,
        |world,
         Case {
             root,
             len,
             in_place,
         }| {
            let (rank, is_root) = (world.rank(), world.rank() == root);
            let all = if is_root {
                room(len * world.size())
            } else {
                Buffer::EMPTY
            };
            let unless_in_place = |block: Buffer| (!(is_root && in_place)).then_some(block);
            if is_root && in_place {
                all.blocks(world.size())[root]
                    .copy_from(&buffer(&noise(root, len)))
                    .unwrap();
            }
            wait(
                world,
                world.gather(
                    unless_in_place(buffer(&noise(rank, len))).as_ref(),
                    &all,
                    root,
                ),
            );
            let expected: Vec<_> = (0..world.size())
                .flat_map(|rank| noise(rank, len))
                .collect();
            assert!(!is_root || all.to_vec::<u64>() == expected);

            let back = unless_in_place(room(len));
            wait(world, world.scatter(&all, back.as_ref(), root));
            assert!(back.is_none_or(|back| back.to_vec::<u64>() == noise(rank, len)));
        },
    );
}

#[test]
fn varied_blocks_are_gathered_and_scattered() {
    for_each_case(LENS, |world, Case { root, len, .. }| {
        let mine = noise(world.rank(), varied(len, world.rank()));
        let blocks: Vec<_> = (0..world.size())
            .map(|rank| room(varied(len, rank)))
            .collect();
        wait(
            world,
            world.gather_varied(Some(&buffer(&mine)), &blocks, root),
        );
        let expected: Vec<_> = (0..world.size())
            .flat_map(|rank| noise(rank, varied(len, rank)))
            .collect();
        assert!(world.rank() != root || concatenated(&blocks) == expected);

        let back = room(mine.len());
        wait(world, world.scatter_varied(&blocks, Some(&back), root));
        assert!(back.to_vec::<u64>() == mine);
    });
}

#[test]
fn allgather_gives_every_rank_every_block() {
    for_each_case(LENS, |world, Case { len, in_place, .. }| {
        let block_of = |rank| noise(rank, varied(len, rank + 1));
        let blocks: Vec<_> = (0..world.size())
            .map(|rank| room(varied(len, rank + 1)))
            .collect();
        let mine = buffer(&block_of(world.rank()));
        if in_place {
            blocks[world.rank()].copy_from(&mine).unwrap();
        }
        wait(
            world,
            world.allgather((!in_place).then_some(&mine), &blocks),
        );
        assert!(concatenated(&blocks) == (0..world.size()).flat_map(block_of).collect::<Vec<_>>());
    });
}

#[test]
fn alltoall_transposes() {
    for_each_case(&[0, 5, 40, 2100], |world, Case { len, in_place, .. }| {
        let (me, ranks) = (world.rank(), 0..world.size());
        let outgoing = buffer(
            &ranks
                .clone()
                .flat_map(|to| noise(100 * me + to, len))
                .collect::<Vec<_>>(),
        );
        let incoming = if in_place {
            outgoing.clone()
        } else {
            room(len * world.size())
        };
        wait(
            world,
            world.alltoall((!in_place).then_some(&outgoing), &incoming),
        );
        assert!(
            incoming.to_vec::<u64>()
                == ranks
                    .flat_map(|from| noise(100 * from + me, len))
                    .collect::<Vec<_>>()
        );
    });
}

#[test]
fn varied_alltoall_transposes() {
    for_each_case(&[3, 1100], |world, Case { len, in_place, .. }| {
        let (me, ranks) = (world.rank(), 0..world.size());
        let block = |from: usize, to: usize| noise(100 * from + to, varied(len, from + to));
        let outgoing: Vec<_> = ranks.clone().map(|to| buffer(&block(me, to))).collect();
        let incoming: Vec<_> = outgoing
            .iter()
            .map(|out| {
                if in_place {
                    out.clone()
                } else {
                    room(out.len() / 8)
                }
            })
            .collect();
        wait(
            world,
            world.alltoall_varied((!in_place).then_some(&outgoing[..]), &incoming),
        );
        assert!(
            concatenated(&incoming) == ranks.flat_map(|from| block(from, me)).collect::<Vec<_>>()
        );
    });
}

#[test]
fn nobody_leaves_a_barrier_before_everybody_has_entered() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    for ranks in 1..=17 {
        proptest!(gang::seeded(2), |(placement in gang::placements(ranks))| {
            let entered = AtomicUsize::new(0);
            gang::run(&placement, move |world| {
                for barriers in 1..=20 {
                    entered.fetch_add(1, SeqCst);
                    wait(&world, world.barrier());
                    assert!(entered.load(SeqCst) >= barriers * ranks);
                }
            });
        });
    }
}
