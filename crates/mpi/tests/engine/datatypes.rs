//! Datatypes against a model that lists the address of every byte.

use gangway_mpi::{Block, Buffer, Datatype, Element, Error, Scalar, SendMode};
use proptest::prelude::*;

use crate::gang::{self, buffer, noise, wait};

#[derive(Clone, Debug)]
struct Modelled {
    datatype: Datatype,
    addresses: Vec<i64>,
}

impl Modelled {
    fn items(&self, origin: i64, count: usize) -> Vec<i64> {
        let item = |index| {
            self.addresses
                .iter()
                .map(move |at| origin + index * self.datatype.extent() + at)
        };
        (0..count as i64).flat_map(item).collect()
    }
}

fn scalar(scalar: Scalar) -> Datatype {
    Datatype::of(Element::Scalar(scalar))
}

fn datatypes() -> impl Strategy<Value = Modelled> {
    let leaf = prop::sample::select(vec![Scalar::U8, Scalar::I16, Scalar::F32, Scalar::F64])
        .prop_map(|kind| Modelled {
            datatype: scalar(kind),
            addresses: (0..kind.size() as i64).collect(),
        });
    leaf.prop_recursive(3, 12, 3, |inner| {
        let strided = (inner.clone(), 0..4usize, 0..4usize, -40..40i64).prop_map(
            |(item, blocks, count, stride)| Modelled {
                datatype: item.datatype.strided(blocks, count, stride).unwrap(),
                addresses: (0..blocks as i64)
                    .flat_map(|block| item.items(block * stride, count))
                    .collect(),
            },
        );
        let structure = prop::collection::vec((inner.clone(), 0..3usize, -16..48i64), 0..4)
            .prop_map(|fields| {
                let block = |(item, count, at): &(Modelled, _, _)| Block {
                    displacement: *at,
                    count: *count,
                    datatype: item.datatype.clone(),
                };
                Modelled {
                    datatype: Datatype::structure(fields.iter().map(block).collect()).unwrap(),
                    addresses: fields
                        .iter()
                        .flat_map(|(item, count, at)| item.items(*at, *count))
                        .collect(),
                }
            });
        let resized =
            (inner, -8..8i64, -8..32i64).prop_map(|(item, lower_bound, extent)| Modelled {
                datatype: item.datatype.resized(lower_bound, extent).unwrap(),
                ..item
            });
        prop_oneof![strided, structure, resized]
    })
}

/// `count` items over `memory`, which is exactly their span.
fn view(memory: &mut [u8], count: usize, datatype: &Datatype) -> Buffer {
    let span = datatype.span(count).unwrap();
    assert_eq!(memory.len() as i64, span.end - span.start);
    // SAFETY: the span is the slice, and each test is done with the view before it looks at the slice.
    unsafe {
        Buffer::typed(
            memory.as_mut_ptr().wrapping_offset(-span.start as isize),
            count,
            datatype,
        )
    }
    .unwrap()
}

proptest! {
    #![proptest_config(gang::seeded(2000))]

    #[test]
    fn any_stretch_of_a_message_is_read_and_written_at_the_modelled_addresses(
        item in datatypes(), count in 0..4usize, ends in any::<[prop::sample::Index; 2]>(),
    ) {
        let addresses = item.items(0, count);
        let (first, end) = (addresses.iter().min().copied(), addresses.iter().max().map(|last| last + 1));
        let span = first.unwrap_or(0)..end.unwrap_or(0);
        prop_assert_eq!(item.datatype.span(count).unwrap(), span.clone());
        let [a, b] = ends.map(|end| end.index(addresses.len() + 1));
        let stretch = a.min(b)..a.max(b);
        let places: Vec<_> = addresses[stretch.clone()].iter().map(|at| (at - span.start) as usize).collect();

        let mut memory: Vec<u8> = noise(0, span.count()).into_iter().map(|value| value as u8).collect();
        let mut expected = memory.clone();
        let read = view(&mut memory, count, &item.datatype).slice(stretch.clone()).to_vec::<u8>();
        prop_assert_eq!(read, places.iter().map(|&at| expected[at]).collect::<Vec<_>>());

        let message: Vec<u8> = (0..places.len()).map(|at| at as u8).collect();
        view(&mut memory, count, &item.datatype).slice(stretch).copy_from(&buffer(&message)).unwrap();
        for (&at, &byte) in places.iter().zip(&message) {
            expected[at] = byte;
        }
        prop_assert_eq!(memory, expected);
    }
}

fn double_then_char() -> Datatype {
    let field = |displacement, kind| Block {
        displacement,
        count: 1,
        datatype: scalar(kind),
    };
    Datatype::structure(vec![field(0, Scalar::F64), field(8, Scalar::I8)]).unwrap()
}

#[test]
fn extents_are_those_of_the_standards_examples() {
    let measures =
        |datatype: Datatype| (datatype.size(), datatype.lower_bound(), datatype.extent());
    let pair = double_then_char();
    assert_eq!(measures(pair.clone()), (9, 0, 16));
    assert_eq!(measures(pair.contiguous(3).unwrap()), (27, 0, 48));
    assert_eq!(measures(pair.strided(2, 3, 64).unwrap()), (54, 0, 112));
    assert_eq!(measures(pair.strided(3, 1, -32).unwrap()), (27, -64, 80));
    assert_eq!(
        measures(
            scalar(Scalar::I32)
                .resized(-3, 9)
                .unwrap()
                .contiguous(2)
                .unwrap()
        ),
        (8, -3, 18)
    );
    assert_eq!(
        measures(Datatype::of(Element::Located(Scalar::F64))),
        (12, 0, 16)
    );
    assert_eq!(
        measures(Datatype::of(Element::Located(Scalar::I16))),
        (6, 0, 8)
    );
}

#[test]
fn a_partial_item_counts_its_whole_values() {
    let counts =
        [0, 8, 9, 17, 18, 4].map(|len| double_then_char().contiguous(2).unwrap().values_in(len));
    assert_eq!(counts, [Some(0), Some(1), Some(2), Some(3), Some(4), None]);
}

#[test]
fn huge_and_deep_types_are_refused() {
    let big = scalar(Scalar::F64).contiguous(1 << 31).unwrap();
    assert_eq!(big.contiguous(1 << 31).unwrap_err(), Error::Overflow);
    assert_eq!(big.span(usize::MAX), Err(Error::Overflow));
    assert_eq!(
        (0..1000)
            .try_fold(big, |nested, _| nested.contiguous(1))
            .unwrap_err(),
        Error::TooDeep
    );
}

#[test]
fn a_strided_message_lands_in_another_stride_on_every_path() {
    for (placement, values) in [[0, 0], [0, 1]]
        .into_iter()
        .flat_map(|nodes| [10, 1000, 100_000].map(|len| (nodes, len)))
    {
        gang::run(&placement, move |world| {
            let stride = 2 + world.rank();
            let datatype = scalar(Scalar::U64)
                .strided(values, 1, 8 * stride as i64)
                .unwrap();
            let mut memory = noise(world.rank(), stride * (values - 1) + 1);
            let mut expected = memory.clone();
            let column = view(bytemuck::cast_slice_mut(&mut memory), 1, &datatype);
            if world.rank() == 0 {
                wait(&world, world.send(1, 0, &column, SendMode::Standard));
            } else {
                wait(&world, world.receive(Some(0), None, column));
                for (place, value) in expected
                    .iter_mut()
                    .step_by(3)
                    .zip(noise(0, 2 * values).into_iter().step_by(2))
                {
                    *place = value;
                }
            }
            assert!(memory == expected);
        });
    }
}
