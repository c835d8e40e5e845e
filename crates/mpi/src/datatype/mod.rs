//! Datatypes: where the bytes of a message lie in memory.
//!
//! A datatype is kept as the tree that built it, so its cost follows its description, not its size.

mod element;
mod mark;
mod runs;
mod walk;

use std::ops::Range;
use std::sync::Arc;

pub use element::{Element, Scalar};
pub use mark::Mark;
pub(crate) use runs::Runs;

use crate::{Error, Result};

/// Walking a datatype recurses, so its depth is bounded.
pub const MAX_DEPTH: u32 = 256;

#[derive(Clone, Debug)]
pub struct Datatype(Arc<Node>);

/// `count` consecutive items of `datatype`, `displacement` bytes from the origin.
#[derive(Clone, Debug)]
pub struct Block {
    pub displacement: i64,
    pub count: usize,
    pub datatype: Datatype,
}

#[derive(Clone, Debug)]
struct Node {
    shape: Shape,
    measures: Measures,
}

#[derive(Clone, Debug)]
enum Shape {
    Basic,
    /// Blocks of `count` items, `stride` bytes apart.
    Strided {
        stride: i64,
        count: usize,
        item: Datatype,
    },
    /// Non-empty blocks, each with the number of message bytes before it.
    Blocks(Arc<[(usize, Block)]>),
}

#[derive(Clone, Debug)]
struct Measures {
    size: usize,
    /// How many basic values one item holds.
    values: usize,
    /// The bounds that set the distance between consecutive items.
    bounds: Range<i64>,
    /// Whether the lower and the upper bound were set. Then they outrank those that follow from the
    /// data, and are never padded.
    marked: [bool; 2],
    /// The bounds of the data itself.
    data: Range<i64>,
    alignment: i64,
    /// One item's data is a single run, in message order.
    dense: bool,
    /// Each of its values lies wholly after the one before.
    ascending: bool,
    /// Set if the type is made of one kind of element only.
    element: Option<Element>,
    depth: u32,
}

impl Datatype {
    /// A predefined type, laid out as a C compiler does.
    pub fn of(element: Element) -> Self {
        let part = element.first_part();
        let size = element.size();
        let mut node = Node {
            shape: Shape::Basic,
            measures: Measures {
                size,
                values: 1,
                bounds: 0..size as i64,
                marked: [false; 2],
                data: 0..size as i64,
                alignment: part.size() as i64,
                dense: true,
                ascending: true,
                element: Some(element),
                depth: 0,
            },
        };
        if let Element::Located(value) = element {
            let field = |displacement: usize, scalar| Block {
                displacement: displacement as i64,
                count: 1,
                datatype: Self::of(Element::Scalar(scalar)),
            };
            let fields = vec![field(0, value), field(value.size().max(4), Scalar::I32)];
            let pair = Self::structure(fields).expect("two scalars cannot overflow");
            node = Arc::unwrap_or_clone(pair.0);
            node.measures.element = Some(element);
        }
        if let Element::Pair(_) = element {
            node.measures.values = 2;
        }
        Self(Arc::new(node))
    }

    /// `len` bytes that need no alignment.
    pub fn bytes(len: usize) -> Result<Self> {
        Self::of(Element::Scalar(Scalar::Byte)).contiguous(len)
    }

    pub fn contiguous(&self, count: usize) -> Result<Self> {
        self.strided(1, count, 0)
    }

    /// `blocks` blocks of `count` items, `stride` bytes apart.
    pub fn strided(&self, blocks: usize, count: usize, stride: i64) -> Result<Self> {
        let block = self.0.measures.repeated(count, self.extent());
        let measures = block.and_then(|block| block.repeated(blocks, stride));
        let item = self.clone();
        Self::derived(
            Shape::Strided {
                stride,
                count,
                item,
            },
            measures,
        )
    }

    /// Blocks at any displacements, with no padding after the last.
    pub fn indexed(blocks: Vec<Block>) -> Result<Self> {
        let mut whole = Measures::EMPTY;
        let mut placed = Vec::with_capacity(blocks.len());
        for block in blocks {
            let before = whole.size;
            let item = &block.datatype;
            whole = (item.0.measures.repeated(block.count, item.extent()))
                .and_then(|part| whole.followed_by(&part.shifted(block.displacement)?))
                .ok_or(Error::Overflow)?;
            if whole.size > before {
                placed.push((before, block));
            }
        }
        Self::derived(Shape::Blocks(placed.into()), Some(whole))
    }

    /// Like [`Self::indexed`], but padded to its strictest member's alignment, as a C struct is.
    pub fn structure(fields: Vec<Block>) -> Result<Self> {
        let unpadded = Self::indexed(fields)?;
        let padding = (-unpadded.extent()).rem_euclid(unpadded.0.measures.alignment);
        let mut node = Arc::unwrap_or_clone(unpadded.0);
        if !node.measures.marked[1] {
            node.measures.bounds.end += padding;
        }
        Ok(Self(Arc::new(node)))
    }

    pub fn resized(&self, lower_bound: i64, extent: i64) -> Result<Self> {
        let mut node = Node::clone(&self.0);
        let upper_bound = lower_bound.checked_add(extent).ok_or(Error::Overflow)?;
        node.measures.bounds = lower_bound..upper_bound;
        node.measures.marked = [true; 2];
        Self::derived(node.shape, Some(node.measures))
    }

    /// With MPI-1's markers at these displacements. Of several for one bound, the outermost counts.
    pub fn marked(&self, lower: Option<i64>, upper: Option<i64>) -> Result<Self> {
        let mut node = Node::clone(&self.0);
        let Measures { bounds, marked, .. } = &mut node.measures;
        if let Some(lower) = lower {
            bounds.start = if marked[0] {
                bounds.start.min(lower)
            } else {
                lower
            };
        }
        if let Some(upper) = upper {
            bounds.end = if marked[1] {
                bounds.end.max(upper)
            } else {
                upper
            };
        }
        *marked = [marked[0] || lower.is_some(), marked[1] || upper.is_some()];
        Self::derived(node.shape, Some(node.measures))
    }

    fn derived(shape: Shape, measures: Option<Measures>) -> Result<Self> {
        let mut measures = measures.filter(Measures::is_sane).ok_or(Error::Overflow)?;
        measures.depth += 1;
        if measures.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        Ok(Self(Arc::new(Node { shape, measures })))
    }

    /// The bytes that one item takes in a message.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.measures.size
    }

    pub fn lower_bound(&self) -> i64 {
        self.0.measures.bounds.start
    }

    /// The distance from one item to the next.
    #[inline]
    pub fn extent(&self) -> i64 {
        self.0.measures.bounds.end - self.0.measures.bounds.start
    }

    /// The addresses that `count` items touch, relative to their origin.
    #[inline]
    pub fn span(&self, count: usize) -> Result<Range<i64>> {
        if count == 0 || self.size() == 0 {
            return Ok(0..0);
        }
        stretched(&self.0.measures.data, count, self.extent()).ok_or(Error::Overflow)
    }

    /// Whether each value of one item lies wholly after the one before.
    pub fn is_ascending(&self) -> bool {
        self.0.measures.ascending
    }

    /// The one kind of element that the type is made of, if there is just one.
    pub fn element(&self) -> Option<Element> {
        self.0.measures.element
    }

    /// If any number of items form one run, where it starts relative to their origin.
    #[inline]
    pub(crate) fn contiguous_from(&self) -> Option<i64> {
        let measures = &self.0.measures;
        (measures.dense && self.extent() == measures.size as i64).then_some(measures.data.start)
    }
}

/// The range that `count` copies of `range` cover, `stride` apart. `count` is at least one.
#[inline]
fn stretched(range: &Range<i64>, count: usize, stride: i64) -> Option<Range<i64>> {
    let reach = i64::try_from(count - 1).ok()?.checked_mul(stride)?;
    Some(range.start.checked_add(reach.min(0))?..range.end.checked_add(reach.max(0))?)
}

fn hull(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.min(b.start)..a.end.max(b.end)
}

impl Measures {
    const EMPTY: Self = Self {
        size: 0,
        values: 0,
        bounds: 0..0,
        marked: [false; 2],
        data: 0..0,
        alignment: 1,
        dense: true,
        ascending: true,
        element: None,
        depth: 0,
    };

    /// Leaves room to subtract bounds and to pad them without overflow.
    fn is_sane(&self) -> bool {
        const LIMIT: u64 = 1 << 60;
        let ends = [
            self.bounds.start,
            self.bounds.end,
            self.data.start,
            self.data.end,
        ];
        self.size as u64 <= LIMIT && ends.iter().all(|end| end.unsigned_abs() <= LIMIT)
    }

    fn is_empty(&self) -> bool {
        self.size == 0 && self.marked == [false; 2]
    }

    fn repeated(&self, count: usize, stride: i64) -> Option<Self> {
        if count == 0 || self.is_empty() {
            return Some(Self {
                depth: self.depth,
                ..Self::EMPTY
            });
        }
        Some(Self {
            size: self.size.checked_mul(count)?,
            values: self.values.checked_mul(count)?,
            bounds: stretched(&self.bounds, count, stride)?,
            data: if self.size == 0 {
                0..0
            } else {
                stretched(&self.data, count, stride)?
            },
            dense: self.dense && (count == 1 || stride == self.size as i64),
            ascending: self.ascending
                && (count == 1
                    || self.size == 0
                    || stride >= self.data.end.saturating_sub(self.data.start)),
            ..*self
        })
    }

    fn shifted(&self, by: i64) -> Option<Self> {
        let shift =
            |range: &Range<i64>| Some(range.start.checked_add(by)?..range.end.checked_add(by)?);
        let data = if self.size == 0 {
            0..0
        } else {
            shift(&self.data)?
        };
        Some(Self {
            bounds: shift(&self.bounds)?,
            data,
            ..*self
        })
    }

    fn followed_by(&self, next: &Self) -> Option<Self> {
        if next.is_empty() {
            return Some(self.clone());
        }
        let bound = |which: usize, ours: i64, theirs: i64, outer| match (
            self.marked[which],
            next.marked[which],
        ) {
            _ if self.is_empty() => theirs,
            (true, false) => ours,
            (false, true) => theirs,
            _ => outer,
        };
        let both = hull(&self.bounds, &next.bounds);
        let bounds = bound(0, self.bounds.start, next.bounds.start, both.start)
            ..bound(1, self.bounds.end, next.bounds.end, both.end);
        let (data, dense, element) = match (self.size, next.size) {
            (_, 0) => (self.data.clone(), self.dense, self.element),
            (0, _) => (next.data.clone(), next.dense, next.element),
            _ => (
                hull(&self.data, &next.data),
                self.dense && next.dense && self.data.end == next.data.start,
                self.element.filter(|_| self.element == next.element),
            ),
        };
        Some(Self {
            size: self.size.checked_add(next.size)?,
            values: self.values.checked_add(next.values)?,
            bounds,
            marked: [0, 1].map(|which| self.marked[which] || next.marked[which]),
            data,
            alignment: self.alignment.max(next.alignment),
            dense,
            ascending: self.ascending
                && next.ascending
                && (self.size == 0 || next.size == 0 || self.data.end <= next.data.start),
            element,
            depth: self.depth.max(next.depth),
        })
    }
}
