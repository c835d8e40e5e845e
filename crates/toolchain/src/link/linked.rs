//! The parts of a linked module that finishing it takes.

use std::collections::HashMap;

use wasmparser::{
    BinaryReaderError, ExternalKind, FuncType, FunctionBody, KnownCustom, Name, Parser, Payload,
    TypeRef,
};

#[derive(Default)]
pub(super) struct Linked<'a> {
    /// The id and contents of each section.
    pub(super) sections: Vec<(u8, &'a [u8])>,
    pub(super) types: Vec<FuncType>,
    /// The index of each function's type. Imports come first.
    pub(super) functions: Vec<u32>,
    pub(super) bodies: Vec<FunctionBody<'a>>,
    pub(super) exports: HashMap<&'a str, u32>,
    pub(super) segments: Vec<&'a [u8]>,
    pub(super) function_names: Vec<(u32, &'a str)>,
    pub(super) segment_names: Vec<(u32, &'a str)>,
}

impl<'a> Linked<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, BinaryReaderError> {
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
                    if let TypeRef::Func(of_type) = import?.ty {
                        self.functions.push(of_type);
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
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.segments.push(segment?.data);
                }
            }
            Payload::CustomSection(section) => {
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

    pub(super) fn type_of(&self, function: u32) -> Option<&FuncType> {
        self.types
            .get(*self.functions.get(function as usize)? as usize)
    }
}
