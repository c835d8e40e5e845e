//! Keeps the files, lines and inlined functions of backtraces right when code moves.
//!
//! The locations of variables are left as they were, since nothing that runs a module reads them.

use std::collections::HashMap;

use gimli::{AttributeValue, EndianSlice, LittleEndian, constants};
use wasm_encoder::Encode;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

const INFO: &str = ".debug_info";
const LINES: &str = ".debug_line";
const RANGES: &str = ".debug_ranges";

/// Clang's default. Version 5 keeps its addresses in other places.
const LATEST_VERSION: u16 = 4;

/// The linker gives this address, or the next, to code that it dropped.
const DROPPED: u32 = u32::MAX - 1;

/// Old and new addresses in the code section, in order. What follows one moves with it.
#[derive(Default)]
pub(super) struct Moves(Vec<(u32, u32)>);

impl Moves {
    pub(super) fn add(&mut self, old: usize, new: usize) {
        self.0.push((old as u32, new as u32));
    }

    fn of(&self, address: u32) -> u32 {
        match self.0[..self.0.partition_point(|(old, _)| *old <= address)].last() {
            Some((old, new)) if address < DROPPED => new + (address - old),
            _ => address,
        }
    }

    /// The new distance to what lay `distance` after `base`.
    fn after(&self, base: u32, distance: u32) -> u32 {
        match base.checked_add(distance) {
            Some(address) if base < DROPPED => self.of(address) - self.of(base),
            _ => distance,
        }
    }
}

/// The new contents of the sections that change. None if the DWARF is of a kind not handled here.
pub(super) fn moved(
    sections: &HashMap<&str, &[u8]>,
    moves: &Moves,
) -> Option<HashMap<&'static str, Vec<u8>>> {
    let section = |name: &str| sections.get(name).copied().unwrap_or_default();
    let load = |id: gimli::SectionId| Ok::<_, ()>(Bytes::new(section(id.name()), LittleEndian));
    let dwarf = gimli::Dwarf::load(load).ok()?;
    let mut update = Update {
        moves,
        old_lines: section(LINES),
        old_ranges: section(RANGES),
        info: section(INFO).to_vec(),
        ranges: section(RANGES).to_vec(),
        lines: Vec::new(),
    };
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        if header.version() > LATEST_VERSION {
            return None;
        }
        let start = header.debug_info_offset()?.0;
        update.unit(&dwarf.unit(header).ok()?, start)?;
    }
    Some(HashMap::from([
        (INFO, update.info),
        (RANGES, update.ranges),
        (LINES, update.lines),
    ]))
}

/// Addresses in entries and ranges have four bytes, and change in place. Lines are written anew.
struct Update<'a> {
    moves: &'a Moves,
    old_lines: &'a [u8],
    old_ranges: &'a [u8],
    info: Vec<u8>,
    ranges: Vec<u8>,
    lines: Vec<u8>,
}

impl Update<'_> {
    fn unit(&mut self, unit: &gimli::Unit<Bytes>, start: usize) -> Option<()> {
        let mut entries = unit.entries_raw(None).ok()?;
        while !entries.is_empty() {
            let abbreviation = entries.read_abbreviation().ok()?;
            let mut low = 0;
            for form in abbreviation.map_or(&[][..], |it| it.attributes()) {
                let at = start + entries.next_offset().0;
                let attribute = entries.read_attribute(*form).ok()?;
                let new = match (attribute.name(), attribute.raw_value()) {
                    (_, AttributeValue::Addr(address)) => {
                        low = address as u32;
                        self.moves.of(low)
                    }
                    (constants::DW_AT_high_pc, AttributeValue::Data4(length)) => {
                        self.moves.after(low, length)
                    }
                    (constants::DW_AT_stmt_list, _) => self.lines(unit.line_program.clone()?)?,
                    (constants::DW_AT_ranges, AttributeValue::SecOffset(list)) => {
                        self.ranges(list, unit.low_pc as u32)?;
                        continue;
                    }
                    _ => continue,
                };
                set_word(&mut self.info, at, new)?;
            }
        }
        Some(())
    }

    fn ranges(&mut self, list: usize, mut base: u32) -> Option<()> {
        for at in (list..).step_by(8) {
            let new = match [word(self.old_ranges, at)?, word(self.old_ranges, at + 4)?] {
                [0, 0] => break,
                [u32::MAX, address] => {
                    base = address;
                    [u32::MAX, self.moves.of(base)]
                }
                ends => ends.map(|end| self.moves.after(base, end)),
            };
            set_word(&mut self.ranges, at, new[0])?;
            set_word(&mut self.ranges, at + 4, new[1])?;
        }
        Some(())
    }

    /// Appends a table of lines under its old header, and gives where it starts.
    fn lines(&mut self, program: gimli::IncompleteLineProgram<Bytes>) -> Option<u32> {
        let header = program.header();
        let end = header.offset().0 + size_of::<u32>() + header.unit_length();
        let header = header.offset().0..end - header.raw_program_buf().len();
        let start = self.lines.len();
        let table = &mut self.lines;
        table.extend(self.old_lines.get(header)?);

        let mut rows = program.rows();
        // The address and line of the sequence's latest row.
        let mut latest = None;
        while let Some((_, row)) = rows.next_row().ok()? {
            let address = self.moves.of(row.address() as u32);
            let line = row.line().map_or(0, |line| line.get() as i64);
            let (old_address, old_line) = latest.unwrap_or_else(|| {
                table.extend([0, 5, constants::DW_LNE_set_address.0]);
                table.extend(address.to_le_bytes());
                (address, 1)
            });
            let column = match row.column() {
                gimli::ColumnType::Column(column) => column.get(),
                gimli::ColumnType::LeftEdge => 0,
            };
            let advance = address.checked_sub(old_address)?.into();
            for (operation, operand) in [
                (constants::DW_LNS_advance_pc, advance),
                (constants::DW_LNS_set_file, row.file_index()),
                (constants::DW_LNS_set_column, column),
            ] {
                table.push(operation.0);
                operand.encode(table);
            }
            table.push(constants::DW_LNS_advance_line.0);
            (line - old_line).encode(table);
            match row.end_sequence() {
                true => table.extend([0, 1, constants::DW_LNE_end_sequence.0]),
                false => table.push(constants::DW_LNS_copy.0),
            }
            latest = (!row.end_sequence()).then_some((address, line));
        }
        let length = table.len() - start - size_of::<u32>();
        set_word(table, start, length as u32)?;
        Some(start as u32)
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn set_word(bytes: &mut [u8], at: usize, word: u32) -> Option<()> {
    *bytes.get_mut(at..)?.first_chunk_mut()? = word.to_le_bytes();
    Some(())
}
