//! Deals a step's ranks to the nodes that its job holds.

use gangway_wire::protocol::StepShape;
use gangway_wire::spec::MAX_RANKS_PER_NODE;

/// What a job has on one node.
#[derive(Clone, Copy, Debug)]
pub(in crate::controller) struct Holding {
    pub ranks: u32,
    pub cpus: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(in crate::controller) enum TooBig {
    #[error("the step asks for {asked} nodes, and the job has {held}")]
    Nodes { asked: u32, held: usize },
    #[error(
        "the step asks for {ranks} ranks with {each} CPU{} each, and there is room for {room} \
         on the {nodes} of the job's nodes that it may use; ask for more with the job",
        if *.each == 1 { "" } else { "s" }
    )]
    Ranks {
        ranks: u32,
        each: u32,
        room: u64,
        nodes: usize,
    },
    #[error("a step needs at least one rank, one node and one CPU for each rank")]
    Empty,
}

/// Gives the ranks on each of the job's nodes, and the CPUs of each rank.
pub(super) fn seat(
    shape: StepShape,
    held: &[Holding],
    usual_cpus: u32,
) -> Result<(Vec<u32>, u32), TooBig> {
    let StepShape {
        ranks,
        nodes,
        ranks_per_node,
        cpus_per_rank,
    } = shape;
    if [ranks, nodes, ranks_per_node, cpus_per_rank].contains(&Some(0)) {
        return Err(TooBig::Empty);
    }
    let asked = nodes.unwrap_or(held.len() as u32);
    let too_many = TooBig::Nodes {
        asked,
        held: held.len(),
    };
    let usable = held.get(..asked as usize).ok_or(too_many)?;
    let own: u32 = usable.iter().map(|node| node.ranks).sum();
    let ranks = (ranks.or(ranks_per_node.map(|each| each.saturating_mul(asked)))).unwrap_or(own);
    let rooms = |cpus: u32| -> Vec<u32> {
        let most = ranks_per_node.unwrap_or(u32::MAX).min(MAX_RANKS_PER_NODE);
        (usable.iter().map(|node| (node.cpus / cpus).min(most))).collect()
    };
    let total = |rooms: &[u32]| rooms.iter().copied().map(u64::from).sum::<u64>();
    // `mpirun -np 8` in a job of one task with eight CPUs means one for each.
    let fitting = || ((1..=usual_cpus).rev()).find(|&cpus| total(&rooms(cpus)) >= ranks.into());
    let each = cpus_per_rank.or_else(fitting).unwrap_or(1);
    let mut rooms = rooms(each);
    if total(&rooms) < ranks.into() {
        return Err(TooBig::Ranks {
            ranks,
            each,
            room: total(&rooms),
            nodes: usable.len(),
        });
    }
    if (usable.iter().zip(&rooms)).all(|(node, &room)| node.ranks <= room) && ranks == own {
        rooms = usable.iter().map(|node| node.ranks).collect();
    }
    if nodes.is_none() && ranks_per_node.is_some() {
        let needed = (1..rooms.len()).find(|&count| total(&rooms[..count]) >= ranks.into());
        rooms.truncate(needed.unwrap_or(rooms.len()));
    }
    let (mut seats, mut left) = (vec![0; held.len()], ranks);
    while left > 0 {
        for (seated, &room) in seats.iter_mut().zip(&rooms) {
            let more = u32::from(left > 0 && *seated < room);
            (*seated, left) = (*seated + more, left - more);
        }
    }
    Ok((seats, each))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In a job of five ranks with two CPUs each. The counts are -n, -N, --ntasks-per-node and -c.
    fn seats(counts: [u32; 4]) -> Result<(Vec<u32>, u32), TooBig> {
        let [ranks, nodes, ranks_per_node, cpus_per_rank] = counts.map(|it| (it > 0).then_some(it));
        let shape = StepShape {
            ranks,
            nodes,
            ranks_per_node,
            cpus_per_rank,
        };
        let held = [3, 1, 1].map(|ranks| Holding {
            ranks,
            cpus: 2 * ranks,
        });
        seat(shape, &held, 2)
    }

    #[test]
    fn a_step_takes_what_it_leaves_open_from_its_job() {
        for (counts, expected, cpus) in [
            ([0, 0, 0, 0], [3, 1, 1], 2),
            ([1, 0, 0, 0], [1, 0, 0], 2),
            ([4, 0, 0, 0], [2, 1, 1], 2),
            ([0, 2, 0, 0], [3, 1, 0], 2),
            ([0, 0, 1, 0], [1, 1, 1], 2),
            ([10, 0, 0, 0], [6, 2, 2], 1),
            ([4, 0, 2, 1], [2, 2, 0], 1),
            ([1, 0, 0, 6], [1, 0, 0], 6),
            ([2, 3, 0, 0], [1, 1, 0], 2),
        ] {
            assert_eq!(seats(counts), Ok((expected.into(), cpus)), "{counts:?}");
        }
    }

    #[test]
    fn a_step_never_gets_more_than_its_job_holds() {
        let too_big = [
            [11, 0, 0, 0],
            [7, 1, 0, 0],
            [0, 4, 0, 0],
            [2, 0, 0, 4],
            [0, 0, 3, 0],
        ];
        for counts in too_big
            .into_iter()
            .chain([[u32::MAX; 4], [0, 0, u32::MAX, 0]])
        {
            assert!(seats(counts).is_err(), "{counts:?}");
        }
    }
}
