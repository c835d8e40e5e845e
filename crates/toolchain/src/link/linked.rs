//! The parts of a linked module that finishing it takes.

use std::collections::HashMap;

use wasmparser::{
    BinaryReaderError, ExternalKind, FuncType, FunctionBody, KnownCustom, Name, Parser, Payload,
    TypeRef,
};

#[derive(Default)]
pub(crate) struct Linked<'a> {
    /// The id and contents of each section.
    pub(crate) sections: Vec<(u8, &'a [u8])>,
    /// The contents of each custom section, by its name.
    pub(crate) custom: HashMap<&'a str, &'a [u8]>,
    pub(crate) types: Vec<FuncType>,
    /// The index of each function's type. Imports come first.
    pub(crate) functions: Vec<u32>,
    /// How many there are, with the imported ones.
    pub(crate) globals: u32,
    /// Where the code section's contents start, which is DWARF's address 0.
    pub(crate) code_start: usize,
    pub(crate) bodies: Vec<FunctionBody<'a>>,
    pub(crate) exports: HashMap<&'a str, u32>,
    pub(crate) segments: Vec<&'a [u8]>,
    pub(crate) function_names: Vec<(u32, &'a str)>,
    pub(crate) segment_names: Vec<(u32, &'a str)>,
}

impl<'a> Linked<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, BinaryReaderError> {
        let mut linked = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload?;
            if let Some((id, range)) = payload.as_section() {
                linked
                    .sections
                    .extend(bytes.get(range).map(|contents| (id, contents)));
            }
            linked.read(payload)?;
        }
        Ok(linked)
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<(), BinaryReaderError> {
        match payload {
            Payload::TypeSection(types) => {
                self.types = types
                    .into_iter_err_on_gc_types()
                    .collect::<Result<_, _>>()?;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    match import?.ty {
                        TypeRef::Func(of_type) => self.functions.push(of_type),
                        TypeRef::Global(_) => self.globals += 1,
                        _ => {}
                    }
                }
            }
            Payload::FunctionSection(functions) => {
                for of_type in functions {
                    self.functions.push(of_type?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.exports.insert(export.name, export.index);
                    }
                }
            }
            Payload::GlobalSection(globals) => self.globals += globals.count(),
            Payload::CodeSectionStart { range, .. } => self.code_start = range.start,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.segments.push(segment?.data);
                }
            }
            Payload::CustomSection(section) => {
                self.custom.insert(section.name(), section.data());
                if let KnownCustom::Name(subsections) = section.as_known() {
                    for subsection in subsections {
                        self.read_names(subsection?)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_names(&mut self, subsection: Name<'a>) -> Result<(), BinaryReaderError> {
        let (names, list) = match subsection {
            Name::Function(names) => (names, &mut self.function_names),
            Name::Data(names) => (names, &mut self.segment_names),
            _ => return Ok(()),
        };
        for naming in names {
            let naming = naming?;
            list.push((naming.index, naming.name));
        }
        Ok(())
    }

    pub(crate) fn type_of(&self, function: u32) -> Option<&FuncType> {
        self.types
            .get(*self.functions.get(function as usize)? as usize)
    }
}
