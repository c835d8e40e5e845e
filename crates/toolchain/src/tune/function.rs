//! A function's code, and edits to it.

use std::ops::Range;

use wasm_encoder::Encode;
use wasmparser::{BinaryReaderError, FunctionBody, Operator, ValType};

/// Operators are named by their index, which no edit changes.
pub(super) struct Function<'a> {
    pub(super) operators: Vec<Operator<'a>>,
    /// Parameters come first.
    pub(super) locals: Vec<ValType>,
    body: &'a [u8],
    /// Where in `body` each operator starts, and where the last ends.
    starts: Vec<usize>,
    /// How many groups of locals are declared, and where in `body` that number ends.
    groups: (u32, usize),
    added_locals: Vec<wasm_encoder::ValType>,
    /// Stretches of `body` that do not overlap, each with what takes its place.
    edits: Vec<(Range<usize>, Vec<u8>)>,
}

impl<'a> Function<'a> {
    pub(super) fn read(
        body: &FunctionBody<'a>,
        parameters: &[ValType],
    ) -> Result<Self, BinaryReaderError> {
        let origin = body.range().start;
        let mut locals = parameters.to_vec();
        let declarations = body.get_locals_reader()?;
        let groups = (
            declarations.get_count(),
            declarations.original_position() - origin,
        );
        for group in declarations {
            let (count, of_type) = group?;
            locals.extend(std::iter::repeat_n(of_type, count as usize));
        }
        let mut reader = body.get_operators_reader()?;
        let (mut operators, mut starts) = (Vec::new(), vec![reader.original_position() - origin]);
        while !reader.eof() {
            operators.push(reader.read()?);
            starts.push(reader.original_position() - origin);
        }
        Ok(Self {
            operators,
            locals,
            body: body.as_bytes(),
            starts,
            groups,
            added_locals: Vec::new(),
            edits: Vec::new(),
        })
    }

    pub(super) fn bytes_of(&self, operator: usize) -> &'a [u8] {
        &self.body[self.starts[operator]..self.starts[operator + 1]]
    }

    pub(super) fn replace(&mut self, operator: usize, code: Vec<u8>) {
        (self.edits).push((self.starts[operator]..self.starts[operator + 1], code));
    }

    pub(super) fn insert_before(&mut self, operator: usize, code: Vec<u8>) {
        (self.edits).push((self.starts[operator]..self.starts[operator], code));
    }

    /// Gives its index.
    pub(super) fn add_local(&mut self, of_type: wasm_encoder::ValType) -> u32 {
        self.added_locals.push(of_type);
        (self.locals.len() + self.added_locals.len() - 1) as u32
    }

    /// The new body, and places in the old one with theirs in the new. What follows one moves with it.
    pub(super) fn edited(mut self) -> (Vec<u8>, Vec<(usize, usize)>) {
        let (groups, count_end) = self.groups;
        let mut code = Vec::new();
        (groups as usize + self.added_locals.len()).encode(&mut code);
        let mut done = self.starts[0];
        code.extend(&self.body[count_end..done]);
        for of_type in self.added_locals {
            1u32.encode(&mut code);
            of_type.encode(&mut code);
        }
        let mut anchors = vec![(0, 0), (done, code.len())];
        self.edits.sort_by_key(|(old, _)| (old.start, old.end));
        for (old, new) in self.edits {
            code.extend(&self.body[done..old.start]);
            code.extend(new);
            done = old.end;
            anchors.push((done, code.len()));
        }
        code.extend(&self.body[done..]);
        (code, anchors)
    }
}
