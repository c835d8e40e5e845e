//! A guest that checks the Rust SDK's derived types and custom reductions, on any number of ranks.

use gangway_sdk::op::Custom;
use gangway_sdk::{Communicator, Element, Error, Result, scope};

/// It has padding in the middle and at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Particle {
    species: u8,
    position: [f64; 2],
    charge: i16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C, align(64))]
struct Pair<T>(u8, [T; 2]);

/// `x ↦ scale · x + shift`. Composing these does not commute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C, packed)]
struct Map {
    scale: u8,
    shift: u64,
}

fn particle(seed: usize) -> Particle {
    Particle {
        species: seed as u8,
        position: [seed as f64, 0.5],
        charge: -(seed as i16),
    }
}

fn then(first: Map, second: Map) -> Map {
    Map {
        scale: first.scale * second.scale,
        shift: u64::from(second.scale) * first.shift + second.shift,
    }
}

fn main() -> Result<()> {
    let world = gangway_sdk::init()?;
    for check in [messages, padding, reductions] {
        check(&world)?;
    }
    println!("ok");
    Ok(())
}

fn messages(comm: &Communicator) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    let of = |rank| Vec::from_iter((rank..rank + 9000).map(particle));
    let mut buffer = vec![Particle::default(); 10_000];
    let status = comm.send_receive(&of(rank), next, &mut buffer, previous, 0)?;
    assert!(buffer[..status.count::<Particle>()?] == of(previous));
    assert!(matches!(
        status.count::<[u8; 7]>(),
        Err(Error::WrongType { .. })
    ));

    let pairs = |rank| vec![Pair(7, [particle(rank), particle(99)]); rank];
    assert_eq!(
        comm.all_gather_varying(&pairs(rank))?,
        Vec::from_iter((0..size).map(pairs))
    );
    scope(|scope| {
        let nothing = scope.broadcast::<Pair<u8>>(comm, &mut [], 0)?.wait()?;
        assert!(nothing.as_ptr().is_aligned());
        Ok(())
    })
}

/// As bytes, a message is the fields and nothing between them.
fn padding(comm: &Communicator) -> Result<()> {
    let (sent, mut bytes) = ([particle(3); 2], [0_u8; 64]);
    let fields = [
        &[3][..],
        &3_f64.to_le_bytes(),
        &0.5_f64.to_le_bytes(),
        &[253, 255],
    ];
    scope(|scope| {
        scope.send(comm, &sent, comm.rank(), 1)?;
        let (received, _) = scope.receive(comm, &mut bytes, comm.rank(), 1)?.wait()?;
        assert_eq!(received, fields.concat().repeat(2));
        Ok(())
    })
}

fn reductions(comm: &Communicator) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let map = |rank: usize| Map {
        scale: 2,
        shift: rank as u64 + 1,
    };
    let up_to = |end| (0..end).map(map).reduce(then).unwrap();
    let (compose, mut result) = (Custom::ordered(then), [Map::default()]);
    assert_eq!(comm.all_reduce_one(map(rank), compose)?, up_to(size));
    comm.scan(&[map(rank)], &mut result, compose)?;
    assert_eq!(result, [up_to(rank + 1)]);
    comm.reduce(&[map(rank)], &mut result, compose, size - 1)?;
    assert!(rank != size - 1 || result == [up_to(size)]);

    // Over-aligned, and more than the host hands over at once.
    let data = Vec::from_iter((0..10_000).map(|index| Pair(1, [index, rank])));
    let mut sums = vec![Pair::default(); data.len()];
    let add = |a: Pair<usize>, b: Pair<usize>| Pair(a.0 + b.0, [0, 1].map(|i| a.1[i] + b.1[i]));
    scope(|scope| (scope.all_reduce(comm, &data, &mut sums, Custom::commutative(add))).map(drop))?;
    let total = |index| Pair(size as u8, [index * size, (0..size).sum()]);
    assert!(sums.into_iter().eq((0..10_000).map(total)));

    // Two functions of one type must not be confused.
    assert_eq!(comm.all_reduce_one(rank, Custom::ordered(|a, _| a))?, 0);
    assert_eq!(
        comm.all_reduce_one(rank, Custom::ordered(|_, b| b))?,
        size - 1
    );
    Ok(())
}
