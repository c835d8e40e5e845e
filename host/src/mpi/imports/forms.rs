//! The ways in which a Rust function becomes an import that returns an error code.

use gangway_mpi::{Request, Status};
use wasmtime::{Caller, Linker, WasmTy};

use super::MODULE;
use crate::mpi::call::{Call, Pointer, When};
use crate::mpi::collectives::Collective;
use crate::mpi::fault::Result;
use crate::mpi::requests::Role;
use crate::sandbox::Guest;

/// What a function leaves for its import to do.
pub(super) trait Outcome: Sized {
    fn wait(&self, call: &mut Call) -> Result<Status>;

    fn start(self, call: &mut Call) -> Result<Request> {
        self.wait(call).map(Request::ended)
    }
}

impl Outcome for () {
    #[inline]
    fn wait(&self, _: &mut Call) -> Result<Status> {
        Ok(Status::default())
    }
}

impl Outcome for Status {
    fn wait(&self, _: &mut Call) -> Result<Status> {
        Ok(*self)
    }
}

/// An access to a window. Without a request of its own, it ends with its epoch.
impl Outcome for Request {
    fn wait(&self, _: &mut Call) -> Result<Status> {
        Ok(Status::default())
    }

    fn start(self, _: &mut Call) -> Result<Request> {
        Ok(self)
    }
}

impl Outcome for Collective {
    #[inline]
    fn wait(&self, call: &mut Call) -> Result<Status> {
        self.run_to_its_end(call).map(|()| Status::default())
    }

    fn start(self, call: &mut Call) -> Result<Request> {
        self.declare(call);
        Ok(call.rank.port.spawn(async move { self.run().await }))
    }
}

type Defined = wasmtime::Result<()>;

/// A Rust function of a [`Call`] and Wasm values, which gives an [`Outcome`].
pub(super) trait Body<Params>: Sized {
    fn define(self, linker: &mut Linker<Guest>, name: &'static str, when: When) -> Defined;

    /// The import takes one more argument, for a request.
    fn with_request(self, linker: &mut Linker<Guest>, name: &'static str) -> Defined;

    /// The import takes one more argument, for a status.
    fn with_status(self, linker: &mut Linker<Guest>, name: &'static str) -> Defined;

    fn plain(self, linker: &mut Linker<Guest>, name: &'static str) -> Defined {
        self.define(linker, name, When::Running)
    }

    /// Also before `MPI_Init` and after `MPI_Finalize`.
    fn at_any_time(self, linker: &mut Linker<Guest>, name: &'static str) -> Defined {
        self.define(linker, name, When::Always)
    }
}

macro_rules! bodies_of_each_arity {
    () => { bodies_of_each_arity!(@one); };
    ($first:ident $first_type:ident $($param:ident $type:ident)*) => {
        bodies_of_each_arity!(@one $first $first_type $($param $type)*);
        bodies_of_each_arity!($($param $type)*);
    };
    (@one $($param:ident $type:ident)*) => {
        impl<Function, Out: Outcome, $($type: WasmTy),*> Body<($($type,)*)> for Function
        where
            Function: Fn(&mut Call<'_>, $($type),*) -> Result<Out> + Send + Sync + 'static,
        {
            fn define(self, linker: &mut Linker<Guest>, name: &'static str, when: When) -> Defined {
                let function = gangway_mpi::Function::named(name);
                let import = move |caller: Caller<'_, Guest>, $($param: $type),*| {
                    Call::run(caller, function, when, |call| match self(call, $($param),*) {
                        // Moving it out would read what has only just been written, which stalls.
                        Ok(ref outcome) => outcome.wait(call).map(drop),
                        Err(fault) => Err(fault),
                    })
                };
                linker.func_wrap(MODULE, name, import).map(drop)
            }

            fn with_request(self, linker: &mut Linker<Guest>, name: &'static str) -> Defined {
                let function = gangway_mpi::Function::named(name);
                let import = move |caller: Caller<'_, Guest>, $($param: $type,)* at: Pointer| {
                    Call::run(caller, function, When::Running, |call| {
                        let request = self(call, $($param),*)?.start(call)?;
                        call.hand_out_as(at, Some(request), Role::Binding)
                    })
                };
                linker.func_wrap(MODULE, name, import).map(drop)
            }

            fn with_status(self, linker: &mut Linker<Guest>, name: &'static str) -> Defined {
                let function = gangway_mpi::Function::named(name);
                let import = move |caller: Caller<'_, Guest>, $($param: $type,)* at: Pointer| {
                    Call::run(caller, function, When::Running, |call| {
                        let status = self(call, $($param),*)?.wait(call)?;
                        call.report(at, status)
                    })
                };
                linker.func_wrap(MODULE, name, import).map(drop)
            }
        }
    };
}
bodies_of_each_arity!(a A b B c C d D e E f F g G h H i I j J k K l L);
