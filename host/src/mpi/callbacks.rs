//! Calls from MPI into the guest, through the trampolines that its C runtime exports.

use bytemuck::Pod;
use gangway_abi::constants::{MPI_ERR_NO_MEM, MPI_ERR_OTHER};
use gangway_mpi::{Upcalls, UserReduction};
use wasmtime::{WasmParams, WasmResults};

use super::call::{Call, Pointer};
use super::fault::{Fatal, Fault, Result};

/// A user's function is given about this much at a time, so that staging takes little of its memory.
const STAGE: u64 = 256 << 10;
const ALIGNMENT: i64 = 16;

/// What the engine hands back with a user's reduction: the function, and the handle to pass it.
pub(super) fn reduction_token(function: Pointer, datatype: i32) -> u64 {
    bytemuck::cast([function, datatype.cast_unsigned()])
}

impl Call<'_> {
    pub(super) fn call_guest<P: WasmParams, R: WasmResults>(
        &mut self,
        name: &str,
        params: P,
    ) -> Result<R> {
        let function = self
            .caller
            .get_export(name)
            .and_then(|export| export.into_func()?.typed(&self.caller).ok());
        let function = function.ok_or_else(|| {
            Fault::new(
                MPI_ERR_OTHER,
                format_args!("the module does not export {name}; link it with gangway cc"),
            )
        })?;
        function.call(&mut self.caller, params).map_err(Fault::End)
    }

    pub(super) fn allocate(&mut self, len: u64) -> Result<Pointer> {
        let at = match u32::try_from(len) {
            Ok(len) => self.call_guest("gangway_alloc", len.max(1))?,
            Err(_) => 0,
        };
        if at == 0 {
            return Err(Fault::new(
                MPI_ERR_NO_MEM,
                format_args!("the rank has no room for {len} more bytes"),
            ));
        }
        Ok(at)
    }

    pub(super) fn free(&mut self, at: Pointer) -> Result {
        self.call_guest("gangway_free", at)
    }

    /// Lends `act` a place in the guest that holds `value`, and gives back what it holds afterwards.
    pub(super) fn by_reference<T: Pod, R>(
        &mut self,
        value: T,
        act: impl FnOnce(&mut Self, Pointer) -> Result<R>,
    ) -> Result<(T, R)> {
        let at = self.allocate(size_of::<T>() as u64)?;
        self.write(at, value)?;
        let result = act(self, at)?;
        let value = self.read(at)?;
        self.free(at)?;
        Ok((value, result))
    }
}

impl Upcalls for Call<'_> {
    type Error = Fault;

    #[inline]
    fn wait<T>(&mut self, _: &gangway_mpi::Port, ready: impl FnMut() -> Option<T>) -> Result<T> {
        self.wait_until(ready)
    }

    /// A failure ends the rank. It would leave this collective unfinished on the others, and also
    /// whichever call the rank happens to be waiting in.
    fn reduce(&mut self, work: &UserReduction) -> Result {
        self.call_reduction(work).map_err(|fault| match fault {
            Fault::Mpi { class, cause } => Fault::End(wasmtime::Error::new(Fatal {
                exit_code: class as u8,
                summary: format!("could not call its reduction function: {cause}"),
            })),
            end => end,
        })
    }
}

impl Call<'_> {
    /// Lays the operands out in the guest as their datatype says, and collects the result.
    fn call_reduction(&mut self, work: &UserReduction) -> Result {
        let UserReduction {
            token,
            datatype,
            left,
            right,
            out,
        } = work;
        let [function, handle]: [u32; 2] = bytemuck::cast(*token);
        let size = datatype.size();
        let items = out.len() / size;
        let per_call =
            ((STAGE / datatype.extent().unsigned_abs().max(size as u64)) as usize).clamp(1, items);
        let span = datatype.span(per_call)?;
        // Origins stay aligned, so the operands are aligned as they were in the user's own buffers.
        let lead = span.start.rem_euclid(ALIGNMENT);
        let area = (span.end.abs_diff(span.start).min(1 << 32) + lead as u64)
            .next_multiple_of(ALIGNMENT as u64);
        let header = self.allocate(ALIGNMENT as u64 + 2 * area)?;
        let input = (i64::from(header) + ALIGNMENT + lead).wrapping_sub(span.start);
        let in_out = input.wrapping_add(area as i64);
        for first in (0..items).step_by(per_call) {
            let count = per_call.min(items - first);
            let bytes = first * size..(first + count) * size;
            let result = self.buffer_at(in_out, count, datatype)?;
            self.buffer_at(input, count, datatype)?
                .copy_from(&left.slice(bytes.clone()))?;
            result.copy_from(&right.slice(bytes.clone()))?;
            self.write(header, [count as u32, handle])?;
            let arguments = (
                function,
                input as Pointer,
                in_out as Pointer,
                header,
                header + 4,
            );
            self.call_guest::<_, ()>("gangway_call_user_op", arguments)?;
            out.slice(bytes).copy_from(&result)?;
        }
        self.free(header)
    }
}
