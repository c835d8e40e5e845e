//! A guest that checks the Rust SDK against the real host, on any number of ranks.

use std::collections::BTreeMap;
use std::time::Duration;

use gangway_abi::constants::MPI_ERR_TRUNCATE;
use gangway_sdk::op::*;
use gangway_sdk::{Any, Communicator, Error, Result, scope};

fn main() -> Result<()> {
    let world = gangway_sdk::init()?;
    match std::env::args().nth(1).as_deref() {
        Some("abort") if world.rank() == 1 => world.abort(7),
        Some("abort") => return world.barrier(),
        Some("files") => {
            let text = std::fs::read_to_string("in.txt").unwrap();
            std::fs::write("out.txt", text.to_uppercase()).unwrap();
            return Ok(());
        }
        _ => {}
    }
    assert!(matches!(
        gangway_sdk::init(),
        Err(Error::AlreadyInitialised)
    ));
    let left = gangway_sdk::time_left();
    assert!(
        left > Duration::from_secs(300) && left <= Duration::from_secs(600),
        "{left:?}"
    );

    let halves = world.split(world.rank() % 2, -(world.rank() as i32))?;
    assert_eq!(halves.rank(), (world.size() - 1 - world.rank()) / 2);
    for parent in [&*world, &halves] {
        for check in [
            messages,
            requests,
            forgotten_requests,
            moves,
            varying_moves,
            reductions,
            values,
            mistakes,
        ] {
            check(&parent.duplicate()?)?;
        }
    }

    let is_first_on_node = world.split_by_node()?.rank() == 0;
    let nodes = world.all_reduce_one(u32::from(is_first_on_node), Sum)?;
    if world.rank() == 0 {
        println!("checked {} ranks on {nodes} nodes", world.size());
    }
    Ok(())
}

/// The next and the previous rank in a ring.
fn neighbours(comm: &Communicator) -> (usize, usize) {
    let (rank, size) = (comm.rank(), comm.size());
    ((rank + 1) % size, (rank + size - 1) % size)
}

fn messages(comm: &Communicator) -> Result<()> {
    let (next, previous) = neighbours(comm);
    let mut large = vec![0; 300_000];
    let status = comm.send_receive(&vec![comm.rank(); 200_000], next, &mut large, previous, 1)?;
    assert_eq!((status.source(), status.tag()), (previous, 1));
    assert_eq!(status.count::<usize>()?, 200_000);
    assert!(large[..200_000].iter().all(|&rank| rank == previous));

    assert!(comm.try_probe(Any, 99)?.is_none());
    if comm.rank() == 1 {
        comm.send::<u8>(&[], 0, 2)?;
        comm.send_synchronous(&[1.5_f32, 2.5], 0, 3)?;
    } else if comm.rank() == 0 && comm.size() > 1 {
        while comm.try_probe(1, 3)?.is_none() {}
        assert_eq!(comm.probe(Any, Any)?.tag(), 2);
        assert_eq!(comm.receive_vec::<f32>(Any, 3)?.0, [1.5, 2.5]);
        assert_eq!(comm.receive_vec::<u8>(1, Any)?.0, []);
    }
    Ok(())
}

fn requests(comm: &Communicator) -> Result<()> {
    let (next, previous) = neighbours(comm);
    let (mine, mut sum, mut shared) = ([comm.rank()], [0], [comm.rank() + 5]);
    let (mut first, mut second) = ([0; 4], [0; 4]);
    scope(|scope| {
        let mut receives = vec![
            scope.receive(comm, &mut first, previous, 1)?,
            scope.receive(comm, &mut second, previous, 2)?,
        ];
        assert!(!receives[0].test());
        scope.barrier(comm)?.wait()?;
        scope.send(comm, &mine, next, 2)?;
        let (position, (filled, status)) = scope.wait_any(&mut receives)?.unwrap();
        assert_eq!((position, &*filled, status.tag()), (1, &[previous][..], 2));

        let reduction = scope.all_reduce(comm, &mine, &mut sum, Sum)?;
        scope.broadcast(comm, &mut shared, 0)?;
        assert_eq!(reduction.wait()?, [(0..comm.size()).sum()]);

        scope.send(comm, &[7, 8], next, 1)?.wait()?;
        while !receives[0].test() {}
        assert_eq!(scope.wait_any(&mut receives)?.unwrap().1.0, [7_usize, 8]);
        assert!(scope.wait_any(&mut receives)?.is_none());
        Ok(())
    })?;
    assert_eq!(shared, [5]);
    Ok(())
}

fn forgotten_requests(comm: &Communicator) -> Result<()> {
    let (next, previous) = neighbours(comm);
    let (data, mut buffer) = (vec![9_u64; 100_000], vec![0_u64; 100_000]);
    let failed = scope(|scope| {
        std::mem::forget(scope.receive(comm, &mut buffer, previous, 0)?);
        std::mem::forget(scope.send(comm, &data, next, 0)?);
        scope.send(comm, &data, comm.size(), 0).map(drop)
    });
    assert!(matches!(failed, Err(Error::NoSuchRank { .. })));
    assert!(buffer == data);
    Ok(())
}

fn moves(comm: &Communicator) -> Result<()> {
    let (rank, size, root) = (comm.rank(), comm.size(), comm.size() - 1);
    let ranks: Vec<usize> = (0..size).collect();

    let mut one = [rank];
    comm.broadcast(&mut one, root)?;
    assert_eq!(one, [root]);
    comm.scatter(if rank == root { &ranks } else { &[] }, &mut one, root)?;
    assert_eq!(one, [rank]);

    let mut gathered = vec![0; if rank == root { size } else { 0 }];
    comm.gather(&one, &mut gathered, root)?;
    assert!(rank != root || gathered == ranks);
    let mut all = vec![0; size];
    comm.all_gather(&one, &mut all)?;
    assert_eq!(all, ranks);

    let outgoing: Vec<usize> = (0..size).map(|to| 100 * rank + to).collect();
    comm.all_to_all(&outgoing, &mut all)?;
    assert!(all.into_iter().eq((0..size).map(|from| 100 * from + rank)));
    Ok(())
}

/// Rank 0's blocks are empty slices of bytes, whose address in Rust is that of `MPI_IN_PLACE`.
fn varying_moves(comm: &Communicator) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let lengths: Vec<usize> = (0..size).collect();
    let blocks: Vec<Vec<u8>> = (0..size).map(|rank| vec![rank as u8; rank]).collect();

    assert_eq!(comm.all_gather_varying(&blocks[rank])?, blocks);
    assert_eq!(
        comm.gather_varying(&blocks[rank], 0)?,
        (rank == 0).then(|| blocks.clone())
    );
    assert_eq!(
        comm.scatter_varying(&blocks.concat(), &lengths, 0)?,
        blocks[rank]
    );
    let arrived = comm.all_to_all_varying(&blocks.concat(), &lengths)?;
    assert_eq!(arrived, (blocks[rank].repeat(size), vec![rank; size]));
    assert_eq!(
        comm.reduce_scatter_varying(&blocks.concat(), &lengths, Max)?,
        blocks[rank]
    );
    Ok(())
}

fn reductions(comm: &Communicator) -> Result<()> {
    let (rank, size) = (comm.rank() as i64, comm.size() as i64);
    let all_bits = (1 << size) - 1;
    assert_eq!(
        comm.all_reduce_one(2.0_f64, Product)?,
        2_f64.powi(size as i32)
    );
    assert_eq!(comm.all_reduce_one(-rank, Min)?, 1 - size);
    assert_eq!(comm.all_reduce_one(1_i64 << rank, BitOr)?, all_bits);
    assert_eq!(comm.all_reduce_one(!(1_i64 << rank), BitAnd)?, !all_bits);
    assert_eq!(comm.all_reduce_one(6_i64, BitXor)?, size % 2 * 6);
    assert_eq!(comm.all_reduce_one(rank, LogicalAnd)?, 0);
    assert_eq!(comm.all_reduce_one(rank, LogicalOr)? != 0, size > 1);
    assert_eq!(comm.all_reduce_one(1_i64, LogicalXor)?, size % 2);

    let mut pair = [0; 2];
    comm.reduce(&[1, 2], &mut pair, Sum, 0)?;
    assert_eq!(pair, if rank == 0 { [size, 2 * size] } else { [0; 2] });
    comm.scan(&[1, 2], &mut pair, Sum)?;
    assert_eq!(pair, [rank + 1, 2 * rank + 2]);
    comm.all_reduce_in_place(&mut pair, Max)?;
    assert_eq!(pair, [size, 2 * size]);
    comm.exclusive_scan(&[1, 2], &mut pair, Sum)?;
    assert!(rank == 0 || pair == [rank, 2 * rank]);
    comm.reduce_scatter(&(0..2 * size).collect::<Vec<_>>(), &mut pair, Sum)?;
    assert_eq!(pair, [2 * rank * size, (2 * rank + 1) * size]);
    Ok(())
}

fn values(comm: &Communicator) -> Result<()> {
    let value_of = |rank| BTreeMap::from([("x".repeat(rank), Some(rank))]);
    let everyones: Vec<_> = (0..comm.size()).map(value_of).collect();
    let mut value = value_of(comm.rank());
    assert_eq!(comm.all_gather_value(&value)?, everyones);
    assert_eq!(
        comm.gather_value(&value, 0)?,
        (comm.rank() == 0).then_some(everyones)
    );
    comm.broadcast_value(&mut value, comm.size() - 1)?;
    assert_eq!(value, value_of(comm.size() - 1));
    Ok(())
}

fn mistakes(comm: &Communicator) -> Result<()> {
    let too_short = comm
        .all_gather(&[1, 2], &mut [0_i32])
        .unwrap_err()
        .to_string();
    let needed = 2 * comm.size();
    assert_eq!(
        too_short,
        format!("`result` has 1 elements, but this call needs {needed}")
    );
    assert!(matches!(
        comm.send(&[0_u8], 0, u32::MAX),
        Err(Error::TooLarge { .. })
    ));
    let overflowing = comm.all_to_all_varying(&[0_u8], &vec![usize::MAX; comm.size()]);
    assert!(matches!(overflowing, Err(Error::TooLarge { .. })));

    if comm.rank() == 1 {
        comm.send(&[1_u8, 2, 3], 0, 0)?;
        comm.send_value("text", 0, 0)?;
    } else if comm.rank() == 0 && comm.size() > 1 {
        assert!(matches!(
            comm.receive_vec::<u16>(1, 0),
            Err(Error::WrongType { bytes: 3, .. })
        ));
        let truncated = comm.receive(&mut [0_u8; 2], 1, 0);
        assert!(matches!(
            truncated,
            Err(Error::Mpi {
                code: MPI_ERR_TRUNCATE,
                ..
            })
        ));
        assert!(matches!(
            comm.receive_value::<u8>(1, 0),
            Err(Error::Value { .. })
        ));
    }
    Ok(())
}
