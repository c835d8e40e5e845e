//! Reductions against a fold from the left over the ranks.

use std::ops::Range;

use gangway_mpi::{
    Buffer, Builtin, Comm, Datatype, Element, Error, Reduction, Scalar, Upcalls, UserReduction,
};
use proptest::prelude::*;

use crate::gang::{self, buffer, noise, room, wait};

/// Composes maps x ↦ ax + b, which is associative but does not commute.
fn compose(left: u64, right: u64) -> u64 {
    let ([a, b], [c, d]): ([u32; 2], [u32; 2]) =
        (bytemuck::cast(left | 1), bytemuck::cast(right | 1));
    bytemuck::cast([a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)])
}

struct Composer;

impl Upcalls for Composer {
    type Error = Error;

    fn reduce(&mut self, work: &UserReduction) -> Result<(), Error> {
        let pairs = work.left.to_vec().into_iter().zip(work.right.to_vec());
        work.out.copy_from(&buffer(
            &pairs
                .map(|(left, right)| compose(left, right))
                .collect::<Vec<_>>(),
        ))
    }
}

fn drive(world: &Comm, operation: impl Future<Output = gangway_mpi::Result<()>>) {
    world
        .port()
        .block_on(&mut Composer, operation)
        .unwrap()
        .unwrap();
}

struct Case {
    root: usize,
    len: usize,
    op: Reduction,
    model: fn(u64, u64) -> u64,
    mine: Buffer,
    result: Buffer,
}

impl Case {
    fn expected(&self, ranks: Range<usize>) -> Vec<u64> {
        let combine = |left: Vec<u64>, right| {
            left.into_iter()
                .zip(right)
                .map(|(a, b)| (self.model)(a, b))
                .collect()
        };
        ranks
            .map(|rank| noise(rank, self.len))
            .reduce(combine)
            .unwrap()
    }
}

fn words() -> Datatype {
    Datatype::of(Element::Scalar(Scalar::U64))
}

fn for_each_case(check: fn(&Comm, &Case)) {
    for ranks in 1..=17 {
        let lens = (0..20usize, 4096..5000usize);
        proptest!(gang::seeded(3), |(placement in gang::placements(ranks), root in 0..ranks, (short, long) in lens)| {
            gang::run(&placement, move |world| {
                for (len, variant) in [short, long].into_iter().flat_map(|len| (0..4).map(move |variant| (len, variant))) {
                    let (op, model): (_, fn(u64, u64) -> u64) = match variant / 2 {
                        0 => (Reduction::builtin(Builtin::Sum, &words()).unwrap(), u64::wrapping_add),
                        _ => (Reduction::user(0, &words()), compose),
                    };
                    let mine = buffer(&noise(world.rank(), len));
                    let result = if variant % 2 == 0 { room(len) } else { mine.clone() };
                    check(&world, &Case { root, len, op, model, mine, result });
                }
            });
        });
    }
}

#[test]
fn reduce_folds_in_rank_order_for_any_root() {
    for_each_case(|world, case| {
        drive(
            world,
            world.reduce(&case.mine, &case.result, &case.op, case.root),
        );
        if world.rank() == case.root {
            assert!(case.result.to_vec::<u64>() == case.expected(0..world.size()));
        } else {
            assert!(case.mine.to_vec::<u64>() == noise(world.rank(), case.len));
        }
    });
}

#[test]
fn allreduce_folds_in_rank_order() {
    for_each_case(|world, case| {
        drive(world, world.allreduce(&case.mine, &case.result, &case.op));
        assert!(case.result.to_vec::<u64>() == case.expected(0..world.size()));
    });
}

#[test]
fn reduce_scatter_deals_out_the_fold() {
    for_each_case(|world, case| {
        let start = |rank: usize| case.len * rank * rank / world.size().pow(2);
        let lens: Vec<_> = (0..world.size())
            .map(|rank| 8 * (start(rank + 1) - start(rank)))
            .collect();
        let part = case.result.slice(0..lens[world.rank()]);
        drive(
            world,
            world.reduce_scatter(&case.mine, &part, &lens, &case.op),
        );
        assert!(
            part.to_vec::<u64>()
                == case.expected(0..world.size())[start(world.rank())..start(world.rank() + 1)]
        );
    });
}

#[test]
fn scan_folds_up_to_each_rank() {
    for_each_case(|world, case| {
        drive(world, world.scan(&case.mine, &case.result, &case.op));
        assert!(case.result.to_vec::<u64>() == case.expected(0..world.rank() + 1));
    });
}

#[test]
fn exclusive_scan_folds_the_ranks_before() {
    for_each_case(|world, case| {
        let before = case.result.to_vec::<u64>();
        drive(
            world,
            world.exclusive_scan(&case.mine, &case.result, &case.op),
        );
        assert!(
            case.result.to_vec::<u64>()
                == if world.rank() == 0 {
                    before
                } else {
                    case.expected(0..world.rank())
                }
        );
    });
}

#[test]
fn allreduces_in_flight_together_may_be_awaited_in_any_order() {
    for_each_case(|world, case| {
        let start = |_| {
            let (comm, mine, op, result) = (
                world.clone(),
                case.mine.clone(),
                case.op.clone(),
                room(case.len),
            );
            (
                result.clone(),
                world
                    .port()
                    .spawn(async move { comm.allreduce(&mine, &result, &op).await }),
            )
        };
        let mut started: Vec<_> = (0..3).map(start).collect();
        started.rotate_left(world.rank() % 3);
        drive(world, world.barrier());
        for (result, request) in started {
            drive(world, async { request.await.map(drop) });
            assert!(result.to_vec::<u64>() == case.expected(0..world.size()));
        }
    });
}

fn combined<T: bytemuck::Pod + Send + Sync>(
    op: Builtin,
    element: Element,
    left: T,
    right: T,
) -> Result<T, Error> {
    // Enough values for a whole batch of the vectorised loop, and some over.
    let results = gang::run(&[0], move |world| {
        let (op, out) = (
            Reduction::builtin(op, &Datatype::of(element))?,
            buffer(&[right; 19]),
        );
        wait(
            &world,
            op.combine(world.port(), &buffer(&[left; 19]), &out, &out),
        );
        let values = out.to_vec::<T>();
        assert_eq!(
            bytemuck::bytes_of(&values[0]),
            bytemuck::bytes_of(&values[18])
        );
        Ok(values[0])
    });
    results[0]
}

#[test]
fn built_in_operations_give_their_defined_values() {
    use Builtin::*;
    let on_i32 = [
        (Sum, 6),
        (Product, -72),
        (Min, -6),
        (Max, 12),
        (LogicalAnd, 1),
        (LogicalOr, 1),
        (LogicalXor, 0),
        (BitAnd, 8),
        (BitOr, -2),
        (BitXor, -10),
    ];
    for (op, expected) in on_i32 {
        assert_eq!(
            combined(op, Element::Scalar(Scalar::I32), 12i32, -6),
            Ok(expected),
            "{op:?}"
        );
    }
    assert_eq!(
        combined(Max, Element::Scalar(Scalar::U8), 200u8, 100),
        Ok(200)
    );
    assert_eq!(
        combined(Max, Element::Scalar(Scalar::I8), -56i8, 100),
        Ok(100)
    );
    assert_eq!(
        combined(Sum, Element::Scalar(Scalar::I16), i16::MAX, 1),
        Ok(i16::MIN)
    );
    assert_eq!(
        combined(Min, Element::Scalar(Scalar::F32), 0.5f32, -0.25),
        Ok(-0.25)
    );
    assert_eq!(
        combined(
            Product,
            Element::Complex(Scalar::F64),
            [1.0f64, 2.0],
            [3.0, 4.0]
        ),
        Ok([-5.0, 10.0])
    );
    assert_eq!(
        combined(MaxLoc, Element::Located(Scalar::I32), [7i32, 5], [7, 2]),
        Ok([7, 2])
    );
    assert_eq!(
        combined(MinLoc, Element::Located(Scalar::I32), [3i32, 5], [7, 2]),
        Ok([3, 5])
    );
}

#[test]
fn long_doubles_keep_all_their_bits() {
    let (one, last_place) = (0x3fff_u128 << 112, (0x3fff_u128 - 112) << 112);
    assert_eq!(
        combined(Builtin::Sum, Element::Scalar(Scalar::F128), one, last_place),
        Ok(one + 1)
    );
    assert_eq!(
        combined(
            Builtin::Max,
            Element::Scalar(Scalar::F128),
            one,
            1 << 127 | (one + 1)
        ),
        Ok(one)
    );
}

#[test]
fn operations_that_mpi_leaves_undefined_are_refused() {
    for (op, scalar) in [
        (Builtin::BitAnd, Scalar::F64),
        (Builtin::Sum, Scalar::Byte),
        (Builtin::MaxLoc, Scalar::I64),
    ] {
        assert_eq!(
            combined(op, Element::Scalar(scalar), 0u64, 0),
            Err(Error::UndefinedReduction)
        );
    }
}
