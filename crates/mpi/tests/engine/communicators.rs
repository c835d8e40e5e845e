//! Making communicators, and the algebra of groups.

use gangway_mpi::{Buffer, Comm, Error, Group, Likeness};
use proptest::prelude::*;

use crate::gang::{self, buffer, wait};

/// The world rank of each member, as the members themselves report it.
fn roll_call(comm: &Comm) -> Vec<u32> {
    let all = Buffer::zeroed(4 * comm.size()).unwrap();
    wait(
        comm,
        comm.allgather(
            Some(&buffer(&[comm.port().world_rank()])),
            &all.blocks(comm.size()),
        ),
    );
    all.to_vec()
}

fn members(group: &Group) -> Vec<u32> {
    (0..group.size())
        .map(|rank| group.world_rank(rank))
        .collect()
}

#[test]
fn split_groups_by_colour_and_orders_by_key_then_rank() {
    for ranks in 1..=17 {
        let choices =
            prop::collection::vec((prop::option::weighted(0.8, 0..3u32), -2..2i32), ranks);
        proptest!(gang::seeded(3), |(placement in gang::placements(ranks), choices in choices)| {
            gang::run(&placement, move |world| {
                let (colour, key) = choices[world.rank()];
                let part = wait(&world, world.split(colour, key));
                let mut expected: Vec<_> = (0..ranks as u32).filter(|&rank| choices[rank as usize].0 == colour).collect();
                expected.sort_by_key(|&rank| choices[rank as usize].1);
                assert_eq!(part.map(|part| roll_call(&wait(&world, part.duplicate()))), colour.map(|_| expected));
            });
        });
    }
}

#[test]
fn overlapping_groups_are_made_with_one_tag_without_mixing() {
    gang::run(&[0, 0, 1, 1], |world| {
        for ranks in [[0, 1], [2, 1], [3, 1]] {
            let group = world.group().include(ranks).unwrap();
            let made = wait(&world, world.create_group(&group, 0));
            assert_eq!(
                made.as_ref().map(roll_call),
                ranks
                    .contains(&(world.rank() as i64))
                    .then(|| members(&group))
            );
        }
    });
}

#[test]
fn create_serves_disjoint_groups_at_once() {
    gang::run(&[0, 1, 0, 1, 0], |world| {
        let group = world
            .group()
            .include(if world.rank() < 2 { [1, 0] } else { [4, 2] })
            .unwrap();
        let made = wait(&world, world.create(&group));
        assert_eq!(
            made.as_ref().map(roll_call),
            (world.rank() != 3).then(|| members(&group))
        );
    });
}

#[test]
fn set_operations_keep_the_order_of_the_first_group() {
    let world = gang::run(&[0; 6], |world| world.group().clone()).remove(0);
    let (a, b) = (
        world.include([4, 1, 3]).unwrap(),
        world.include([3, 5, 4]).unwrap(),
    );
    assert_eq!(members(&a.union(&b)), [4, 1, 3, 5]);
    assert_eq!(members(&a.intersection(&b)), [4, 3]);
    assert_eq!(members(&a.difference(&b)), [1]);
    assert_eq!(members(&world.exclude([5, 0]).unwrap()), [1, 2, 3, 4]);
    assert_eq!(a.ranks_in(&b), [Some(2), None, Some(0)]);
    assert_eq!(
        a.compare(&world.include([1, 3, 4]).unwrap()),
        Likeness::Similar
    );
    assert_eq!(a.compare(&b), Likeness::Unequal);
    assert_eq!(world.include([2, 2]), Err(Error::RepeatedRank(2)));
    assert_eq!(
        world.include([6]),
        Err(Error::NoSuchRank { rank: 6, size: 6 })
    );
}
